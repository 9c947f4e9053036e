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

/* What a calendar function keeps in fn_extra.  It spares a constant name even the hash lookup. */
typedef struct CalendarCallSite
{
	bool name_varies;
	uint64 generation;	 /* of the cache, when the name was looked up */
	const void *meaning; /* a Calendar or a FiscalRule */
	const void *row;	 /* for the caller: an earlier result */
} CalendarCallSite;

static inline CalendarCallSite *
calendar_call_site(FunctionCallInfo fcinfo)
{
	FmgrInfo *function = fcinfo->flinfo;

	if (unlikely(!function->fn_extra))
		function->fn_extra = MemoryContextAllocZero(function->fn_mcxt, sizeof(CalendarCallSite));
	return function->fn_extra;
}

/*
 * Each looks up a name: a text, or an argument that is not NULL.  The result is good until the
 * calling SQL function returns.
 */
extern const Calendar *calendar_named(Datum name);
extern const FiscalRule *fiscal_named(Datum name);
extern const Calendar *calendar_argument(FunctionCallInfo fcinfo, int number);
extern const FiscalRule *fiscal_argument(FunctionCallInfo fcinfo, int number);

/* NULL if the day has no name. */
extern const char *calendar_day_name(const Calendar *calendar, const DayEntry *entry);

#endif
