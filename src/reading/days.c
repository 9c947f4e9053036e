/* Answers which input days a day reads, and puts that into words. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "reading/days.h"

/* Days spread over more than a year, whose spans tell how to describe a reading. */
#define SAMPLE_COUNT 8
#define SAMPLE_DISTANCE 53

typedef struct ReadingDays
{
	const TimeSet *times;
	pg_tz *zone;
	bool sees_later; /* it does not stop at the day or the horizon */

	/* The answer for the day last asked about. */
	DateADT day;
	int count;
	DayRange ranges[MAX_TIME_RANGES];
} ReadingDays;

ReadingDays *
reading_days(const TimeSet *times, pg_tz *zone, bool sees_later)
{
	ReadingDays *days = palloc(sizeof(ReadingDays));

	*days = (ReadingDays){times_copy(times), zone, sees_later, DATEVAL_NOBEGIN};
	return days;
}

/*
 * Whether clocks are changed at a midnight in the range.  The instant that
 * PostgreSQL gives for such a midnight is an hour into the day.
 */
static bool
has_odd_midnight(const pg_tz *zone, DateADT first, DateADT last)
{
	pg_time_t since = timestamptz_to_time_t((first - 1) * USECS_PER_DAY);
	pg_time_t change;
	long before, after;
	int was_dst, is_dst;
	Timestamp earlier;

	if (pg_next_dst_boundary(&since, &before, &was_dst, &change, &after, &is_dst, zone) <= 0)
		return false;
	earlier = time_t_to_timestamptz(change + Min(before, after));
	return earlier % USECS_PER_DAY == 0 && earlier >= first * USECS_PER_DAY &&
		   earlier <= last * USECS_PER_DAY;
}

static void
work_out_days(ReadingDays *days, DateADT day)
{
	TimeRanges times;
	Timestamp limit;

	times_evaluate(days->times, day, &times);
	limit = days->sees_later ? LATEST_TIME : Max(times.horizon, (day + 1) * USECS_PER_DAY - 1);
	days->day = day;
	days->count = 0;
	for (int i = 0; i < times.count && times.ranges[i].first <= limit; i++)
	{
		Timestamp first = times.ranges[i].first;
		DayRange range = {first == DT_NOBEGIN ? DATEVAL_NOBEGIN : day_of_local_time(first),
						  day_of_local_time(Min(times.ranges[i].last, limit))};

		if (days->zone != NULL && times.ranges[i].last <= limit &&
			has_odd_midnight(days->zone, Min(day, range.last + 1), range.last + 1))
			range.last++;
		if (days->count > 0 && range.first <= days->ranges[days->count - 1].last + 1)
			days->ranges[days->count - 1].last = range.last;
		else
			days->ranges[days->count++] = range;
	}
}

/* Returns NULL for a reading of every day up to this one. */
static const ReadingDays *
days_read(Reading *reading, DateADT day)
{
	if (reading->days == NULL || day < FIRST_DAY || day > LAST_DAY)
		return NULL;
	if (reading->days->day != day)
		work_out_days(reading->days, day);
	return reading->days;
}

DayRange
reading_span(Reading *reading, DateADT day)
{
	const ReadingDays *days = days_read(reading, day);

	if (days == NULL)
		return (DayRange){DATEVAL_NOBEGIN, day};
	if (days->count == 0)
		return (DayRange){day + 1, day};
	return (DayRange){days->ranges[0].first, days->ranges[days->count - 1].last};
}

bool
reading_covers(Reading *reading, DateADT day, DateADT input_day)
{
	const ReadingDays *days = days_read(reading, day);

	if (days == NULL)
		return input_day <= day;
	for (int i = 0; i < days->count; i++)
	{
		if (input_day >= days->ranges[i].first && input_day <= days->ranges[i].last)
			return true;
	}
	return input_day == DATEVAL_NOBEGIN && reading->covers_undated;
}

DateADT
reading_first_visible(const Reading *reading)
{
	return reading->days != NULL ? times_first_visible(reading->days->times) : DATEVAL_NOBEGIN;
}

