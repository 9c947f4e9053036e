/* Doing a job on a sharded topic. */
#ifndef WAREHOUSE_TOPIC_DISPATCH_H
#define WAREHOUSE_TOPIC_DISPATCH_H

#include "topic/apply.h"

/* Runs topic_apply() beside every shard, and adds up the results. */
extern TopicResult topic_apply_on_shards(const Topic *topic, const Definition *definition,
										 const TopicTables *tables, const TopicJob *job);

#endif
