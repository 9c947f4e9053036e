/* Opens a topic for a call, and closes it. */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/input_types.h"
#include "citus/shards.h"
#include "table/day_lookup.h"
#include "table/relation.h"
#include "table/snapshot.h"
#include "topic/call.h"
#include "topic/dispatch.h"
#include "topic/sums_table.h"

/* A column's input has the type that a new topic would give it. */
static void
follow_source_types(TopicCall *call)
{
	Oid target = call->topic.target;

	table_close(call->tables.target, NoLock);
	input_types_follow(target, layout_make(&call->topic, call->tables.source, NULL)->totals,
					   AT_BUILD);
	call->tables.target = table_open(target, NoLock);
}

static void
open_tables(TopicCall *call, TopicAccess access)
{
	Topic *topic = &call->topic;
	TopicTables *tables = &call->tables;

	tables->source = source_open(topic->source, topic->target);
	shards_require_source(topic->target, RelationGetRelid(tables->source), topic->key);
	if (access != TOPIC_COMPARE)
	{
		if (is_sharded(topic->target))
			require_owner(topic->target);
		shards_lock(topic->target);
	}
	lock_for_reading(topic->target);
	if (access != TOPIC_MOVE)
	{
		lock_for_reading(RelationGetRelid(tables->source));
		day_column_init(&tables->day_column, tables->source, topic->day_column,
						call->definition.zone);
	}
	if (access == TOPIC_MERGE)
		follow_source_types(call);
	call->layout = layout_make(topic, tables->source, tables->target);
	if (access == TOPIC_COMPARE)
		return;

	layout_positions(call->layout->totals, tables->target);
	if (access == TOPIC_MERGE)
		topic->sums = sums_prepare(call->layout, tables->target, topic->sums);
	tables->sums = relation_require(topic->sums, RowExclusiveLock);
}

void
topic_call_begin(TopicCall *call, Oid target, TopicAccess access)
{
	*call = (TopicCall){
		.caller_memory = CurrentMemoryContext,
		.memory =
			AllocSetContextCreate(CurrentMemoryContext, "warehouse topic", ALLOCSET_DEFAULT_SIZES),
	};
	MemoryContextSwitchTo(call->memory);
	if (access == TOPIC_COMPARE)
		call->tables.target = relation_require(target, AccessShareLock);
	else
		call->tables.target =
			target_open_for_write(target, ACL_SELECT | ACL_INSERT | ACL_UPDATE | ACL_DELETE,
								  ShareRowExclusiveLock, "topic_merge");
	call->name = get_rel_name(target);
	topic_require(target, &call->definition, &call->topic);
	require_all_rows_visible(target);
	call->settings = definition_enter(&call->definition);
	open_tables(call, access);
	snapshot_push_fresh();
}

void
topic_call_end(TopicCall *call)
{
	PopActiveSnapshot();
	definition_leave(call->settings);
	if (call->tables.sums != NULL)
		table_close(call->tables.sums, NoLock);
	table_close(call->tables.source, NoLock);
	table_close(call->tables.target, NoLock);
	MemoryContextSwitchTo(call->caller_memory);
	MemoryContextDelete(call->memory);
}

TopicResult
topic_call_apply(TopicCall *call, TopicJob job)
{
	TopicResult result =
		is_sharded(call->topic.target)
			? topic_apply_on_shards(&call->topic, &call->definition, &call->tables, &job)
			: topic_apply(call->layout, &call->tables, &job);

	if (job.task != TASK_TALLY)
	{
		CommandCounterIncrement();
		UpdateActiveSnapshotCommandId();
	}
	return result;
}

Slicing
topic_slicing(const Topic *topic, Oid source, pg_tz *zone)
{
	return (Slicing){source, topic->day_column, zone, topic_source_columns(topic)};
}
