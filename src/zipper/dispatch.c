/* Sends the work on a sharded zipper's rows to its shards, and does it there. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "citus/shards.h"
#include "table/query.h"
#include "table/relation.h"
#include "zipper/call.h"
#include "zipper/dispatch.h"
#include "zipper/leaves.h"
#include "zipper/old_fingerprints.h"

#define SHARD_FUNCTION "zipper_on_shard"

typedef enum JobKind
{
	JOB_SPLICE,
	JOB_OLD_FINGERPRINTS,
	JOB_SCAN_COST,
	JOB_CUT,
	JOB_HAS_ROWS,
	JOB_AUDIT
} JobKind;

typedef struct Job
{
	int kind;
	ZipperDefinition definition;
	char *name; /* of the whole table, for messages */
	Oid source;
	PassRequest pass;
	List *ranges;
	DateADT last_day;
	bool one_is_enough;
} Job;

/* The writer of an audit's reply. */
typedef struct Problems
{
	Wire *reply;
	int64 wanted;
} Problems;

static bool
job_reads_source(const Job *job)
{
	return job->kind == JOB_SPLICE || job->kind == JOB_OLD_FINGERPRINTS ||
		   job->kind == JOB_SCAN_COST;
}

static void
wire_job(Wire *wire, Job *job)
{
	wire_int(wire, &job->kind);
	wire_zipper_definition(wire, &job->definition);
	wire_text(wire, &job->name);
	if (job_reads_source(job))
		wire_neighbour(wire, job->definition.common.target, &job->source);
	if (job->kind == JOB_SPLICE)
		wire_pass_request(wire, &job->pass);
	wire_ranges(wire, &job->ranges);
	wire_day(wire, &job->last_day);
	wire_bool(wire, &job->one_is_enough);

	wire_require(job->kind >= JOB_SPLICE && job->kind <= JOB_AUDIT &&
				 (job->kind == JOB_OLD_FINGERPRINTS || job->kind == JOB_SCAN_COST) ==
					 (job->ranges != NIL) &&
				 !DATE_NOT_FINITE(job->last_day));
	wire_require(!job->pass.closes_missing || job->definition.snapshots);
	wire_require(job->definition.day_column != NULL || list_length(job->pass.days) <= 1);
}

static void
wire_cut_result(Wire *wire, CutResult *result)
{
	wire_int64(wire, &result->removed);
	wire_int64(wire, &result->reopened);
	wire_int64(wire, &result->earliest_end);
}

/* A problem's name, key and detail.  A NULL name ends the list. */
static bool
wire_problem(Wire *wire, char *problem[3])
{
	for (int i = 0; i < 3; i++)
		wire_optional_text(wire, &problem[i]);
	return problem[0] != NULL;
}

static bool
is_local(const Zipper *zipper)
{
	return !is_sharded(RelationGetRelid(zipper->table));
}

static Wire *
request_for(const Zipper *zipper, Job job)
{
	Wire *request = wire_for_writing();

	job.definition = *zipper->definition;
	job.name = pstrdup(zipper->name);
	if (job_reads_source(&job))
		job.source = RangeVarGetRelid(relation_parse_name(job.definition.source), NoLock, false);
	wire_job(request, &job);
	return request;
}

static List *
ask_shards(const Zipper *zipper, Job job)
{
	return shards_call(RelationGetRelid(zipper->table), SHARD_FUNCTION, request_for(zipper, job));
}

#define reply_at(cell) (((ShardReply *) lfirst(cell))->wire)

PassResult
dispatch_splice(Source *source, const PassRequest *request)
{
	PassResult total = {.census = census_begin(source->zipper->definition),
						.inexact_from = MOMENT_OPEN};
	ListCell *cell;

	if (is_local(source->zipper))
	{
		Wire *reply = wire_for_writing();

		splice_days(source, request, reply);
		wire_pass_result(wire_for_reading(wire_message(reply)), &total);
		return total;
	}
	foreach (cell, ask_shards(source->zipper, (Job){JOB_SPLICE, .pass = *request}))
		wire_pass_result(reply_at(cell), &total);
	return total;
}

List *
dispatch_old_fingerprints(Source *source, List *ranges)
{
	List *tallies = NIL;
	ListCell *cell;

	if (is_local(source->zipper) || ranges == NIL)
		return old_fingerprints(source, ranges);
	foreach (cell, ask_shards(source->zipper, (Job){JOB_OLD_FINGERPRINTS, .ranges = ranges}))
		wire_tallies(reply_at(cell), &tallies, sizeof(DayTally));
	return tallies;
}

static int64
sum_of_replies(List *replies)
{
	int64 sum = 0;
	ListCell *cell;

	foreach (cell, replies)
	{
		int64 part = 0;

		wire_int64(reply_at(cell), &part);
		sum += part;
	}
	return sum;
}

Cost
dispatch_scan_cost(Source *source, List *ranges)
{
	if (is_local(source->zipper))
		return day_reader_cost(source->reader, ranges);
	return (Cost) sum_of_replies(
		ask_shards(source->zipper, (Job){JOB_SCAN_COST, .ranges = ranges}));
}

