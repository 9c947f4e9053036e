/* Finding a table's row for each of many keys, which come in ascending order. */
#ifndef WAREHOUSE_KEY_FINDER_H
#define WAREHOUSE_KEY_FINDER_H

#include "executor/spi.h"
#include "partitioning/partdefs.h"

#include "table/editor.h"
#include "table/key_index.h"
#include "table/key_sort.h"

typedef struct KeyFinder
{
	/* The caller sets these.  It has checked rights, and that no policy hides rows. */
	Relation table;
	Snapshot snapshot;
	const int *positions; /* of the columns to read, which begin with the key */
	int keys;
	int count;

	/* If the keys are known beforehand: rows that begin with each, once, and SQL that all meet. */
	const NamedRows *wanted;
	const char *condition;

	/* The last row that was found. */
	Datum *values;
	bool *nulls;
	StoredRow place;

	MemoryContext memory;
	SortSupport orders;
	KeyIndex *index;
	TupleCodec *codec;
	bool walks; /* one scan goes through the whole index */
	bool walk_has_entry;
	PartitionDesc partitions;
	struct KeyFinder *of_partitions; /* each is begun when a key first falls into it */
	KeySort *joined;
	SPIPlanPtr lookup;
} KeyFinder;

/* A unique index on just the columns at "positions", or InvalidOid. */
extern Oid unique_key_index(Relation table, const int *positions, int keys);

/* Finders end in the opposite order to that in which they began. */
extern void key_finder_begin(KeyFinder *finder, int64 most_keys);
extern void key_finder_end(KeyFinder *finder);

/* The row lasts until the next call, and no longer than the current memory context. */
extern bool key_finder_find(KeyFinder *finder, const Datum *key);

/* Another row of the key just found, as a table without a unique index may have. */
extern bool key_finder_find_another(KeyFinder *finder, const Datum *key);

/* Of two keys with no NULL. */
static inline int
keys_compare(SortSupport orders, int keys, const Datum *a, const Datum *b)
{
	int order = 0;

	for (int i = 0; order == 0 && i < keys; i++)
		order = ApplySortComparator(a[i], false, b[i], false, &orders[i]);
	return order;
}

/* For the leading columns.  One whose type has no order gets no comparator. */
extern SortSupport column_orders(TupleDesc columns, int count);

#endif
