/*
 * The one parser and printer of days and times.  PostgreSQL's own parser follows DateStyle,
 * accepts "yesterday" and "03/04/2024", and is too slow to run on every row.  This one reads
 *
 *		date [(" " | "T") clock [offset]] ["BC"]
 *
 *		date	2024-09-23, 2024/9/23 or 20240923
 *		clock	3:23, 03:23:57 or 03:23:57.25
 *		offset	Z, UTC, +08, -0330 or -03:30
 *
 * with spaces allowed between the parts.  Whatever is printed parses back to the same value.
 */
#include "postgres.h"

#include "common/int.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "day/time_text.h"

#define FRACTION_DIGITS 6

typedef struct DateFields
{
	int year;
	int month;
	int day;
} DateFields;

/* Reads at most max_digits, and returns how many there were. */
static int
take_number(Cursor *text, int max_digits, int *value)
{
	int digits = 0;

	for (*value = 0; digits < max_digits && at_digit(text); digits++)
		*value = *value * 10 + (*text->next++ - '0');
	return digits;
}

static bool
take_word(Cursor *text, const char *word)
{
	size_t length = strlen(word);

	if (text->end - text->next < length || memcmp(text->next, word, length) != 0)
		return false;
	text->next += length;
	return true;
}

static DateFields
fields_of_id(int id)
{
	return (DateFields){id / 10000, id / 100 % 100, id % 100};
}

/* False if there is no such day. */
static bool
make_day(DateFields date, DateADT *day)
{
	if (date.month < 1 || date.month > MONTHS_PER_YEAR ||
		!IS_VALID_JULIAN(date.year, date.month, date.day) || date.day < 1 ||
		date.day > day_tab[isleap(date.year)][date.month - 1])
		return false;
	*day = month_start(date.year, date.month) + date.day - 1;
	return IS_VALID_DATE(*day);
}

static bool
take_date(Cursor *text, DateFields *date, ParsedDay *result)
{
	const char *start = text->next;
	int digits = take_number(text, 8, &date->year);

	if (digits == 8)
	{
		*date = fields_of_id(date->year);
		result->format = DAY_FORMAT_COMPACT;
		result->padded = true;
		return true;
	}
	if (digits < 4 || !(skip_char(text, '-') || skip_char(text, '/')))
		return false;
	result->format = (DayFormat) text->next[-1];
	take_number(text, 2, &date->month);
	if (!skip_char(text, (char) result->format))
		return false;
	take_number(text, 2, &date->day);
	result->padded = digits == 4 && text->next - start == strlen("YYYY-MM-DD");
	return true;
}

/* Digits past the microsecond are dropped: rounding could carry into the next day. */
static bool
take_clock(Cursor *text, ParsedDay *result)
{
	int hour, minute, second = 0, microsecond = 0;

	if (take_number(text, 2, &hour) == 0 || !skip_char(text, ':') ||
		take_number(text, 2, &minute) != 2)
		return false;
	if (skip_char(text, ':'))
	{
		if (take_number(text, 2, &second) != 2)
			return false;
		if (skip_char(text, '.'))
		{
			for (int n = take_number(text, FRACTION_DIGITS, &microsecond); n < FRACTION_DIGITS; n++)
				microsecond *= 10;
			while (at_digit(text))
				text->next++;
		}
	}
	result->time =
		hour * USECS_PER_HOUR + minute * USECS_PER_MINUTE + second * USECS_PER_SEC + microsecond;
	return hour < HOURS_PER_DAY && minute < MINS_PER_HOUR && second < SECS_PER_MINUTE;
}

