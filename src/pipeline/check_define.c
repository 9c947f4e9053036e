/* check_define(), and the ready-made checks, which only write its query. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "pipeline/check.h"
#include "pipeline/finding.h"
#include "pipeline/kinds.h"
#include "pipeline/validate.h"
#include "table/arguments.h"
#include "table/day_filter.h"
#include "table/day_lookup.h"
#include "table/relation.h"

#define MAX_NAME_BYTES 255

/* The table that is being given a check.  It is open. */
static Relation
argument_target(FunctionCallInfo fcinfo, const char *function)
{
	Oid target = DatumGetObjectId(argument_require(fcinfo, 0, "target"));
	Relation relation = target_open_for_write(target, 0, ShareUpdateExclusiveLock, function);
	char kind = relation->rd_rel->relkind;

	if ((kind != RELKIND_VIEW && kind != RELKIND_MATVIEW && kind != RELKIND_FOREIGN_TABLE) ||
		relation->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		require_lasting_table(relation);
	if (relation->rd_rel->relispartition && !definition_find(target, &(Definition){0}))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a partition", RelationGetRelationName(relation)),
				errhint("Define the check on the table that it belongs to."));
	return relation;
}

static bool
argument_warns(FunctionCallInfo fcinfo, int number)
{
	const char *severity = argument_require_text(fcinfo, number, "severity");

	if (strcmp(severity, "error") != 0 && strcmp(severity, "warn") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("severity \"%s\" is not known", severity),
				errhint("Use 'error' or 'warn'."));
	return strcmp(severity, "warn") == 0;
}

/* Closes the table. */
static void
define_check(Relation relation, char *name, char *query, bool warns)
{
	Oid target = RelationGetRelid(relation);
	Check check = {name, query, current_search_path(), warns};
	Definition settings;

	relation_close(relation, NoLock);
	if (name[0] == '\0' || strlen(name) > MAX_NAME_BYTES)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the name of a check must have 1 to %d bytes", MAX_NAME_BYTES));
	definition_store(target, NULL, &settings);
	settings.search_path = check.search_path;
	validate_as_owner(&settings, query);
	ledger_lock(target);
	if (check_store(target, &check))
		findings_replace(target, name, NIL, NIL);
}

PG_FUNCTION_INFO_V1(warehouse_check_define);
Datum
warehouse_check_define(PG_FUNCTION_ARGS)
{
	char *name = argument_require_text(fcinfo, 1, "name");
	char *query = argument_require_text(fcinfo, 2, "query");
	bool warns = argument_warns(fcinfo, 3);

	define_check(argument_target(fcinfo, "check_define"), name, query, warns);
	PG_RETURN_VOID();
}

/* What the ready-made checks have in common.  Their last parameters are the same two. */
typedef struct Recipe
{
	Relation relation;
	bool warns;
	char *rows; /* "FROM the table t WHERE it is the day", to be followed by AND */
} Recipe;

/* Of a daily model, or of a source that is partitioned by day; otherwise NULL. */
static const char *
usual_day_column(Relation relation)
{
	Table table = {RelationGetRelid(relation)};

	if (definition_find(table.relid, &table.definition) && node_load(&table))
		return node_is_daily(&table) ? table.shape.day_column : NULL;
	return presumed_day_column(relation);
}

static Recipe
begin_recipe(FunctionCallInfo fcinfo, const char *function)
{
	Recipe recipe = {argument_target(fcinfo, function), argument_warns(fcinfo, PG_NARGS() - 2)};
	const char *name = argument_text(fcinfo, PG_NARGS() - 1);
	DayColumn column;

	if (name == NULL)
		name = usual_day_column(recipe.relation);
	if (name != NULL)
		day_column_init(&column, recipe.relation, name, session_timezone);
	recipe.rows =
		psprintf("FROM %s t WHERE %s", relation_sql_name(RelationGetRelid(recipe.relation)),
				 name != NULL ? day_column_parameter_filter(&column) : "true");
	return recipe;
}

/*
 * Returns the check's name, such as "unique(id, region)".  A long one ends with its hash.
 * One that warns has a name of its own, so that it never replaces one that blocks.
 */
static Datum
end_recipe(const Recipe *recipe, const char *test, List *columns, char *query)
{
	char *name = psprintf("%s%s%s", recipe->warns ? "warn " : "", test,
						  columns != NIL ? psprintf("(%s)", join_with_commas(columns)) : "");
	int length = (int) strlen(name);

	if (length > MAX_NAME_BYTES)
		name = psprintf("%.*s %08x", pg_mbcliplen(name, length, MAX_NAME_BYTES - 9), name,
						hash_bytes((unsigned char *) name, length));
	define_check(recipe->relation, name, query, recipe->warns);
	return CStringGetTextDatum(name);
}

static List *
argument_columns(FunctionCallInfo fcinfo, int number, const char *parameter, Relation relation)
{
	List *names = argument_names(fcinfo, number, parameter);
	ListCell *cell;

	if (names == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" must name a column", parameter));
	foreach (cell, names)
		column_require(relation, lfirst(cell));
	return names;
}

