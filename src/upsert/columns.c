/* Matches the columns of an upsert's query with those of its table. */
#include "postgres.h"

#include "access/relation.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "citus/shards.h"
#include "table/arguments.h"
#include "table/casts.h"
#include "table/day_filter.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"
#include "upsert/columns.h"

static void
refuse_lost_column(const char *name)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("the query no longer returns column \"%s\"", name),
			errhint("Define the model again."));
}

static int
position_of(const UpsertColumns *columns, const char *name)
{
	ListCell *cell;

	foreach (cell, columns->names)
	{
		if (strcmp(lfirst(cell), name) == 0)
			return foreach_current_index(cell);
	}
	refuse_lost_column(name);
	return -1;
}

List *
upsert_key(const UpsertColumns *columns)
{
	return list_truncate(list_copy(columns->names), columns->keys);
}

List *
column_aliases(const UpsertColumns *columns, List *names)
{
	List *aliases = NIL;
	ListCell *cell;

	foreach (cell, names)
		aliases = lappend(aliases, psprintf("_c%d", position_of(columns, lfirst(cell))));
	return aliases;
}

char *
only_partitions_of(const UpsertColumns *columns, List *days)
{
	if (days == NIL || DATE_IS_NOBEGIN(((DayTally *) linitial(days))->day))
		return "true";
	return day_column_prefilter(&columns->partition.days, day_tally_ranges(days));
}

static void
require_comparable(Form_pg_attribute column)
{
	TypeCacheEntry *type = lookup_type_cache(column->atttypid, TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR);

	if (!OidIsValid(type->lt_opr))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("key column \"%s\" has type %s, which has no %s", NameStr(column->attname),
					   format_type_be(type->type_id),
					   OidIsValid(type->eq_opr) ? "order" : "equality"));
}

static void
describe_day_column(const UpsertColumns *columns, UpsertDayColumn *column, Relation table,
					pg_tz *zone)
{
	if (column->name == NULL)
		return;
	column->position = position_of(columns, column->name);
	day_column_init(&column->days, table, column->name, zone);
}

void
columns_describe(UpsertColumns *columns, pg_tz *zone)
{
	Relation table = relation_open(columns->table, NoLock);
	TupleDesc row = CreateTemplateTupleDesc(UPSERT_COLUMNS(columns));

	columns->positions = palloc(sizeof(int) * list_length(columns->names));
	for (int i = 0; i < list_length(columns->names); i++)
	{
		Form_pg_attribute column = column_require(table, list_nth(columns->names, i));

		if (i < columns->keys)
			require_comparable(column);
		columns->positions[i] = column->attnum - 1;
		column_describe(row, i, psprintf("_c%d", i), column);
	}
	TupleDescInitEntry(row, UPSERT_DELETED(columns) + 1, "_deleted", BOOLOID, -1, 0);
	TupleDescInitEntry(row, UPSERT_DAY(columns) + 1, "_day", DATEOID, -1, 0);
	TupleDescInitEntry(row, UPSERT_OLDEST_DAY(columns) + 1, "_oldest_day", DATEOID, -1, 0);
	TupleDescInitEntry(row, UPSERT_EDIT(columns) + 1, EDIT_COLUMN, INT4OID, -1, 0);
	TupleDescInitEntry(row, UPSERT_HEAP(columns) + 1, "_heap", OIDOID, -1, 0);
	TupleDescInitEntry(row, UPSERT_PLACE(columns) + 1, "_place", TIDOID, -1, 0);
	columns->row = row;
	describe_day_column(columns, &columns->day, table, zone);
	describe_day_column(columns, &columns->partition, table, zone);
	relation_close(table, NoLock);
}

static char *
deletion_test(const UpsertOrder *order, Form_pg_attribute marker)
{
	const char *name = quote_identifier(order->deleted_column);
	Oid type = getBaseType(marker->atttypid);
	List *values = NIL;
	ListCell *cell;

	foreach (cell, order->deleted_values)
		values = lappend(values, quote_literal_cstr(lfirst(cell)));
	if (values != NIL)
		return psprintf("(q.%s IN (%s)) IS TRUE", name, join_with_commas(values));
	if (type != BOOLOID && type != INT2OID && type != INT4OID && type != INT8OID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" has type %s, which cannot mark a deletion",
					   order->deleted_column, format_type_be(type)),
				errhint("Name the values that do with \"deleted_values\", as in '{d}'."));
	return psprintf("(q.%s <> '0') IS TRUE", name);
}

static bool
compares_as_stored(Form_pg_attribute returned, Form_pg_attribute stored)
{
	return !needs_cast(returned, stored) && returned->attcollation == stored->attcollation &&
		   stored->atttypid < FirstNormalObjectId && OidIsValid(get_array_type(stored->atttypid));
}

/* The column that marks deletions is stored only if the table has it. */
static void
match_returned_columns(UpsertQuery *query, const UpsertOrder *order, Relation table)
{
	TupleDesc returned = ExecCleanTypeFromTL(query->tree->targetList);
	List *names = NIL;
	ListCell *cell;

	query->is_deletion = order->deleted_column ? NULL : "false";
	for (int i = 0; i < returned->natts; i++)
	{
		char *name = NameStr(TupleDescAttr(returned, i)->attname);
		bool is_marker = same_text(name, order->deleted_column);

		if (is_marker)
			query->is_deletion = deletion_test(order, TupleDescAttr(returned, i));
		if (same_text(name, linitial(order->key)))
			query->key_can_be_listed =
				compares_as_stored(TupleDescAttr(returned, i), column_require(table, name));
		if (!is_marker || column_find(table, name) != NULL)
			names = lappend(names, name);
	}
	if (query->is_deletion == NULL)
		refuse_lost_column(order->deleted_column);
	foreach (cell, order->key)
	{
		if (!names_contain(names, lfirst(cell)))
			refuse_lost_column(lfirst(cell));
	}
	query->columns.names = names_union(order->key, names);
}

UpsertQuery *
upsert_query(const UpsertOrder *order)
{
	UpsertQuery *query = palloc(sizeof(UpsertQuery));
	Relation table = relation_open(order->target, NoLock);
	char *partition_key = day_partition_key(table);

	*query = (UpsertQuery){
		order->query,
		query_analyze(order->query, NULL),
		.columns = {order->target, .keys = list_length(order->key),
					.day.name = (char *) order->day_column},
	};
	match_returned_columns(query, order, table);
	if (partition_key != NULL && names_contain(query->columns.names, partition_key))
		query->columns.partition.name = partition_key;
	relation_close(table, NoLock);
	columns_describe(&query->columns, order->zone);
	return query;
}

char *
incoming_query(const UpsertQuery *query, const DateADT *day)
{
	return psprintf("SELECT %s, %s, $1 FROM %s q", names_to_sql(query->columns.names, "q."),
					query->is_deletion,
					shards_subquery(query->sql, query->tree,
									day ? shard_column(query->columns.table) : NULL, day));
}
