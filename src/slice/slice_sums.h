/* Slices that are being added up, by day. */
#ifndef WAREHOUSE_SLICE_SUMS_H
#define WAREHOUSE_SLICE_SUMS_H

#include "lib/stringinfo.h"

#include "slice/slice.h"

typedef struct SliceSums SliceSums;

extern SliceSums *slice_sums_create(void);
extern void slice_sums_add(SliceSums *sums, const Slice *part);
extern int slice_sums_count(const SliceSums *sums);
extern int slice_sums_count_shared(const SliceSums *sums, const SliceSums *others);

/* The Slices among the days, in order.  Nothing may be added afterwards. */
extern List *slice_sums_take(SliceSums *sums, DayRange days);

/* Packed slices are the parts that can be added up, unaligned and in no order. */
#define PACKED_SLICE_SIZE ((int) offsetof(Slice, horizon))

/* Appends them, leaves the sums empty, and returns their size in bytes. */
extern int slice_sums_pack(SliceSums *sums, StringInfo packed);
extern void slice_sums_add_packed(SliceSums *sums, const char *packed, int size);

static inline Slice
slice_unpack(const char *packed)
{
	Slice slice = {0};

	memcpy(&slice, packed, PACKED_SLICE_SIZE);
	return slice;
}

#endif
