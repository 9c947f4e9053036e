/* Lays a calendar out day by day. */
#include "postgres.h"

#include "calendar/workdays.h"
#include "day/civil.h"

const char *const day_kind_names[DAY_KINDS] = {[DAY_WORKDAY] = "workday",
											   [DAY_MAKEUP_WORKDAY] = "makeup_workday",
											   [DAY_WEEKEND] = "weekend",
											   [DAY_DAY_OFF] = "day_off",
											   [DAY_HOLIDAY] = "holiday"};

static DayKind
plain_kind(Weekend weekend, DateADT day)
{
	return (weekend & WEEKEND_DAY(iso_weekday(day))) ? DAY_WEEKEND : DAY_WORKDAY;
}

void
workdays_start(Workdays *table, DateADT first_day, DateADT last_day)
{
	int entries = last_day - first_day + 2;

	table->first_day = first_day;
	table->last_day = last_day;
	table->days = palloc(entries * sizeof(DayEntry));
	table->workdays = palloc(entries * sizeof(DateADT));
	for (int i = 0; i < entries; i++)
		table->days[i] = (DayEntry){.kind = DAY_UNMARKED};
}

/*
 * The weekend is that of the calendar that makes the mark.  A mark that only restores its
 * ordinary week is not handed down, since a derived calendar may have another week.
 */
void
workdays_mark(Workdays *table, Weekend weekend, DateADT day, DayKind kind, int label)
{
	if (!workdays_cover(table, day))
		return;
	if (kind == plain_kind(weekend, day))
		kind = DAY_UNMARKED;
	*workdays_entry(table, day) = (DayEntry){.kind = kind, .label = label};
}

void
workdays_close_weekends(Workdays *table, Weekend weekend)
{
	for (DateADT day = table->first_day; day <= table->last_day; day++)
	{
		if (kind_is_worked(workdays_entry(table, day)->kind) &&
			plain_kind(weekend, day) == DAY_WEEKEND)
			workdays_mark(table, weekend, day, DAY_WEEKEND, 0);
	}
}

void
workdays_finish(Workdays *table, Weekend weekend)
{
	int32 count = 0;

	for (DateADT day = table->first_day; day <= table->last_day; day++)
	{
		DayEntry *entry = workdays_entry(table, day);
		DayKind plain = plain_kind(weekend, day);

		/* Only a weekday can be given off, and only a weekend day worked in exchange. */
		if (entry->kind == DAY_UNMARKED ||
			entry->kind == (plain == DAY_WEEKEND ? DAY_DAY_OFF : DAY_MAKEUP_WORKDAY))
			entry->kind = plain;

		entry->workdays_before = count;
		if (kind_is_worked(entry->kind))
			table->workdays[count++] = day;
	}
	workdays_entry(table, table->last_day + 1)->workdays_before = count;
	table->workday_count = count;
}
