/* model_define(): checks a model's query, and makes or adopts its table. */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/input_types.h"
#include "catalog/ledger.h"
#include "citus/shards.h"
#include "partition/define.h"
#include "pipeline/agenda.h"
#include "pipeline/columns.h"
#include "pipeline/redefine.h"
#include "pipeline/validate.h"
#include "slice/receipt.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"
#include "upsert/upsert.h"

#define DEFAULT_DAY_COLUMN "dt"

static int
argument_days(FunctionCallInfo fcinfo, int number, const char *name, int otherwise)
{
	if (PG_ARGISNULL(number))
		return otherwise;
	if (PG_GETARG_INT32(number) < 0 || PG_GETARG_INT32(number) > MAX_DAYS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" must be between 0 and %d", name, MAX_DAYS));
	return PG_GETARG_INT32(number);
}

static char *
argument_period(FunctionCallInfo fcinfo, int number)
{
	static char *const periods[] = {"day", "week", "month", "year"};
	char *period = argument_text(fcinfo, number);

	if (period == NULL)
		return NULL;
	for (int i = 0; i < lengthof(periods); i++)
	{
		if (pg_strcasecmp(period, periods[i]) == 0)
			return periods[i];
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" is not a period", period),
			errhint("Use 'day', 'week', 'month' or 'year', or NULL for no partitions."));
}

/* By name, as the tables of the query are remembered. */
static List *
argument_followed(FunctionCallInfo fcinfo, int number)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, argument_names(fcinfo, number, "follows"))
		names = lappend(names, relation_sql_name(RangeVarGetRelid(relation_parse_name(lfirst(cell)),
																  AccessShareLock, false)));
	return names;
}

static Model
model_from_arguments(FunctionCallInfo fcinfo)
{
	Model model = {
		.query = argument_require_text(fcinfo, 1, "query"),
		.kind = model_kind_parse(argument_require_text(fcinfo, 2, "kind")),
		.day_column = argument_text(fcinfo, 3),
		.key = argument_names(fcinfo, 4, "key"),
		.period = argument_period(fcinfo, 5),
		.lookback_days = argument_days(fcinfo, 6, "lookback_days", 0),
		.reads_days = argument_days(fcinfo, 7, "reads_days", READS_DAYS_FROM_QUERY),
		.first_day = argument_day(fcinfo, 8, "first_day", DATEVAL_NOBEGIN),
		.follows = argument_followed(fcinfo, 9),
		.since = argument_day(fcinfo, 10, "since", DATEVAL_NOBEGIN),
		.deleted_column = argument_text(fcinfo, 12),
		.deleted_values = argument_names(fcinfo, 13, "deleted_values"),
	};

	if (model.deleted_column != NULL && model.kind != MODEL_UPSERT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("only an upsert model takes \"deleted_column\""));
	if (model.deleted_values != NIL && model.deleted_column == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"deleted_values\" needs \"deleted_column\""));
	if (model.kind == MODEL_DAILY)
		argument_require(fcinfo, 3, "day_column");
	else
		model.period = NULL;
	if (model.kind == MODEL_UPSERT && model.key == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("an upsert model needs a key"),
				errhint("Name the columns that identify a row, as in key => '{id}'."));
	if (model.kind == MODEL_TABLE &&
		(model.lookback_days > 0 || !PG_ARGISNULL(8) || !PG_ARGISNULL(10)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a table model has no days"),
				errhint("Leave out \"lookback_days\", \"first_day\" and \"since\"."));
	if (model.kind == MODEL_TABLE)
		model.day_column = NULL;
	return model;
}

static TupleDesc
query_columns(const Query *query)
{
	TupleDesc columns = ExecCleanTypeFromTL(query->targetList);
	List *names = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		char *name = NameStr(TupleDescAttr(columns, i)->attname);

		if (strcmp(name, "?column?") == 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
					errmsg("column %d of the query has no name", i + 1),
					errhint("Columns are matched by name: give it one with AS."));
		if (names_contain(names, name))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("the query returns two columns named \"%s\"", name),
					errhint("Columns are matched by name: rename one with AS."));
		names = lappend(names, name);
	}
	return columns;
}

