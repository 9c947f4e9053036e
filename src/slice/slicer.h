/* Adds rows up into slices, however they were read. */
#ifndef WAREHOUSE_SLICER_H
#define WAREHOUSE_SLICER_H

#include "access/tupdesc.h"

#include "slice/source.h"

/* Slices that are being added up. */
typedef struct SliceSums SliceSums;

extern SliceSums *slice_sums_create(void);
extern void slice_sums_add(SliceSums *sums, const Slice *part);

/* Returns the Slices among the days, in order, and leaves the sums empty. */
extern List *slice_sums_take(SliceSums *sums, DayRange days);

typedef struct Slicer Slicer;

/* The names of the columns that a slicer needs. */
extern List *slicer_columns(const Slicing *slicing, HomeColumn home);

/* For rows that have these columns. */
extern Slicer *slicer_create(const Slicing *slicing, HomeColumn home, TupleDesc columns);

/* Leaves detoasted values in the current memory context.  "xid" is 0 if it is not known. */
extern void slicer_add(Slicer *slicer, SliceSums *sums, const Datum *values, const bool *nulls,
					   uint64 xid);

#endif
