/*
 * Reads and writes the values of day columns.
 *
 * A value is readable only if the conditions of table/day_filter.c find it under the day that is
 * read from it.  Otherwise a scan of one day and a scan of all would disagree.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "day/day_column.h"

/* DAY_TYPE_NONE if the type, or the one under its domain, cannot hold a day. */
DayType
day_type_of(Oid type)
{
	switch (getBaseType(type))
	{
		case DATEOID:
			return DAY_TYPE_DATE;
		case TIMESTAMPOID:
			return DAY_TYPE_TIMESTAMP;
		case TIMESTAMPTZOID:
			return DAY_TYPE_TIMESTAMPTZ;
		case INT4OID:
			return DAY_TYPE_INT4;
		case INT8OID:
			return DAY_TYPE_INT8;
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			return DAY_TYPE_TEXT;
		default:
			return DAY_TYPE_NONE;
	}
}

/* Unpadded days are refused, because the filters would pass them over. */
static bool
parse_text(Datum value, ParsedDay *parsed)
{
	text *string = DatumGetTextPP(value);
	bool readable = day_parse(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string), parsed);

	if ((Pointer) string != DatumGetPointer(value))
		pfree(string);
	return readable && parsed->padded;
}

/* Neighbouring rows nearly always share the zone's offset, so the last one found is kept. */
static bool
read_instant(DayColumn *column, TimestampTz instant, DateADT *day)
{
	if (instant < (FIRST_DAY - 1) * USECS_PER_DAY || instant > (LAST_DAY + 2) * USECS_PER_DAY)
		return false;
	if (instant < column->offset_since || instant >= column->offset_until)
	{
		pg_time_t seconds = timestamptz_to_time_t(instant) - (instant % USECS_PER_SEC < 0);
		pg_time_t change;
		long offset, next_offset;
		int is_dst, next_is_dst;
		int found = pg_next_dst_boundary(&seconds, &offset, &is_dst, &change, &next_offset,
										 &next_is_dst, column->zone);

		if (found < 0)
			return false;
		column->offset = offset * USECS_PER_SEC;
		column->offset_since = instant;
		column->offset_until = found ? time_t_to_timestamptz(change) : DT_NOEND;
	}
	*day = day_of_local_time(instant + column->offset);
	return true;
}

bool
day_column_try_read(DayColumn *column, Datum value, DateADT *day)
{
	ParsedDay parsed;

	Assert(column->type != DAY_TYPE_NONE);
	switch (column->type)
	{
		case DAY_TYPE_DATE:
			*day = DatumGetDateADT(value);
			break;
		case DAY_TYPE_TIMESTAMP:
			*day = day_of_local_time(DatumGetTimestamp(value));
			break;
		case DAY_TYPE_TIMESTAMPTZ:
			if (!read_instant(column, DatumGetTimestampTz(value), day))
				return false;
			break;
		case DAY_TYPE_INT4:
			return day_from_id(DatumGetInt32(value), day);
		case DAY_TYPE_INT8:
			return day_from_id(DatumGetInt64(value), day);
		default:
			if (!parse_text(value, &parsed))
				return false;
			*day = parsed.day;
	}
	return *day >= FIRST_DAY && *day <= LAST_DAY;
}

static void
report_unreadable(const DayColumn *column, Datum value, bool isnull)
{
	char *shown = NULL;

	if (isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("column \"%s\" of \"%s\" is NULL where a day is needed", column->name,
					   column->table),
				column->note ? errdetail_internal("%s", column->note) : 0,
				errhint("Give every row a day, or leave such rows out with a view."));
	if (column->type == DAY_TYPE_TEXT)
		shown = TextDatumGetCString(value);
	else if (column->type == DAY_TYPE_INT4)
		shown = psprintf("%d", DatumGetInt32(value));
	else if (column->type == DAY_TYPE_INT8)
		shown = psprintf("%lld", (long long) DatumGetInt64(value));
	else
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("column \"%s\" of \"%s\" holds a day outside the years 1 to 9999",
					   column->name, column->table),
				errhint("Correct the row, or leave it out with a view."));
	ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
			errmsg("column \"%s\" of \"%s\" holds \"%s\", which is not a readable day",
				   column->name, column->table, shown),
			column->note ? errdetail_internal("%s", column->note) : 0,
			errhint("Write days as 2024-09-23, 2024/09/23 or 20240923: the year first, and two "
					"digits each for month and day."));
}

DateADT
day_column_read(DayColumn *column, Datum value, bool isnull)
{
	DateADT day = 0;

	if (isnull || !day_column_try_read(column, value, &day))
		report_unreadable(column, value, isnull);
	return day;
}

/* The least value of a day. */
Datum
day_column_value(const DayColumn *column, DateADT day)
{
	switch (column->type)
	{
		case DAY_TYPE_DATE:
			return DateADTGetDatum(day);
		case DAY_TYPE_TIMESTAMP:
			return TimestampGetDatum(day * USECS_PER_DAY);
		case DAY_TYPE_TIMESTAMPTZ:
			return TimestampTzGetDatum(day_first_instant(day, column->zone));
		case DAY_TYPE_INT4:
			return Int32GetDatum(day_to_id(day));
		case DAY_TYPE_INT8:
			return Int64GetDatum(day_to_id(day));
		default:
			return CStringGetTextDatum(day_format(day, column->format));
	}
}

bool
day_column_try_read_time(DayColumn *column, Datum value, bool absolute, int64 *time)
{
	ParsedDay parsed = {0};
	bool is_absolute = column->type == DAY_TYPE_TIMESTAMPTZ;

	if (column->type == DAY_TYPE_TEXT)
	{
		if (!parse_text(value, &parsed))
			return false;
		is_absolute = parsed.has_offset;
		*time = parsed.day * USECS_PER_DAY + parsed.time - parsed.offset * USECS_PER_SEC;
	}
	else if (!day_column_try_read(column, value, &parsed.day))
		return false;
	else if (is_absolute || column->type == DAY_TYPE_TIMESTAMP)
		*time = DatumGetTimestamp(value);
	else
		*time = parsed.day * USECS_PER_DAY;

	if (absolute && !is_absolute)
		*time = instant_of(*time, column->zone);
	else if (is_absolute && !absolute)
		*time = (column->keeps_order ? steady_local_time_of : local_time_of)(*time, column->zone);
	return true;
}

int64
day_column_read_time(DayColumn *column, Datum value, bool isnull, bool absolute)
{
	int64 time = 0;

	if (isnull || !day_column_try_read_time(column, value, absolute, &time))
		report_unreadable(column, value, isnull);
	return time;
}

/* The time is absolute for a timestamptz column, and local for the others. */
Datum
day_column_time_value(const DayColumn *column, int64 time)
{
	if (column->type == DAY_TYPE_TIMESTAMP || column->type == DAY_TYPE_TIMESTAMPTZ)
		return TimestampGetDatum(time);
	if (column->type == DAY_TYPE_TEXT)
		return CStringGetTextDatum(time_format(time, column->format));
	return day_column_value(column, day_of_local_time(time));
}
