/* Counts the rows of a source by day. */
#include "postgres.h"

#include "utils/builtins.h"

#include "table/day_filter.h"
#include "table/day_tally.h"
#include "table/query.h"

typedef struct Counter
{
	DayColumn column;
	List *ranges;
	List *tallies;
	int64 *unreadable;
} Counter;

/* The place of the first tally that is not before the day. */
int
day_tally_locate(List *tallies, DateADT day)
{
	int low = 0;
	int high = list_length(tallies);

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (((DayTally *) list_nth(tallies, middle))->day < day)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void *
day_tally_find(List *tallies, DateADT day)
{
	int place = day_tally_locate(tallies, day);
	DayTally *tally = place < list_length(tallies) ? list_nth(tallies, place) : NULL;

	return tally != NULL && tally->day == day ? tally : NULL;
}

/* Adds a zeroed tally of the given size, if the day has none. */
void *
day_tally_enter(List **tallies, DateADT day, Size size)
{
	DayTally *tally = day_tally_find(*tallies, day);

	if (tally == NULL)
	{
		tally = palloc0(size);
		tally->day = day;
		*tallies = list_insert_nth(*tallies, day_tally_locate(*tallies, day), tally);
	}
	return tally;
}

int64
day_tally_rows(List *tallies, DateADT day)
{
	DayTally *tally = day_tally_find(tallies, day);

	return tally ? tally->rows : 0;
}

/* The DayRanges from first through last, less the days of an integer list. */
List *
day_ranges_without(DateADT first, DateADT last, List *days)
{
	List *sorted = list_copy(days);
	List *ranges = NIL;
	ListCell *cell;

	list_sort(sorted, list_int_cmp);
	foreach (cell, sorted)
	{
		DateADT day = lfirst_int(cell);

		if (day < first || day > last)
			continue;
		if (day > first)
			ranges = lappend(ranges, day_range(first, day - 1));
		first = day + 1;
	}
	return first <= last ? lappend(ranges, day_range(first, last)) : ranges;
}

/* Adds days after those of the list. */
List *
day_ranges_append(List *ranges, DateADT first, DateADT last)
{
	if (ranges == NIL || ((DayRange *) llast(ranges))->last + 1 < first)
		return lappend(ranges, day_range(first, last));
	((DayRange *) llast(ranges))->last = last;
	return ranges;
}

/* The DayRanges of ascending tallies. */
List *
day_tally_ranges(List *tallies)
{
	List *ranges = NIL;
	ListCell *cell;

	foreach (cell, tallies)
	{
		DayTally *tally = lfirst(cell);

		ranges = day_ranges_append(ranges, tally->day, tally->day);
	}
	return ranges;
}

/* The DayRanges of an ascending integer list. */
List *
day_ranges_of(List *days)
{
	List *ranges = NIL;
	ListCell *cell;

	foreach (cell, days)
		ranges = day_ranges_append(ranges, lfirst_int(cell), lfirst_int(cell));
	return ranges;
}

bool
day_ranges_contain(List *ranges, DateADT day)
{
	ListCell *cell;

	foreach (cell, ranges)
	{
		DayRange *range = lfirst(cell);

		if (day >= range->first && day <= range->last)
			return true;
	}
	return false;
}

/*
 * A condition that passes at least the rows of the ranges.  If the first is
 * open at its start, the rows that have no readable day pass as well.
 */
char *
day_ranges_condition(const DayColumn *column, List *ranges)
{
	const char *name = quote_identifier(column->name);
	DateADT last;

	if (ranges == NIL || !DATE_IS_NOBEGIN(((DayRange *) linitial(ranges))->first))
		return day_column_prefilter(column, ranges);

	last = ((DayRange *) llast(ranges))->last;
	if (last >= LAST_DAY || column->type == DAY_TYPE_TEXT || column->type == DAY_TYPE_INT4 ||
		column->type == DAY_TYPE_INT8)
		return "true";
	return psprintf("(%s OPERATOR(pg_catalog.<) %s OR %s OPERATOR(pg_catalog.>) %s OR %s IS NULL)",
					name, day_column_literal(column, last + 1), name,
					day_column_literal(column, LAST_DAY), name);
}

static void
count_group(void *state, TupleTableSlot *group)
{
	Counter *counter = state;
	DateADT day;
	int64 rows;

	slot_getallattrs(group);
	rows = DatumGetInt64(group->tts_values[1]);
	if (counter->unreadable == NULL)
		day = day_column_read(&counter->column, group->tts_values[0], group->tts_isnull[0]);
	else if (group->tts_isnull[0] ||
			 !day_column_try_read(&counter->column, group->tts_values[0], &day))
	{
		*counter->unreadable += rows;
		return;
	}
	if (day_ranges_contain(counter->ranges, day))
		((DayTally *) day_tally_enter(&counter->tallies, day, sizeof(DayTally)))->rows += rows;
}

/* A bare word such as CET would be read as an abbreviation, which has no summer time. */
static char *
zone_literal(pg_tz *zone)
{
	const char *name = pg_get_timezone_name(zone);

	return quote_literal_cstr(strpbrk(name, "0123456789") ? name : psprintf(":%s", name));
}

List *
day_tally_count(const char *source, DayColumn *column, List *ranges, int64 *unreadable)
{
	Counter counter = {.column = *column, .ranges = ranges, .unreadable = unreadable};
	const char *group = quote_identifier(column->name);

	if (ranges == NIL)
		return NIL;

	/* One group a day, not one an instant. */
	if (column->type == DAY_TYPE_TIMESTAMPTZ)
		group = psprintf("(%s AT TIME ZONE %s)", group, zone_literal(column->zone));
	if (column->type == DAY_TYPE_TIMESTAMPTZ || column->type == DAY_TYPE_TIMESTAMP)
	{
		group = psprintf("%s::pg_catalog.date", group);
		counter.column.type = DAY_TYPE_DATE;
	}
	query_stream(&(QueryStream){
		.sql = psprintf("SELECT %s, pg_catalog.count(*) FROM %s WHERE %s GROUP BY 1", group, source,
						day_ranges_condition(column, ranges)),
		.parallel = true,
		.refuse_row_security = true,
		.row = count_group,
		.state = &counter,
	});
	return counter.tallies;
}
