/* The Chinese lunar calendar. */
#ifndef WAREHOUSE_CALENDAR_LUNAR_H
#define WAREHOUSE_CALENDAR_LUNAR_H

#include "utils/date.h"

/* 1901-01-01 and 2099-12-31 */
#define LUNAR_FIRST_DAY (-36159)
#define LUNAR_LAST_DAY 36524

/* In the order of lunar_date()'s columns. */
typedef struct LunarDate
{
	int year;
	int month;
	int day_of_month;
	bool is_leap;
} LunarDate;

/* False if the day is outside the table. */
extern bool lunar_from_day(DateADT day, LunarDate *result);

#endif
