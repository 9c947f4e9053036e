/* Running stored SQL as the role that wrote it. */
#ifndef WAREHOUSE_AS_OWNER_H
#define WAREHOUSE_AS_OWNER_H

#include "catalog/definition.h"

/* Returns whether to keep what it did, and the locks that it took. */
typedef bool (*OwnerWork)(void *state);

extern ErrorData *run_as_owner(const Definition *definition, OwnerWork work, void *state);

#endif
