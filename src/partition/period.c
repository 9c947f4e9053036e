/* Cuts the calendar into days, weeks, months, quarters or years. */
#include "postgres.h"

#include "partition/period.h"

PartitionPeriod
period_named(const char *name)
{
	if (strcmp(name, "day") == 0)
		return (PartitionPeriod){.days = 1};
	if (strcmp(name, "week") == 0)
		return (PartitionPeriod){.days = 7, .origin = A_MONDAY};
	if (strcmp(name, "month") == 0)
		return (PartitionPeriod){.months = 1};
	if (strcmp(name, "year") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is not a period", name),
				errhint("Use \"day\", \"week\", \"month\" or \"year\"."));
	return (PartitionPeriod){.months = MONTHS_PER_YEAR};
}

/* Finds the period of which a span is one instance.  Weeks may start on any day. */
bool
period_of_span(DayRange span, PartitionPeriod *period)
{
	const PartitionPeriod known[] = {
		{.days = 1},	{.days = 7, .origin = span.first}, {.months = 1}, {.months = 3},
		{.months = 12},
	};

	for (int i = 0; i < lengthof(known); i++)
	{
		DayRange instance = period_around(known[i], span.first);

		if (instance.first == span.first && instance.last == span.last)
		{
			*period = known[i];
			return true;
		}
	}
	return false;
}

DayRange
period_around(PartitionPeriod period, DateADT day)
{
	int month = month_of_day(day);

	if (period.days > 0)
	{
		day -= ((day - period.origin) % period.days + period.days) % period.days;
		return (DayRange){Max(day, FIRST_DAY), Min(day + period.days - 1, LAST_DAY)};
	}
	month -= month % period.months;
	return (DayRange){first_day_of_month(month), first_day_of_month(month + period.months) - 1};
}
