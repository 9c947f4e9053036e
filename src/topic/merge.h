/* What the nightly run asks of a topic. */
#ifndef WAREHOUSE_TOPIC_MERGE_H
#define WAREHOUSE_TOPIC_MERGE_H

#include "slice/merge_call.h"

typedef struct TopicSource
{
	char *name; /* quoted and qualified */
	char *day_column;
	DateADT as_of; /* the day that its windows end on; DATEVAL_NOBEGIN before the first merge */
	List *filled;  /* the names of the topic's columns that merges write */
} TopicSource;

/*
 * merge.c.  All of a merge: rights, lock, settings, guards, receipts and ledger.
 * The ledger says which days the topic holds, so nothing else may record or
 * unbuild them.  An expired day is taken out only if it is all that is forced.
 */
extern MergeOutcome topic_merge(Oid target, const MergeOrder *order);

/* state.c.  It needs SELECT on the topic and its source. */
extern MergeState topic_state(Oid target, DateADT through, bool remember);
extern void topic_accept(Oid target, DateADT through);
extern TopicSource topic_source(Oid target);

/* What it has merged for each day, as Slices.  A reader's day is stale if one up to it changes. */
extern List *topic_slices(Oid target);

#endif
