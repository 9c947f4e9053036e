/*
 * Builds an upsert model.
 *
 * The rows of all the days being replayed are gathered first.  Only each key's
 * last row is written, and only if it differs.  So the days that count as
 * changed are those of the rows that end up different.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "citus/shards.h"
#include "pipeline/build.h"
#include "table/arguments.h"
#include "table/day_filter.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/row_writer.h"
#include "table/session.h"

/* The query's columns, cast to the table's types, are called _c0, _c1 and so on. */
typedef struct Upsert
{
	const Table *node;
	Relation table;
	char *name;			/* as of now: the table may have been renamed since the run began */
	List *names;		/* of the query's columns */
	List *key;			/* an integer list of their numbers */
	List *identity_key; /* the names of those that are identity columns */
	char *key_sql;
	char *key_match;
	DayColumn day_column;
	int day_number; /* or -1 */
	DayColumn partition_column;
	int partition_number; /* or -1 */
	bool partition_in_key;

	Const *built_day;
	ProjectionInfo *casts;
	NamedRows incoming; /* with "_day" last */
	int64 gathered;
	List *incoming_days; /* of the partition column, if that is in the key */

	NamedRows differing; /* with "_found" and "_old_day" last */
	int64 found;
	List *changed_days;
	List *partition_days;

	/* For a sharded table, those two are scratch tables beside it, and their tuplestores empty. */
	bool sharded;
	List *scratch;
} Upsert;

static int
column_number(const Upsert *upsert, const char *name)
{
	ListCell *cell;

	foreach (cell, upsert->names)
	{
		if (name != NULL && strcmp(lfirst(cell), name) == 0)
			return foreach_current_index(cell);
	}
	return -1;
}

static int
require_number(const Upsert *upsert, const char *name)
{
	if (column_number(upsert, name) < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the query no longer returns column \"%s\"", name),
				errhint("Define the model again."));
	return column_number(upsert, name);
}

/* Keys are equal by their type's own operator, whatever schema that is in. */
Oid
key_equality(Form_pg_attribute column)
{
	Oid equals = lookup_type_cache(column->atttypid, TYPECACHE_EQ_OPR)->eq_opr;

	if (!OidIsValid(equals))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("key column \"%s\" has type %s, which has no equality",
					   NameStr(column->attname), format_type_be(column->atttypid)));
	return equals;
}

static void
describe_key(Upsert *upsert)
{
	StringInfoData list, match;
	ListCell *cell;

	initStringInfo(&list);
	initStringInfo(&match);
	foreach (cell, upsert->node->model->key)
	{
		int number = require_number(upsert, lfirst(cell));
		Form_pg_attribute column = column_require(upsert->table, lfirst(cell));
		Oid type = column->atttypid;

		if (column->attidentity)
			upsert->identity_key = lappend(upsert->identity_key, lfirst(cell));
		upsert->key = lappend_int(upsert->key, number);
		appendStringInfo(&list, "%s_c%d", list.len > 0 ? ", " : "", number);
		appendStringInfoString(&match, match.len > 0 ? " AND " : "");
		generate_operator_clause(&match, psprintf("t.%s", quote_identifier(lfirst(cell))), type,
								 key_equality(column), psprintf("n._c%d", number), type);
	}
	upsert->key_sql = list.data;
	upsert->key_match = match.data;
}

static void
describe_days(Upsert *upsert)
{
	const char *day_column = upsert->node->model->day_column;
	const char *partition_key = day_partition_key(upsert->table);
	pg_tz *zone = upsert->node->definition.zone;

	upsert->day_number = day_column ? require_number(upsert, day_column) : -1;
	if (upsert->day_number >= 0)
		day_column_init(&upsert->day_column, upsert->table, day_column, zone);
	upsert->partition_number = column_number(upsert, partition_key);
	if (upsert->partition_number >= 0)
		day_column_init(&upsert->partition_column, upsert->table, partition_key, zone);
	upsert->partition_in_key = list_member_int(upsert->key, upsert->partition_number);
}

static void
begin_gathering(void *state, TupleDesc given)
{
	Upsert *upsert = state;
	List *casts = NIL;

	upsert->names = NIL;
	for (int i = 0; i < given->natts; i++)
	{
		Form_pg_attribute from = TupleDescAttr(given, i);
		Form_pg_attribute to = column_require(upsert->table, NameStr(from->attname));
		Var *value = makeVar(1, i + 1, from->atttypid, from->atttypmod, to->attcollation, 0);

		upsert->names = lappend(upsert->names, pstrdup(NameStr(to->attname)));
		casts = lappend(casts, makeTargetEntry(assignment_cast((Expr *) value, upsert->table, to),
											   i + 1, psprintf("_c%d", i), false));
	}
	casts = lappend(casts,
					makeTargetEntry((Expr *) upsert->built_day, given->natts + 1, "_day", false));
	if (upsert->incoming.columns == NULL)
	{
		upsert->incoming.columns = ExecTypeFromTL(casts);
		describe_key(upsert);
		describe_days(upsert);
	}
	upsert->casts = ExecBuildProjectionInfo(
		casts, CreateStandaloneExprContext(),
		MakeSingleTupleTableSlot(upsert->incoming.columns, &TTSOpsVirtual), NULL, NULL);
}

