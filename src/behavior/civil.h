/*
 * Dates and times in ISO 8601 text, whatever DateStyle and TimeZone say.  Days and microseconds
 * count from 2000-01-01, as PostgreSQL's do.  Nothing here allocates or raises an error.
 */
#ifndef WAREHOUSE_CIVIL_H
#define WAREHOUSE_CIVIL_H

#include "datatype/timestamp.h"

#define FIRST_DAY (DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE)
#define LAST_DAY (DATE_END_JULIAN - POSTGRES_EPOCH_JDATE - 1)

/* Enough for any date or time, without a terminator. */
#define CIVIL_TEXT_SIZE 40

/* The part of a text that is still to be read. */
typedef struct Cursor
{
	const char *next;
	const char *end;
} Cursor;

/* Reads one element of a list.  Returns NULL, or a sentence that says what is wrong. */
typedef const char *(*ElementParser)(Cursor *text, void *arg);

extern int32 month_of_day(int32 day);
extern int64 first_day_of_month(int32 month);

extern char *print_day(char *out, int32 day);
extern char *print_time(char *out, int64 at);

extern bool skip_char(Cursor *text, char wanted);
extern void skip_spaces(Cursor *text);
extern bool parse_integer(Cursor *text, int64 *value);
extern bool parse_day(Cursor *text, int32 *day);
extern bool parse_time(Cursor *text, int64 *at);
extern size_t most_list_elements(Cursor text);
extern const char *parse_list(Cursor *text, ElementParser parser, void *arg);

static inline int64
floor_divide(int64 value, int64 divisor)
{
	return value / divisor - (value % divisor < 0);
}

#endif
