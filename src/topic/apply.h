/* Applying days of a source to a topic's two tables, once it is decided which. */
#ifndef WAREHOUSE_TOPIC_APPLY_H
#define WAREHOUSE_TOPIC_APPLY_H

#include "day/day_column.h"
#include "topic/layout.h"

/* Every row of a key must be in these three, as it is in whole tables or in matching shards. */
typedef struct TopicTables
{
	Relation source;
	Relation target;
	Relation sums;
	DayColumn day_column;
} TopicTables;

typedef struct MergePlan
{
	DateADT old_as_of; /* DATEVAL_NOBEGIN forgets what the tables hold */
	DateADT as_of;
	List *days; /* DayRanges, ascending: the source's rows replace what was merged for them */
} MergePlan;

/* Returns the rows of the target written, and a DayTally for each day read that had rows. */
extern int64 topic_apply(const Layout *layout, TopicTables *tables, const MergePlan *plan,
						 List **tallies);

#endif
