/* The calendars of data/calendars, compiled in. */
#ifndef WAREHOUSE_CALENDAR_BUILTIN_H
#define WAREHOUSE_CALENDAR_BUILTIN_H

#include "calendar/workdays.h"
#include "day/day.h"

/* One with a base holds only how it differs: its days, and perhaps its range and weekends. */
typedef struct BuiltinCalendar
{
	char name[24];
	char base[24];			 /* empty if there is none */
	bool closed_on_weekends; /* takes none of its base's make-up workdays */
	bool has_range;
	DayRange range; /* ends before it starts if every year is estimated */
	WeekendHistory weekends;
	int first_group;
	int groups;
} BuiltinCalendar;

extern const BuiltinCalendar builtin_calendars[];
extern const int builtin_calendar_count;

/* Built-in days have labels below this. */
extern const int builtin_label_limit;

/* Ignores letter case.  NULL if there is none. */
extern const BuiltinCalendar *builtin_find(const char *name);
extern void builtin_mark_days(const BuiltinCalendar *calendar, Workdays *table,
							  const WeekendHistory *weekends);
extern const char *builtin_label_text(int label);

#endif
