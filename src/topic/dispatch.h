/* The work on a topic's rows, wherever they are: here, or beside every shard. */
#ifndef WAREHOUSE_TOPIC_DISPATCH_H
#define WAREHOUSE_TOPIC_DISPATCH_H

#include "topic/apply.h"

/* The tallies of source_read(). */
extern List *topic_dispatch_survey(const Layout *layout, TopicTables *tables, List *ranges);

/* topic_apply(). */
extern int64 topic_dispatch_apply(const Layout *layout, TopicTables *tables, const MergePlan *plan,
								  List **tallies);

#endif
