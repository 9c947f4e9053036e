/* Showing a reader its topics as they stood on a past day. */
#ifndef WAREHOUSE_PIPELINE_REWIND_H
#define WAREHOUSE_PIPELINE_REWIND_H

#include "pipeline/node.h"

extern ErrorData *topics_rewind(const Table *reader, DateADT day);

/* Whether the next step had better share the transaction, since a topic is on a past day. */
extern bool topics_put_off_commit(const Table *reader);

/* Call it before every commit. */
extern void topics_restore(const Table *reader);

#endif
