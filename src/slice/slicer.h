/* Adds rows up into slices, however they were read. */
#ifndef WAREHOUSE_SLICER_H
#define WAREHOUSE_SLICER_H

#include "access/tupdesc.h"

#include "citus/wire.h"
#include "slice/source.h"

/* What a survey is asked for. */
typedef struct Survey
{
	const Slicing *slicing;
	HomeColumn home; /* no name if it is the day column, or there is none */
	DayRange days;
	bool remember;
} Survey;

/* The same for two surveys that cut the same table in the same way. */
extern uint64 survey_signature(const Survey *survey);

/* All but the table.  The survey is made to point to the slicing. */
extern void wire_survey(Wire *wire, Survey *survey, Slicing *slicing);

/* Slices that are being added up. */
typedef struct SliceSums SliceSums;

extern SliceSums *slice_sums_create(void);
extern void slice_sums_add(SliceSums *sums, const Slice *part);
extern int slice_sums_count(const SliceSums *sums);

/* Returns the Slices among the days, in order. */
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

typedef struct Slicer Slicer;

/* The names of the columns that a slicer needs. */
extern List *slicer_columns(const Slicing *slicing, HomeColumn home);

/* For rows that have these columns, and any others that it fits. */
extern Slicer *slicer_create(const Slicing *slicing, HomeColumn home, TupleDesc columns);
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
