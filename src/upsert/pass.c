/*
 * Writes what some days of an upsert's query change, in three steps.
 *
 * The days' rows are gathered.  One query joins each key's newest row with the stored
 * row and its origin, and decides what happens to both.  Those decisions are then
 * applied, deletions first, so that a unique value can pass from one key to another.
 * A row that stays the same is not written, and its day does not count as changed.
 *
 * All of it is SQL on spools, so beside a sharded table it runs on the shards.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "table/arguments.h"
#include "table/day_filter.h"
#include "table/day_tally.h"
#include "table/editor.h"
#include "table/session.h"
#include "upsert/pass.h"
#include "upsert/spool.h"

/* Conditions on a decision. */
#define DELETES "_edit = 'delete'"
#define UPDATES "_edit = 'update'"
#define INSERTS "_edit = 'insert'"
#define REMOVES_A_ROW "_edit IN ('delete', 'update')"
#define ADDS_A_ROW "_edit IN ('update', 'insert')"

typedef struct Pass
{
	Upsert *upsert;
	const UpsertColumns *columns;
	PassKind kind;
	List *key;		  /* its aliases */
	char *key_list;	  /* the same, for SQL */
	char *value_list; /* the aliases of all stored columns */
	Spool *incoming;
	Spool *decisions;
} Pass;

static Spool *
begin_spool(const Pass *pass, const char *name, TupleDesc columns)
{
	Oid target = pass->upsert->order->target;

	return spool_begin(target, name, columns, column_alias(pass->columns, shard_column(target)));
}

static void
gather(Pass *pass, List *days)
{
	const UpsertOrder *order = pass->upsert->order;
	int64 rows = 0;

	pass->incoming = begin_spool(pass, "incoming", pass->columns->incoming);
	for (int i = list_length(days) - 1; i >= 0; i--)
	{
		DateADT day = list_nth_int(days, i);

		if (order->uses_day || day == llast_int(days))
			rows = spool_add(pass->incoming, incoming_query(pass->columns, &day), NULL, &day);
		if (pass->kind == PASS_TAKE)
			ledger_record_built(order->target, day, rows, NULL);
	}
}

/* The row has a day, a key as text, and then whether each of its columns is NULL. */
static void
report_bad_key(void *key, TupleTableSlot *row)
{
	slot_getallattrs(row);
	for (int i = 0; i < list_length(key); i++)
	{
		if (DatumGetBool(row->tts_values[2 + i]))
			ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg("key column \"%s\" is NULL", (char *) list_nth(key, i)),
					errhint("Leave such rows out of the query."));
	}
	ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("the query returns key (%s)=%s more than once for %s", names_to_sql(key, ""),
				   TextDatumGetCString(row->tts_values[1]),
				   day_text(DatumGetDateADT(row->tts_values[0]))),
			errhint("Keep one row per key, with DISTINCT ON for example."));
}

static void
refuse_bad_keys(const Pass *pass)
{
	List *null_tests = NIL;
	ListCell *cell;

	foreach (cell, pass->key)
		null_tests =
			lappend(null_tests, psprintf("pg_catalog.num_nulls(%s) > 0", (char *) lfirst(cell)));
	query_stream(&(QueryStream){
		.sql = psprintf(
			"SELECT _day, ROW(%1$s)::pg_catalog.text, %2$s FROM %3$s GROUP BY %1$s, _day"
			" HAVING pg_catalog.count(*) > 1::pg_catalog.int8 OR pg_catalog.num_nulls(%1$s) > 0",
			pass->key_list, join_with_commas(null_tests), pass->incoming->name),
		.named = pass->incoming->named,
		.row = report_bad_key,
		.state = pass->upsert->order->key});
}

/* The DayRanges that an expression has in some rows.  Unless they are counted, all must have a day.
 */
static List *
days_in(const char *from, const NamedRows *named, DayColumn *column, const char *value,
		const char *condition, int64 *unreadable)
{
	return day_tally_ranges(day_tally_count_named(
		psprintf("(SELECT %s AS %s FROM %s WHERE %s) days", value, quote_identifier(column->name),
				 from, condition),
		named, column, list_make1(day_range(DATEVAL_NOBEGIN, DATEVAL_NOEND)), unreadable));
}

/* A condition on the table that spares the partitions of the days that some spooled rows lack. */
static char *
only_partitions_of(const Pass *pass, const Spool *spool, const char *value, const char *condition)
{
	DayColumn *column = pass->columns->partition;
	int64 unreadable = 0;
	List *days =
		column ? days_in(spool->name, spool->named, column, value, condition, &unreadable) : NIL;

	return days != NIL && unreadable == 0 ? day_column_prefilter(column, days) : "true";
}

