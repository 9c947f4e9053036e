/* What the bounds of partitions say in days, and which bounds are missing. */
#ifndef WAREHOUSE_PARTITION_BOUNDS_H
#define WAREHOUSE_PARTITION_BOUNDS_H

#include "partition/layout.h"
#include "partition/period.h"

typedef struct Partition
{
	Oid table;

	/*
	 * The days that it may hold a row of, within "span".  An end of the span is
	 * infinite where the bound is missing or is no day, and then "days" is NIL.
	 */
	DayRange span;
	List *days;

	char *stray_number; /* a value of the bound, if they count something other than days */
} Partition;

/* The bound of a partition that does not exist yet. */
typedef struct NewBound
{
	DateADT first_day;
	Datum lower; /* by range */
	Datum upper;
	List *listed; /* by list: days, as integers */
} NewBound;

extern void require_day_bounds(PartitionLayout *layout, List *partitions);
extern List *partitions_newest(PartitionLayout *layout, int count);
extern PartitionPeriod partitions_period(PartitionLayout *layout);

/* "days" are DayRanges, in order and apart. */
extern List *partitions_all(PartitionLayout *layout);
extern List *partitions_of_days(PartitionLayout *layout, List *days);
extern List *partitions_missing(PartitionLayout *layout, List *days, int limit);
extern bool new_bounds_hold(PartitionLayout *layout, List *bounds, Datum value);

#endif
