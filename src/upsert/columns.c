/* Matches the columns of an upsert's query with those of its table. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "citus/shards.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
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

char *
column_alias(const UpsertColumns *columns, const char *name)
{
	return name ? psprintf("_c%d", position_of(columns, name)) : NULL;
}

List *
column_aliases(const UpsertColumns *columns, List *names)
{
	List *aliases = NIL;
	ListCell *cell;

	foreach (cell, names)
		aliases = lappend(aliases, column_alias(columns, lfirst(cell)));
	return aliases;
}

static Oid
key_type(const UpsertColumns *columns, int i)
{
	return TupleDescAttr(columns->incoming, position_of(columns, list_nth(columns->order->key, i)))
		->atttypid;
}

static void
require_comparable_key(const UpsertColumns *columns)
{
	for (int i = 0; i < list_length(columns->order->key); i++)
	{
		TypeCacheEntry *type =
			lookup_type_cache(key_type(columns, i), TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR);

		if (!OidIsValid(type->lt_opr))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
					errmsg("key column \"%s\" has type %s, which has no %s",
						   (char *) list_nth(columns->order->key, i), format_type_be(type->type_id),
						   OidIsValid(type->eq_opr) ? "order" : "equality"));
	}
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

/* The column that marks deletions is stored only if the table has it. */
static void
match_returned_columns(UpsertColumns *columns, Relation table)
{
	const UpsertOrder *order = columns->order;
	TupleDesc returned = ExecCleanTypeFromTL(columns->query->targetList);

	columns->is_deletion = order->deleted_column ? NULL : "false";
	for (int i = 0; i < returned->natts; i++)
	{
		char *name = NameStr(TupleDescAttr(returned, i)->attname);
		bool is_marker = same_text(name, order->deleted_column);

		if (is_marker)
			columns->is_deletion = deletion_test(order, TupleDescAttr(returned, i));
		if (!is_marker || column_find(table, name) != NULL)
			columns->names = lappend(columns->names, name);
	}
	if (columns->is_deletion == NULL)
		refuse_lost_column(order->deleted_column);
}

static void
describe_incoming(UpsertColumns *columns, Relation table)
{
	const char *distributed_on = shard_column(RelationGetRelid(table));
	int count = list_length(columns->names);

	columns->incoming = CreateTemplateTupleDesc(count + 2);
	for (int i = 0; i < count; i++)
	{
		char *name = list_nth(columns->names, i);
		Form_pg_attribute column = column_require(table, name);

		column_describe(columns->incoming, i, psprintf("_c%d", i), column);

		/* An identity or a distribution column cannot be set, and in the key is equal anyway. */
		if (!same_text(name, distributed_on) &&
			!(column->attidentity && names_contain(columns->order->key, name)))
			columns->settable = lappend(columns->settable, name);
	}
	TupleDescInitEntry(columns->incoming, count + 1, "_deleted", BOOLOID, -1, 0);
	TupleDescInitEntry(columns->incoming, count + 2, "_day", DATEOID, -1, 0);
}

static DayColumn *
day_column_of(const UpsertColumns *columns, Relation table, const char *name)
{
	DayColumn *column = palloc(sizeof(DayColumn));

	day_column_init(column, table, list_nth(columns->names, position_of(columns, name)),
					columns->order->zone);
	return column;
}

UpsertColumns *
upsert_columns(const UpsertOrder *order)
{
	UpsertColumns *columns = palloc(sizeof(UpsertColumns));
	Relation table = relation_open(order->target, NoLock);
	const char *partition_key = day_partition_key(table);

	*columns =
		(UpsertColumns){order, relation_sql_name(order->target), query_analyze(order->query, NULL)};
	match_returned_columns(columns, table);
	describe_incoming(columns, table);
	require_comparable_key(columns);
	if (order->day_column != NULL)
		columns->day = day_column_of(columns, table, order->day_column);
	if (same_text(partition_key, order->day_column))
		columns->partition = columns->day;
	else if (partition_key != NULL && names_contain(columns->names, partition_key))
		columns->partition = day_column_of(columns, table, partition_key);
	relation_close(table, NoLock);
	return columns;
}

char *
incoming_query(const UpsertColumns *columns, const DateADT *day)
{
	const UpsertOrder *order = columns->order;

	return psprintf("SELECT %s, %s, $1 FROM %s q", names_to_sql(columns->names, "q."),
					columns->is_deletion,
					shards_subquery(order->query, columns->query,
									day ? shard_column(order->target) : NULL, day));
}
