/* Each connection's calendars, as the running statement's snapshot sees them. */
#ifndef WAREHOUSE_CALENDAR_CACHE_H
#define WAREHOUSE_CALENDAR_CACHE_H

#include "nodes/pg_list.h"

#include "calendar/fiscal.h"
#include "calendar/workdays.h"

typedef struct Calendar
{
	Workdays table;
	const char *name;
	const char *ended_by; /* the calendar to extend, for a later last day */
	List *amendment_names;
} Calendar;

/* The name is a text.  The result is good until the calling SQL function returns. */
extern const Calendar *calendar_named(Datum name);
extern const FiscalRule *fiscal_named(Datum name);

/* NULL if the day has no name. */
extern const char *calendar_day_name(const Calendar *calendar, const DayEntry *entry);

#endif
