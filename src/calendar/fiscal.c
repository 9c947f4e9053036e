/*
 * Fiscal years of months or of whole weeks.
 *
 * A day's year and period are estimated from their mean lengths, and then corrected.  Rows bring
 * their days in no order, so the arithmetic avoids branches that depend on the day.
 */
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

	/* Day 0 was a Saturday.  Adding whole weeks keeps the remainder's operand positive. */
	int may_overrun = rule->end_rule == FISCAL_NEAREST ? 3 : 0;
	DateADT latest = month_end + may_overrun;

	return latest - (int) ((uint32) (latest + 6 - rule->end_weekday + 7 * 150000) % 7);
}

/* The day after the fiscal year's first so many periods. */
static inline DateADT
after_periods(const FiscalRule *rule, int end_year, const FiscalPeriod *year, int periods)
{
	if (rule->pattern == FISCAL_MONTHS)
		return month_start(end_year - 1, rule->end_month + 1 + periods);

	bool has_extra_week = year->year_end - year->year_start >= 52 * 7;
	bool after_extra_week = has_extra_week & (periods >= rule->extra_week_period);

	return year->year_start + 7 * (weeks_before[rule->pattern][periods] + after_extra_week);
}

void
fiscal_locate(const FiscalRule *rule, DateADT day, FiscalPeriod *result)
{
	/* In 400ths of a day, a mean year is 146097 long and a mean month 12175. */
	int end_year = (2001 * 146097 + day * 400 - rule->end_month * 12175) / 146097;

	for (;;)
	{
		result->year_start = year_end(rule, end_year - 1) + 1;
		result->year_end = year_end(rule, end_year);
		if (day >= result->year_start && day <= result->year_end)
			break;
		end_year += day < result->year_start ? -1 : 1;
	}

	int days = day - result->year_start;
	int periods_before = days * fiscal_period_count(rule->pattern) / (53 * 7);

	periods_before += (day >= after_periods(rule, end_year, result, periods_before + 1)) -
					  (day < after_periods(rule, end_year, result, periods_before));
	result->period = periods_before + 1;
	result->period_start = after_periods(rule, end_year, result, periods_before);
	result->period_end = after_periods(rule, end_year, result, periods_before + 1) - 1;
	Assert(result->period_start <= day && day <= result->period_end);

	bool starts_year_before = rule->end_month < MONTHS_PER_YEAR;

	result->year =
		rule->named_by == FISCAL_BY_START && starts_year_before ? end_year - 1 : end_year;
	result->quarter = Min(periods_before / 3 + 1, 4);
	result->week = days / 7 + 1;
}
