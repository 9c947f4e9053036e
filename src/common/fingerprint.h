/* 128-bit hashes of rows, wide enough to stand in for comparing them. */
#ifndef WAREHOUSE_FINGERPRINT_H
#define WAREHOUSE_FINGERPRINT_H

#include "executor/tuptable.h"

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
