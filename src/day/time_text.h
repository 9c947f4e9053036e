/*
 * Days and times as text, whatever DateStyle and TimeZone say.  Nothing here allocates or
 * raises an error, so the fuzzers run it outside a server.
 */
#ifndef WAREHOUSE_TIME_TEXT_H
#define WAREHOUSE_TIME_TEXT_H

#include "day/civil.h"

/* How a text column writes its days.  The value is the separator. */
typedef enum DayFormat
{
	DAY_FORMAT_COMPACT = '\0',
	DAY_FORMAT_ISO = '-',
	DAY_FORMAT_SLASH = '/'
} DayFormat;

/* The years 1 to 9999, which every kind of day column can hold. */
#define FIRST_DAY ((DateADT) -730119)
#define LAST_DAY ((DateADT) 2921939)

/* Enough for any day or time, and a terminator. */
#define TIME_TEXT_SIZE 40

/* The part of a text that is still to be read. */
typedef struct Cursor
{
	const char *next;
	const char *end;
} Cursor;

typedef struct ParsedDay
{
	DateADT day;
	DayFormat format;
	bool padded; /* written as print_day() would, with no leading space */
	bool has_time;
	TimeOffset time; /* since midnight, or 0 */
	bool has_offset;
	int offset; /* seconds east of UTC */
} ParsedDay;

/* For a whole value of a day column, from FIRST_DAY through LAST_DAY. */
extern bool day_parse(const char *string, int length, ParsedDay *result);
extern bool day_from_id(int64 id, DateADT *day);

/* For a part of a longer text, and the whole range of "date" and "timestamp". */
extern bool parse_day(Cursor *text, DateADT *day);
extern bool parse_time(Cursor *text, Timestamp *at);

/* These write no terminator, and return the end of what they wrote. */
extern char *print_day(char *out, DateADT day, DayFormat format);
extern char *print_time(char *out, Timestamp at, DayFormat format);

static inline bool
at_digit(const Cursor *text)
{
	return text->next < text->end && *text->next >= '0' && *text->next <= '9';
}

static inline bool
skip_char(Cursor *text, char wanted)
{
	if (text->next == text->end || *text->next != wanted)
		return false;
	text->next++;
	return true;
}

/* Returns whether there were any. */
static inline bool
skip_spaces(Cursor *text)
{
	const char *from = text->next;

	while (skip_char(text, ' ') || skip_char(text, '\t') || skip_char(text, '\n') ||
		   skip_char(text, '\r'))
		;
	return text->next > from;
}

#endif
