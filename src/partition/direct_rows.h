/* Replacing the rows of one plain heap, without a statement. */
#ifndef WAREHOUSE_PARTITION_DIRECT_ROWS_H
#define WAREHOUSE_PARTITION_DIRECT_ROWS_H

#include "utils/tuplestore.h"

/* The new rows are those inserted and those unchanged. */
typedef struct RowChanges
{
	int64 deleted;
	int64 inserted;
	int64 unchanged;
} RowChanges;

extern RowChanges replace_directly(Oid leaf, TupleDesc columns, Tuplestorestate *rows,
								   bool deletes);

#endif
