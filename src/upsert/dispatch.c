/*
 * Sends the deciding for a sharded upsert to its shards, and does it there.  The edits are
 * left to statements of the coordinator, which alone can make partitions, draw from the
 * sequences of serial columns, and follow foreign keys into every copy of a reference table.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "citus/shards.h"
#include "table/arguments.h"
#include "table/relation.h"
#include "upsert/dispatch.h"

typedef struct UpsertRequest
{
	UpsertJob job;
	Oid scratch;
	Definition definition;
	char *name; /* of the table, for messages */
} UpsertRequest;

static void
wire_request(Wire *wire, UpsertRequest *request)
{
	UpsertJob *job = &request->job;
	UpsertColumns *columns = job->columns;
	int kind = job->kind;
	bool has_origins = OidIsValid(job->origins);

	wire_int(wire, &kind);
	wire_require(kind >= 0 && kind <= PASS_LEARN);
	job->kind = kind;
	wire_day(wire, &job->presumed_day);
	wire_bool(wire, &job->days_delete);
	wire_bool(wire, &job->contests);

	wire_names(wire, &columns->names);
	wire_int(wire, &columns->keys);
	wire_require(columns->keys > 0 && columns->keys <= list_length(columns->names));
	wire_optional_text(wire, &columns->day.name);
	wire_optional_text(wire, &columns->partition.name);

	wire_text(wire, &request->name);
	wire_definition(wire, &request->definition);
	wire_neighbour(wire, columns->table, &request->scratch);
	wire_bool(wire, &has_origins);
	if (has_origins)
		wire_neighbour(wire, columns->table, &job->origins);
}

static void
wire_count(Wire *wire, int64 *count)
{
	int64 part = *count;

	wire_int64(wire, &part);
	*count += wire->reading ? part : 0;
}

/* Reading adds to them. */
static void
wire_decisions(Wire *wire, Decisions *decisions)
{
	wire_count(wire, &decisions->doubtful);
	for (int i = 0; i < EDIT_KINDS; i++)
		wire_count(wire, &decisions->edits[i].count);
	for (int i = 0; i < DAY_SETS; i++)
		wire_tallies(wire, &decisions->days[i], sizeof(DayTally));
}

Decisions
upsert_decide_on_shards(const UpsertJob *job, Oid scratch)
{
	Oid table = job->columns->table;
	UpsertRequest request = {*job, scratch, .name = get_rel_name(table)};
	Decisions decisions = {0};
	char *scratch_before = shards_begin_writes(scratch);
	char *origins_before = OidIsValid(job->origins) ? shards_begin_writes(job->origins) : NULL;
	Wire *wire = wire_for_writing();
	ListCell *cell;

	definition_find(table, &request.definition);
	wire_request(wire, &request);
	foreach (cell, shards_call(table, "upsert_on_shard", wire))
		wire_decisions(((ShardReply *) lfirst(cell))->wire, &decisions);
	for (int i = 0; i < EDIT_KINDS; i++)
		decisions.edits[i].rows.name = relation_sql_name(scratch);
	shards_end_writes(scratch, scratch_before);
	shards_end_writes(job->origins, origins_before);
	return decisions;
}

static Decisions
decide_on_shard(const UpsertRequest *request)
{
	UpsertColumns *columns = request->job.columns;
	const char *scratch = relation_sql_name(request->scratch);
	KeySort *incoming;
	Decisions decisions;

	columns_describe(columns, request->definition.zone);
	columns->day.days.table = columns->partition.days.table = request->name;
	incoming = incoming_begin(columns);
	incoming_add(
		incoming, columns,
		(QueryStream){.sql = psprintf("SELECT %s FROM %s",
									  names_to_sql(list_truncate(names_of_columns(columns->row),
																 UPSERT_DAY(columns) + 1),
												   ""),
									  scratch)});
	decisions = upsert_decide(&request->job, incoming);
	key_sort_end(incoming);
	for (int i = 0; i < EDIT_KINDS; i++)
	{
		const NamedRows *edits = &decisions.edits[i].rows;

		if (edits->rows != NULL)
			query_execute(psprintf("INSERT INTO %s TABLE %s", scratch, edits->name), edits);
	}
	decisions_end(&decisions);
	return decisions;
}

PG_FUNCTION_INFO_V1(warehouse_upsert_on_shard);
Datum
warehouse_upsert_on_shard(PG_FUNCTION_ARGS)
{
	UpsertColumns columns = {PG_GETARG_OID(0)};
	UpsertRequest request = {.job.columns = &columns};
	Wire *reply = wire_for_writing();
	Decisions decisions;
	int level;

	require_shard(columns.table);
	wire_request(wire_for_reading(PG_GETARG_DATUM(1)), &request);
	table_close(shard_open_own(columns.table, RowExclusiveLock, "warehouse_run"), NoLock);
	table_close(shard_open_own(request.scratch, RowExclusiveLock, "warehouse_run"), NoLock);
	if (OidIsValid(request.job.origins))
		table_close(shard_open_own(request.job.origins, ShareRowExclusiveLock, "warehouse_run"),
					NoLock);
	lock_for_reading(columns.table);

	level = definition_enter(&request.definition);
	snapshot_push_fresh();
	decisions = decide_on_shard(&request);
	PopActiveSnapshot();
	definition_leave(level);

	wire_decisions(reply, &decisions);
	PG_RETURN_DATUM(wire_message(reply));
}
