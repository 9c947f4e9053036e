/* The Chinese lunar calendar, from data/lunar.txt. */
#include "postgres.h"

#include "calendar/lunar.h"

#define TABLE_FIRST_YEAR 1900

typedef struct LunarYear
{
	DateADT new_year;
	uint16 leap_follows;	/* the month that is repeated, or 0 */
	uint16 days_before[14]; /* each month, counting a leap month */
} LunarYear;

static const LunarYear lunar_years[] = {
#include "calendar/lunar.inc"
};

bool
lunar_from_day(DateADT day, LunarDate *result)
{
	if (day < LUNAR_FIRST_DAY || day > LUNAR_LAST_DAY)
		return false;

	/* The estimate is never too early, and at most two years late. */
	int index = Min((day - LUNAR_FIRST_DAY) / 365 + 1, lengthof(lunar_years) - 1);

	while (day < lunar_years[index].new_year)
		index--;

	const LunarYear *year = &lunar_years[index];
	int days = day - year->new_year;
	int months = days / 30;

	/* No year has enough short months for that to be more than one too few. */
	months += days >= year->days_before[months + 1];

	bool after_leap = year->leap_follows != 0 && months >= year->leap_follows;

	result->year = TABLE_FIRST_YEAR + index;
	result->month = after_leap ? months : months + 1;
	result->day_of_month = days - year->days_before[months] + 1;
	result->is_leap = after_leap && months == year->leap_follows;
	return true;
}
