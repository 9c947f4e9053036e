/*
 * Turns partition bounds into days, and days into bounds.
 *
 * Other people's bounds need not be the starts of days: 20240932, "2024-10" and
 * eight in the morning all occur.  So the work is done on values of the key, in
 * the key's own order, and a new partition is cut to fit between its neighbours.
 *
 * An integer or text key may also count something else: seconds since 1970, or
 * months as 202409.  Partitions for days would then catch no row, and none
 * would ever expire.  So that is an error wherever one would be made or expired.
 */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "partition/bounds.h"

#define NO_PARTITION (-1)

/* The newest partition may be an odd one, cut short by its neighbour. */
#define PERIOD_SAMPLE 3

static int
compare(PartitionLayout *layout, Datum a, Datum b)
{
	return DatumGetInt32(FunctionCall2Coll(&layout->compare, layout->collation, a, b));
}

/* The least value of a day, or of the one after the last, whose year would sort first as text. */
static Datum
day_start(const PartitionLayout *layout, DateADT day)
{
	char *last_day;

	if (layout->key.type != DAY_TYPE_TEXT || day <= LAST_DAY)
		return day_column_value(&layout->key, day);
	last_day = day_format(LAST_DAY, layout->key.format);
	last_day[strlen(last_day) - 1]++;
	return CStringGetTextDatum(last_day);
}

/* The first day of the month that an integer or a text begins with. */
static bool
read_month(const PartitionLayout *layout, Datum value, DateADT *day)
{
	bool compact = layout->key.format == DAY_FORMAT_COMPACT;
	ParsedDay parsed;
	char *first;

	if (layout->key.type == DAY_TYPE_INT4)
		return day_from_id(DatumGetInt32(value) / 100 * 100 + 1, day);
	if (layout->key.type == DAY_TYPE_INT8)
		return day_from_id(DatumGetInt64(value) / 100 * 100 + 1, day);
	if (layout->key.type != DAY_TYPE_TEXT)
		return false;
	first = compact ? psprintf("%.6s01", TextDatumGetCString(value))
					: psprintf("%.7s%c01", TextDatumGetCString(value), layout->key.format);
	if (!day_parse(first, (int) strlen(first), &parsed))
		return false;
	*day = parsed.day;
	return true;
}

/* Finds the first day with a value at or above a bound, and whether the bound cuts it in two. */
static bool
read_bound(PartitionLayout *layout, Datum bound, DateADT *day, bool *cuts_day)
{
	if (!day_column_try_read(&layout->key, bound, day))
	{
		DateADT next_month;

		if (compare(layout, bound, day_start(layout, LAST_DAY + 1)) == 0)
			*day = LAST_DAY + 1;
		else if (!read_month(layout, bound, day))
			return false;
		next_month = period_around(period_named("month"), *day).last + 1;
		while (*day < next_month && compare(layout, day_start(layout, *day), bound) < 0)
			(*day)++;
		*cuts_day = false;
	}
	else if (layout->key.type == DAY_TYPE_TEXT)
		*cuts_day = strchr(TextDatumGetCString(bound), ':') != NULL;
	else
		*cuts_day = compare(layout, bound, day_start(layout, *day)) > 0;
	return true;
}

/* For a value that is no day.  Words, 0, -1 and the greatest numbers stand beside days, as
 * catch-alls. */
static char *
stray_number(const PartitionLayout *layout, Datum value)
{
	DayType type = layout->key.type;
	char *number;

	if (type == DAY_TYPE_TEXT)
		number = TextDatumGetCString(value);
	else if (type == DAY_TYPE_INT4 && DatumGetInt32(value) != PG_INT32_MAX)
		number = psprintf("%d", DatumGetInt32(value));
	else if (type == DAY_TYPE_INT8 && DatumGetInt64(value) != PG_INT64_MAX)
		number = psprintf(INT64_FORMAT, DatumGetInt64(value));
	else
		return NULL;
	return number[0] >= '1' && number[0] <= '9' && number[strspn(number, "9-/ ")] != '\0' ? number
																						  : NULL;
}

/* Like read_bound(), but notes a stray number. */
static bool
read_range_end(PartitionLayout *layout, List *datums, Partition *partition, DateADT *day,
			   bool *cuts_day)
{
	PartitionRangeDatum *end = linitial(datums);
	Datum value;

	if (end->kind != PARTITION_RANGE_DATUM_VALUE)
		return false;
	value = castNode(Const, end->value)->constvalue;
	if (read_bound(layout, value, day, cuts_day))
		return true;
	if (partition->stray_number == NULL)
		partition->stray_number = stray_number(layout, value);
	return false;
}

