/* What a difference between a slice and its receipt means. */
#ifndef WAREHOUSE_VERDICT_H
#define WAREHOUSE_VERDICT_H

#include "slice/ingredients.h"

/* One call of receipts_compare(). */
typedef struct SliceComparison
{
	Receipts *receipts;
	Evidence *evidence;
	Ingredients *ingredients;
	int flags;
	DateADT newest_read;
} SliceComparison;

/* Whether the slice is as one of the receipt's two was. */
static inline bool
receipt_matches(const Receipt *receipt, const Slice *before, const Slice *now)
{
	return before->rows == now->rows && (now->rows == 0 || (receipt->flags & RECEIPT_COUNTS_ONLY) ||
										 fingerprints_equal(before->fingerprint, now->fingerprint));
}

/* Fills in a change whose slice is not as it was read. */
extern void verdict_judge(const SliceComparison *comparison, const Receipt *receipt,
						  SliceChange *change);

#endif
