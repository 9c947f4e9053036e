/* Fiscal years of months or of whole weeks. */
#ifndef WAREHOUSE_CALENDAR_FISCAL_H
#define WAREHOUSE_CALENDAR_FISCAL_H

#include "utils/date.h"

typedef enum FiscalPattern
{
	FISCAL_MONTHS,
	FISCAL_445,
	FISCAL_454,
	FISCAL_544,
	FISCAL_13X4,
	FISCAL_PATTERNS
} FiscalPattern;

typedef enum FiscalEndRule
{
	FISCAL_LAST,
	FISCAL_NEAREST,
	FISCAL_END_RULES
} FiscalEndRule;

typedef enum FiscalNaming
{
	FISCAL_BY_END,
	FISCAL_BY_START,
	FISCAL_NAMINGS
} FiscalNaming;

extern const char *const fiscal_pattern_names[FISCAL_PATTERNS];
extern const char *const fiscal_end_rule_names[FISCAL_END_RULES];
extern const char *const fiscal_naming_names[FISCAL_NAMINGS];

typedef struct FiscalRule
{
	FiscalPattern pattern;
	int end_month;
	int end_weekday;
	FiscalEndRule end_rule;
	FiscalNaming named_by;
	int extra_week_period; /* 0 for a year of months */
} FiscalRule;

/* In the order of fiscal_period()'s columns. */
typedef struct FiscalPeriod
{
	int year;
	int quarter;
	int period;
	int week;
	DateADT year_start;
	DateADT year_end;
	DateADT period_start;
	DateADT period_end;
} FiscalPeriod;

static inline int
fiscal_period_count(FiscalPattern pattern)
{
	return pattern == FISCAL_13X4 ? 13 : 12;
}

/* The day must lie between FIRST_DAY and LAST_DAY. */
extern void fiscal_locate(const FiscalRule *rule, DateADT day, FiscalPeriod *result);

#endif
