/*
 * A pass gathers the days' rows, has decide.c weigh them against what is stored, tells the
 * ledger which days lose rows, and has write.c apply the edits.
 *
 * The rows for a sharded table are gathered in a scratch table with shards beside its own.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "table/arguments.h"
#include "table/day_tally.h"
#include "table/relation.h"
#include "upsert/dispatch.h"
#include "upsert/pass.h"
#include "upsert/write.h"

/* Beyond this, planning a list of keys for every day would cost more than it spares. */
#define MOST_KEYS_LISTED 5000

typedef struct UpsertPass
{
	Upsert *upsert;
	UpsertJob job;
	const char *condition; /* on the query's rows "q" */
	KeySort *incoming;	   /* NULL if the rows go to the scratch table */
	Oid scratch;
	Decisions decisions;
} UpsertPass;

static void
note_key_list(void *condition, TupleTableSlot *row)
{
	slot_getallattrs(row);
	*(char **) condition = psprintf("%s OPERATOR(pg_catalog.=) ANY (%s)", *(char **) condition,
									quote_literal_cstr(TextDatumGetCString(row->tts_values[0])));
}

/* A list of constants reaches the query's scans and their indexes, as a join would not. */
static const char *
only_withdrawn_keys(const Upsert *upsert)
{
	const char *name = linitial(upsert->order->key);
	const char *column = quote_qualified_identifier("q", name), *condition = column;

	if (upsert->origins == NULL || !upsert->query->key_can_be_listed)
		return "true";
	snapshot_push_fresh();
	query_stream(&(QueryStream){
		.sql = psprintf(
			"SELECT pg_catalog.array_agg(k)::pg_catalog.text FROM (SELECT %1$s FROM %2$s WHERE " ORIGIN_WITHDRAWN
			" LIMIT %3$d + 1) keys (k) HAVING pg_catalog.count(*) BETWEEN 1 AND %3$d",
			quote_identifier(name), upsert->origins->name, MOST_KEYS_LISTED),
		.row = note_key_list,
		.state = &condition,
	});
	PopActiveSnapshot();
	return condition != column ? condition : "true";
}

static void
begin_gathering(UpsertPass *pass)
{
	const UpsertColumns *columns = pass->job.columns;
	char *column = shard_column(columns->table);

	if (is_sharded(columns->table))
		pass->scratch = shards_create_scratch(
			columns->table, columns->row,
			column ? linitial(column_aliases(columns, list_make1(column))) : NULL);
	else
		pass->incoming = incoming_begin(columns);
}

static int64
gather_day(UpsertPass *pass, DateADT day)
{
	const UpsertOrder *order = pass->upsert->order;
	const char *sql;
	int64 rows;

	if (!order->show_day(order->state, day))
		return 0;
	sql = psprintf("%s WHERE %s", incoming_query(pass->upsert->query, &day), pass->condition);
	if (pass->incoming == NULL)
		return (int64) query_execute_for_day(
			psprintf("INSERT INTO %s %s", relation_sql_name(pass->scratch), sql), NULL, &day);
	snapshot_push_for_query(sql, &day);
	rows = incoming_add(pass->incoming, pass->job.columns,
						(QueryStream){sql, &day, .parallel = true, .refuse_reloads = true});
	PopActiveSnapshot();
	return rows;
}

/* Returns whether there were rows.  A picture of the present has the same ones for every day. */
static bool
gather(UpsertPass *pass, List *days)
{
	const UpsertOrder *order = pass->upsert->order;
	int64 rows = 0;
	bool has_rows = false;

	begin_gathering(pass);
	for (int i = list_length(days) - 1; i >= 0; i--)
	{
		DateADT day = list_nth_int(days, i);

		if (order->uses_day || day == llast_int(days))
			rows = gather_day(pass, day);
		if (pass->job.kind == PASS_TAKE)
			ledger_record_built(order->target, day, rows, NULL);
		has_rows |= rows > 0;
	}
	return has_rows;
}

static void
note_written_days(Upsert *upsert, List *days)
{
	if (days != NIL)
		upsert->written_days =
			(DayRange){Min(upsert->written_days.first, ((DayTally *) linitial(days))->day),
					   Max(upsert->written_days.last, ((DayTally *) llast(days))->day)};
}

