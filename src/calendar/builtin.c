/*
 * The calendars of data/calendars, compiled in.
 *
 * A calendar is a run of builtin_groups, and a group a run of builtin_days that share a kind and a
 * name.  Nothing here is a pointer, so loading the library relocates nothing, and a connection
 * reads only the pages of the calendars that it uses.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "calendar/builtin.h"

typedef struct BuiltinGroup
{
	DayKind kind;
	int label;	   /* an offset into builtin_labels */
	int first_day; /* its days end where the next group's start */
} BuiltinGroup;

#include "calendar/builtin.inc"

const int builtin_calendar_count = lengthof(builtin_calendars);
const int builtin_label_limit = sizeof(builtin_labels);

const BuiltinCalendar *
builtin_find(const char *name)
{
	for (int i = 0; i < builtin_calendar_count; i++)
	{
		if (pg_strcasecmp(builtin_calendars[i].name, name) == 0)
			return &builtin_calendars[i];
	}
	return NULL;
}

void
builtin_mark_days(const BuiltinCalendar *calendar, Workdays *table, const WeekendHistory *weekends)
{
	const BuiltinGroup *group = &builtin_groups[calendar->first_group];

	if (calendar->closed_on_weekends)
		workdays_close_weekends(table, weekends);
	for (int left = calendar->groups; left > 0; left--, group++)
	{
		for (int i = group->first_day; i < group[1].first_day; i++)
			workdays_mark(table, weekends, builtin_days[i], group->kind, group->label);
	}
}

/* Converted only when asked for, so a database that cannot spell a name has the rest. */
const char *
builtin_label_text(int label)
{
	Assert(label > 0 && label < builtin_label_limit);
	return pg_any_to_server(&builtin_labels[label], strlen(&builtin_labels[label]), PG_UTF8);
}
