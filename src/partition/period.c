/* Cuts the calendar into days, weeks, months, quarters or years. */
#include "postgres.h"

#include "utils/datetime.h"

#include "partition/period.h"

#define A_MONDAY ((DateADT) 2)

Period
period_named(const char *name)
{
	if (strcmp(name, "day") == 0)
		return (Period){.days = 1};
	if (strcmp(name, "week") == 0)
		return (Period){.days = 7, .origin = A_MONDAY};
	if (strcmp(name, "month") == 0)
		return (Period){.months = 1};
	if (strcmp(name, "year") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is not a period", name),
				errhint("Use \"day\", \"week\", \"month\" or \"year\"."));
	return (Period){.months = MONTHS_PER_YEAR};
}

/* Finds the period of which a span is one instance.  Weeks may start on any day. */
bool
period_of_span(DayRange span, Period *period)
{
	const Period known[] = {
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

/* Months are counted from January of the year 0. */
static DateADT
month_start(int month)
{
	return date2j(month / MONTHS_PER_YEAR, month % MONTHS_PER_YEAR + 1, 1) - POSTGRES_EPOCH_JDATE;
}

DayRange
period_around(Period period, DateADT day)
{
	int32 id = day_to_id(day);
	int month = id / 10000 * MONTHS_PER_YEAR + id / 100 % 100 - 1;

	if (period.days > 0)
	{
		day -= ((day - period.origin) % period.days + period.days) % period.days;
		return (DayRange){Max(day, FIRST_DAY), Min(day + period.days - 1, LAST_DAY)};
	}
	month -= month % period.months;
	return (DayRange){month_start(month), month_start(month + period.months) - 1};
}
