/* Turning the rows of a query into rows of a table, by column name. */
#ifndef WAREHOUSE_PARTITION_SHAPE_H
#define WAREHOUSE_PARTITION_SHAPE_H

#include "executor/tuptable.h"
#include "nodes/parsenodes.h"

#include "partition/layout.h"

typedef struct RowShape RowShape;

/*
 * "given" are the TargetEntries of a query.  "column" is the table's day column and "day" is what
 * fills it if the query does not; "layout" is given if the table is partitioned on it.  Each may be
 * NULL. If the layout's format is open, the first row sets that of the column.
 */
extern RowShape *shape_begin(Relation table, List *given, DayColumn *column,
							 const PartitionLayout *layout, const DateADT *day);

/* The result lasts until the next call.  Its generated columns are NULL. */
extern TupleTableSlot *shape_row(RowShape *shape, TupleTableSlot *row);
extern void shape_end(RowShape *shape);

/* The same as a select list over the query's rows, called q, and the columns that it fills. */
extern char *shape_as_sql(Relation table, List *given, DayColumn *column,
						  const PartitionLayout *layout, const DateADT *day, List **names);
extern void require_overwritten_day(const DayColumn *column, DateADT day, DateADT overwritten);

#endif
