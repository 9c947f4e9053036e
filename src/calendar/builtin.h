/* The calendars of data/calendars, compiled in. */
#ifndef WAREHOUSE_CALENDAR_BUILTIN_H
#define WAREHOUSE_CALENDAR_BUILTIN_H

#include "calendar/workdays.h"

typedef struct BuiltinCalendar
{
	const char *name;
	const char *base; /* if set, it gives the range */
	DateADT first_day;
	DateADT last_day;
	bool closed_on_weekends; /* takes none of its base's make-up workdays */
	int first_entry;
	int entries;
} BuiltinCalendar;

/* Ends with a NULL name. */
extern const BuiltinCalendar builtin_calendars[];

/* Built-in days have labels below this. */
extern const int builtin_label_limit;

extern void builtin_mark_days(const BuiltinCalendar *calendar, Workdays *table, Weekend weekend);
extern const char *builtin_label_text(int label);

#endif
