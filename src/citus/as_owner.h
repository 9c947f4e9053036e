/* Running stored SQL as the role that wrote it. */
#ifndef WAREHOUSE_AS_OWNER_H
#define WAREHOUSE_AS_OWNER_H

#include "catalog/definition.h"
#include "table/subtransaction.h"

/* As run_in_subtransaction(). */
extern ErrorData *run_as_owner(const Definition *definition, TentativeWork work, void *state);

#endif
