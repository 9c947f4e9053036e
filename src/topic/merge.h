/* Merging a topic, as the nightly run calls it. */
#ifndef WAREHOUSE_TOPIC_MERGE_H
#define WAREHOUSE_TOPIC_MERGE_H

#include "utils/date.h"

typedef struct TopicSource
{
	char *name; /* quoted and qualified */
	char *day_column;
	DateADT as_of;	/* the day that its windows end on; DATEVAL_NOBEGIN before the first merge */
	bool redefined; /* the next merge has work to do, whatever its day */
} TopicSource;

extern TopicSource topic_source(Oid target);

/*
 * All of topic_merge(): rights, lock, settings, guards and ledger.  Returns the
 * rows written.  The ledger gets the day asked for, even an empty one, and every
 * other day that had rows.  Those entries say what the sums hold, so nothing
 * else may record or unbuild a topic's days.
 */
extern int64 topic_merge_day(Oid target, DateADT day, bool force);

/*
 * The same, for a caller who knows that the source's inputs were built for the
 * day and have not expired: if it has no rows now, that is a correction.
 */
extern int64 topic_merge_complete_day(Oid target, DateADT day, bool force);

#endif
