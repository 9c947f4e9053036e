/* Each connection's calendars, as the running statement's snapshot sees them. */
#ifndef WAREHOUSE_CALENDAR_CACHE_H
#define WAREHOUSE_CALENDAR_CACHE_H

#include "fmgr.h"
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

/*
 * Each looks up a name, which is a text.  The result is good until the calling SQL function
 * returns. calendar_argument() takes the name from an argument that is not NULL, and uses fn_extra.
 */
extern const Calendar *calendar_named(Datum name);
extern const Calendar *calendar_argument(FunctionCallInfo fcinfo, int number);
extern const FiscalRule *fiscal_named(Datum name);

/* NULL if the day has no name. */
extern const char *calendar_day_name(const Calendar *calendar, const DayEntry *entry);

#endif