static void
note_day(List **days, DayColumn *column, const TupleTableSlot *row, int number)
{
	day_tally_enter(days, day_column_read(column, row->tts_values[number], row->tts_isnull[number]),
					sizeof(DayTally));
}

static void
refuse_null_key(const Upsert *upsert, int number)
{
	ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("key column \"%s\" is NULL", (char *) list_nth(upsert->names, number)),
			errhint("Leave such rows out of the query."));
}

static void
gather_row(void *state, TupleTableSlot *given)
{
	Upsert *upsert = state;
	TupleTableSlot *row;
	ListCell *cell;

	ResetExprContext(upsert->casts->pi_exprContext);
	upsert->casts->pi_exprContext->ecxt_scantuple = given;
	row = ExecProject(upsert->casts);
	foreach (cell, upsert->key)
	{
		if (row->tts_isnull[lfirst_int(cell)])
			refuse_null_key(upsert, lfirst_int(cell));
	}
	if (upsert->partition_in_key)
		note_day(&upsert->incoming_days, &upsert->partition_column, row, upsert->partition_number);
	tuplestore_puttupleslot(upsert->incoming.rows, row);
	upsert->gathered++;
}

static void
keep_on_shards(Upsert *upsert, NamedRows *rows)
{
	Oid table = upsert->node->relid;
	char *column = shard_column(table);
	Oid scratch = shards_create_scratch(
		table, rows->columns, column ? psprintf("_c%d", column_number(upsert, column)) : NULL);

	rows->name = relation_sql_name(scratch);
	upsert->scratch = lappend_oid(upsert->scratch, scratch);
}

static int64
gather_on_shards(Upsert *upsert, DateADT day)
{
	const char *sql = upsert->node->model->query;
	Query *query = query_analyze(sql, NULL);
	int64 rows;
	ListCell *cell;

	if (upsert->scratch == NIL)
	{
		begin_gathering(upsert, ExecCleanTypeFromTL(query->targetList));
		keep_on_shards(upsert, &upsert->incoming);
	}
	rows = query_execute_for_day(
		psprintf("INSERT INTO %s SELECT *, $1 FROM %s q", upsert->incoming.name,
				 shards_subquery(sql, query, shard_column(upsert->node->relid), &day)),
		NULL, &day);
	foreach (cell, upsert->key)
	{
		if (any_rows(upsert->incoming.name, psprintf("_c%d IS NULL", lfirst_int(cell))))
			refuse_null_key(upsert, lfirst_int(cell));
	}
	return rows;
}

static int64
gather_day(Upsert *upsert, DateADT day)
{
	upsert->gathered = 0;
	upsert->built_day =
		makeConst(DATEOID, -1, InvalidOid, sizeof(DateADT), DateADTGetDatum(day), false, true);
	if (upsert->sharded)
		return gather_on_shards(upsert, day);
	snapshot_push_for_query(upsert->node->model->query, &day);
	query_stream(&(QueryStream){.sql = upsert->node->model->query,
								.day = &day,
								.parallel = true,
								.refuse_reloads = true,
								.begin = begin_gathering,
								.row = gather_row,
								.state = upsert});
	PopActiveSnapshot();
	return upsert->gathered;
}

static void
report_duplicate(void *state, TupleTableSlot *row)
{
	Upsert *upsert = state;

	slot_getallattrs(row);
	ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("the query returns key (%s)=%s more than once for %s",
				   names_to_sql(upsert->node->model->key, ""),
				   TextDatumGetCString(row->tts_values[0]),
				   day_text(DatumGetDateADT(row->tts_values[1]))),
			errhint("Keep one row per key, with DISTINCT ON for example."));
}

static void
refuse_duplicates(Upsert *upsert)
{
	query_stream(&(QueryStream){
		.sql = psprintf("SELECT ROW(%1$s)::pg_catalog.text, _day FROM %2$s"
						" GROUP BY %1$s, _day"
						" HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1::pg_catalog.int8",
						upsert->key_sql, upsert->incoming.name),
		.named = &upsert->incoming,
		.row = report_duplicate,
		.state = upsert});
}

/* An identity or a distribution column cannot be set, and as part of the key is equal anyway. */
static bool
is_fixed_key(const Upsert *upsert, const char *name)
{
	Oid table = upsert->node->relid;

	return same_text(name, shard_column(table)) || names_contain(upsert->identity_key, name);
}

