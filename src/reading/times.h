/* Sets of wall-clock times that depend on the day being built, such as "from D - 6 to D". */
#ifndef WAREHOUSE_READING_TIMES_H
#define WAREHOUSE_READING_TIMES_H

#include "nodes/primnodes.h"

#include "catalog/definition.h"
#include "day/day_column.h"

/* How a value stands for a time.  Values in one notation are ordered as their times are. */
typedef enum Notation
{
	NOTATION_NONE,
	NOTATION_UNTRIED, /* a computed number or text, until times_try_notation() tells */
	NOTATION_TIME,	  /* a date, timestamp or timestamptz */
	NOTATION_WEEK,	  /* '2024-39', by ISO weeks */
	NOTATION_YEAR,	  /* 2024 */
	NOTATION_MONTH,	  /* 202409 or '2024-09' */
	NOTATION_DAY	  /* 20240923 or '2024-09-23', which a time may follow */
} Notation;

static inline bool
day_type_is_time(DayType type)
{
	return type == DAY_TYPE_DATE || type == DAY_TYPE_TIMESTAMP || type == DAY_TYPE_TIMESTAMPTZ;
}

typedef enum TimeStepKind
{
	TIME_SHIFT,	   /* by "months", or else by "microseconds" give or take "slack" */
	TIME_TRUNCATE, /* to a multiple of "months", or else of "microseconds" */
	TIME_REZONE	   /* from one zone's clocks to another's, give or take "slack" */
} TimeStepKind;

/* A function from times to times that never goes backwards by a day. */
typedef struct TimeStep
{
	TimeStepKind kind;
	int months;
	int64 microseconds;
	int64 slack;
	pg_tz *from;
	pg_tz *to;
} TimeStep;

#define TRUNCATE_TO_DAY ((TimeStep){.kind = TIME_TRUNCATE, .microseconds = USECS_PER_DAY})
#define TRUNCATE_TO_WEEK ((TimeStep){.kind = TIME_TRUNCATE, .microseconds = 7 * USECS_PER_DAY})
#define TRUNCATE_TO_MONTHS(count) ((TimeStep){.kind = TIME_TRUNCATE, .months = (count)})

/* Never changed once made.  NULL is the set of all times. */
typedef struct TimeSet TimeSet;

extern const TimeSet *times_none(void);
extern const TimeSet *times_of_day(void);	   /* the day's midnight */
extern const TimeSet *times_of_some_day(void); /* depends on the day, but nobody knows how */

/* These two set the notation, to NOTATION_NONE if the value is no time. */
extern const TimeSet *times_of_constant(const Const *constant, pg_tz *zone, Notation *notation);
extern const TimeSet *times_computed(Expr *of_day, const Definition *definition,
									 Notation *notation);
extern Notation times_try_notation(const TimeSet *computed);

extern const TimeSet *times_image(const TimeSet *times, TimeStep step);
extern const TimeSet *times_preimage(const TimeSet *times, TimeStep step);
extern const TimeSet *times_midnights(const TimeSet *times);
extern const TimeSet *times_from(const TimeSet *times, bool strictly);
extern const TimeSet *times_through(const TimeSet *times, bool strictly);
extern const TimeSet *times_union(const TimeSet *a, const TimeSet *b);
extern const TimeSet *times_intersection(const TimeSet *a, const TimeSet *b);
extern const TimeSet *times_with_horizon_of(const TimeSet *times, const TimeSet *other);
extern const TimeSet *times_copy(const TimeSet *times);

extern bool times_name_day(const TimeSet *times);
extern bool times_have_lower_bound(const TimeSet *times);
extern bool times_have_upper_bound(const TimeSet *times); /* one that follows the day */

#define MAX_TIME_RANGES 32

/* Both ends are included.  DT_NOBEGIN and DT_NOEND leave one open. */
typedef struct TimeRange
{
	Timestamp first;
	Timestamp last;
} TimeRange;

/* What a set holds for one day: disjoint ranges, in order. */
typedef struct TimeRanges
{
	Timestamp horizon; /* the latest upper bound that follows the day, or DT_NOBEGIN */
	int count;
	TimeRange ranges[MAX_TIME_RANGES + 1];
} TimeRanges;

extern void times_evaluate(const TimeSet *times, DateADT day, TimeRanges *result);
extern bool time_steps_equal(const TimeStep *a, const TimeStep *b);
extern TimeRange time_step_image(const TimeStep *step, TimeRange range);
extern TimeRange time_step_preimage(const TimeStep *step, TimeRange range);

#endif