/* Tells readers why some days lose rows.  If rows have no day, it may be any. */
static void
record_losses(Upsert *upsert, List *days, void (*record)(Oid target, DateADT first, DateADT last))
{
	ListCell *cell;

	note_written_days(upsert, days);
	foreach (cell, day_tally_ranges(days))
	{
		DayRange range = upsert->order->day_column != NULL ? *(DayRange *) lfirst(cell) : ALL_DAYS;

		if (!DATE_IS_NOBEGIN(range.last))
			record(upsert->order->target, range.first, range.last);
	}
}

static void
carry_out_decisions(const UpsertPass *pass)
{
	Upsert *upsert = pass->upsert;
	const UpsertColumns *columns = pass->job.columns;
	List *const *days = pass->decisions.days;

	upsert->doubtful += pass->decisions.doubtful;
	note_written_days(upsert, days[DAYS_ADDED]);
	record_losses(upsert, days[DAYS_MOVED_ON], ledger_record_moved_on);
	record_losses(upsert, days[DAYS_REPLACED], ledger_record_replaced);
	record_losses(upsert, days[DAYS_CORRECTED], ledger_record_correction);
	upsert->written += decisions_write(columns, &pass->decisions);
}

void
upsert_pass(Upsert *upsert, PassKind kind, List *days)
{
	const UpsertOrder *order = upsert->order;
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "warehouse upsert pass",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	UpsertPass pass = {
		upsert,
		{
			.kind = kind,
			.columns = &upsert->query->columns,
			.origins = upsert->origins != NULL ? upsert->origins->table : InvalidOid,
			.presumed_day = upsert->presumed_day,
			.days_delete = order->deleted_column != NULL,
			.contests = order->reads_lookup && !order->reads_itself,
		},
		pass_settles_withdrawn(kind) ? only_withdrawn_keys(upsert) : "true",
	};

	if (gather(&pass, days))
	{
		snapshot_push_fresh();
		pass.decisions = pass.incoming != NULL ? upsert_decide(&pass.job, pass.incoming)
											   : upsert_decide_on_shards(&pass.job, pass.scratch);
		carry_out_decisions(&pass);
		decisions_end(&pass.decisions);
		PopActiveSnapshot();
	}
	if (pass.incoming != NULL)
		key_sort_end(pass.incoming);
	else
		shards_drop_scratch(pass.scratch);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
}

char *
origin_match(const Upsert *upsert)
{
	List *key = upsert->order->key;

	return same_key(upsert->order->target, key, "t", key, "o", key);
}

/* The DayTallies of the rows "t" that meet a condition, as in Decisions. */
static List *
days_of_rows(const Upsert *upsert, const char *from, const char *condition)
{
	UpsertDayColumn *column = &upsert->query->columns.day;
	int64 undated = column->name == NULL && any_rows(from, condition);
	List *days = NIL;

	snapshot_push_fresh();
	if (column->name != NULL)
		days = day_tally_count(psprintf("(SELECT t.%s FROM %s WHERE %s) days",
										quote_identifier(column->name), from, condition),
							   &column->days, list_make1(day_range(DATEVAL_NOBEGIN, DATEVAL_NOEND)),
							   &undated);
	PopActiveSnapshot();
	if (undated > 0)
		day_tally_enter(&days, DATEVAL_NOBEGIN, sizeof(DayTally));
	return days;
}

void
upsert_delete_withdrawn(Upsert *upsert)
{
	const char *origins = upsert->origins->name;
	char *match = psprintf("o." ORIGIN_WITHDRAWN " AND %s", origin_match(upsert));

	record_losses(upsert,
				  days_of_rows(upsert, psprintf("%s t, %s o", upsert->table, origins), match),
				  ledger_record_correction);
	upsert->written += (int64) query_execute(
		psprintf("DELETE FROM %s t USING %s o WHERE %s", upsert->table, origins, match), NULL);
	query_execute(psprintf("DELETE FROM %s WHERE " ORIGIN_WITHDRAWN, origins), NULL);
}
