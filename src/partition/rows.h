/* Carrying rows between tables whose columns may be in different orders. */
#ifndef WAREHOUSE_PARTITION_ROWS_H
#define WAREHOUSE_PARTITION_ROWS_H

#include "utils/tuplestore.h"

#include "table/row_writer.h"

extern RowWriter *writer_of_whole_rows(Relation leaf, Relation storage, int options);
extern AttrNumber *columns_by_name(TupleDesc from, TupleDesc to);
extern void copy_columns(TupleTableSlot *from, const AttrNumber *map, TupleTableSlot *to);
extern void spool_row(Tuplestorestate *rows, TupleTableSlot *row);

#endif
