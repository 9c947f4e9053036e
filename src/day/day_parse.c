/*
 * Reads days written with the year first.  PostgreSQL's own parser follows
 * DateStyle, accepts "yesterday" and "03/04/2024", and is too slow to run on
 * every row.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "day/day.h"

typedef struct Cursor
{
	const char *at;
	const char *end;
} Cursor;

static bool
take(Cursor *cursor, char expected)
{
	if (cursor->at == cursor->end || *cursor->at != expected)
		return false;
	cursor->at++;
	return true;
}

static bool
skip_space(Cursor *cursor)
{
	const char *from = cursor->at;

	while (take(cursor, ' ') || take(cursor, '\t') || take(cursor, '\r') || take(cursor, '\n'))
		;
	return cursor->at > from;
}

/* Reads at most max_digits, and returns how many there were. */
static int
take_number(Cursor *cursor, int max_digits, int *value)
{
	int digits = 0;

	*value = 0;
	for (; digits < max_digits && cursor->at < cursor->end; digits++, cursor->at++)
	{
		if (*cursor->at < '0' || *cursor->at > '9')
			break;
		*value = *value * 10 + (*cursor->at - '0');
	}
	return digits;
}

static bool
make_day(int year, int month, int day_of_month, DateADT *day)
{
	if (year < 1 || year > 9999 || month < 1 || month > MONTHS_PER_YEAR || day_of_month < 1 ||
		day_of_month > day_tab[isleap(year)][month - 1])
		return false;
	*day = date2j(year, month, day_of_month) - POSTGRES_EPOCH_JDATE;
	return true;
}

static bool
take_date(Cursor *cursor, ParsedDay *result)
{
	int year, month, day_of_month, digits;

	if (take_number(cursor, 4, &year) != 4)
		return false;
	result->format = take(cursor, '-')	 ? DAY_FORMAT_ISO
					 : take(cursor, '/') ? DAY_FORMAT_SLASH
										 : DAY_FORMAT_COMPACT;
	digits = take_number(cursor, 2, &month);
	if (result->format != DAY_FORMAT_COMPACT && !take(cursor, (char) result->format))
		return false;
	digits += take_number(cursor, 2, &day_of_month);
	if (digits != 4)
	{
		if (result->format == DAY_FORMAT_COMPACT)
			return false;
		result->padded = false;
	}
	return make_day(year, month, day_of_month, &result->day);
}

/* Digits past the sixth are dropped: rounding could carry into the next day. */
static bool
take_time(Cursor *cursor, ParsedDay *result)
{
	int hour, minute, second = 0, microsecond = 0, rest;

	if (take_number(cursor, 2, &hour) == 0 || !take(cursor, ':') ||
		take_number(cursor, 2, &minute) != 2)
		return false;
	if (take(cursor, ':'))
	{
		if (take_number(cursor, 2, &second) != 2)
			return false;
		if (take(cursor, '.'))
		{
			for (int digits = take_number(cursor, 6, &microsecond); digits < 6; digits++)
				microsecond *= 10;
			take_number(cursor, 6, &rest);
		}
	}
	result->time =
		hour * USECS_PER_HOUR + minute * USECS_PER_MINUTE + second * USECS_PER_SEC + microsecond;
	return hour < HOURS_PER_DAY && minute < MINS_PER_HOUR && second < SECS_PER_MINUTE;
}

static bool
take_offset(Cursor *cursor, ParsedDay *result)
{
	int sign, hours, minutes;

	result->has_offset = true;
	if (take(cursor, 'Z'))
		return true;
	if (take(cursor, 'U'))
		return take(cursor, 'T') && take(cursor, 'C');
	sign = take(cursor, '+') ? 1 : take(cursor, '-') ? -1 : 0;
	if (sign == 0 || take_number(cursor, 2, &hours) != 2)
		return false;
	take(cursor, ':');
	if (take_number(cursor, 2, &minutes) == 1)
		return false;
	result->offset = sign * (hours * SECS_PER_HOUR + minutes * SECS_PER_MINUTE);
	return hours <= MAX_TZDISP_HOUR && minutes < MINS_PER_HOUR;
}

static bool
at_end(Cursor *cursor)
{
	skip_space(cursor);
	return cursor->at == cursor->end;
}

/* Reads a day, then perhaps a time, then perhaps an offset from UTC. */
bool
day_parse(const char *string, int length, ParsedDay *result)
{
	Cursor cursor = {string, string + length};
	bool spaced;

	*result = (ParsedDay){.padded = !skip_space(&cursor)};
	if (!take_date(&cursor, result))
		return false;
	spaced = skip_space(&cursor);
	if (at_end(&cursor))
		return true;
	if (!(spaced || take(&cursor, 'T')) || !take_time(&cursor, result))
		return false;
	return at_end(&cursor) || (take_offset(&cursor, result) && at_end(&cursor));
}

/* Shorter numbers are refused: 240923 is not a day of the year 24. */
bool
day_from_id(int64 id, DateADT *day)
{
	return id >= 10000101 && id <= 99991231 &&
		   make_day((int) (id / 10000), (int) (id / 100 % 100), (int) (id % 100), day);
}