/* "n._c0, n._c1", or with "assign" the same as a SET list. */
static char *
new_values(const Upsert *upsert, bool assign)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (cell, upsert->names)
	{
		if (assign && is_fixed_key(upsert, lfirst(cell)))
			continue;
		appendStringInfoString(&sql, sql.len > 0 ? ", " : "");
		if (assign)
			appendStringInfo(&sql, "%s = ", quote_identifier(lfirst(cell)));
		appendStringInfo(&sql, "n._c%d", foreach_current_index(cell));
	}
	return sql.data;
}

/* A condition on the table's partition column that spares the partitions of other days. */
static char *
only_partitions_of(const Upsert *upsert, List *days)
{
	if (days == NIL)
		return "true";
	return day_column_prefilter(&upsert->partition_column, day_tally_ranges(days));
}

static void
begin_comparing(void *state, TupleDesc columns)
{
	((Upsert *) state)->differing.columns = CreateTupleDescCopy(columns);
}

static void
note_difference(void *state, TupleTableSlot *row)
{
	Upsert *upsert = state;
	int width = list_length(upsert->names);

	slot_getallattrs(row);
	upsert->found += DatumGetBool(row->tts_values[width]);
	if (upsert->day_number >= 0)
		note_day(&upsert->changed_days, &upsert->day_column, row, upsert->day_number);
	if (!row->tts_isnull[width + 1])
		note_day(&upsert->changed_days, &upsert->day_column, row, width + 1);
	if (upsert->partition_number >= 0)
		note_day(&upsert->partition_days, &upsert->partition_column, row, upsert->partition_number);
	tuplestore_puttupleslot(upsert->differing.rows, row);
}

/* Adds the days that a column of the differing rows holds.  Only an old day may be missing. */
static void
note_sharded_days(Upsert *upsert, List **days, DayColumn column, const char *name)
{
	int64 missing = 0;
	ListCell *cell;

	column.name = name;
	foreach (cell, day_tally_count(upsert->differing.name, &column,
								   list_make1(day_range(DATEVAL_NOBEGIN, DATEVAL_NOEND)),
								   strcmp(name, "_old_day") == 0 ? &missing : NULL))
		day_tally_enter(days, ((DayTally *) lfirst(cell))->day, sizeof(DayTally));
}

static void
compare_on_shards(Upsert *upsert, const char *sql)
{
	upsert->differing.columns = ExecCleanTypeFromTL(query_analyze(sql, NULL)->targetList);
	keep_on_shards(upsert, &upsert->differing);
	query_execute(psprintf("INSERT INTO %s %s", upsert->differing.name, sql), NULL);
	snapshot_push_fresh();
	if (upsert->day_number >= 0)
	{
		note_sharded_days(upsert, &upsert->changed_days, upsert->day_column,
						  psprintf("_c%d", upsert->day_number));
		note_sharded_days(upsert, &upsert->changed_days, upsert->day_column, "_old_day");
	}
	if (upsert->partition_number >= 0)
		note_sharded_days(upsert, &upsert->partition_days, upsert->partition_column,
						  psprintf("_c%d", upsert->partition_number));
	PopActiveSnapshot();
}

/* Comparing stored images works for every type, json included.  Citus can only send them as text.
 */
static void
find_differences(Upsert *upsert, bool several_days)
{
	const char *day_column = upsert->node->model->day_column;
	const char *latest = upsert->incoming.name;
	const char *image = upsert->sharded ? "text" : "record";
	char *sql;

	if (several_days)
		latest = psprintf("(SELECT DISTINCT ON (%1$s) * FROM %2$s"
						  " ORDER BY %1$s, _day DESC)",
						  upsert->key_sql, latest);
	sql =
		psprintf("SELECT %1$s, t.tableoid IS NOT NULL AS _found, %2$s AS _old_day"
				 " FROM %3$s n LEFT JOIN %4$s t ON %5$s AND %9$s"
				 " WHERE ROW(%6$s)::pg_catalog.%7$s OPERATOR(pg_catalog.%8$s)"
				 " ROW(%1$s)::pg_catalog.%7$s",
				 new_values(upsert, false),
				 day_column ? psprintf("t.%s", quote_identifier(day_column)) : "NULL", latest,
				 upsert->name, upsert->key_match, names_to_sql(upsert->names, "t."), image,
				 upsert->sharded ? "<>" : "*<>", only_partitions_of(upsert, upsert->incoming_days));
	if (upsert->sharded)
	{
		compare_on_shards(upsert, sql);
		return;
	}
	query_stream(&(QueryStream){.sql = sql,
								.named = &upsert->incoming,
								.begin = begin_comparing,
								.row = note_difference,
								.state = upsert});
}

