/* Makes the rows of a view's branch from those of its table. */
#ifndef WAREHOUSE_ROW_MAKER_H
#define WAREHOUSE_ROW_MAKER_H

#include "executor/tuptable.h"

#include "slice/view_branch.h"

typedef struct RowMaker RowMaker;

/* For rows that have these columns, with the branch's inputs at "places", counted from 0. */
extern RowMaker *row_maker_create(const ViewBranch *branch, TupleDesc columns, List *places);

/* NULL if the view does not show the row.  The result lasts until the next call. */
extern TupleTableSlot *row_maker_apply(RowMaker *maker, const Datum *values, const bool *nulls);

#endif
