/*
 * Leaves the new rows of an overwrite in SQL, so that a query over shards that
 * lie beside the table's never sends them through the coordinator.
 *
 * Only Citus can plan the query, so it cannot be run beside each shard as a merge
 * is.  Locks, guards and the ledger are overwrite.c's, as for any other rows.
 *
 * The query is the source of the INSERT.  It runs earlier, into a scratch
 * table, only if its rows decide what is replaced or it may read the old ones.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "citus/shards.h"
#include "partition/shape.h"
#include "partition/sharded_rows.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/query.h"
#include "table/relation.h"

struct ShardedRows
{
	OldRows *old;
	const DateADT *day;
	Query *query;
	char *from;
	Oid scratch;
};

/* Takes from the scratch table the text format, if that is open, and the days, if none is given. */
static void
read_days(ShardedRows *rows, List **days)
{
	OldRows *old = rows->old;
	Relation scratch = table_open(rows->scratch, NoLock);
	bool has_day = column_find(scratch, old->day_column->name) != NULL;
	DayColumn column;

	if (has_day)
		day_column_init(&column, scratch, old->day_column->name, old->day_column->zone);
	table_close(scratch, NoLock);
	if (!has_day)
		return;
	column.table = old->day_column->table;
	if (old->layout != NULL && old->layout->format_is_open && column.type == DAY_TYPE_TEXT &&
		take_format_from_rows(&column, rows->scratch))
		old->day_column->format = column.format;
	if (rows->day != NULL)
		return;
	snapshot_push_fresh();
	*days = day_tally_count(rows->from, &column,
							list_make1(day_range(DATEVAL_NOBEGIN, DATEVAL_NOEND)), NULL);
	PopActiveSnapshot();
}

ShardedRows *
sharded_rows_begin(OldRows *old, const char *sql, Query *query, const DateADT *day, List **days)
{
	ShardedRows *rows = palloc0(sizeof(ShardedRows));
	char *column = shard_column(old->table);

	*rows = (ShardedRows){old, day, query};
	rows->from = shards_subquery(sql, rows->query, column, day);
	if (day != NULL && !(old->layout != NULL && old->layout->format_is_open) &&
		!query_may_read(rows->query, old->table))
		return rows;

	rows->scratch =
		shards_create_scratch(old->table, ExecCleanTypeFromTL(rows->query->targetList), column);
	query_execute_for_day(
		psprintf("INSERT INTO %s SELECT * FROM %s q", relation_sql_name(rows->scratch), rows->from),
		NULL, day);
	rows->from = relation_sql_name(rows->scratch);
	if (old->day_column != NULL)
		read_days(rows, days);
	return rows;
}

int64
sharded_rows_write(ShardedRows *rows, int64 *deleted)
{
	OldRows *old = rows->old;
	Relation table = table_open(old->table, NoLock);
	List *names = NIL;
	char *values = shape_as_sql(table, rows->query->targetList, old->day_column, old->layout,
								rows->day, &names);

	table_close(table, NoLock);
	*deleted = old_rows_delete(old);
	return query_execute_for_day(
		psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s q",
				 relation_sql_name(old->table), names_to_sql(names, ""), values, rows->from),
		NULL, rows->day);
}

void
sharded_rows_end(ShardedRows *rows)
{
	if (OidIsValid(rows->scratch))
		shards_drop_scratch(rows->scratch);
}