static void
describe_range(PartitionLayout *layout, PartitionBoundSpec *bound, Partition *partition)
{
	DayRange *span = &partition->span;
	DateADT day;
	bool cuts_day;

	if (read_range_end(layout, bound->lowerdatums, partition, &day, &cuts_day))
		span->first = day;
	if (read_range_end(layout, bound->upperdatums, partition, &day, &cuts_day))
		span->last = cuts_day ? day : day - 1;
	if (!DATE_NOT_FINITE(span->first) && !DATE_NOT_FINITE(span->last))
		partition->days = list_make1(span);

	/* With a day at one end, any number will do to close the other. */
	if (!DATE_NOT_FINITE(span->first) || !DATE_NOT_FINITE(span->last))
		partition->stray_number = NULL;
}

static void
describe_list(PartitionLayout *layout, PartitionBoundSpec *bound, Partition *partition)
{
	DayRange span = {LAST_DAY, FIRST_DAY};
	List *days = NIL;
	ListCell *cell;

	foreach (cell, bound->listdatums)
	{
		Const *value = lfirst_node(Const, cell);
		DateADT day;

		if (value->constisnull)
			return;
		if (!day_column_try_read(&layout->key, value->constvalue, &day))
		{
			partition->stray_number = stray_number(layout, value->constvalue);
			return;
		}
		days = lappend(days, day_range(day, day));
		span = (DayRange){Min(span.first, day), Max(span.last, day)};
	}
	partition->span = span;
	partition->days = days;
}

/* A default partition, or one that has just been dropped or detached, has no days. */
static Partition *
partition_describe(PartitionLayout *layout, Oid table)
{
	Partition *partition = palloc(sizeof(Partition));
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	PartitionBoundSpec *bound;
	bool detached;
	Datum stored;

	*partition = (Partition){.table = table, .span = {DATEVAL_NOBEGIN, DATEVAL_NOEND}};
	if (!HeapTupleIsValid(tuple))
		return partition;
	stored = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relpartbound, &detached);
	bound = detached ? NULL : stringToNode(TextDatumGetCString(stored));
	ReleaseSysCache(tuple);
	if (bound != NULL && !bound->is_default)
		(layout->is_list ? describe_list : describe_range)(layout, bound, partition);
	return partition;
}

/* In the order of their bounds, with the default partition last. */
List *
partitions_all(PartitionLayout *layout)
{
	Relation parent = relation_open(layout->parent, NoLock);
	PartitionDesc stored = RelationGetPartitionDesc(parent, true);
	List *partitions = NIL;

	for (int i = 0; i < stored->nparts; i++)
	{
		CHECK_FOR_INTERRUPTS();
		partitions = lappend(partitions, partition_describe(layout, stored->oids[i]));
	}
	relation_close(parent, NoLock);
	return partitions;
}

void
require_day_bounds(PartitionLayout *layout, List *partitions)
{
	ListCell *cell;

	foreach (cell, partitions)
	{
		Partition *partition = lfirst(cell);

		if (partition->stray_number != NULL)
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("\"%s\" is not partitioned by day", layout->key.table),
					errdetail("Partition \"%s\" has the bound %s, which is no day.",
							  get_rel_name(partition->table), partition->stray_number),
					errhint("Column \"%s\" must hold days with the year first, such as 20240923.",
							layout->key.name));
	}
}

/* Newest first, without catch-alls.  One for 9999-12-31 holds current rows, and counts as such. */
List *
partitions_newest(PartitionLayout *layout, int count)
{
	Relation parent = relation_open(layout->parent, NoLock);
	PartitionDesc stored = RelationGetPartitionDesc(parent, true);
	List *newest = NIL;

	for (int i = stored->nparts - 1; i >= 0 && list_length(newest) < count; i--)
	{
		Partition *partition = partition_describe(layout, stored->oids[i]);

		if (partition->days != NIL && partition->span.last != LAST_DAY)
			newest = lappend(newest, partition);
	}
	relation_close(parent, NoLock);
	return newest;
}

/* The defined period, else that of the newest partitions, else a day. */
PartitionPeriod
partitions_period(PartitionLayout *layout)
{
	PartitionPeriod period;
	ListCell *cell;

	if (layout->settings.period != NULL)
		return period_named(layout->settings.period);
	foreach (cell, partitions_newest(layout, PERIOD_SAMPLE))
	{
		if (period_of_span(((Partition *) lfirst(cell))->span, &period))
			return period;
	}
	return period_named("day");
}

