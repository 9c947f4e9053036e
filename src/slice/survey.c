/* Finds the slices of a table. */
#include "postgres.h"

#include "access/relation.h"
#include "utils/memutils.h"

#include "slice/slicer.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"

typedef struct QuerySurvey
{
	const Slicing *slicing;
	HomeColumn home;
	Slicer *slicer;
	SliceSums *sums;
	MemoryContext row_memory;
} QuerySurvey;

static void
begin_rows(void *state, TupleDesc columns)
{
	QuerySurvey *survey = state;

	survey->slicer = slicer_create(survey->slicing, survey->home, columns);
}

static void
add_row(void *state, TupleTableSlot *row)
{
	QuerySurvey *survey = state;
	MemoryContext previous;

	slot_getallattrs(row);
	previous = MemoryContextSwitchTo(survey->row_memory);
	slicer_add(survey->slicer, survey->sums, row->tts_values, row->tts_isnull, 0);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(survey->row_memory);
}

List *
slices_survey(const Slicing *slicing, DayRange days, bool remember)
{
	Relation table = relation_require(slicing->table, AccessShareLock);
	QuerySurvey survey = {
		slicing, other_home_column(slicing), NULL, slice_sums_create(),
		AllocSetContextCreate(CurrentMemoryContext, "survey row", ALLOCSET_DEFAULT_SIZES)};
	const char *condition = "true";
	DayColumn column;

	if (slicing->day_column == NULL)
		days = ALL_DAYS;
	else
	{
		day_column_init(&column, table, slicing->day_column, slicing->zone);
		condition = day_ranges_condition(
			&column,
			list_make1(day_range(slicing->end_column ? DATEVAL_NOBEGIN : days.first, days.last)));
	}
	relation_close(table, NoLock);
	if (days.first <= days.last)
		query_stream(&(QueryStream){
			.sql = psprintf("SELECT %s FROM %s WHERE %s",
							names_to_sql(slicer_columns(slicing, survey.home), ""),
							relation_sql_name(slicing->table), condition),
			.begin = begin_rows,
			.row = add_row,
			.state = &survey,
		});
	MemoryContextDelete(survey.row_memory);
	return slice_sums_take(survey.sums, days);
}