static bool
returns_column(TupleDesc columns, const char *name)
{
	return names_contain(names_of_columns(columns), name);
}

static void
require_returned(TupleDesc columns, const char *name, const char *role)
{
	if (!returns_column(columns, name))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the query does not return the %s column \"%s\"", role, name),
				errhint("Give column names exactly as the query returns them, without quotes."));
}

/* An upsert's rows need have no day. */
static void
resolve_columns(Model *model, TupleDesc columns)
{
	ListCell *cell;

	if (model->kind == MODEL_UPSERT && model->day_column != NULL)
	{
		if (strcmp(model->day_column, DEFAULT_DAY_COLUMN) == 0 &&
			!returns_column(columns, DEFAULT_DAY_COLUMN))
			model->day_column = NULL;
		else
			require_returned(columns, model->day_column, "day");
	}
	if (model->deleted_column != NULL)
		require_returned(columns, model->deleted_column, "deletion");
	foreach (cell, model->key)
	{
		if (model->kind != MODEL_DAILY || strcmp(lfirst(cell), model->day_column) != 0)
			require_returned(columns, lfirst(cell), "key");
	}
}

static Oid
create_table(RangeVar *name, const Model *model, TupleDesc columns)
{
	Oid schema = RangeVarGetCreationNamespace(name);
	List *key = list_copy(model->key);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE TABLE %s (",
					 quote_qualified_identifier(get_namespace_name_or_temp(schema), name->relname));
	for (int i = 0; i < columns->natts; i++)
	{
		if (!same_text(NameStr(TupleDescAttr(columns, i)->attname), model->deleted_column))
			appendStringInfo(&sql, "%s%s", sql.data[sql.len - 1] != '(' ? ", " : "",
							 column_declaration(TupleDescAttr(columns, i)));
	}
	if (model->kind == MODEL_DAILY)
	{
		if (!returns_column(columns, model->day_column))
			appendStringInfo(&sql, "%s%s pg_catalog.date", columns->natts > 0 ? ", " : "",
							 quote_identifier(model->day_column));
		if (key != NIL && !names_contain(key, model->day_column))
			key = lappend(key, model->day_column);
	}
	if (key != NIL)
		appendStringInfo(&sql, ", PRIMARY KEY (%s)", names_to_sql(key, ""));
	appendStringInfoChar(&sql, ')');
	if (model->period != NULL)
		appendStringInfo(&sql, " PARTITION BY RANGE (%s)", quote_identifier(model->day_column));
	query_execute(sql.data, NULL);
	return get_relname_relid(name->relname, schema);
}

static void
change_shape(Oid target, const char *what)
{
	if (any_rows(relation_sql_name(target), "true"))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot change the %s of model \"%s\", which holds rows", what,
					   get_rel_name(target)),
				errhint("Empty or drop the table first, or keep its rows with warehouse_forget."));
	ledger_unbuild(target, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	receipts_keep_only(target, NIL);
}

/* A row of an upsert may be dated ahead, which says nothing about the days that were run. */
static void
check_days(const Model *model, const Definition *definition, bool adopt)
{
	Relation table = relation_open(model->target, NoLock);
	DateADT last = model->kind == MODEL_UPSERT ? day_today(definition->zone) : DATEVAL_NOEND;
	char *partition_key = presumed_day_column(table);
	DayColumn column;
	ListCell *cell;

	day_column_init(&column, table, model->day_column, definition->zone);
	relation_close(table, NoLock);
	if (model->kind == MODEL_DAILY && partition_key != NULL &&
		strcmp(partition_key, model->day_column) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is partitioned on \"%s\", not on \"%s\"", column.table,
					   partition_key, model->day_column),
				errhint("Pass that column as \"day_column\"."));
	if (!adopt)
		return;
	foreach (cell, day_tally_count(relation_sql_name(model->target), &column,
								   list_make1(day_range(DATEVAL_NOBEGIN, DATEVAL_NOEND)), NULL))
	{
		DayTally *tally = lfirst(cell);
		LedgerDay *recorded = ledger_find(model->target, tally->day);

		if (tally->day <= last && (recorded == NULL || !recorded->built))
			ledger_record_built(model->target, tally->day, tally->rows, NULL);
	}
}