/* One end of the span for each sample day. */
typedef struct SampledEnd
{
	DateADT days[SAMPLE_COUNT];
	DateADT ends[SAMPLE_COUNT];
} SampledEnd;

/* The name of the period whose first or last day the end always is, or NULL. */
static const char *
period_at(const SampledEnd *end, bool is_last)
{
	const struct
	{
		const char *name;
		TimeStep step;
	} periods[] = {{"week", TRUNCATE_TO_WEEK},
				   {"month", TRUNCATE_TO_MONTHS(1)},
				   {"quarter", TRUNCATE_TO_MONTHS(3)},
				   {"year", TRUNCATE_TO_MONTHS(12)}};

	for (int p = 0; p < lengthof(periods); p++)
	{
		bool fits = true;

		for (int i = 0; i < SAMPLE_COUNT; i++)
		{
			TimeRange day = {end->days[i] * USECS_PER_DAY, end->days[i] * USECS_PER_DAY};
			TimeRange period =
				time_step_preimage(&periods[p].step, time_step_image(&periods[p].step, day));

			fits &= end->ends[i] == day_of_local_time(is_last ? period.last : period.first);
		}
		if (fits)
			return periods[p].name;
	}
	return NULL;
}

static char *
describe_offset(int64 offset)
{
	return offset == 0 ? "D" : psprintf("D %c %lld", offset < 0 ? '-' : '+', llabs(offset));
}

/* Returns NULL for an open end. */
static char *
describe_end(const SampledEnd *end, bool is_last)
{
	const char *period = period_at(end, is_last);
	int64 least = PG_INT64_MAX, most = PG_INT64_MIN;
	bool is_fixed = true;

	for (int i = 0; i < SAMPLE_COUNT; i++)
	{
		if (end->ends[i] == DATEVAL_NOBEGIN)
			return NULL;
		least = Min(least, (int64) end->ends[i] - end->days[i]);
		most = Max(most, (int64) end->ends[i] - end->days[i]);
		is_fixed &= end->ends[i] == end->ends[0];
	}
	if (least == most)
		return describe_offset(least);
	if (is_fixed)
		return day_text(end->ends[0]);
	if (period != NULL)
		return psprintf("the %s of D's %s", is_last ? "end" : "start", period);
	return psprintf("about %s", describe_offset(is_last ? most : least));
}

static char *
describe_days(Reading *reading)
{
	DateADT today = day_of_local_time(GetCurrentTimestamp());
	SampledEnd firsts, lasts;
	bool has_gaps = false, is_empty = true, is_one_day = true;
	char *first, *last;

	for (int i = 0; i < SAMPLE_COUNT; i++)
	{
		DateADT day = firsts.days[i] = lasts.days[i] = today - i * SAMPLE_DISTANCE;
		DayRange span = reading_span(reading, day);

		firsts.ends[i] = span.first;
		lasts.ends[i] = span.last;
		has_gaps |= reading->days != NULL && reading->days->count > 1;
		is_empty &= span.first > span.last;
		is_one_day &= span.first == span.last;
	}
	first = describe_end(&firsts, false);
	last = describe_end(&lasts, true);
	if (is_empty)
		return "on no day up to D";
	if (lasts.ends[0] == LAST_DAY)
		return first ? psprintf("from %s on", first) : "on every day";
	if (is_one_day)
		return psprintf("on %s", first);
	return psprintf("%s%s", has_gaps ? "on some days " : "",
					first ? psprintf("from %s to %s", first, last) : psprintf("up to %s", last));
}

char *
reading_describe(Reading *reading)
{
	switch (reading->kind)
	{
		case READS_DAYS:
			return psprintf("%s %s%s", quote_identifier(reading->day_column),
							describe_days(reading),
							reading->covers_undated && reading->days != NULL &&
									times_have_lower_bound(reading->days->times)
								? " or unreadable"
								: "");
		case READS_HISTORY:
			return psprintf("history %s", describe_days(reading));
		case READS_TOPIC:
			return pstrdup("as it stood on D");
		case READS_LOOKUP:
			return pstrdup("lookup");
		case READS_FOREIGN:
			return pstrdup("foreign table");
		case READS_WHOLE:
			break;
	}
	return pstrdup("whole");
}
