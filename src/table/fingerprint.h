/* 128-bit hashes of rows, wide enough to stand in for comparing them. */
#ifndef WAREHOUSE_FINGERPRINT_H
#define WAREHOUSE_FINGERPRINT_H

#include "executor/tuptable.h"

#include "table/tuple_codec.h"

typedef struct Fingerprint
{
	uint64 low;
	uint64 high;
} Fingerprint;

/*
 * Equal fingerprints mean equal values, however they are stored.  Values that
 * are equal with different bytes, as 1.0 and 1.00 are, get different ones.
 * Columns are counted from 0.
 */
extern Fingerprint fingerprint_row(TupleTableSlot *row, const int *columns, int count);

/*
 * For matching the rows of two tables that begin with the same columns: those
 * are hashed as the bytes they are stored in, with no deforming.  Fingerprints
 * are comparable if the prefixes were.  Rarely, equal rows get different ones.
 * The tuple is the slot's row.
 */
typedef struct RowPrefix
{
	TupleCodec *codec;
	int count;
} RowPrefix;

extern Fingerprint fingerprint_prefixed_row(TupleTableSlot *row, HeapTuple tuple,
											const RowPrefix *prefix, const int *other_columns,
											int count);

/* Faster, but it also tells apart values that are only compressed or toasted differently. */
extern Fingerprint fingerprint_stored_row(TupleTableSlot *row);

static inline bool
fingerprints_equal(Fingerprint a, Fingerprint b)
{
	return a.low == b.low && a.high == b.high;
}

/* The sum is a fingerprint of the rows in any order. */
static inline void
fingerprint_add(Fingerprint *sum, Fingerprint row)
{
	sum->low += row.low;
	sum->high += row.high;
}

#endif
