/* The spans of days that partitions cover. */
#ifndef WAREHOUSE_PARTITION_PERIOD_H
#define WAREHOUSE_PARTITION_PERIOD_H

#include "day/day.h"

/* So many months or so many days; the other is 0. */
typedef struct Period
{
	int months;
	int days;
	DateADT origin; /* some period of days starts here */
} Period;

extern Period period_named(const char *name);
extern bool period_of_span(DayRange span, Period *period);
extern DayRange period_around(Period period, DateADT day);

#endif
