/* Compares the bounds of partitions with days. */
#include "postgres.h"

#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/builtins.h"
#include "utils/partcache.h"
#include "utils/pg_locale.h"

#include "compat.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_pruning.h"

/* The day of a range bound, or "open" if it is not one. */
static DateADT
day_of_bound(DayColumn *key, PartitionBoundInfo bounds, int place, DateADT open)
{
	DateADT day;

	if (bounds->kind[place][0] != PARTITION_RANGE_DATUM_VALUE ||
		!day_column_try_read(key, bounds->datums[place][0], &day))
		return open;
	return day;
}

/* For a bound that has a day: whether every lesser value has an earlier one. */
static bool
begins_its_day(const DayColumn *key, Oid collation, Datum bound, DateADT day)
{
	/* Another collation may sort the same day in another format just before it. */
	if (key->type == DAY_TYPE_TEXT)
		return collation_is_c(collation) &&
			   strlen(TextDatumGetCString(bound)) <= strlen("YYYY-MM-DD");
	return (key->type != DAY_TYPE_TIMESTAMP && key->type != DAY_TYPE_TIMESTAMPTZ) ||
		   DatumGetTimestamp(bound) == DatumGetTimestamp(day_column_value(key, day));
}

/* Where clocks go back across midnight, a later instant has an earlier day. */
static bool
may_go_back(const DayColumn *key, DateADT day)
{
	return key->type == DAY_TYPE_TIMESTAMPTZ && !DATE_NOT_FINITE(day) &&
		   (day <= FIRST_DAY || day >= LAST_DAY - 1 ||
			day_first_instant(day + 2, key->zone) - day_first_instant(day - 1, key->zone) !=
				3 * USECS_PER_DAY);
}

/* Whether the partition that ends at the given bound may have rows of the days. */
static bool
range_may_hold(DayColumn *key, Oid collation, PartitionBoundInfo bounds, int upper, DayRange days)
{
	DateADT first = day_of_bound(key, bounds, upper - 1, DATEVAL_NOBEGIN);
	DateADT last = day_of_bound(key, bounds, upper, DATEVAL_NOEND);

	/* Text sorts by day only within one year and format, which its first five bytes give. */
	if (key->type == DAY_TYPE_TEXT &&
		(DATE_NOT_FINITE(first) || DATE_NOT_FINITE(last) ||
		 strncmp(TextDatumGetCString(bounds->datums[upper - 1][0]),
				 TextDatumGetCString(bounds->datums[upper][0]), 5) != 0))
		return true;

	/* Values that are no day lie at the open ends, or anywhere among integers and texts. */
	if (days.first == DATEVAL_NOBEGIN && (DATE_NOT_FINITE(last) || key->type == DAY_TYPE_TEXT ||
										  key->type == DAY_TYPE_INT4 || key->type == DAY_TYPE_INT8))
		return true;
	if (may_go_back(key, last))
		last++;
	else if (!DATE_NOT_FINITE(last) &&
			 begins_its_day(key, collation, bounds->datums[upper][0], last))
		last--;
	return first - may_go_back(key, first) <= days.last && last >= days.first;
}

List *
partitions_for_days(Relation parent, const char *name, pg_tz *zone, DayRange days)
{
	PartitionDesc partitions = RelationGetPartitionDesc(parent, true);
	PartitionBoundInfo bounds = partitions->boundinfo;
	bool prunes = bounds != NULL && name != NULL && same_text(name, day_partition_key(parent));
	bool *is_wanted = palloc0(sizeof(bool) * partitions->nparts);
	List *wanted = NIL;
	DayColumn key;

	if (prunes)
		day_column_init(&key, parent, name, zone);
	for (int i = 0; prunes && i < bounds->ndatums; i++)
	{
		DateADT day;

		if (bounds->indexes[i] < 0)
			continue;
		if (bounds->strategy == PARTITION_STRATEGY_RANGE)
			is_wanted[bounds->indexes[i]] = range_may_hold(
				&key, RelationGetPartitionKey(parent)->partcollation[0], bounds, i, days);
		else
		{
			if (!day_column_try_read(&key, bounds->datums[i][0], &day))
				day = DATEVAL_NOBEGIN;
			is_wanted[bounds->indexes[i]] |= day >= days.first && day <= days.last;
		}
	}
	for (int i = 0; i < partitions->nparts; i++)
	{
		if (!prunes || is_wanted[i] || i == bounds->default_index || i == bounds->null_index)
			wanted = lappend_oid(wanted, partitions->oids[i]);
	}
	return wanted;
}
