/* Columns that hold days: reading and writing their values, whatever their type. */
#ifndef WAREHOUSE_DAY_COLUMN_H
#define WAREHOUSE_DAY_COLUMN_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

#include "day/day.h"

typedef enum DayType
{
	DAY_TYPE_NONE,
	DAY_TYPE_DATE,
	DAY_TYPE_TIMESTAMP,
	DAY_TYPE_TIMESTAMPTZ,
	DAY_TYPE_INT4,
	DAY_TYPE_INT8,
	DAY_TYPE_TEXT
} DayType;

typedef struct DayColumn
{
	const char *table; /* for messages */
	const char *name;
	AttrNumber attnum;
	DayType type;
	pg_tz *zone;
	DayFormat format; /* how text is written: ISO, unless the caller changes it */
	bool keeps_order; /* instants are read by steady_local_time_of() */
	const char *note; /* the detail of an error about a value, or NULL */

	/* The zone's offset over a span of instants, since looking it up is slow. */
	TimeOffset offset;
	TimestampTz offset_since;
	TimestampTz offset_until;
} DayColumn;

extern DayType day_type_of(Oid type);

/* The "try" forms return false where the others raise an error. */
extern bool day_column_try_read(DayColumn *column, Datum value, DateADT *day);
extern DateADT day_column_read(DayColumn *column, Datum value, bool isnull);
extern Datum day_column_value(const DayColumn *column, DateADT day);

/* A time is an instant if "absolute", and otherwise a wall-clock time in the column's zone. */
extern bool day_column_try_read_time(DayColumn *column, Datum value, bool absolute, int64 *time);
extern int64 day_column_read_time(DayColumn *column, Datum value, bool isnull, bool absolute);
extern Datum day_column_time_value(const DayColumn *column, int64 time);

#endif
