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

/* A counter holds its result in memory, and it must fit in an array. */
#define MAX_LABELLED_CELLS 1000000
#define MAX_LABEL_MB 256

/* Refuses a result as soon as it is known to be too large. */
void
result_size_add(ResultSize *size, int64 cells, int64 label_bytes, const char *function,
				const char *hint)
{
	size->cells += cells;
	size->label_bytes += label_bytes;
	if (size->cells > MAX_LABELLED_CELLS)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("the result of %s would have more than %d cells", function, MAX_LABELLED_CELLS),
			errhint("%s", hint));
	if (size->label_bytes > (int64) MAX_LABEL_MB * 1024 * 1024)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("the result of %s would have more than %d MB of names", function, MAX_LABEL_MB),
			errhint("%s", hint));
}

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
