/* Dates and times in ISO 8601 text, whatever DateStyle and TimeZone say. */
#include "postgres.h"

#include "common/int.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "behavior/civil.h"

#define FRACTION_DIGITS 6

/* Months count from January of the year 0, which is 1 BC. */
int32
month_of_day(int32 day)
{
	int year, month, day_of_month;

	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	return year * MONTHS_PER_YEAR + month - 1;
}

int64
first_day_of_month(int32 month)
{
	int year = (int) floor_divide(month, MONTHS_PER_YEAR);

	return (int64) date2j(year, month - year * MONTHS_PER_YEAR + 1, 1) - POSTGRES_EPOCH_JDATE;
}

static char *
print_field(char *out, char before, int64 value, int digits)
{
	*out++ = before;
	return pg_ultostr_zeropad(out, (uint32) value, digits);
}

/* Prints the time of day too, unless it is negative. */
static char *
print_civil(char *out, int32 day, int64 time)
{
	int year, month, day_of_month;

	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	out = pg_ultostr_zeropad(out, year > 0 ? year : 1 - year, 4);
	out = print_field(out, '-', month, 2);
	out = print_field(out, '-', day_of_month, 2);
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

/* Both return the end of what they wrote. */
char *
print_day(char *out, int32 day)
{
	return print_civil(out, day, -1);
}

char *
print_time(char *out, int64 at)
{
	int64 day = floor_divide(at, USECS_PER_DAY);

	return print_civil(out, (int32) day, at - day * USECS_PER_DAY);
}

static bool
at_digit(const Cursor *text)
{
	return text->next < text->end && *text->next >= '0' && *text->next <= '9';
}

bool
skip_char(Cursor *text, char wanted)
{
	if (text->next == text->end || *text->next != wanted)
		return false;
	text->next++;
	return true;
}

void
skip_spaces(Cursor *text)
{
	while (skip_char(text, ' ') || skip_char(text, '\t') || skip_char(text, '\n') ||
		   skip_char(text, '\r'))
		;
}

static bool
parse_digits(Cursor *text, int fewest, int most, int *value)
{
	int count = 0;

	for (*value = 0; count < most && at_digit(text); count++)
		*value = *value * 10 + (*text->next++ - '0');
	return count >= fewest;
}

bool
parse_integer(Cursor *text, int64 *value)
{
	int sign = skip_char(text, '-') ? -1 : 1;

	if (!at_digit(text))
		return false;
	for (*value = 0; at_digit(text); text->next++)
		if (pg_mul_s64_overflow(*value, 10, value) ||
			pg_add_s64_overflow(*value, sign * (*text->next - '0'), value))
			return false;
	return true;
}

static bool
parse_year_month_day(Cursor *text, int *year, int *month, int *day)
{
	return parse_digits(text, 4, 7, year) && skip_char(text, '-') &&
		   parse_digits(text, 1, 2, month) && skip_char(text, '-') && parse_digits(text, 1, 2, day);
}

/* Reads the era, if there is one, and checks that the date exists. */
static bool
finish_day(Cursor *text, int year, int month, int day_of_month, int32 *day)
{
	if (year == 0)
		return false;
	skip_spaces(text);
	if (skip_char(text, 'B'))
	{
		if (!skip_char(text, 'C'))
			return false;
		year = 1 - year;
	}
	if (month < 1 || month > MONTHS_PER_YEAR || !IS_VALID_JULIAN(year, month, day_of_month) ||
		day_of_month < 1 || day_of_month > day_tab[isleap(year)][month - 1])
		return false;
	*day = date2j(year, month, day_of_month) - POSTGRES_EPOCH_JDATE;
	return IS_VALID_DATE(*day);
}

bool
parse_day(Cursor *text, int32 *day)
{
	int year, month, day_of_month;

	return parse_year_month_day(text, &year, &month, &day_of_month) &&
		   finish_day(text, year, month, day_of_month, day);
}

/* HH:MM[:SS[.ffffff]] */
static bool
parse_clock(Cursor *text, int64 *time)
{
	int hour, minute, second = 0, fraction = 0;

	if (!parse_digits(text, 1, 2, &hour) || !skip_char(text, ':') ||
		!parse_digits(text, 2, 2, &minute))
		return false;
	if (skip_char(text, ':'))
	{
		if (!parse_digits(text, 2, 2, &second))
			return false;
		if (skip_char(text, '.'))
		{
			const char *first = text->next;

			if (!parse_digits(text, 1, FRACTION_DIGITS, &fraction))
				return false;
			for (ptrdiff_t digits = text->next - first; digits < FRACTION_DIGITS; digits++)
				fraction *= 10;
		}
	}
	*time = hour * USECS_PER_HOUR + minute * USECS_PER_MINUTE + second * USECS_PER_SEC + fraction;
	return hour < HOURS_PER_DAY && minute < MINS_PER_HOUR && second < SECS_PER_MINUTE;
}

/* Nothing, Z, or a sign and HH[[:]MM].  Moves the time to UTC. */
static bool
parse_offset(Cursor *text, int64 *time)
{
	int sign = skip_char(text, '+') ? 1 : skip_char(text, '-') ? -1 : 0;
	int hours, minutes = 0;

	if (sign == 0)
	{
		skip_char(text, 'Z');
		return true;
	}
	if (!parse_digits(text, 1, 2, &hours) ||
		((skip_char(text, ':') || at_digit(text)) && !parse_digits(text, 2, 2, &minutes)))
		return false;
	*time -= sign * (hours * USECS_PER_HOUR + minutes * USECS_PER_MINUTE);
	return hours <= MAX_TZDISP_HOUR && minutes < MINS_PER_HOUR;
}

/* A date, and perhaps a time of day with an offset from UTC. */
bool
parse_time(Cursor *text, int64 *at)
{
	int year, month, day_of_month;
	int32 day;
	int64 time = 0;

	if (!parse_year_month_day(text, &year, &month, &day_of_month))
		return false;
	skip_spaces(text);
	if ((skip_char(text, 'T') || at_digit(text)) &&
		!(parse_clock(text, &time) && parse_offset(text, &time)))
		return false;
	return finish_day(text, year, month, day_of_month, &day) &&
		   !pg_mul_s64_overflow(day, USECS_PER_DAY, at) && !pg_add_s64_overflow(*at, time, at) &&
		   IS_VALID_TIMESTAMP(*at);
}

/* A bound on the elements of a list, each of which starts with a date. */
size_t
most_list_elements(Cursor text)
{
	return (text.end - text.next) / strlen("2000-1-1,") + 1;
}

/* Reads all of "{element, ...}".  On a problem, the cursor is at the part that has it. */
const char *
parse_list(Cursor *text, ElementParser parser, void *arg)
{
	skip_spaces(text);
	if (!skip_char(text, '{'))
		return "The value must start with \"{\".";
	skip_spaces(text);
	if (!skip_char(text, '}'))
	{
		do
		{
			skip_spaces(text);

			Cursor element = *text;
			const char *problem = parser(&element, arg);

			if (problem != NULL)
				return problem;
			*text = element;
			skip_spaces(text);
		} while (skip_char(text, ','));
		if (!skip_char(text, '}'))
			return "Expected \",\" or \"}\".";
	}
	skip_spaces(text);
	return text->next == text->end ? NULL : "Nothing may follow \"}\".";
}