/* True also if there is none. */
static bool
take_offset(Cursor *text, ParsedDay *result)
{
	int sign, hours, minutes;

	skip_spaces(text);
	sign = skip_char(text, '+') ? 1 : skip_char(text, '-') ? -1 : 0;
	result->has_offset = sign != 0 || skip_char(text, 'Z') || take_word(text, "UTC");
	if (sign == 0)
		return true;
	if (take_number(text, 2, &hours) != 2)
		return false;
	skip_char(text, ':');
	if (take_number(text, 2, &minutes) == 1)
		return false;
	result->offset = sign * (hours * SECS_PER_HOUR + minutes * SECS_PER_MINUTE);
	return hours <= MAX_TZDISP_HOUR && minutes < MINS_PER_HOUR;
}

/* Reads the whole grammar and the spaces after it, and leaves what follows to the caller. */
static bool
take_day(Cursor *text, ParsedDay *result)
{
	DateFields date;

	*result = (ParsedDay){0};
	if (!take_date(text, &date, result) || date.year == 0)
		return false;
	result->has_time = skip_spaces(text) ? at_digit(text) : skip_char(text, 'T');
	if (result->has_time && !(take_clock(text, result) && take_offset(text, result)))
		return false;
	skip_spaces(text);
	if (take_word(text, "BC"))
	{
		date.year = 1 - date.year;
		skip_spaces(text);
	}
	return make_day(date, &result->day);
}

bool
day_parse(const char *string, int length, ParsedDay *result)
{
	Cursor text = {string, string + length};
	bool indented = skip_spaces(&text);

	if (!take_day(&text, result))
		return false;
	result->padded &= !indented;
	return text.next == text.end && result->day >= FIRST_DAY && result->day <= LAST_DAY;
}

/* Shorter numbers are refused: 240923 is not a day of the year 24. */
bool
day_from_id(int64 id, DateADT *day)
{
	return id >= 10000101 && id <= 99991231 && make_day(fields_of_id((int) id), day);
}

/* A day without a time. */
bool
parse_day(Cursor *text, DateADT *day)
{
	ParsedDay parsed;
	bool readable = take_day(text, &parsed);

	*day = parsed.day;
	return readable && !parsed.has_time;
}

/* A time with an offset is moved to UTC. */
bool
parse_time(Cursor *text, Timestamp *at)
{
	ParsedDay parsed;

	return take_day(text, &parsed) && !pg_mul_s64_overflow(parsed.day, USECS_PER_DAY, at) &&
		   !pg_add_s64_overflow(*at, parsed.time - parsed.offset * USECS_PER_SEC, at) &&
		   IS_VALID_TIMESTAMP(*at);
}

static char *
print_field(char *out, char before, int64 value, int digits)
{
	if (before != '\0')
		*out++ = before;
	return pg_ultostr_zeropad(out, (uint32) value, digits);
}

/* Prints the time of day too, unless it is negative. */
static char *
print_civil(char *out, DateADT day, int64 time, DayFormat format)
{
	int year, month, day_of_month;

	Assert(!DATE_NOT_FINITE(day) && time < USECS_PER_DAY);
	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	out = pg_ultostr_zeropad(out, year > 0 ? year : 1 - year, 4);
	out = print_field(out, (char) format, month, 2);
	out = print_field(out, (char) format, day_of_month, 2);
	if (time >= 0)
	{
		out = print_field(out, ' ', time / USECS_PER_HOUR, 2);
		out = print_field(out, ':', time / USECS_PER_MINUTE % MINS_PER_HOUR, 2);
		out = print_field(out, ':', time / USECS_PER_SEC % SECS_PER_MINUTE, 2);
	}
	if (time % USECS_PER_SEC > 0)
	{
		out = print_field(out, '.', time % USECS_PER_SEC, FRACTION_DIGITS);
		while (out[-1] == '0')
			out--;
	}
	for (const char *era = year > 0 ? "" : " BC"; *era != '\0';)
		*out++ = *era++;
	return out;
}

char *
print_day(char *out, DateADT day, DayFormat format)
{
	return print_civil(out, day, -1, format);
}

char *
print_time(char *out, Timestamp at, DayFormat format)
{
	int64 day = floor_divide(at, USECS_PER_DAY);

	return print_civil(out, (DateADT) day, at - day * USECS_PER_DAY, format);
}
