/* Results that are arrays of cells: rows of one of the extension's composite types. */
#ifndef WAREHOUSE_CELLS_H
#define WAREHOUSE_CELLS_H

#include "access/tupdesc.h"

typedef struct CellList
{
	TupleDesc columns;
	Datum *cells;
	int count;
} CellList;

/* The size that a result will have, as far as it is known. */
typedef struct ResultSize
{
	int64 cells;
	int64 label_bytes;
} ResultSize;

extern void result_size_add(ResultSize *size, int64 cells, int64 label_bytes, const char *function,
							const char *hint);

extern TupleDesc cell_columns(Oid cell_type, const Oid *types, int ncolumns);
extern CellList cells_begin(TupleDesc columns, int64 count);
extern void cells_add(CellList *list, Datum *values, bool *nulls);
extern Datum cells_to_array(const CellList *list);

extern Datum share_of(int64 part, int64 whole, bool *isnull);
extern Datum rounded_rate(int64 part, int64 whole, bool *isnull);

#endif
