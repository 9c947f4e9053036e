/* Builds a day of a zipper or a topic, whose merges may read other days as well. */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"

#include "pipeline/build.h"
#include "table/day_filter.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/merge.h"
#include "zipper/merge.h"

static DayColumn
source_days(const Table *node)
{
	Relation source = source_open(node->source, node->relid);
	DayColumn column;

	day_column_init(&column, source, node->source_day_column, node->definition.zone);
	relation_close(source, NoLock);
	return column;
}

static bool
source_has_rows(const Table *node, DateADT first, DateADT last)
{
	DayColumn column;

	if (node->source_day_column == NULL)
		return any_rows(node->source, "true");
	column = source_days(node);
	return any_rows(node->source, day_column_filter(&column, first, last));
}

static bool
has_checked_inputs(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		if (table_holds_back(lfirst(cell)))
			return true;
	}
	return false;
}

/* The days that had no rows when last read, and that a merge looks at again. */
static List *
open_ranges(const Step *step, DateADT newest)
{
	List *ranges = NIL;

	if (newest == DATEVAL_NOBEGIN)
		return list_make1(day_range(DATEVAL_NOBEGIN, step->day));
	for (DateADT day = Min(step->day, newest - RETRY_DAYS); day <= step->days.last; day++)
	{
		LedgerDay *recorded = ledger_find(step->node->relid, day);

		if (day != step->day && (recorded == NULL || !recorded->built || recorded->rows == 0))
			ranges = day_ranges_append(ranges, day, day);
	}
	return ranges;
}

/* The days besides its own that the step may take rows from. */
static List *
other_days(const Step *step)
{
	const Table *node = step->node;
	LedgerDay *newest = ledger_newest_built(node->relid);
	List *ranges = open_ranges(step, newest ? newest->day : DATEVAL_NOBEGIN);
	DayColumn column = source_days(node);
	List *days = NIL;
	ListCell *cell;

	if (ranges != NIL)
	{
		foreach (cell, day_tally_count(node->source, &column, ranges, NULL))
			days = lappend_int(days, ((DayTally *) lfirst(cell))->day);
	}
	if (node->kind == NODE_ZIPPER && !node->snapshots && newest != NULL)
	{
		foreach (cell, ledger_built_days(node->relid, Min(step->day, newest->day), newest->day))
			days = lappend_int(days, ((LedgerDay *) lfirst(cell))->day);
	}
	return list_delete_int(days, step->day);
}

static List *
days_to_check(const Step *step)
{
	if (step->node->source_day_column == NULL || !has_checked_inputs(step->node))
		return NIL;
	return other_days(step);
}

/* Days that the run was not asked for do not count: today's rows may be trickling in. */
static bool
later_day_has_rows(const Step *step)
{
	const Table *node = step->node;
	LedgerDay *newest = ledger_newest_built(node->relid);
	DateADT last = node->agenda->asked.last;

	if (newest != NULL && newest->day > step->day)
		return true;
	return node->source_day_column != NULL && step->day < last &&
		   source_has_rows(node, step->day + 1, last);
}

/* Merging an old day is costly, and pointless if it had no rows and has none. */
static bool
is_still_empty(const Step *step)
{
	const Table *node = step->node;

	return (step->retry ||
			(step->day < newest_done(node) && built_at(node, step->day) == DT_NOBEGIN)) &&
		   !source_has_rows(node, step->day, step->day);
}

void
build_zipper(Build *build)
{
	Step *step = build->step;
	const Table *node = step->node;
	MergeOrder request = {step->day, step->force ? (DayRange){step->day, step->day} : NO_DAYS};
	bool only_passed =
		ledger_newest_built(node->relid) == NULL && newest_done(node) != DATEVAL_NOBEGIN;
	CheckFailure *held;
	MergeOutcome result;
	ListCell *cell;

	if (!step->force && is_still_empty(step))
	{
		build->gap = "it has no rows";
		return;
	}
	held = check_inputs(node, list_make1_int(step->day));
	if (held != NULL)
	{
		if (later_day_has_rows(step))
			build->gap =
				psprintf("check \"%s\" of %s holds it back", held->check->name, held->table->name);
		else
			build->failed_check = held;
		return;
	}
	foreach (cell, days_to_check(step))
	{
		if (check_inputs(node, list_make1_int(lfirst_int(cell))) != NULL)
			request.held_days = lappend_int(request.held_days, lfirst_int(cell));
	}
	if (node->snapshots && !step->force && !source_has_rows(node, step->day, step->day) &&
		later_day_has_rows(step))
	{
		build->gap = "it has no rows";
		return;
	}

	result = zipper_merge(node->relid, &request);
	build->rows = result.rows;

	/* A first merge records no change, but here readers went ahead on an empty table. */
	if (only_passed && result.days != NIL)
		ledger_record_change(node->relid, linitial_int(result.days), DATEVAL_NOEND);
	build->days_read = list_append_unique_int(result.days, step->day);
}

void
build_topic(Build *build)
{
	const Step *step = build->step;
	const Table *node = step->node;
	DateADT newest = newest_done(node);
	DateADT oldest_read = DATEVAL_NOBEGIN;
	ListCell *cell;

	if (step->retry && is_still_empty(step))
		return;
	build->failed_check = check_inputs(node, lcons_int(step->day, days_to_check(step)));
	if (build->failed_check != NULL)
		return;
	build->rows =
		topic_merge(node->relid,
					&(MergeOrder){step->day,
								  .forced = {step->force ? step->day : DATEVAL_NOEND, step->day}})
			.rows;

	if (newest != DATEVAL_NOBEGIN && step->day > newest)
		oldest_read = newest - RETRY_DAYS;
	foreach (cell, ledger_built_days(node->relid, oldest_read, DATEVAL_NOEND))
	{
		LedgerDay *recorded = lfirst(cell);

		if (recorded->built_at == GetCurrentTransactionStartTimestamp())
			build->days_read = lappend_int(build->days_read, recorded->day);
	}
	build->days_read = list_append_unique_int(build->days_read, step->day);
}