/* The place of the greatest bound that is at most the value, or -1. */
static int
find_bound(PartitionLayout *layout, PartitionBoundInfo bounds, Datum value, bool *equal)
{
	*equal = false;
	if (bounds == NULL)
		return -1;
	if (layout->is_list)
		return partition_list_bsearch(&layout->compare, &layout->collation, bounds, value, equal);
	return partition_range_datum_bsearch(&layout->compare, &layout->collation, bounds, 1, &value,
										 equal);
}

static bool
bound_is_below(PartitionLayout *layout, PartitionBoundInfo bounds, int place, Datum value)
{
	if (bounds == NULL || place >= bounds->ndatums)
		return false;
	if (bounds->kind != NULL && bounds->kind[place][0] != PARTITION_RANGE_DATUM_VALUE)
		return bounds->kind[place][0] == PARTITION_RANGE_DATUM_MINVALUE;
	return compare(layout, bounds->datums[place][0], value) < 0;
}

/* Adds the numbers of the partitions that take a value of some days. */
static Bitmapset *
add_overlapping(Bitmapset *found, PartitionLayout *layout, PartitionBoundInfo bounds, DayRange days)
{
	Datum end = day_start(layout, days.last + 1);
	bool equal;
	int place = find_bound(layout, bounds, day_start(layout, days.first), &equal);

	if (place < 0 || (layout->is_list && !equal))
		place++;
	for (; bound_is_below(layout, bounds, place, end); place++)
	{
		int number = bounds->indexes[layout->is_list ? place : place + 1];

		if (number != NO_PARTITION)
			found = bms_add_member(found, number);
	}
	return found;
}

/* A list may name one day in several formats. */
static Bitmapset *
add_listed_as_text(Bitmapset *found, const PartitionLayout *layout, PartitionBoundInfo bounds,
				   DayRange days)
{
	static const DayFormat formats[] = {DAY_FORMAT_ISO, DAY_FORMAT_SLASH, DAY_FORMAT_COMPACT};
	PartitionLayout other = *layout;

	for (int i = 0; i < lengthof(formats); i++)
	{
		other.key.format = formats[i];
		for (DateADT day = days.first; day <= days.last; day++)
			found = add_overlapping(found, &other, bounds, (DayRange){day, day});
	}
	return found;
}

/* The partitions, other than the default one, that may hold rows of the days. */
List *
partitions_of_days(PartitionLayout *layout, List *days)
{
	Relation parent = relation_open(layout->parent, NoLock);
	PartitionDesc stored = RelationGetPartitionDesc(parent, true);
	Bitmapset *found = NULL;
	List *partitions = NIL;
	ListCell *cell;

	foreach (cell, days)
	{
		DayRange *range = lfirst(cell);

		if (layout->is_list && layout->key.type == DAY_TYPE_TEXT)
			found = add_listed_as_text(found, layout, stored->boundinfo, *range);
		else
			found = add_overlapping(found, layout, stored->boundinfo, *range);
	}
	for (int i = bms_next_member(found, -1); i >= 0; i = bms_next_member(found, i))
	{
		Partition *partition = partition_describe(layout, stored->oids[i]);

		/* The next year's text in one format sorts after this year's in the others. */
		if (partition->span.first <= ((DayRange *) llast(days))->last &&
			partition->span.last >= ((DayRange *) linitial(days))->first)
			partitions = lappend(partitions, partition);
	}
	relation_close(parent, NoLock);
	return partitions;
}

typedef struct GapSearch
{
	PartitionLayout *layout;
	PartitionBoundInfo bounds;
	PartitionPeriod period; /* see period_of_gap() */
	List *found;
	int limit;
} GapSearch;

/* Looks only at the values, which is far quicker than describing every partition. */
static bool
all_bounds_are_days(GapSearch *search)
{
	PartitionBoundInfo bounds = search->bounds;
	DateADT day;

	for (int i = 0; bounds != NULL && i < bounds->ndatums; i++)
	{
		if ((bounds->kind == NULL || bounds->kind[i][0] == PARTITION_RANGE_DATUM_VALUE) &&
			!day_column_try_read(&search->layout->key, bounds->datums[i][0], &day))
			return false;
	}
	return true;
}

/* Most searches find no gap, so only the first gap has the other partitions examined. */
static DayRange
period_of_gap(GapSearch *search, DateADT day)
{
	if (search->found == NIL)
	{
		if (!all_bounds_are_days(search))
			require_day_bounds(search->layout, partitions_all(search->layout));
		search->period = partitions_period(search->layout);
	}
	return period_around(search->period, day);
}

static bool
is_listed(GapSearch *search, DateADT day)
{
	bool equal;

	find_bound(search->layout, search->bounds, day_start(search->layout, day), &equal);
	return equal;
}

