/* How the columns of an upsert's query meet those of its table. */
#ifndef WAREHOUSE_UPSERT_COLUMNS_H
#define WAREHOUSE_UPSERT_COLUMNS_H

#include "nodes/parsenodes.h"

#include "day/day_column.h"
#include "upsert/order.h"

typedef struct UpsertDayColumn
{
	char *name;	  /* NULL if the table has no such column */
	int position; /* in an upsert's row */
	DayColumn days;
} UpsertDayColumn;

typedef struct UpsertColumns
{
	Oid table;
	List *names; /* of the query's columns that are stored, with the key first */
	int keys;
	UpsertDayColumn day;
	UpsertDayColumn partition; /* only if the table is partitioned by day on one of the names */

	/* columns_describe() sets these. */
	int *positions; /* in the table */
	TupleDesc row;
} UpsertColumns;

/*
 * A row has the stored columns, with the table's types, and then these.  In SQL the
 * stored ones are called _c0, _c1 and so on, and so clash with nothing.
 */
#define UPSERT_DELETED(columns) list_length((columns)->names)
#define UPSERT_DAY(columns) (UPSERT_DELETED(columns) + 1) /* that gave it */
#define UPSERT_OLDEST_DAY(columns)                                                                 \
	(UPSERT_DELETED(columns) + 2)							/* of a pass, that gave its key        \
															 */
#define UPSERT_EDIT(columns) (UPSERT_DELETED(columns) + 3)	/* a CmdType, once it is decided */
#define UPSERT_HEAP(columns) (UPSERT_DELETED(columns) + 4)	/* that holds the stored row */
#define UPSERT_PLACE(columns) (UPSERT_DELETED(columns) + 5) /* of that row */
#define UPSERT_COLUMNS(columns) (UPSERT_DELETED(columns) + 6)
#define EDIT_COLUMN "_edit"

typedef struct UpsertQuery
{
	const char *sql;
	Query *tree;
	char *is_deletion;		/* SQL, on its row "q" */
	bool key_can_be_listed; /* constants compare with its first column as with the stored one */
	UpsertColumns columns;
} UpsertQuery;

extern UpsertQuery *upsert_query(const UpsertOrder *order);
extern void columns_describe(UpsertColumns *columns, pg_tz *zone);

/* The query for a day, giving the columns of a row up to its day. */
extern char *incoming_query(const UpsertQuery *query, const DateADT *day);

extern List *upsert_key(const UpsertColumns *columns);
extern List *column_aliases(const UpsertColumns *columns, List *names);

/* A condition on the table that spares the partitions of other days than these DayTallies'. */
extern char *only_partitions_of(const UpsertColumns *columns, List *days);

#endif
