/* Showing a reader its topics as they stood on a past day. */
#ifndef WAREHOUSE_PIPELINE_REWIND_H
#define WAREHOUSE_PIPELINE_REWIND_H

#include "pipeline/node.h"

/* Why one of the reader's topics cannot show the day, or NULL. */
extern const char *topic_that_has_moved_on(const Table *reader, DateADT day);

/* It comes before a build, and outside its subtransaction. */
extern ErrorData *topics_rewind(const Table *reader, DateADT day);

/*
 * A build may visit other days, if they can be shown, and must end with its own.  Since its
 * rollback has the same effect unnoticed, topics_end_visits() follows every build.
 */
extern bool topics_visit(const Table *reader, DateADT day);
extern void topics_end_visits(const Table *reader, DateADT day);

/* Whether the next step had better share the transaction, since a topic is on a past day. */
extern bool topics_put_off_commit(const Table *reader);

/* Call it before every commit. */
extern void topics_restore(const Table *reader);

#endif