/* Each key's newest row, with the oldest day that has one. */
static char *
newest_rows(const Pass *pass, bool several_days)
{
	if (!several_days)
		return psprintf("SELECT *, _day AS _oldest FROM %s", pass->incoming->name);
	return psprintf("SELECT * FROM (SELECT *, pg_catalog.min(_day) OVER days AS _oldest,"
					" pg_catalog.lead(_day) OVER days AS _next FROM %s"
					" WINDOW days AS (PARTITION BY %s ORDER BY _day)) rows WHERE _next IS NULL",
					pass->incoming->name, pass->key_list);
}

static char *
stored_value(const Pass *pass, const DayColumn *column)
{
	return column ? psprintf("t.%s", column_alias(pass->columns, column->name)) : "NULL";
}

/* Joins them with what is stored.  Comparing images works for every type, but Citus can only send
 * text. */
static char *
joined_rows(const Pass *pass, const char *newest)
{
	const UpsertColumns *columns = pass->columns;
	const UpsertOrder *order = columns->order;
	const Origins *origins = pass->upsert->origins;
	List *aliases = column_aliases(columns, columns->names);
	bool partition_in_key =
		columns->partition && names_contain(order->key, columns->partition->name);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(
		&sql,
		"SELECT n.*, t._tid, t._tid IS NOT NULL AS _found, %s AS _old_day, %s AS _old_partition_day, ",
		stored_value(pass, columns->day), stored_value(pass, columns->partition));
	appendStringInfo(
		&sql,
		is_sharded(order->target)
			? "ROW(%s)::pg_catalog.text <> ROW(%s)::pg_catalog.text AS _differs, "
			: "ROW(%s)::pg_catalog.record *<> ROW(%s)::pg_catalog.record AS _differs, ",
		names_to_sql(aliases, "t."), names_to_sql(aliases, "n."));
	appendStringInfoString(
		&sql,
		origins ? "o.ctid AS _origin_tid, o." ORIGIN_DAY " AS _last, o." ORIGIN_FIRST_DAY
				  " AS _first, o." ORIGIN_WITHDRAWN " IS TRUE AS _withdrawn"
				: "t._tid AS _origin_tid, n._day AS _last, n._day AS _first, false AS _withdrawn");
	appendStringInfo(
		&sql, " FROM (%s) n LEFT JOIN (SELECT ctid, %s FROM %s WHERE %s) t (_tid, %s) ON %s",
		newest, names_to_sql(columns->names, ""), columns->table,
		partition_in_key
			? only_partitions_of(pass, pass->incoming,
								 column_alias(columns, columns->partition->name), "true")
			: "true",
		pass->value_list, same_upsert_key(columns, "t", pass->key, "n", pass->key));
	if (origins != NULL)
		appendStringInfo(&sql, " LEFT JOIN %s o ON %s", origins->name,
						 same_upsert_key(columns, "o", order->key, "n", pass->key));
	return sql.data;
}

/*
 * Whether a gone day, and a later one, may have given a key that has no origin.  It may
 * if the key has a row, or if days can delete it.  Such a key is left without an origin.
 */
static char *
overtaken_test(const Pass *pass)
{
	if (DATE_IS_NOBEGIN(pass->upsert->presumed_day))
		return "false";
	return psprintf("_last IS NULL AND _day < '%s' AND %s", day_text(pass->upsert->presumed_day),
					pass->columns->order->deleted_column ? "true" : "_found");
}

/*
 * A decision has the new values, the "_edit" of the stored row, and the key's origin as it
 * will be.  "_corrects" says that a correction changes the row, and not a later day.  A key
 * is "contested" if an older day now gives it other values than a later one that reads a lookup
 * did.
 */
