/* The spans of days that partitions cover. */
#ifndef WAREHOUSE_PARTITION_PERIOD_H
#define WAREHOUSE_PARTITION_PERIOD_H

#include "day/day.h"

/* So many months or so many days; the other is 0. */
typedef struct PartitionPeriod
{
	int months;
	int days;
	DateADT origin; /* some period of days starts here */
} PartitionPeriod;

extern PartitionPeriod period_named(const char *name);
extern bool period_of_span(DayRange span, PartitionPeriod *period);
extern DayRange period_around(PartitionPeriod period, DateADT day);

#endif
