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
#include "topic/source.h"

typedef struct Job
{
	bool applies; /* if not, it only tallies the plan's days */
	Definition definition;
	Topic topic;
	Oid source;
	MergePlan plan;
} Job;

static void
wire_job(Wire *wire, Job *job)
{
	wire_bool(wire, &job->applies);
	wire_definition(wire, &job->definition);
	wire_topic(wire, &job->topic);
	wire_neighbour(wire, job->topic.target, &job->source);
	wire_neighbour(wire, job->topic.target, &job->topic.sums);
	wire_day(wire, &job->plan.old_as_of);
	wire_day(wire, &job->plan.as_of);
	wire_ranges(wire, &job->plan.days);
	wire_require(job->plan.days != NIL && !DATE_NOT_FINITE(job->plan.as_of) &&
				 job->plan.old_as_of <= job->plan.as_of);
}

static int64
ask_shards(const Layout *layout, TopicTables *tables, Job job, List **tallies)
{
	Wire *request = wire_for_writing();
	int64 total = 0;
	ListCell *cell;

	job.topic = *layout->topic;
	job.source = RelationGetRelid(tables->source);
	definition_find(job.topic.target, &job.definition);
	wire_job(request, &job);
	*tallies = NIL;
	foreach (cell, shards_call(job.topic.target, "topic_on_shard", request))
	{
		Wire *reply = ((ShardReply *) lfirst(cell))->wire;
		int64 written = 0;

		wire_int64(reply, &written);
		wire_tallies(reply, tallies, sizeof(DayTally));
		total += written;
	}
	return total;
}

List *
topic_dispatch_survey(const Layout *layout, TopicTables *tables, List *ranges)
{
	List *tallies;

	if (ranges == NIL || !is_sharded(layout->topic->target))
		return source_read(layout, tables->source, &tables->day_column, ranges, NULL);
	ask_shards(layout, tables, (Job){.plan.days = ranges}, &tallies);
	return tallies;
}

int64
topic_dispatch_apply(const Layout *layout, TopicTables *tables, const MergePlan *plan,
					 List **tallies)
{
	Oid target = layout->topic->target;
	char *target_before, *sums_before;
	int64 written;

	if (!is_sharded(target))
		return topic_apply(layout, tables, plan, tallies);
	target_before = shards_begin_writes(target);
	sums_before = shards_begin_writes(layout->topic->sums);
	written = ask_shards(layout, tables, (Job){.applies = true, .plan = *plan}, tallies);
	shards_end_writes(target, target_before);
	shards_end_writes(layout->topic->sums, sums_before);
	return written;
}

/* Nothing here says that the sums are this topic's, so the caller must own them as well. */
static Relation
open_own_shard(Oid shard, LOCKMODE lock)
{
	Relation table = target_open_for_write(shard, 0, lock, "topic_merge");

	require_lasting_table(table);
	require_all_rows_visible(shard);
	return table;
}

PG_FUNCTION_INFO_V1(warehouse_topic_on_shard);
Datum
warehouse_topic_on_shard(PG_FUNCTION_ARGS)
{
	Job job = {.topic.target = PG_GETARG_OID(0)};
	Wire *reply = wire_for_writing();
	TopicTables tables;
	Layout *layout;
	List *tallies;
	int64 written = 0;
	int level;

	require_shard(job.topic.target);
	wire_job(wire_for_reading(PG_GETARG_DATUM(1)), &job);
	tables.target = open_own_shard(job.topic.target, ShareRowExclusiveLock);
	require_rights(job.topic.target, ACL_SELECT | ACL_INSERT | ACL_UPDATE | ACL_DELETE);
	tables.sums = open_own_shard(job.topic.sums, RowExclusiveLock);
	tables.source = relation_require(job.source, AccessShareLock);
	level = definition_enter(&job.definition);
	day_column_init(&tables.day_column, tables.source, job.topic.day_column, job.definition.zone);
	tables.day_column.table = relation_parse_name(job.topic.source)->relname;
	layout = layout_make(&job.topic, tables.source, tables.target);

	lock_for_reading(job.source);
	snapshot_push_fresh();
	if (job.applies)
		written = topic_apply(layout, &tables, &job.plan, &tallies);
	else
		tallies = source_read(layout, tables.source, &tables.day_column, job.plan.days, NULL);
	PopActiveSnapshot();
	definition_leave(level);
	table_close(tables.source, NoLock);
	table_close(tables.sums, NoLock);
	table_close(tables.target, NoLock);

	wire_int64(reply, &written);
	wire_tallies(reply, &tallies, sizeof(DayTally));
	PG_RETURN_DATUM(wire_message(reply));
}
