/* Results that are arrays of cells, and the rates in them. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/numeric.h"
#include "utils/typcache.h"

#include "behavior/cells.h"

#define RATE_DIGITS 4

/* Checks the columns against the expected types: the extension's owner could have altered them. */
TupleDesc
cell_columns(Oid cell_type, const Oid *types, int ncolumns)
{
	TupleDesc columns = lookup_rowtype_tupdesc_copy(cell_type, -1);
	bool intact = columns->natts == ncolumns;

	for (int i = 0; intact && i < ncolumns; i++)
		intact = TupleDescAttr(columns, i)->atttypid == types[i];
	if (!intact)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("type %s was altered", format_type_be(cell_type)));
	return columns;
}

/* Makes room for "count" cells. */
CellList
cells_begin(TupleDesc columns, int64 count)
{
	return (CellList){columns, palloc(count * sizeof(Datum))};
}

void
cells_add(CellList *list, Datum *values, bool *nulls)
{
	list->cells[list->count++] = HeapTupleGetDatum(heap_form_tuple(list->columns, values, nulls));
	CHECK_FOR_INTERRUPTS();
}

Datum
cells_to_array(const CellList *list)
{
	return PointerGetDatum(construct_array(list->cells, list->count, list->columns->tdtypeid, -1,
										   false, TYPALIGN_DOUBLE));
}

/* As numeric division gives it, or NULL if there is no whole. */
Datum
share_of(int64 part, int64 whole, bool *isnull)
{
	*isnull = whole == 0;
	if (whole == 0)
		return (Datum) 0;
	return DirectFunctionCall2(numeric_div, NumericGetDatum(int64_to_numeric(part)),
							   NumericGetDatum(int64_to_numeric(whole)));
}

/* The share as funnels show it. */
Datum
rounded_rate(int64 part, int64 whole, bool *isnull)
{
	Datum rate = share_of(part, whole, isnull);

	return *isnull ? rate : DirectFunctionCall2(numeric_round, rate, Int32GetDatum(RATE_DIGITS));
}