/* Unlike IS NULL, this takes a row of NULLs for a value, as a constraint does. */
static char *
count_of_nulls(List *columns)
{
	return psprintf("pg_catalog.num_nulls(%s)", names_to_sql(columns, "t."));
}

PG_FUNCTION_INFO_V1(warehouse_check_not_null);
Datum
warehouse_check_not_null(PG_FUNCTION_ARGS)
{
	Recipe recipe = begin_recipe(fcinfo, "check_not_null");
	List *columns = argument_columns(fcinfo, 1, "columns", recipe.relation);

	return end_recipe(&recipe, "not_null", columns,
					  psprintf("SELECT * %s AND %s > 0", recipe.rows, count_of_nulls(columns)));
}

PG_FUNCTION_INFO_V1(warehouse_check_unique);
Datum
warehouse_check_unique(PG_FUNCTION_ARGS)
{
	Recipe recipe = begin_recipe(fcinfo, "check_unique");
	List *columns = argument_columns(fcinfo, 1, "columns", recipe.relation);
	char *key = names_to_sql(columns, "t.");

	return end_recipe(&recipe, "unique", columns,
					  psprintf("SELECT %s, pg_catalog.count(*) %s AND %s = 0"
							   " GROUP BY %s HAVING pg_catalog.count(*) > 1",
							   key, recipe.rows, count_of_nulls(columns), key));
}

PG_FUNCTION_INFO_V1(warehouse_check_values);
Datum
warehouse_check_values(PG_FUNCTION_ARGS)
{
	Recipe recipe = begin_recipe(fcinfo, "check_values");
	char *name = argument_require_text(fcinfo, 1, "column_name");
	const char *column = quote_identifier(NameStr(column_require(recipe.relation, name)->attname));
	ArrayIterator accepted =
		array_create_iterator(DatumGetArrayTypeP(argument_require(fcinfo, 2, "accepted")), 0, NULL);
	List *literals = NIL;
	Datum value;
	bool isnull;

	/* NULL passes anyway, and in the list it would let every value pass. */
	while (array_iterate(accepted, &value, &isnull))
	{
		if (!isnull)
			literals = lappend(literals, quote_literal_cstr(TextDatumGetCString(value)));
	}
	if (literals == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"accepted\" must have a value"));
	return end_recipe(
		&recipe, "values", list_make1(name),
		psprintf("SELECT t.%s, pg_catalog.count(*) %s AND t.%s NOT IN (%s) GROUP BY 1", column,
				 recipe.rows, column, join_with_commas(literals)));
}

PG_FUNCTION_INFO_V1(warehouse_check_references);
Datum
warehouse_check_references(PG_FUNCTION_ARGS)
{
	Recipe recipe = begin_recipe(fcinfo, "check_references");
	List *columns = argument_columns(fcinfo, 1, "columns", recipe.relation);
	Relation parent =
		relation_require(DatumGetObjectId(argument_require(fcinfo, 2, "parent")), AccessShareLock);
	List *keys = argument_columns(fcinfo, PG_ARGISNULL(3) ? 1 : 3, "parent_columns", parent);
	char *parent_name = relation_sql_name(RelationGetRelid(parent));
	char *key = names_to_sql(columns, "t.");

	relation_close(parent, NoLock);
	if (list_length(keys) != list_length(columns))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"columns\" names %d, but \"parent_columns\" names %d",
					   list_length(columns), list_length(keys)));
	return end_recipe(&recipe, psprintf("references %s", parent_name), columns,
					  psprintf("SELECT %s, pg_catalog.count(*) %s AND %s = 0 AND NOT EXISTS"
							   " (SELECT FROM %s p WHERE (%s) = (%s)) GROUP BY %s",
							   key, recipe.rows, count_of_nulls(columns), parent_name,
							   names_to_sql(keys, "p."), key, key));
}

PG_FUNCTION_INFO_V1(warehouse_check_rows);
Datum
warehouse_check_rows(PG_FUNCTION_ARGS)
{
	Recipe recipe = begin_recipe(fcinfo, "check_rows");
	long long least = !PG_ARGISNULL(1) ? PG_GETARG_INT64(1) : PG_ARGISNULL(2) ? 1 : 0;
	long long most = PG_ARGISNULL(2) ? PG_INT64_MAX : PG_GETARG_INT64(2);

	if (least < 0 || most < least)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"at_least\" must be between 0 and \"at_most\""));

	if (!PG_ARGISNULL(2))
		return end_recipe(&recipe, "rows", NIL,
						  psprintf("SELECT pg_catalog.count(*) %s"
								   " HAVING pg_catalog.count(*) NOT BETWEEN %lld AND %lld",
								   recipe.rows, least, most));

	/* The count can stop as soon as it is enough. */
	return end_recipe(&recipe, "rows", NIL,
					  psprintf("SELECT pg_catalog.count(*) FROM (SELECT %s LIMIT %lld) r"
							   " HAVING pg_catalog.count(*) < %lld",
							   recipe.rows, least, least));
}
