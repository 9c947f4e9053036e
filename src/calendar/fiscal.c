/* Fiscal years of months or of whole weeks. */
#include "postgres.h"

#include "calendar/fiscal.h"
#include "day/civil.h"

const char *const fiscal_pattern_names[] = {"months", "4-4-5", "4-5-4", "5-4-4", "13x4"};
const char *const fiscal_end_rule_names[] = {"last", "nearest"};
const char *const fiscal_naming_names[] = {"end", "start"};

/* The weeks before each period of a 52-week year, and before its end. */
static const uint8 weeks_before[FISCAL_PATTERNS][14] = {
	[FISCAL_445] = {0, 4, 8, 13, 17, 21, 26, 30, 34, 39, 43, 47, 52},
	[FISCAL_454] = {0, 4, 9, 13, 17, 22, 26, 30, 35, 39, 43, 48, 52},
	[FISCAL_544] = {0, 5, 9, 13, 18, 22, 26, 31, 35, 39, 44, 48, 52},
	[FISCAL_13X4] = {0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52}};

/* The last day of the fiscal year whose nominal last month is in the given year. */
static inline DateADT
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

/* The day after the fiscal year's first so many periods. */
static inline DateADT
after_periods(const FiscalRule *rule, int end_year, const FiscalPeriod *year, int periods)
{
	if (rule->pattern == FISCAL_MONTHS)
		return month_start(end_year - 1, rule->end_month + 1 + periods);

	bool has_extra_week = year->year_end - year->year_start >= 52 * 7;
	bool after_extra_week = has_extra_week && periods >= rule->extra_week_period;

	return year->year_start + 7 * (weeks_before[rule->pattern][periods] + after_extra_week);
}

/* Year and period are estimated from their mean lengths, and then corrected if need be. */
void
fiscal_locate(const FiscalRule *rule, DateADT day, FiscalPeriod *result)
{
	int end_year = (int) (2001 + day / 365.2425 - rule->end_month / 12.0);

	for (;;)
	{
		result->year_start = year_end(rule, end_year - 1) + 1;
		result->year_end = year_end(rule, end_year);
		if (day >= result->year_start && day <= result->year_end)
			break;
		end_year += day < result->year_start ? -1 : 1;
	}

	int days = day - result->year_start;

	result->period = days * fiscal_period_count(rule->pattern) / (53 * 7) + 1;
	for (;;)
	{
		result->period_start = after_periods(rule, end_year, result, result->period - 1);
		result->period_end = after_periods(rule, end_year, result, result->period) - 1;
		if (day >= result->period_start && day <= result->period_end)
			break;
		result->period += day < result->period_start ? -1 : 1;
	}

	bool starts_year_before = rule->end_month < MONTHS_PER_YEAR;

	result->year =
		rule->named_by == FISCAL_BY_START && starts_year_before ? end_year - 1 : end_year;
	result->quarter = Min((result->period - 1) / 3 + 1, 4);
	result->week = days / 7 + 1;
}
