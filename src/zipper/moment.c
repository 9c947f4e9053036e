/* Sets of moments, as lists of ranges. */
#include "postgres.h"

#include "zipper/moment.h"

MomentRange *
moment_range(Moment first, Moment last)
{
	MomentRange *range = palloc(sizeof(MomentRange));

	*range = (MomentRange){first, last};
	return range;
}

static int
compare_firsts(const ListCell *a, const ListCell *b)
{
	Moment first = ((MomentRange *) lfirst(a))->first, second = ((MomentRange *) lfirst(b))->first;

	return (first > second) - (first < second);
}

/* Puts ranges that came in any order in order, and joins those that overlap. */
List *
moment_ranges_unite(List *ranges)
{
	List *united = NIL;
	ListCell *cell;

	list_sort(ranges, compare_firsts);
	foreach (cell, ranges)
	{
		MomentRange *range = lfirst(cell);
		MomentRange *before = united != NIL ? llast(united) : NULL;

		if (before != NULL && range->first <= before->last)
			before->last = Max(before->last, range->last);
		else
			united = lappend(united, range);
	}
	return united;
}

/* Whether any moment from first through last lies in the ranges. */
bool
moment_ranges_meet(List *ranges, Moment first, Moment last)
{
	int low = 0, high = list_length(ranges);

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (((MomentRange *) list_nth(ranges, middle))->last < first)
			low = middle + 1;
		else
			high = middle;
	}
	return first <= last && low < list_length(ranges) &&
		   ((MomentRange *) list_nth(ranges, low))->first <= last;
}
