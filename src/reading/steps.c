/* Takes a range of times through a step, forwards or backwards.  Where it cannot be exact, it gives
 * more. */
#include "postgres.h"

#include "day/civil.h"
#include "reading/steps.h"

/* Outside the years 1 to 9999 an end is open, so that no arithmetic on one can overflow. */
TimeRange
time_range(Timestamp first, Timestamp last)
{
	return (TimeRange){first < EARLIEST_TIME ? DT_NOBEGIN : Min(first, LATEST_TIME),
					   last > LATEST_TIME ? DT_NOEND : Max(last, EARLIEST_TIME)};
}

static int64
round_down(int64 value, int64 unit)
{
	return floor_divide(value, unit) * unit;
}

static int
month_of(Timestamp time)
{
	return month_of_day(day_of_local_time(time));
}

Timestamp
first_midnight(int month)
{
	return first_day_of_month(Max(month, 0)) * USECS_PER_DAY;
}

/* Gives the midnight of the same day of another month, or of that month's last day. */
static Timestamp
add_months(Timestamp time, int months)
{
	int month = month_of(time);
	int64 into_month = round_down(time, USECS_PER_DAY) - first_midnight(month);

	return Min(first_midnight(month + months) + into_month,
			   first_midnight(month + months + 1) - USECS_PER_DAY);
}

/* The start of the truncation's period that holds the time, or of the next one. */
static Timestamp
period_start(const TimeStep *step, Timestamp time, bool next)
{
	const Timestamp monday = A_MONDAY * USECS_PER_DAY;

	if (step->months == 0)
		return round_down(time - monday, step->microseconds) + monday + next * step->microseconds;
	return first_midnight((int) round_down(month_of(time), step->months) + next * step->months);
}

static Timestamp
rezoned(Timestamp time, pg_tz *from, pg_tz *to)
{
	return local_time_of(instant_of(time, from), to);
}

/* The least or the greatest time that the step can give for a range with this end. */
static Timestamp
image_of_end(const TimeStep *step, Timestamp time, bool greatest, bool is_point)
{
	int64 slack = greatest ? step->slack : -step->slack;

	if (TIMESTAMP_NOT_FINITE(time))
		return time;
	if (step->kind == TIME_TRUNCATE)
		return period_start(step, time, false);
	if (step->kind == TIME_REZONE)
		return rezoned(time, step->from, step->to) + slack;
	if (step->months == 0)
		return time + step->microseconds + slack;

	/* Several days may fall on a short month's last, each with its own time of day. */
	if (is_point)
		return add_months(time, step->months) + time - round_down(time, USECS_PER_DAY);
	return add_months(time, step->months) + greatest * (USECS_PER_DAY - 1);
}

/* The least or the greatest time that the step can take into a range with this end. */
static Timestamp
preimage_of_end(const TimeStep *step, Timestamp time, bool greatest)
{
	int64 slack = greatest ? step->slack : -step->slack;

	if (TIMESTAMP_NOT_FINITE(time))
		return time;
	if (step->kind == TIME_TRUNCATE)
		return greatest ? period_start(step, time, true) - 1 : period_start(step, time - 1, true);
	if (step->kind == TIME_REZONE)
		return rezoned(time, step->to, step->from) + slack;
	if (step->months == 0)
		return time - step->microseconds + slack;
	if (!greatest)
		return add_months(time, -step->months);
	return Max(add_months(time, -step->months) + USECS_PER_DAY,
			   add_months(time + USECS_PER_DAY, -step->months)) -
		   1;
}

TimeRange
time_step_image(const TimeStep *step, TimeRange range)
{
	bool is_point = range.first == range.last;

	return time_range(image_of_end(step, range.first, false, is_point),
					  image_of_end(step, range.last, true, is_point));
}

TimeRange
time_step_preimage(const TimeStep *step, TimeRange range)
{
	return time_range(preimage_of_end(step, range.first, false),
					  preimage_of_end(step, range.last, true));
}

bool
time_steps_equal(const TimeStep *a, const TimeStep *b)
{
	return a->kind == b->kind && a->months == b->months && a->microseconds == b->microseconds &&
		   a->slack == b->slack && a->from == b->from && a->to == b->to;
}
