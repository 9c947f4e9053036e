/* Sends the work on a sharded topic's rows to its shards, and does it there. */
#include "postgres.h"

#include "access/table.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "citus/shards.h"
#include "table/day_lookup.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/dispatch.h"

typedef struct TopicRequest
{
	TopicJob job;
	Definition definition;
	Topic topic;
	Oid source;
} TopicRequest;

static void
wire_request(Wire *wire, TopicRequest *request)
{
	TopicJob *job = &request->job;
	int task = job->task;

	wire_int(wire, &task);
	wire_require(task >= 0 && task <= TASK_TALLY);
	job->task = task;
	wire_day(wire, &job->from);
	wire_day(wire, &job->to);
	wire_ranges(wire, &job->days);
	wire_require(topic_job_is_valid(job));

	wire_definition(wire, &request->definition);
	wire_topic(wire, &request->topic);
	wire_neighbour(wire, request->topic.target, &request->source);
	if (job->task != TASK_TALLY)
		wire_neighbour(wire, request->topic.target, &request->topic.sums);
}

/* Reading adds the tallies to the result's. */
static void
wire_result(Wire *wire, TopicResult *result)
{
	wire_int64(wire, &result->written);
	wire_int64(wire, &result->unsure_keys);
	wire_tallies(wire, &result->tallies, sizeof(DayTally));
}

static TopicResult
ask_shards(TopicRequest request)
{
	Wire *wire = wire_for_writing();
	TopicResult total = {0};
	ListCell *cell;

	wire_request(wire, &request);
	foreach (cell, shards_call(request.topic.target, "topic_on_shard", wire))
	{
		TopicResult before = total;

		wire_result(((ShardReply *) lfirst(cell))->wire, &total);
		total.written += before.written;
		total.unsure_keys += before.unsure_keys;
	}
	return total;
}

TopicResult
topic_apply_on_shards(const Topic *topic, const Definition *definition, const TopicTables *tables,
					  const TopicJob *job)
{
	TopicRequest request = {*job, *definition, *topic, RelationGetRelid(tables->source)};
	char *target_before, *sums_before;
	TopicResult result;

	if (job->task == TASK_TALLY)
		return ask_shards(request);
	target_before = shards_begin_writes(topic->target);
	sums_before = shards_begin_writes(topic->sums);
	result = ask_shards(request);
	shards_end_writes(topic->target, target_before);
	shards_end_writes(topic->sums, sums_before);
	return result;
}

static TopicTables
open_shards(const TopicRequest *request)
{
	const Topic *topic = &request->topic;
	TopicTables tables = {.source = relation_require(request->source, AccessShareLock)};

	if (request->job.task == TASK_TALLY)
		tables.target = relation_require(topic->target, AccessShareLock);
	else
	{
		tables.target = shard_open_own(topic->target, ShareRowExclusiveLock, "topic_merge");
		require_rights(topic->target, ACL_SELECT | ACL_INSERT | ACL_UPDATE | ACL_DELETE);
		tables.sums = shard_open_own(topic->sums, RowExclusiveLock, "topic_merge");
	}
	lock_for_reading(topic->target);
	if (request->job.task != TASK_MOVE && request->job.task != TASK_RETURN)
	{
		lock_for_reading(request->source);
		day_column_init(&tables.day_column, tables.source, topic->day_column,
						request->definition.zone);
		tables.day_column.table = relation_parse_name(topic->source)->relname;
	}
	return tables;
}

PG_FUNCTION_INFO_V1(warehouse_topic_on_shard);
Datum
warehouse_topic_on_shard(PG_FUNCTION_ARGS)
{
	TopicRequest request = {.topic.target = PG_GETARG_OID(0)};
	Wire *reply = wire_for_writing();
	TopicTables tables;
	TopicResult result;
	int level;

	require_shard(request.topic.target);
	wire_request(wire_for_reading(PG_GETARG_DATUM(1)), &request);
	level = definition_enter(&request.definition);
	tables = open_shards(&request);

	snapshot_push_fresh();
	result = topic_apply(layout_make(&request.topic, tables.source, tables.target), &tables,
						 &request.job);
	PopActiveSnapshot();
	definition_leave(level);
	if (tables.sums != NULL)
		table_close(tables.sums, NoLock);
	table_close(tables.source, NoLock);
	table_close(tables.target, NoLock);

	wire_result(reply, &result);
	PG_RETURN_DATUM(wire_message(reply));
}