static char *
decisions_query(const Pass *pass, const char *joined)
{
	const char *overtaken = overtaken_test(pass);
	const char *const wins[] = {
		[PASS_TAKE] = psprintf("_day >= coalesce(_last, _day) AND NOT (%s)", overtaken),
		[PASS_REFRESH] = "_day >= _last",
		[PASS_RESTORE] = "true",
		[PASS_LEARN] = "false",
	};
	const char *contested = pass->kind == PASS_TAKE && pass->columns->order->reads_lookup &&
									!pass->columns->order->reads_itself
								? "(_day < _last AND _wanted IS NOT NULL) IS TRUE"
								: "false";
	const char *weighed =
		psprintf("SELECT *, %s AS _wins, CASE"
				 " WHEN _deleted THEN CASE WHEN _found THEN 'delete' END"
				 " WHEN NOT _found THEN 'insert'"
				 " WHEN _differs THEN 'update' END AS _wanted"
				 " FROM (%s) joined WHERE %s",
				 wins[pass->kind], joined,
				 pass->kind == PASS_REFRESH || pass->kind == PASS_RESTORE ? "_withdrawn" : "true");
	const char *decided = psprintf(
		"SELECT %1$s, _tid, _old_day, _old_partition_day, _origin_tid,"
		" CASE WHEN _wins THEN _wanted"
		" WHEN _last IS NULL AND _wanted IS NOT NULL THEN 'doubt' END AS _edit,"
		" _withdrawn AND _day <= _last AND %4$s AS _corrects,"
		" _last IS NULL AND NOT (%2$s) AS _origin_is_new,"
		" _oldest < _first OR _wins AND (_day <> _last OR _withdrawn) OR %3$s AS _origin_changes,"
		" CASE WHEN _wins THEN _day ELSE coalesce(_last, _day) END AS _new_last,"
		" CASE WHEN _first IS NULL AND _found THEN '-infinity'"
		" ELSE least(_first, _oldest) END AS _new_first,"
		" _withdrawn AND NOT _wins OR %3$s AS _new_withdrawn"
		" FROM (%5$s) weighed",
		pass->value_list, overtaken, contested, pass->kind == PASS_REFRESH ? "false" : "true",
		weighed);

	return psprintf(
		"SELECT * FROM (%s) decided WHERE _edit IS NOT NULL OR _origin_is_new OR _origin_changes",
		decided);
}

static void
note_columns(void *columns, TupleDesc returned)
{
	*(TupleDesc *) columns = CreateTupleDescCopy(returned);
}

static void
decide(Pass *pass, bool several_days)
{
	char *sql = decisions_query(pass, joined_rows(pass, newest_rows(pass, several_days)));
	TupleDesc columns;

	query_stream(&(QueryStream){.sql = psprintf("%s LIMIT 0", sql),
								.named = pass->incoming->named,
								.begin = note_columns,
								.state = &columns});
	pass->decisions = begin_spool(pass, "decisions", columns);
	spool_add(pass->decisions, sql, pass->incoming, NULL);
}

/* The days of the stored rows that some decisions remove.  If rows have no day, it may be any. */
static List *
old_days(const UpsertColumns *columns, const char *from, const NamedRows *named, const char *value,
		 const char *condition)
{
	if (columns->day != NULL)
		return days_in(from, named, columns->day, value, condition, &(int64){0});
	if (query_execute(psprintf("SELECT FROM %s WHERE %s LIMIT 1", from, condition), named) == 0)
		return NIL;
	return list_make1(day_range(DATEVAL_NOBEGIN, DATEVAL_NOEND));
}

static void
record_days(const Upsert *upsert, List *ranges,
			void (*record)(Oid target, DateADT first, DateADT last))
{
	ListCell *cell;

	foreach (cell, ranges)
		record(upsert->order->target, ((DayRange *) lfirst(cell))->first,
			   ((DayRange *) lfirst(cell))->last);
}

static void
create_partitions(const Pass *pass, List *ranges)
{
	ListCell *cell;

	foreach (cell, ranges)
		query_execute(psprintf("SELECT %s.partition_create(%s::pg_catalog.regclass,"
							   " '%s'::pg_catalog.date, '%s'::pg_catalog.date)",
							   extension_schema(), quote_literal_cstr(pass->columns->table),
							   day_text(((DayRange *) lfirst(cell))->first),
							   day_text(((DayRange *) lfirst(cell))->last)),
					  NULL);
}

static List *
new_days(const Pass *pass, DayColumn *column)
{
	if (column == NULL)
		return NIL;
	return days_in(pass->decisions->name, pass->decisions->named, column,
				   column_alias(pass->columns, column->name), ADDS_A_ROW, NULL);
}

/* Tells readers why days lose rows, and makes room for the new ones. */
static void
prepare_days(const Pass *pass)
{
	const UpsertColumns *columns = pass->columns;
	const Spool *spool = pass->decisions;

	/* Finding them also refuses a new row that has no day. */
	List *days = new_days(pass, columns->day);

	record_days(pass->upsert,
				old_days(columns, spool->name, spool->named, "_old_day",
						 REMOVES_A_ROW " AND NOT _corrects"),
				ledger_record_moved_on);
	if (columns->order->corrected_days != NIL)
		record_days(pass->upsert,
					old_days(columns, spool->name, spool->named, "_old_day",
							 REMOVES_A_ROW " AND _corrects"),
					ledger_record_correction);
	if (columns->partition != NULL)
		create_partitions(
			pass, columns->partition == columns->day ? days : new_days(pass, columns->partition));
}

