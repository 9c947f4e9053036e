/*
 * Converts among days, wall-clock times and instants, and offers day_id() and to_day() to SQL.
 *
 * An instant's day is that of its wall-clock time in a zone.  Summer time can skip or repeat
 * midnight, so a day need not start at 00:00 nor last 24 hours: use day_first_instant().
 */
#include "postgres.h"

#include "access/xact.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/datetime.h"

#include "compat.h"
#include "day/day.h"

/* 2024-09-23 is 20240923. */
int32
day_to_id(DateADT day)
{
	int year, month, day_of_month;

	Assert(!DATE_NOT_FINITE(day));
	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	return year * 10000 + month * 100 + day_of_month;
}

int32
month_of_day(DateADT day)
{
	int year, month, day_of_month;

	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	return year * MONTHS_PER_YEAR + month - 1;
}

char *
day_format(DateADT day, DayFormat format)
{
	char text[TIME_TEXT_SIZE];

	if (DATE_NOT_FINITE(day))
		return pstrdup(DATE_IS_NOEND(day) ? LATE : EARLY);
	return pnstrdup(text, print_day(text, day, format) - text);
}

char *
time_format(Timestamp time, DayFormat format)
{
	char text[TIME_TEXT_SIZE];

	Assert(!TIMESTAMP_NOT_FINITE(time));
	return pnstrdup(text, print_time(text, time, format) - text);
}

/* "parameter" is the name that the caller's user knows the day by. */
void
day_require_valid(DateADT day, const char *parameter)
{
	if (day < FIRST_DAY || day > LAST_DAY)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("\"%s\" is out of range", parameter),
				errhint("Give a day in the years 1 to 9999."));
}

DayRange *
day_range(DateADT first, DateADT last)
{
	DayRange *range = palloc(sizeof(DayRange));

	*range = (DayRange){first, last};
	return range;
}

/* The wall-clock time in zone of a finite instant. */
Timestamp
local_time_of(TimestampTz instant, pg_tz *zone)
{
	struct pg_tm fields;
	fsec_t fraction;
	int seconds_west;

	Assert(!TIMESTAMP_NOT_FINITE(instant));
	if (timestamp2tm(instant, &seconds_west, &fields, &fraction, NULL, zone) != 0)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"));
	return instant - seconds_west * USECS_PER_SEC;
}

/* The same, except that a clock which is put back stands still until it has caught up. */
Timestamp
steady_local_time_of(TimestampTz instant, pg_tz *zone)
{
	Timestamp local = local_time_of(instant, zone);
	pg_time_t since = timestamptz_to_time_t(instant) - SECS_PER_DAY;
	pg_time_t change;
	long offset, next_offset;
	int is_dst, next_is_dst;

	if (pg_next_dst_boundary(&since, &offset, &is_dst, &change, &next_offset, &next_is_dst, zone) <=
			0 ||
		time_t_to_timestamptz(change) > instant)
		return local;
	return Max(local, time_t_to_timestamptz(change + offset) - 1);
}

/* The instant of a finite wall-clock time, as AT TIME ZONE gives it. */
TimestampTz
instant_of(Timestamp local, pg_tz *zone)
{
	struct pg_tm fields;
	fsec_t fraction;

	if (timestamp2tm(local, NULL, &fields, &fraction, NULL, NULL) != 0)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"));
	return local + DetermineTimeZoneOffset(&fields, zone) * USECS_PER_SEC;
}

TimestampTz
day_first_instant(DateADT day, pg_tz *zone)
{
	Timestamp midnight = day * USECS_PER_DAY;
	TimestampTz instant = instant_of(midnight, zone);
	Timestamp just_before = local_time_of(instant - 1, zone);

	/* Where clocks go back to midnight, instant_of() gives the second one. */
	if (just_before >= midnight)
		instant -= just_before + 1 - midnight;
	return instant;
}

/* By the statement's clock, so that one call sees one "today". */
DateADT
day_today(pg_tz *zone)
{
	return day_of_local_time(local_time_of(GetCurrentStatementStartTimestamp(), zone));
}

PG_FUNCTION_INFO_V1(warehouse_day_id);
Datum
warehouse_day_id(PG_FUNCTION_ARGS)
{
	DateADT day = PG_GETARG_DATEADT(0);

	day_require_valid(day, "day");
	PG_RETURN_INT32(day_to_id(day));
}

PG_FUNCTION_INFO_V1(warehouse_id_to_day);
Datum
warehouse_id_to_day(PG_FUNCTION_ARGS)
{
	int64 id = PG_GETARG_INT64(0);
	DateADT day;

	if (!day_from_id(id, &day))
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("%lld is not a day", (long long) id),
				errhint("Write eight digits with the year first, as in 20240923."));
	PG_RETURN_DATEADT(day);
}

PG_FUNCTION_INFO_V1(warehouse_text_to_day);
Datum
warehouse_text_to_day(PG_FUNCTION_ARGS)
{
	text *string = PG_GETARG_TEXT_PP(0);
	ParsedDay parsed;

	if (!day_parse(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string), &parsed))
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("\"%s\" is not a day", text_to_cstring(string)),
				errhint("Write the year first, as in 2024-09-23: other orders are ambiguous."));
	PG_RETURN_DATEADT(parsed.day);
}
