/* Rows that are put in any order and read back by key, in bounded memory. */
#ifndef WAREHOUSE_KEY_SORT_H
#define WAREHOUSE_KEY_SORT_H

#include "executor/tuptable.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"

#include "table/tuple_codec.h"

typedef struct SortItem SortItem;

typedef struct KeySort
{
	int64 count; /* of the rows put */

	/* Once finished: the row at the head, which lasts until the next step. */
	bool done;
	TupleTableSlot *row;
	int deformed; /* how many of its columns are ready to be read; all, unless it is lowered */

	TupleTableSlot *input;
	TupleCodec *codec;
	int keys;
	SortSupport orders;
	Oid *operators;
	int kilobytes;
	MemoryContext memory;

	/* The rows are in the items, or else in the tuplesort. */
	MemoryContext row_memory;
	SortItem *items;
	int64 capacity;
	int64 next;
	Tuplesortstate *tuplesort;
} KeySort;

/* Leaves the comparator NULL if the type has no order. */
extern void sort_support_for(SortSupport order, Oid type, Oid collation);

/*
 * The key is the columns at "positions", or with NULL the leading ones.  It sorts
 * in the collations of "orders", or with NULL in its own.  NULLs come last.
 */
extern KeySort *key_sort_begin(TupleDesc columns, int keys, const int *positions,
							   const SortSupportData *orders, int kilobytes);

extern void key_sort_put(KeySort *sort, TupleTableSlot *row);

/* These give the leading columns, and the rest are NULL. */
extern void key_sort_put_values(KeySort *sort, const Datum *values, const bool *nulls, int count);
extern void key_sort_put_query(KeySort *sort, const char *sql);

/* Sorts, and steps to the first row. */
extern void key_sort_finish(KeySort *sort);
extern void key_sort_step(KeySort *sort);
extern void key_sort_end(KeySort *sort);

#endif
