/*
 * How the columns of an upsert's query meet those of its table.  In the SQL of a
 * build the stored ones are called _c0, _c1 and so on, and so clash with nothing.
 */
#ifndef WAREHOUSE_UPSERT_COLUMNS_H
#define WAREHOUSE_UPSERT_COLUMNS_H

#include "nodes/parsenodes.h"

#include "day/day_column.h"
#include "table/relation.h"
#include "upsert/order.h"

typedef struct UpsertColumns
{
	const UpsertOrder *order;
	char *table; /* for SQL */
	Query *query;
	List *names;		/* of the query's columns that are stored */
	List *settable;		/* those that UPDATE can set */
	TupleDesc incoming; /* with the table's types, and then "_deleted" and "_day" */
	char *is_deletion;	/* SQL, on row "q" of the query */

	DayColumn *day;		  /* NULL if rows have no day */
	DayColumn *partition; /* NULL unless the table is partitioned by day on one of the names */
} UpsertColumns;

extern UpsertColumns *upsert_columns(const UpsertOrder *order);

/* "_c0", say.  NULL for NULL. */
extern char *column_alias(const UpsertColumns *columns, const char *name);
extern List *column_aliases(const UpsertColumns *columns, List *names);

/* The query for a day, giving the columns of "incoming". */
extern char *incoming_query(const UpsertColumns *columns, const DateADT *day);

/* same_key(), for the upsert's. */
#define same_upsert_key(columns, ...)                                                              \
	same_key((columns)->order->target, (columns)->order->key, __VA_ARGS__)

#endif