static void
lock_existing(Oid target)
{
	require_owner(target);
	agenda_lock(target);
	relation_close(relation_require(target, ShareUpdateExclusiveLock), NoLock);
	lock_for_reading(target);
}

static void
require_table(Oid target)
{
	Relation table = relation_open(target, NoLock);

	require_lasting_table(table);
	relation_close(table, NoLock);
}

static void
store_model(Model *model, const Model *old, bool created)
{
	const char *shape = old ? model_changed_shape(old, model) : NULL;
	Definition definition;

	definition_store(model->target, "model", &definition);
	validate_as_owner(&definition, model->query);
	if (shape != NULL)
		change_shape(model->target, shape);
	if (model->day_column != NULL)
		check_days(model, &definition, old == NULL && !created);
	if (model->period != NULL && get_rel_relkind(model->target) == RELKIND_PARTITIONED_TABLE &&
		!same_text(model->period, old && old->period ? old->period : "day"))
		partition_define_period(model->target, model->period);
	model_store(model);
	model_join_graph(model);
}

PG_FUNCTION_INFO_V1(warehouse_model_define);
Datum
warehouse_model_define(PG_FUNCTION_ARGS)
{
	RangeVar *name = relation_parse_name(argument_require_text(fcinfo, 0, "target"));
	Model model = model_from_arguments(fcinfo);
	Model *old = NULL;
	List *old_columns = NIL;
	Definition settings;
	TupleDesc columns;
	bool created;
	int level;

	PreventCommandIfReadOnly("model_define");
	require_read_committed("model_define");
	require_coordinator();
	model.target = RangeVarGetRelid(name, NoLock, true);
	created = !OidIsValid(model.target);
	if (!created)
	{
		lock_existing(model.target);
		old = model_find(model.target);
		if (old != NULL)
			old_columns = model_leave_graph(old, &model);
	}
	else if (name->schemaname == NULL)
		name->schemaname = get_namespace_name_or_temp(RangeVarGetCreationNamespace(name));

	/* The same query again still means the tables that it meant. */
	definition_find(model.target, &settings);
	if (old == NULL || !same_text(old->query, model.query))
		settings.search_path = current_search_path();
	level = definition_enter(&settings);
	snapshot_push_fresh();

	columns = query_columns(created ? query_analyze(model.query, NULL)
									: analyze_as_owner(&settings, model.query));
	resolve_columns(&model, columns);
	if (created)
	{
		model.target = create_table(name, &model, columns);
		shards_follow_query(model.target, query_analyze(model.query, NULL), model.key);
	}
	if (model.kind == MODEL_UPSERT)
		shards_require_key(model.target, model.key);
	require_table(model.target);
	columns_fit(&model, columns, old_columns, argument_flag(11));
	input_types_follow(model.target, columns, old ? AT_REDEFINITION : AT_FIRST_DEFINITION);
	if (model.kind == MODEL_UPSERT)
	{
		UpsertOrder order = model_upsert_order(&model, settings.zone);

		upsert_validate(&order);
	}
	if (old == NULL || !model_equals(old, &model))
		store_model(&model, old, created);
	else if (model.since != DATEVAL_NOBEGIN || argument_flag(11))
		model_join_graph(&model);

	PopActiveSnapshot();
	definition_leave(level);
	PG_RETURN_OID(model.target);
}
