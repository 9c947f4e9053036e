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

/* The month may lie outside 1 to 12, and then counts on into other years. */
static inline DateADT
month_start(int year, int month)
{
	int months = (year + 1) * MONTHS_PER_YEAR + month - 1;

	return date2j(months / MONTHS_PER_YEAR - 1, months % MONTHS_PER_YEAR + 1, 1) -
		   POSTGRES_EPOCH_JDATE;
}

#endif
