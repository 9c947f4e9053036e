/*
 * Lays a calendar out day by day.
 *
 * Each day has its kind and the number of workdays before it, and a second array lists the
 * workdays.  So for a workday d, workdays[days[d].workdays_before] is d: counting workdays is a
 * subtraction, and adding them an index.
 */
#include "postgres.h"

#include "calendar/workdays.h"
#include "day/civil.h"

const char *const day_kind_names[DAY_KINDS] = {[DAY_WORKDAY] = "workday",
											   [DAY_MAKEUP_WORKDAY] = "makeup_workday",
											   [DAY_WEEKEND] = "weekend",
											   [DAY_DAY_OFF] = "day_off",
											   [DAY_HOLIDAY] = "holiday"};

/* What the day would be with no mark. */
static inline DayKind
plain_kind(const WeekendHistory *weekends, DateADT day)
{
	int era = weekends->count - 1;

	Assert(era >= 0);
	while (era > 0 && day < weekends->eras[era].since)
		era--;
	return (weekends->eras[era].weekend & WEEKEND_DAY(iso_weekday(day))) ? DAY_WEEKEND
																		 : DAY_WORKDAY;
}

void
workdays_start(Workdays *table, DateADT first_day, DateADT last_day)
{
	int entries = Max(last_day - first_day + 1, 0) + 1;

	table->first_day = first_day;
	table->last_day = Max(last_day, first_day - 1);
	table->days = palloc(entries * sizeof(DayEntry));
	table->workdays = palloc(entries * sizeof(DateADT));
	for (int i = 0; i < entries; i++)
		table->days[i] = (DayEntry){.kind = DAY_ORDINARY};
}

/*
 * The weekends are those of the calendar that makes the mark.  A mark that only restores its
 * ordinary week is not handed down, since a derived calendar may have another week.
 */
void
workdays_mark(Workdays *table, const WeekendHistory *weekends, DateADT day, DayKind kind, int label)
{
	if (!workdays_cover(table, day))
		return;
	if (kind == plain_kind(weekends, day))
		kind = DAY_ORDINARY;
	*workdays_entry(table, day) = (DayEntry){.kind = kind, .label = label};
}

void
workdays_close_weekends(Workdays *table, const WeekendHistory *weekends)
{
	for (DateADT day = table->first_day; day <= table->last_day; day++)
	{
		if (kind_is_worked(workdays_entry(table, day)->kind) &&
			plain_kind(weekends, day) == DAY_WEEKEND)
			workdays_mark(table, weekends, day, DAY_WEEKEND, 0);
	}
}

void
workdays_finish(Workdays *table, const WeekendHistory *weekends)
{
	int32 count = 0;

	for (DateADT day = table->first_day; day <= table->last_day; day++)
	{
		DayEntry *entry = workdays_entry(table, day);
		DayKind plain = plain_kind(weekends, day);

		/* Only a weekday can be given off, and only a weekend day worked in exchange. */
		if (entry->kind == DAY_ORDINARY ||
			entry->kind == (plain == DAY_WEEKEND ? DAY_DAY_OFF : DAY_MAKEUP_WORKDAY))
			entry->kind = plain;

		entry->workdays_before = count;
		if (kind_is_worked(entry->kind))
			table->workdays[count++] = day;
	}
	workdays_entry(table, table->last_day + 1)->workdays_before = count;
	table->workday_count = count;
}
