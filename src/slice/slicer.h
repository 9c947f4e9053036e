/* Turns rows into slices, however they were read. */
#ifndef WAREHOUSE_SLICER_H
#define WAREHOUSE_SLICER_H

#include "access/tupdesc.h"

#include "slice/slice_sums.h"
#include "slice/survey_order.h"

typedef struct Slicer Slicer;

/* For rows that have these columns, and any others that it fits. */
extern Slicer *slicer_create(const SurveyOrder *order, TupleDesc inputs);
extern bool slicer_fits(const Slicer *slicer, TupleDesc columns);

/* How many of a row's first columns it looks at. */
extern int slicer_column_count(const Slicer *slicer);

/* Changes whenever the same stored rows would give other slices.  0 if it cannot tell. */
extern uint64 slicer_version(const Slicer *slicer);

/* These leave detoasted values in the current memory context.  "xid" is 0 if it is not known. */
extern void slicer_add(Slicer *slicer, SliceSums *sums, const Datum *values, const bool *nulls,
					   uint64 xid);
extern Slice slicer_slice_of(Slicer *slicer, const Datum *values, const bool *nulls);

#endif
