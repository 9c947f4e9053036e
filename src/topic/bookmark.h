/* Leaving a past day and coming back to it, at a cost that does not depend on how far it is. */
#ifndef WAREHOUSE_TOPIC_BOOKMARK_H
#define WAREHOUSE_TOPIC_BOOKMARK_H

#include "utils/tuplestore.h"

#include "topic/layout.h"

/*
 * Gives every row that this transaction has written its committed values again, and keeps
 * those that it had in the bookmark, if there is one.  Both return the rows written.
 */
extern int64 rows_return(const TopicLayout *layout, Relation table, Tuplestorestate *bookmark);
extern int64 rows_resume(const TopicLayout *layout, Relation table, Tuplestorestate *bookmark);

#endif
