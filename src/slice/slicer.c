/* Adds rows up into slices, however they were read. */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "day/day_column.h"
#include "slice/row_hash.h"
#include "slice/slicer.h"
#include "table/arguments.h"

typedef struct SliceEntry
{
	Slice slice;
	char status;
} SliceEntry;

#define SH_PREFIX by_day
#define SH_ELEMENT_TYPE SliceEntry
#define SH_KEY_TYPE DateADT
#define SH_KEY slice.day
#define SH_HASH_KEY(table, key) murmurhash32(key)
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct SliceSums
{
	by_day_hash *slices;
	Slice *recent; /* rows of one day tend to come together */
};

/* A column that the slicing lacks has DAY_TYPE_NONE. */
struct Slicer
{
	DayColumn day;
	DayColumn home;
	DayColumn end;
	bool end_is_included;
	DateADT open_day;
	RowHasher *hasher; /* NULL if rows are only counted */
};

SliceSums *
slice_sums_create(void)
{
	SliceSums *sums = palloc0(sizeof(SliceSums));

	sums->slices = by_day_create(CurrentMemoryContext, 8, NULL);
	return sums;
}

static pg_attribute_always_inline void
add_part(SliceSums *sums, const Slice *part)
{
	Slice *sum = sums->recent;

	if (sum == NULL || sum->day != part->day)
	{
		bool found;

		sum = sums->recent = &by_day_insert(sums->slices, part->day, &found)->slice;
		if (!found)
		{
			*sum = *part;
			return;
		}
	}
	sum->rows += part->rows;
	fingerprint_add(&sum->fingerprint, part->fingerprint);
	sum->earliest = Min(sum->earliest, part->earliest);
	sum->home.first = Min(sum->home.first, part->home.first);
	sum->home.last = Max(sum->home.last, part->home.last);
	sum->newest_xid = Max(sum->newest_xid, part->newest_xid);
}

void
slice_sums_add(SliceSums *sums, const Slice *part)
{
	add_part(sums, part);
}

static int
compare_days(const ListCell *a, const ListCell *b)
{
	DateADT first = ((Slice *) lfirst(a))->day, second = ((Slice *) lfirst(b))->day;

	return (first > second) - (first < second);
}

List *
slice_sums_take(SliceSums *sums, DayRange days)
{
	Slice *copy = palloc_extended(sizeof(Slice) * sums->slices->members, MCXT_ALLOC_HUGE);
	List *slices = NIL;
	by_day_iterator entries;
	SliceEntry *entry;

	by_day_start_iterate(sums->slices, &entries);
	while ((entry = by_day_iterate(sums->slices, &entries)) != NULL)
	{
		if (entry->slice.day >= days.first && entry->slice.day <= days.last)
		{
			*copy = entry->slice;
			slices = lappend(slices, copy++);
		}
	}
	list_sort(slices, compare_days);
	by_day_reset(sums->slices);
	sums->recent = NULL;
	return slices;
}

static List *
add_name(List *names, const char *name)
{
	return name == NULL || names_contain(names, name) ? names : lappend(names, (char *) name);
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

/* In order of name, so that the order in the table does not matter. */
static List *
hashed_columns(const Slicing *slicing)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, slicing->columns)
	{
		if (!same_text(lfirst(cell), slicing->end_column))
			names = add_name(names, lfirst(cell));
	}
	list_sort(names, compare_names);
	return names;
}

List *
slicer_columns(const Slicing *slicing, HomeColumn home)
{
	List *names = add_name(hashed_columns(slicing), slicing->day_column);

	return add_name(add_name(names, slicing->end_column), home.name);
}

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
slicer_create(const Slicing *slicing, HomeColumn home, TupleDesc columns)
{
	Slicer *slicer = palloc0(sizeof(Slicer));
	List *names = hashed_columns(slicing);
	int *places = palloc(sizeof(int) * list_length(names));
	ListCell *cell;

	slicer->day = day_column_among(columns, slicing->day_column, slicing->zone);
	slicer->home = day_column_among(columns, home.name, home.zone);
	slicer->end = day_column_among(columns, slicing->end_column, slicing->zone);
	slicer->end_is_included = slicing->end_is_included;
	slicer->open_day = slicing->open_day;
	foreach (cell, names)
		places[foreach_current_index(cell)] = place_of(columns, lfirst(cell));
	if (slicing->columns != NIL)
		slicer->hasher = row_hasher_create(columns, places, list_length(names));
	return slicer;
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

void
slicer_add(Slicer *slicer, SliceSums *sums, const Datum *values, const bool *nulls, uint64 xid)
{
	Slice row = {.day = row_day(&slicer->day, values, nulls), .rows = 1, .newest_xid = xid};

	if (slicer->hasher != NULL)
		row.fingerprint = row_hash(slicer->hasher, values, nulls);
	if (row.day != NO_DAY_SLICE)
		row.earliest = row_time(&slicer->day, values);
	if (slicer->home.type != DAY_TYPE_NONE)
		row.home.first = row.home.last = row_day(&slicer->home, values, nulls);
	else
		row.home = slicer->day.type != DAY_TYPE_NONE ? (DayRange){row.day, row.day} : ALL_DAYS;
	add_part(sums, &row);
	if (slicer->end.type != DAY_TYPE_NONE)
		add_closing(slicer, sums, row, values, nulls);
}