static void
find_list_gaps(GapSearch *search, DayRange days)
{
	for (DateADT day = days.first; day <= days.last && list_length(search->found) < search->limit;
		 day++)
	{
		DayRange period;
		NewBound *bound;

		if (is_listed(search, day))
			continue;
		period = period_of_gap(search, day);
		if (search->found != NIL && ((NewBound *) llast(search->found))->first_day >= period.first)
			continue;
		bound = palloc0(sizeof(NewBound));
		for (DateADT member = period.first; member <= period.last; member++)
		{
			if (!is_listed(search, member))
				bound->listed = lappend_int(bound->listed, member);
		}
		bound->first_day = linitial_int(bound->listed);
		search->found = lappend(search->found, bound);
	}
}

static Datum
copy_bound(GapSearch *search, int place)
{
	Oid type = search->layout->key_type;

	return datumCopy(search->bounds->datums[place][0], get_typbyval(type), get_typlen(type));
}

/* The part of a day's period that lies between the bound at "place" and the next. */
static NewBound *
fit_into_gap(GapSearch *search, int place, DateADT day)
{
	PartitionLayout *layout = search->layout;
	DayRange period = period_of_gap(search, day);
	NewBound *bound = palloc0(sizeof(NewBound));
	bool cuts_day;

	bound->first_day = period.first;
	bound->lower = day_start(layout, period.first);
	bound->upper = day_start(layout, period.last + 1);
	if (place >= 0 && !bound_is_below(layout, search->bounds, place, bound->lower))
	{
		bound->lower = copy_bound(search, place);
		read_bound(layout, bound->lower, &bound->first_day, &cuts_day);
	}
	if (bound_is_below(layout, search->bounds, place + 1, bound->upper))
		bound->upper = copy_bound(search, place + 1);
	return bound;
}

/* Walks from bound to bound through the days, and fills each stretch that no partition takes. */
static void
find_range_gaps(GapSearch *search, DayRange days)
{
	PartitionLayout *layout = search->layout;
	PartitionBoundInfo bounds = search->bounds;
	Datum end = day_start(layout, days.last + 1);
	Datum at = day_start(layout, days.first);
	DateADT day = days.first;

	while (compare(layout, at, end) < 0 && list_length(search->found) < search->limit)
	{
		NewBound *previous = search->found != NIL ? llast(search->found) : NULL;
		bool equal, cuts_day;
		int place = find_bound(layout, bounds, at, &equal);

		CHECK_FOR_INTERRUPTS();
		if (previous != NULL && compare(layout, at, previous->upper) < 0)
			at = previous->upper;
		else if (bounds == NULL || bounds->indexes[place + 1] == NO_PARTITION)
		{
			search->found = lappend(search->found, fit_into_gap(search, place, day));
			at = ((NewBound *) llast(search->found))->upper;
		}
		else if (bound_is_below(layout, bounds, place + 1, end))
			at = bounds->datums[place + 1][0];
		else
			break;

		/* No day lies between 20240932 and 20241001, so that is no gap. */
		if (read_bound(layout, at, &day, &cuts_day) &&
			compare(layout, at, day_start(layout, day)) < 0)
			at = day_start(layout, day);
	}
}

/* The bounds of at most "limit" partitions that the days lack, oldest first. */
List *
partitions_missing(PartitionLayout *layout, List *days, int limit)
{
	GapSearch search = {.layout = layout, .limit = limit};
	Relation parent = relation_open(layout->parent, NoLock);
	ListCell *cell;

	search.bounds = RelationGetPartitionDesc(parent, true)->boundinfo;
	foreach (cell, days)
		(layout->is_list ? find_list_gaps : find_range_gaps)(&search, *(DayRange *) lfirst(cell));
	relation_close(parent, NoLock);
	return search.found;
}

/* Whether a row with this key would belong in one of the partitions_missing(). */
bool
new_bounds_hold(PartitionLayout *layout, List *bounds, Datum value)
{
	int low = 0, high = list_length(bounds);
	DateADT day = 0;

	if (layout->is_list && (!day_column_try_read(&layout->key, value, &day) ||
							compare(layout, value, day_start(layout, day)) != 0))
		return false;
	while (low < high)
	{
		int middle = (low + high) / 2;
		NewBound *bound = list_nth(bounds, middle);

		if (layout->is_list ? day < bound->first_day : compare(layout, value, bound->lower) < 0)
			high = middle;
		else if (layout->is_list ? day > llast_int(bound->listed)
								 : compare(layout, value, bound->upper) >= 0)
			low = middle + 1;
		else
			return !layout->is_list || list_member_int(bound->listed, day);
	}
	return false;
}
