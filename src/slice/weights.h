/*
 * The "weight" of a slice of a view that sums rows up is one more than the
 * number of rows that it is made of.  Other slices have 0.
 */
#ifndef WAREHOUSE_WEIGHTS_H
#define WAREHOUSE_WEIGHTS_H

#include "slice/slice.h"

/* The slice's rows are sums, but of what cannot be seen. */
#define WEIGHT_UNKNOWN (-1)

typedef struct Scales Scales;

/* For the reader's slices up to a day.  It reads nothing before the first is weighed. */
extern Scales *scales_create(Oid reader, const Slicing *slicing, DateADT last_day);

/*
 * Sets the weight, and takes the times and transactions of the rows behind the
 * slice for its own.  Call it in order of day, under the snapshot of the survey.
 */
extern void scales_weigh(Scales *scales, Slice *slice);

/* How many rows the later one lacks, by weight if both have one. */
static inline int64
slice_shortfall(const Slice *earlier, const Slice *later)
{
	return earlier->weight > 0 && later->weight > 0 ? earlier->weight - later->weight
													: earlier->rows - later->rows;
}

#endif