static int64
write_differences(Upsert *upsert)
{
	const char *table = upsert->name;
	List *old_days = NIL;
	int64 written = 0;
	ListCell *cell;

	if (upsert->partition_in_key)
		old_days = upsert->partition_days;
	else if (upsert->partition_number == upsert->day_number)
		old_days = upsert->changed_days;
	foreach (cell, upsert->partition_days)
		query_execute(psprintf("SELECT %s.partition_create(%s::pg_catalog.regclass,"
							   " '%s'::pg_catalog.date, NULL::pg_catalog.date)",
							   extension_schema(), quote_literal_cstr(table),
							   day_text(((DayTally *) lfirst(cell))->day)),
					  NULL);
	if (upsert->sharded ? new_values(upsert, true)[0] != '\0' : upsert->found > 0)
		written +=
			query_execute(psprintf("UPDATE %s t SET %s FROM %s n WHERE n._found AND %s AND %s",
								   table, new_values(upsert, true), upsert->differing.name,
								   upsert->key_match, only_partitions_of(upsert, old_days)),
						  &upsert->differing);
	if (upsert->sharded || upsert->found < tuplestore_tuple_count(upsert->differing.rows))
		written += query_execute(psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE"
										  " SELECT %s FROM %s n WHERE NOT n._found",
										  table, names_to_sql(upsert->names, ""),
										  new_values(upsert, false), upsert->differing.name),
								 &upsert->differing);
	return written;
}

static void
gather_days(Upsert *upsert, const Step *step, DayRange days)
{
	int64 rows = 0;

	for (DateADT day = days.first; day <= days.last; day++)
	{
		if (day == days.first || step->node->uses_day)
			rows = gather_day(upsert, day);
		ledger_record_built(step->node->relid, day, rows, NULL);
	}
}

static void
upsert_days(Build *build, DayRange days)
{
	const Table *node = build->step->node;
	Upsert upsert = {
		.node = node,
		.table = target_open_for_write(node->relid, ACL_SELECT | ACL_INSERT | ACL_UPDATE,
									   ShareRowExclusiveLock, "warehouse_run"),
		.incoming = {.name = "incoming", .rows = tuplestore_begin_heap(false, false, work_mem)},
		.differing = {.name = "differing", .rows = tuplestore_begin_heap(false, false, work_mem)},
		.sharded = is_sharded(node->relid),
	};
	int64 written = 0;
	ListCell *cell;

	upsert.name = relation_sql_name(node->relid);
	require_all_rows_visible(node->relid);
	shards_require_key(node->relid, node->model->key);
	shards_lock(node->relid);
	lock_for_reading(node->relid);
	snapshot_push_fresh();
	gather_days(&upsert, build->step, days);
	relation_close(upsert.table, NoLock);
	if (upsert.sharded || tuplestore_tuple_count(upsert.incoming.rows) > 0)
	{
		refuse_duplicates(&upsert);
		find_differences(&upsert, days.first < days.last);
		written = write_differences(&upsert);
	}
	PopActiveSnapshot();
	foreach (cell, upsert.scratch)
		shards_drop_scratch(lfirst_oid(cell));
	tuplestore_end(upsert.incoming.rows);
	tuplestore_end(upsert.differing.rows);

	/* Rows that have no day belong to the one being built. */
	if (written > 0 && upsert.day_number < 0)
		ledger_record_change(node->relid, days.first, days.first);
	foreach (cell, upsert.changed_days)
		ledger_record_change(node->relid, ((DayTally *) lfirst(cell))->day,
							 ((DayTally *) lfirst(cell))->day);
	build->rows += written;
}

static void
note_row(void *found, TupleTableSlot *row)
{
	*(bool *) found = true;
}

static bool
day_has_rows(const Step *step)
{
	bool found = false;

	snapshot_push_for_query(step->node->model->query, &step->day);
	query_stream(&(QueryStream){
		.sql = step->node->model->query, .day = &step->day, .row = note_row, .state = &found});
	PopActiveSnapshot();
	return found;
}

void
build_upsert(Build *build)
{
	const Step *step = build->step;
	List *days = days_of(step->days);

	/* A query that reads its own table must find each day's rows there for the next. */
	int stride = step->node->reads_itself ? 1 : list_length(days);

	/* While a day that is tried again stays empty, the days after it need not be checked. */
	if (step->retry)
	{
		build->failed_check = check_inputs(step->node, list_make1_int(step->day));
		if (build->failed_check != NULL || !day_has_rows(step))
			return;
	}
	build->failed_check = check_inputs(step->node, days);
	if (build->failed_check != NULL)
		return;
	for (DateADT day = step->day; day <= step->days.last; day += stride)
		upsert_days(build, (DayRange){day, day + stride - 1});
	build->days_read = days;
}
