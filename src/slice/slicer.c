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
	List *names;	   /* of the columns that it needs */
	List *places;	   /* of each, counted from 0 */
	uint64 version;
};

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

static uint64
mix_text(uint64 hash, const char *text)
{
	return hash_combine64(hash, text ? fingerprint_bytes(text, strlen(text)).low : 0);
}

uint64
survey_signature(const Survey *survey)
{
	const Slicing *slicing = survey->slicing;
	uint64 words[] = {slicing->table, slicing->columns != NIL, 0, 0, 0};
	const char *texts[] = {slicing->day_column, slicing->end_column,
						   pg_get_timezone_name(slicing->zone), survey->home.name,
						   survey->home.name ? pg_get_timezone_name(survey->home.zone) : NULL};
	ListCell *cell;

	for (int i = 0; i < lengthof(texts); i++)
		words[2] = mix_text(words[2], texts[i]);
	foreach (cell, hashed_columns(slicing))
		words[2] = mix_text(words[2], lfirst(cell));
	if (slicing->end_column != NULL)
	{
		words[3] = slicing->end_is_included;
		words[4] = slicing->open_day;
	}
	return fingerprint_bytes(words, sizeof(words)).low;
}

static void
wire_column(Wire *wire, const char **name, pg_tz **zone)
{
	char *zone_name = *zone ? pstrdup(pg_get_timezone_name(*zone)) : NULL;

	wire_optional_text(wire, (char **) name);
	wire_optional_text(wire, &zone_name);
	*zone = pg_tzset(zone_name ? zone_name : "UTC");
	if (*zone == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" is not known on this node", zone_name));
}

void
wire_survey(Wire *wire, Survey *survey, Slicing *slicing)
{
	List *columns = NIL;
	ListCell *cell;

	/* A list with a name twice is refused. */
	foreach (cell, slicing->columns)
		columns = add_name(columns, lfirst(cell));
	wire_names(wire, &columns);
	slicing->columns = columns;
	wire_column(wire, &slicing->day_column, &slicing->zone);
	wire_optional_text(wire, (char **) &slicing->end_column);
	wire_bool(wire, &slicing->end_is_included);
	wire_int(wire, &slicing->open_day);
	wire_column(wire, &survey->home.name, &survey->home.zone);
	wire_int(wire, &survey->days.first);
	wire_int(wire, &survey->days.last);
	wire_bool(wire, &survey->remember);
	survey->slicing = slicing;
}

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

int
slice_sums_count(const SliceSums *sums)
{
	return (int) sums->slices->members;
}

int
slice_sums_pack(SliceSums *sums, StringInfo packed)
{
	int start = packed->len;
	by_day_iterator entries;
	SliceEntry *entry;

	by_day_start_iterate(sums->slices, &entries);
	while ((entry = by_day_iterate(sums->slices, &entries)) != NULL)
		appendBinaryStringInfoNT(packed, (char *) &entry->slice, PACKED_SLICE_SIZE);
	by_day_reset(sums->slices);
	sums->recent = NULL;
	return packed->len - start;
}

void
slice_sums_add_packed(SliceSums *sums, const char *packed, int size)
{
	for (int offset = 0; offset < size; offset += PACKED_SLICE_SIZE)
	{
		Slice part = slice_unpack(packed + offset);

		add_part(sums, &part);
	}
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
	List *slices = NIL;
	by_day_iterator entries;
	SliceEntry *entry;

	by_day_start_iterate(sums->slices, &entries);
	while ((entry = by_day_iterate(sums->slices, &entries)) != NULL)
	{
		if (entry->slice.day >= days.first && entry->slice.day <= days.last)
			slices = lappend(slices, &entry->slice);
	}
	list_sort(slices, compare_days);
	return slices;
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

	slicer->names = slicer_columns(slicing, home);
	slicer->version = slicer->hasher ? row_hasher_version(slicer->hasher) : 1;
	foreach (cell, slicer->names)
	{
		int place = place_of(columns, lfirst(cell));
		uint64 words[] = {slicer->version, place, TupleDescAttr(columns, place)->atttypid};

		slicer->places = lappend_int(slicer->places, place);
		if (slicer->version != 0)
			slicer->version = fingerprint_bytes(words, sizeof(words)).low | 1;
	}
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
	if (row.day != NO_DAY_SLICE)
		row.earliest = row_time(&slicer->day, values);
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
	Slice row = slice_of(slicer, values, nulls);

	row.newest_xid = xid;
	add_part(sums, &row);
	if (slicer->end.type != DAY_TYPE_NONE)
		add_closing(slicer, sums, row, values, nulls);
}
