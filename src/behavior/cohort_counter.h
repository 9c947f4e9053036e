/* How many users of each cohort were active in each later period. */
#ifndef WAREHOUSE_COHORT_COUNTER_H
#define WAREHOUSE_COHORT_COUNTER_H

#include "access/tupdesc.h"

#include "behavior/counter.h"
#include "behavior/days.h"

#define MAX_PERIODS 10000
#define DAYS_IN_WEEK 7

typedef enum CohortUnit
{
	COHORT_BY_DAY,
	COHORT_BY_WEEK,
	COHORT_BY_MONTH
} CohortUnit;

typedef struct CohortRule
{
	CohortUnit unit;
	int periods;
	bool unbounded; /* a return also counts for all periods before it */
} CohortRule;

/* A row's marks say what it is not, so that a row without any both starts and returns. */
#define NOT_A_START 1
#define NOT_A_RETURN 2

/* A word of a user's periods has two bits for each: the marks that some row there lacks. */
#define PERIODS_PER_WORD 32

enum CohortColumn
{
	COHORT_FIRST_DAY,
	COHORT_PERIOD,
	COHORT_USERS,
	COHORT_RATE,
	COHORT_COMPLETE,
	COHORT_COLUMNS
};

extern int32 cohort_first_day(CohortUnit unit, int32 cohort);
extern TupleDesc cohort_columns(Oid cell_type);

/* The times of its events are periods, as cohort_of_day numbers them. */
extern UserCounter *cohort_counter_create(const CohortRule *rule);
extern void cohort_counter_add_cell(UserCounter *counter, int32 cohort, int period, int64 users);
extern void cohort_counter_add_days(UserCounter *counter, Days days);
extern void cohort_counter_add_periods(UserCounter *counter, int32 first, const uint64 *words,
									   int nwords, size_t nusers);
extern Datum cohort_counter_result(const UserCounter *counter, int32 last_day, Oid cell_type);

/* Cohorts, and the periods that they are named after, are numbered without gaps. */
static inline int32
cohort_of_day(CohortUnit unit, int32 day)
{
	if (unit == COHORT_BY_DAY)
		return day;
	return unit == COHORT_BY_WEEK ? (int32) floor_divide(day - A_MONDAY, DAYS_IN_WEEK)
								  : month_of_day(day);
}

#endif
