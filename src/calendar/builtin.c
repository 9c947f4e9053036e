/* The calendars of data/calendars, compiled in. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "calendar/builtin.h"

/* No pointer, so that loading the library need not relocate ten thousand of them. */
typedef struct BuiltinDay
{
	DateADT day;
	uint16 kind;
	uint16 label;
} BuiltinDay;

#include "calendar/builtin.inc"

const int builtin_label_limit = lengthof(builtin_names);

void
builtin_mark_days(const BuiltinCalendar *calendar, Workdays *table, Weekend weekend)
{
	const BuiltinDay *days = &builtin_days[calendar->first_entry];

	if (calendar->closed_on_weekends)
		workdays_close_weekends(table, weekend);
	for (int i = 0; i < calendar->entries; i++)
		workdays_mark(table, weekend, days[i].day, days[i].kind, days[i].label);
}

/* Converted only when asked for, so a database that cannot spell a name has the rest. */
const char *
builtin_label_text(int label)
{
	const char *name = builtin_names[label];

	return pg_any_to_server(name, strlen(name), PG_UTF8);
}
