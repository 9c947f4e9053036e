/* Gregorian arithmetic on PostgreSQL's day numbers. */
#ifndef WAREHOUSE_CALENDAR_CIVIL_H
#define WAREHOUSE_CALENDAR_CIVIL_H

#include "utils/date.h"
#include "utils/datetime.h"

/* 1 is Monday.  Day 0 was a Saturday. */
static inline int
iso_weekday(DateADT day)
{
	return (day % 7 + 12) % 7 + 1;
}

/*
 * The month may exceed 12, and then counts on into later years.  This is several times faster than
 * date2j().  It counts years from March, so that a leap day comes last, and from the year -400.
 */
static inline DateADT
month_start(int year, int month)
{
	uint32 months = (year + 400) * MONTHS_PER_YEAR + month - 3;
	uint32 years = months / MONTHS_PER_YEAR;
	int days = 365 * years + years / 4 - years / 100 + years / 400 +
			   (153 * (months % MONTHS_PER_YEAR) + 2) / 5;

	return days - 876522;
}

#endif
