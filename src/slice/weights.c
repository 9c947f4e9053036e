/*
 * A view that sums up each day has as many rows for a day that was half purged
 * as for a whole one, so its counts would pass the purge off as a correction.
 * This counts the rows under it instead: those that a query for that one day of
 * the view would read.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "reading/reading.h"
#include "slice/weights.h"
#include "table/day_tally.h"
#include "table/relation.h"

/* A table under the view, of which each of the view's days reads only some. */
typedef struct Ingredient
{
	Reading *reading;
	DateADT first_surveyed;
	List *slices;
} Ingredient;

struct Scales
{
	Oid reader;
	const Slicing *slicing;
	DateADT last_day;

	bool is_ready;
	bool sums_up;
	List *ingredients;
};

Scales *
scales_create(Oid reader, const Slicing *slicing, DateADT last_day)
{
	Scales *scales = palloc(sizeof(Scales));

	*scales = (Scales){reader, slicing, last_day};
	scales->is_ready = slicing->day_column == NULL || slicing->end_column != NULL ||
					   get_rel_relkind(slicing->table) != RELKIND_VIEW;
	return scales;
}

static InputShape
plain_shape(Oid table, void *unused)
{
	return (InputShape){INPUT_PLAIN};
}

static QueryReads *
ingredients_of(const Scales *scales, Oid table, const char *column)
{
	Definition definition;

	if (!definition_find(scales->reader, &definition))
		elog(ERROR, "table %u has no definition", scales->reader);
	return query_ingredients(psprintf("TABLE %s", relation_sql_name(table)), column, &definition,
							 plain_shape, NULL);
}

/* A reading stops at a view that it cannot see through, whose rows may be sums themselves. */
static bool
counts_rows(const Scales *scales, const Reading *reading)
{
	return reading_is_confined(reading) &&
		   (get_rel_relkind(reading->table) != RELKIND_VIEW ||
			!ingredients_of(scales, reading->table, reading->day_column)->sums_up);
}

static void
find_ingredients(Scales *scales)
{
	QueryReads *reads = ingredients_of(scales, scales->slicing->table, scales->slicing->day_column);
	ListCell *cell;

	scales->is_ready = true;
	scales->sums_up = reads->sums_up;
	foreach (cell, reads->sums_up ? reads->readings : NIL)
	{
		Ingredient *ingredient = palloc(sizeof(Ingredient));

		*ingredient = (Ingredient){lfirst(cell), DATEVAL_NOEND};
		if (counts_rows(scales, ingredient->reading))
			scales->ingredients = lappend(scales->ingredients, ingredient);
	}
}

/* Later days seldom reach further back, so one survey serves them all. */
static List *
slices_from(const Scales *scales, Ingredient *ingredient, DateADT first)
{
	Reading *reading = ingredient->reading;
	DayRange days = {first,
					 scales->last_day <= LAST_DAY
						 ? Max(reading_span(reading, scales->last_day).last, scales->last_day)
						 : DATEVAL_NOEND};

	if (first < ingredient->first_surveyed)
	{
		ingredient->first_surveyed = first;
		ingredient->slices = slices_survey(
			&(Slicing){reading->table, reading->day_column, scales->slicing->zone}, days, false);
	}
	return ingredient->slices;
}

static void
add_part(Slice *sums, const Slice *part)
{
	/* The rows of a month show that they have lost their first day, even if they have no times. */
	int64 earliest = part->earliest != 0 ? part->earliest : part->day * USECS_PER_DAY;

	if (sums->weight == 1)
	{
		sums->earliest = earliest;
		sums->horizon = part->horizon;
		sums->origin = part->origin;
	}
	sums->weight += part->rows;
	sums->earliest = Min(sums->earliest, earliest);
	sums->newest_xid = Max(sums->newest_xid, part->newest_xid);
	if (part->origin == 0)
		sums->origin = 0;
}

void
scales_weigh(Scales *scales, Slice *slice)
{
	ListCell *cell, *part_cell;

	if (slice->rows == 0 || slice->day == NO_DAY_SLICE)
		return;
	if (!scales->is_ready)
		find_ingredients(scales);
	if (scales->sums_up)
		slice->weight = scales->ingredients != NIL ? 1 : WEIGHT_UNKNOWN;
	foreach (cell, scales->ingredients)
	{
		Ingredient *ingredient = lfirst(cell);
		DayRange span = reading_span(ingredient->reading, slice->day);
		List *parts = slices_from(scales, ingredient, span.first);

		for_each_from (part_cell, parts, day_tally_locate(parts, span.first))
		{
			const Slice *part = lfirst(part_cell);

			if (part->day > span.last)
				break;
			if (reading_covers(ingredient->reading, slice->day, part->day))
				add_part(slice, part);
		}
	}
}
