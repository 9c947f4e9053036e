/* Fiscal years of months or of whole weeks. */
#include "postgres.h"

#include "calendar/civil.h"
#include "calendar/fiscal.h"

const char *const fiscal_pattern_names[] = {"months", "4-4-5", "4-5-4", "5-4-4", "13x4"};
const char *const fiscal_end_rule_names[] = {"last", "nearest"};
const char *const fiscal_naming_names[] = {"end", "start"};

static const uint8 weeks_in_period[FISCAL_PATTERNS][3] = {[FISCAL_445] = {4, 4, 5},
														  [FISCAL_454] = {4, 5, 4},
														  [FISCAL_544] = {5, 4, 4},
														  [FISCAL_13X4] = {4, 4, 4}};

/* The last day of the fiscal year whose nominal last month is in the given year. */
static DateADT
year_end(const FiscalRule *rule, int year)
{
	DateADT month_end = month_start(year, rule->end_month + 1) - 1;

	if (rule->pattern == FISCAL_MONTHS)
		return month_end;

	int days_back = (iso_weekday(month_end) - rule->end_weekday + 7) % 7;

	if (rule->end_rule == FISCAL_NEAREST && days_back > 3)
		days_back -= 7;
	return month_end - days_back;
}

static void
locate_in_weeks(const FiscalRule *rule, DateADT day, FiscalPeriod *result)
{
	bool has_extra_week = result->year_end - result->year_start >= 52 * 7;

	result->period = 0;
	result->period_end = result->year_start - 1;
	do
	{
		int weeks = weeks_in_period[rule->pattern][result->period++ % 3];

		if (has_extra_week && result->period == rule->extra_week_period)
			weeks++;
		result->period_start = result->period_end + 1;
		result->period_end += weeks * 7;
	} while (result->period_end < day);
}

void
fiscal_locate(const FiscalRule *rule, DateADT day, FiscalPeriod *result)
{
	int year, month, day_of_month;

	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);

	/* A year of weeks ends within a week of its nominal end, so this is one off at most. */
	int end_year = month > rule->end_month ? year + 1 : year;

	result->year_start = year_end(rule, end_year - 1) + 1;
	result->year_end = year_end(rule, end_year);
	if (day < result->year_start)
	{
		result->year_end = result->year_start - 1;
		result->year_start = year_end(rule, --end_year - 1) + 1;
	}
	else if (day > result->year_end)
	{
		result->year_start = result->year_end + 1;
		result->year_end = year_end(rule, ++end_year);
	}

	if (rule->pattern == FISCAL_MONTHS)
	{
		result->period = (month - rule->end_month + 11) % MONTHS_PER_YEAR + 1;
		result->period_start = day - day_of_month + 1;
		result->period_end = month_start(year, month + 1) - 1;
	}
	else
		locate_in_weeks(rule, day, result);

	bool starts_year_before = rule->end_month < MONTHS_PER_YEAR;

	result->year =
		rule->named_by == FISCAL_BY_START && starts_year_before ? end_year - 1 : end_year;
	result->quarter = Min((result->period - 1) / 3 + 1, 4);
	result->week = (day - result->year_start) / 7 + 1;
}