/* "edits" says how the table's rows are found. */
static int64
apply(const Pass *pass, EditSet edits, CmdType command, const char *condition, List *names,
	  List *values)
{
	edits.command = command;
	edits.from = pass->decisions->name;
	edits.named = pass->decisions->named;
	edits.condition = condition;
	edits.columns = names;
	edits.values = values;
	if (is_sharded(edits.table))
		edits.tid = NULL;
	return edit_set_apply(&edits);
}

static void
write_rows(const Pass *pass)
{
	const UpsertColumns *columns = pass->columns;
	Upsert *upsert = pass->upsert;
	EditSet rows = {
		.table = upsert->order->target,
		.tid = "_tid",
		.match = psprintf(
			"%s AND %s", same_upsert_key(columns, "t", upsert->order->key, "e", pass->key),
			only_partitions_of(pass, pass->decisions, "_old_partition_day", REMOVES_A_ROW)),
	};

	if (upsert->order->deleted_column != NULL)
		upsert->written += apply(pass, rows, CMD_DELETE, DELETES, NIL, NIL);
	if (columns->settable != NIL)
		upsert->written += apply(pass, rows, CMD_UPDATE, UPDATES, columns->settable,
								 column_aliases(columns, columns->settable));
	upsert->written += apply(pass, rows, CMD_INSERT, INSERTS, columns->names,
							 column_aliases(columns, columns->names));
}

static void
write_origins(const Pass *pass)
{
	Upsert *upsert = pass->upsert;
	List *key = upsert->order->key;
	List *names = list_make3(ORIGIN_DAY, ORIGIN_FIRST_DAY, ORIGIN_WITHDRAWN);
	List *values = list_make3("_new_last", "_new_first", "_new_withdrawn");
	EditSet origins = {.table = upsert->origins->table,
					   .tid = "_origin_tid",
					   .match = same_upsert_key(pass->columns, "t", key, "e", pass->key)};

	apply(pass, origins, CMD_UPDATE, "_origin_changes", names, values);

	/* Nobody else reads them, so a first load may lock them and index afterwards. */
	origins.expected_rows = pass->decisions->count;
	apply(pass, origins, CMD_INSERT, "_origin_is_new", list_concat_copy(key, names),
		  list_concat_copy(pass->key, values));
	if (pass->kind == PASS_LEARN || !DATE_IS_NOBEGIN(upsert->presumed_day))
		upsert->doubtful += (int64) query_execute(
			psprintf("SELECT FROM %s WHERE _edit = 'doubt' LIMIT 1", pass->decisions->name),
			pass->decisions->named);
}

void
upsert_pass(Upsert *upsert, PassKind kind, List *days)
{
	const UpsertColumns *columns = upsert->columns;
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "warehouse upsert pass",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	Pass pass = {upsert, columns, kind, column_aliases(columns, upsert->order->key)};

	pass.key_list = names_to_sql(pass.key, "");
	pass.value_list = names_to_sql(column_aliases(columns, columns->names), "");
	gather(&pass, days);
	if (pass.incoming->count > 0)
	{
		snapshot_push_fresh();
		refuse_bad_keys(&pass);
		decide(&pass, upsert->order->uses_day && list_length(days) > 1);
		PopActiveSnapshot();
		if (pass.decisions->count > 0)
		{
			snapshot_push_fresh();
			prepare_days(&pass);
			write_rows(&pass);
			if (upsert->origins != NULL)
				write_origins(&pass);
			PopActiveSnapshot();
		}
		spool_end(pass.decisions);
	}
	spool_end(pass.incoming);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
}

void
upsert_delete_withdrawn(Upsert *upsert)
{
	const UpsertColumns *columns = upsert->columns;
	const char *origins = upsert->origins->name;
	char *match =
		psprintf("o." ORIGIN_WITHDRAWN " AND %s",
				 same_upsert_key(columns, "t", upsert->order->key, "o", upsert->order->key));

	snapshot_push_fresh();
	record_days(upsert,
				old_days(columns, psprintf("%s t, %s o", columns->table, origins), NULL,
						 columns->day ? quote_qualified_identifier("t", columns->day->name) : NULL,
						 match),
				ledger_record_correction);
	PopActiveSnapshot();
	upsert->written += (int64) query_execute(
		psprintf("DELETE FROM %s t USING %s o WHERE %s", columns->table, origins, match), NULL);
	query_execute(psprintf("DELETE FROM %s WHERE " ORIGIN_WITHDRAWN, origins), NULL);
}