CutResult
dispatch_cut(Zipper *zipper, DateADT last_day)
{
	CutResult total = {.earliest_end = MOMENT_OPEN};
	ListCell *cell;

	if (is_local(zipper))
		return cut_history(zipper, last_day);
	foreach (cell, ask_shards(zipper, (Job){JOB_CUT, .last_day = last_day}))
	{
		CutResult part = {0};

		wire_cut_result(reply_at(cell), &part);
		total.removed += part.removed;
		total.reopened += part.reopened;
		total.earliest_end = Min(total.earliest_end, part.earliest_end);
	}
	return total;
}

bool
dispatch_has_rows(Zipper *zipper)
{
	if (is_local(zipper))
		return zipper_has_rows(zipper);
	return sum_of_replies(ask_shards(zipper, (Job){JOB_HAS_ROWS})) > 0;
}

/* So that a later merge can tell a table that we emptied from one that was truncated. */
void
zipper_note_rows(Zipper *zipper)
{
	if (zipper->definition->had_rows == dispatch_has_rows(zipper))
		return;
	zipper->definition->had_rows = !zipper->definition->had_rows;
	zipper_definition_store(zipper->definition);
}

DateADT
dispatch_audit(Zipper *zipper, bool one_is_enough, ProblemCallback report, void *state)
{
	DateADT latest = DATEVAL_NOBEGIN;
	ListCell *cell;

	if (is_local(zipper))
		return audit_versions(zipper, report, state);
	foreach (cell, ask_shards(zipper, (Job){JOB_AUDIT, .one_is_enough = one_is_enough}))
	{
		char *problem[3] = {0};
		DateADT day = 0;

		while (wire_problem(reply_at(cell), problem))
			report(state, problem[0], problem[1], problem[2]);
		wire_int(reply_at(cell), &day);
		latest = Max(latest, day);
	}
	return latest;
}

/* What follows runs beside a shard. */

static void
send_problem(void *state, const char *problem, const char *key, const char *detail)
{
	Problems *problems = state;

	if (problems->wanted-- > 0)
		wire_problem(problems->reply, (char *[]){(char *) problem, (char *) key, (char *) detail});
}

static void
work_on_history(Job *job, Zipper *zipper, Wire *reply)
{
	if (job->kind == JOB_CUT)
	{
		CutResult cut = cut_history(zipper, job->last_day);

		wire_cut_result(reply, &cut);
	}
	else if (job->kind == JOB_HAS_ROWS)
		wire_int64(reply, &(int64){zipper_has_rows(zipper)});
	else
	{
		Problems problems = {reply, job->one_is_enough ? 1 : PG_INT64_MAX};
		DateADT latest = audit_versions(zipper, send_problem, &problems);

		wire_problem(reply, (char *[3]){0});
		wire_int(reply, &latest);
	}
}

static void
work_on_source(Job *job, Zipper *zipper, Wire *reply)
{
	Relation shard = relation_require(job->source, AccessShareLock);
	Source *source;

	zipper_add_columns(zipper);
	source = source_prepare(zipper, shard);
	source->name = source->day.table = source->changed.table =
		relation_parse_name(job->definition.source)->relname;
	relation_close(shard, NoLock);

	/* We may have waited for a reload of the source. */
	lock_for_reading(job->source);
	snapshot_push_fresh();
	if (job->kind == JOB_SPLICE)
		splice_days(source, &job->pass, reply);
	else if (job->kind == JOB_OLD_FINGERPRINTS)
		wire_tallies(reply, &(List *){old_fingerprints(source, job->ranges)}, sizeof(DayTally));
	else
		wire_int64(reply,
				   &(int64){(int64) Min(day_reader_cost(source->reader, job->ranges), 1e15)});
	PopActiveSnapshot();
}

/* The rights are those that the calls on a whole table ask for. */
static Relation
open_shard(Oid shard, const Job *job)
{
	Relation table;

	if (job->kind == JOB_SPLICE)
		table = target_open_for_write(shard, MERGE_RIGHTS, ShareRowExclusiveLock, "zip_merge");
	else if (job->kind == JOB_CUT)
		table =
			target_open_for_write(shard, ROLLBACK_RIGHTS, ShareRowExclusiveLock, "zip_rollback");
	else
	{
		require_rights(shard, ACL_SELECT);
		table = relation_require(shard, AccessShareLock);
	}
	require_lasting_table(table);
	return table;
}

PG_FUNCTION_INFO_V1(warehouse_zipper_on_shard);
Datum
warehouse_zipper_on_shard(PG_FUNCTION_ARGS)
{
	Oid shard = PG_GETARG_OID(0);
	Wire *reply = wire_for_writing();
	Job job = {.definition.common.target = shard};
	ZipperCall call;
	Zipper *zipper;

	require_shard(shard);
	wire_job(wire_for_reading(PG_GETARG_DATUM(1)), &job);
	call = (ZipperCall){open_shard(shard, &job), job.definition};
	zipper_call_enter(&call);
	zipper = zipper_open(call.table, &call.definition);
	zipper->name = job.name;
	if (job_reads_source(&job))
		work_on_source(&job, zipper, reply);
	else
		work_on_history(&job, zipper, reply);
	zipper_call_end(&call);
	PG_RETURN_DATUM(wire_message(reply));
}
