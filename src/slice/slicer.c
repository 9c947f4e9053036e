/* Turns rows into slices, however they were read. */
#include "postgres.h"

#include "day/day_column.h"
#include "slice/row_hash.h"
#include "slice/row_maker.h"
#include "slice/slicer.h"

/* A column that the slicing lacks has DAY_TYPE_NONE. */
struct Slicer
{
	DayColumn day;
	DayColumn home;
	DayColumn end;
	bool end_is_included;
	DateADT open_day;
	RowHasher *hasher; /* NULL if rows are only counted */
	RowMaker *maker;   /* for a branch of a view; the columns above are then those that it makes */
	List *names;	   /* of the columns that it needs */
	List *places;	   /* of each, counted from 0 */
	uint64 version;
};

static int
place_of(TupleDesc columns, const char *name)
{
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped && strcmp(NameStr(column->attname), name) == 0)
			return i;
	}
	elog(ERROR, "column \"%s\" is not among those surveyed", name);
}

static DayColumn
day_column_among(TupleDesc columns, const char *name, pg_tz *zone)
{
	int place;

	if (name == NULL)
		return (DayColumn){.type = DAY_TYPE_NONE};
	place = place_of(columns, name);
	return (DayColumn){.name = name,
					   .attnum = (AttrNumber) (place + 1),
					   .type = day_type_of(TupleDescAttr(columns, place)->atttypid),
					   .zone = zone};
}

Slicer *
slicer_create(const SurveyOrder *order, TupleDesc inputs)
{
	TupleDesc columns = order->branch ? view_branch_columns(order->branch) : inputs;
	const Slicing *slicing = &order->slicing;
	Slicer *slicer = palloc0(sizeof(Slicer));
	List *names = slicing_hashed_columns(slicing);
	int *places = palloc(sizeof(int) * list_length(names));
	ListCell *cell;

	slicer->day = day_column_among(columns, slicing->day_column, slicing->zone);
	slicer->home = day_column_among(columns, order->home.name, order->home.zone);
	slicer->end = day_column_among(columns, slicing->end_column, slicing->zone);
	slicer->end_is_included = slicing->end_is_included;
	slicer->open_day = slicing->open_day;
	foreach (cell, names)
		places[foreach_current_index(cell)] = place_of(columns, lfirst(cell));
	if (slicing->columns != NIL)
		slicer->hasher = row_hasher_create(columns, places, list_length(names));

	slicer->names = survey_inputs(order);
	slicer->version = slicer->hasher ? row_hasher_version(slicer->hasher) : 1;
	foreach (cell, slicer->names)
	{
		int place = place_of(inputs, lfirst(cell));
		uint64 words[] = {slicer->version, place, TupleDescAttr(inputs, place)->atttypid};

		slicer->places = lappend_int(slicer->places, place);
		if (slicer->version != 0)
			slicer->version = fingerprint_bytes(words, sizeof(words)).low | 1;
	}
	if (order->branch != NULL)
		slicer->maker = row_maker_create(order->branch, inputs, slicer->places);
	return slicer;
}

/* For the columns of a partition or a child, whose types are those of its parent. */
bool
slicer_fits(const Slicer *slicer, TupleDesc columns)
{
	ListCell *name, *place;

	forboth (name, slicer->names, place, slicer->places)
	{
		if (lfirst_int(place) >= columns->natts ||
			strcmp(NameStr(TupleDescAttr(columns, lfirst_int(place))->attname), lfirst(name)) != 0)
			return false;
	}
	return true;
}

int
slicer_column_count(const Slicer *slicer)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, slicer->places)
		count = Max(count, lfirst_int(cell) + 1);
	return count;
}

uint64
slicer_version(const Slicer *slicer)
{
	return slicer->version;
}

static pg_attribute_always_inline DateADT
row_day(DayColumn *column, const Datum *values, const bool *nulls)
{
	DateADT day;

	if (column->type == DAY_TYPE_NONE || nulls[column->attnum - 1] ||
		!day_column_try_read(column, values[column->attnum - 1], &day))
		return NO_DAY_SLICE;
	return day;
}

/* For a column that holds a readable day.  0 if its type has no times. */
static pg_attribute_always_inline int64
row_time(DayColumn *column, const Datum *values)
{
	int64 time = 0;

	if (column->type == DAY_TYPE_TIMESTAMP || column->type == DAY_TYPE_TIMESTAMPTZ)
		return DatumGetTimestamp(values[column->attnum - 1]);
	if (column->type == DAY_TYPE_TEXT)
		day_column_try_read_time(column, values[column->attnum - 1], false, &time);
	return time;
}

/* An integer that is no day may still count time, as seconds or a calendar's keys do. */
static int64
undated_time(DayColumn *column, const Datum *values, const bool *nulls)
{
	if (column->type != DAY_TYPE_INT4 && column->type != DAY_TYPE_INT8)
		return 0;
	if (nulls[column->attnum - 1])
		return PG_INT64_MAX;
	return column->type == DAY_TYPE_INT4 ? DatumGetInt32(values[column->attnum - 1])
										 : DatumGetInt64(values[column->attnum - 1]);
}

/* Counts a version of a zipper's history once more, on the day on which it was closed. */
static void
add_closing(Slicer *slicer, SliceSums *sums, Slice version, const Datum *values, const bool *nulls)
{
	DateADT end = row_day(&slicer->end, values, nulls);
	uint64 words[] = {version.fingerprint.low, version.fingerprint.high, version.day, 0};

	if (end == NO_DAY_SLICE || end >= slicer->open_day)
		return;
	words[3] = version.earliest = row_time(&slicer->end, values);
	version.day = end + slicer->end_is_included;
	version.home = (DayRange){version.day, version.day};
	version.fingerprint = fingerprint_bytes(words, sizeof(words));
	slice_sums_add(sums, &version);
}

static pg_attribute_always_inline Slice
slice_of(Slicer *slicer, const Datum *values, const bool *nulls)
{
	Slice row = {.day = row_day(&slicer->day, values, nulls), .rows = 1};

	if (slicer->hasher != NULL)
		row.fingerprint = row_hash(slicer->hasher, values, nulls);
	row.earliest = row.day != NO_DAY_SLICE ? row_time(&slicer->day, values)
										   : undated_time(&slicer->day, values, nulls);
	if (slicer->home.type != DAY_TYPE_NONE)
		row.home.first = row.home.last = row_day(&slicer->home, values, nulls);
	else
		row.home = slicer->day.type != DAY_TYPE_NONE ? (DayRange){row.day, row.day} : ALL_DAYS;
	return row;
}

Slice
slicer_slice_of(Slicer *slicer, const Datum *values, const bool *nulls)
{
	return slice_of(slicer, values, nulls);
}

void
slicer_add(Slicer *slicer, SliceSums *sums, const Datum *values, const bool *nulls, uint64 xid)
{
	Slice row;

	if (slicer->maker != NULL)
	{
		TupleTableSlot *made = row_maker_apply(slicer->maker, values, nulls);

		if (made == NULL)
			return;
		values = made->tts_values;
		nulls = made->tts_isnull;
	}
	row = slice_of(slicer, values, nulls);
	row.newest_xid = xid;
	slice_sums_add(sums, &row);
	if (slicer->end.type != DAY_TYPE_NONE)
		add_closing(slicer, sums, row, values, nulls);
}
