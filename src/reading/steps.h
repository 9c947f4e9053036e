/* Ranges of wall-clock times, and the functions that move them while keeping their order. */
#ifndef WAREHOUSE_READING_STEPS_H
#define WAREHOUSE_READING_STEPS_H

#include "day/day.h"

/* Both ends are included.  DT_NOBEGIN and DT_NOEND leave one open. */
typedef struct TimeRange
{
	Timestamp first;
	Timestamp last;
} TimeRange;

#define EARLIEST_TIME (FIRST_DAY * USECS_PER_DAY)
#define LATEST_TIME ((LAST_DAY + 1) * USECS_PER_DAY - 1)
#define ALL_TIMES ((TimeRange){DT_NOBEGIN, DT_NOEND})
#define NO_TIMES ((TimeRange){DT_NOEND, DT_NOBEGIN})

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

extern TimeRange time_range(Timestamp first, Timestamp last);
extern Timestamp first_midnight(int month);
extern bool time_steps_equal(const TimeStep *a, const TimeStep *b);
extern TimeRange time_step_image(const TimeStep *step, TimeRange range);
extern TimeRange time_step_preimage(const TimeStep *step, TimeRange range);

#endif
