/* Gregorian arithmetic on PostgreSQL's day numbers, which count from 2000-01-01. */
#ifndef WAREHOUSE_CIVIL_H
#define WAREHOUSE_CIVIL_H

#include "utils/date.h"

/* All that the type "date" can hold. */
#define MIN_DATE (DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE)
#define MAX_DATE (DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1)

#define A_MONDAY 2

static inline int64
floor_divide(int64 value, int64 divisor)
{
	return value / divisor - (value % divisor < 0);
}

/* 1 is Monday. */
static inline int
iso_weekday(DateADT day)
{
	return (day % 7 + 7 + 7 - A_MONDAY) % 7 + 1;
}

/* Months count from January of the year 0, which is 1 BC. */
extern int32 month_of_day(DateADT day);

/*
 * Several times faster than date2j().  It counts years from March, so that a leap day comes
 * last, and from the year -4800, so that nothing is negative.
 */
static inline DateADT
first_day_of_month(int32 month)
{
	uint32 months = month + 4800 * MONTHS_PER_YEAR - 2;
	uint32 years = months / MONTHS_PER_YEAR;
	uint32 days = 365 * years + years / 4 - years / 100 + years / 400 +
				  (153 * (months % MONTHS_PER_YEAR) + 2) / 5;

	Assert(month >= 2 - 4800 * MONTHS_PER_YEAR);
	return (DateADT) ((int64) days - 2483589);
}

/* The month may exceed 12, and then counts on into later years. */
static inline DateADT
month_start(int year, int month)
{
	return first_day_of_month(year * MONTHS_PER_YEAR + month - 1);
}

#endif
