/* How many users of each cohort were active in each later period. */
#ifndef WAREHOUSE_COHORT_TABLE_H
#define WAREHOUSE_COHORT_TABLE_H

#include "behavior/days.h"
#include "behavior/events.h"

#define MAX_PERIODS 10000
#define DAYS_IN_WEEK 7

/* 2000-01-01, day 0, was a Saturday. */

typedef enum PeriodUnit
{
	PERIOD_DAY,
	PERIOD_WEEK,
	PERIOD_MONTH
} PeriodUnit;

typedef struct CohortRule
{
	PeriodUnit unit;
	int periods;
} CohortRule;

typedef struct CohortTable CohortTable;

typedef struct CohortCell
{
	int32 first_day; /* of the cohort */
	int period;
	int64 users;
	int64 cohort_users;
	bool complete;
} CohortCell;

extern int32 period_first_day(PeriodUnit unit, int32 period);

extern CohortTable *cohort_table_create(const CohortRule *rule, MemoryContext context);
extern void cohort_table_add_cell(CohortTable *table, int32 cohort, int period, int64 users);
extern void cohort_table_add_events(CohortTable *table, const Event *events, size_t count,
									bool last);
extern void cohort_table_add_days(CohortTable *table, Days days);
extern void cohort_table_export(const CohortTable *table, StringInfo out);
extern void cohort_table_import(CohortTable *table, StringInfo in);
extern CohortCell *cohort_table_cells(const CohortTable *table, int32 last_day, int *count);

/* Periods are numbered without gaps. */
static inline int32
period_of_day(PeriodUnit unit, int32 day)
{
	if (unit == PERIOD_DAY)
		return day;
	return unit == PERIOD_WEEK ? (int32) floor_divide(day - A_MONDAY, DAYS_IN_WEEK)
							   : month_of_day(day);
}

#endif
