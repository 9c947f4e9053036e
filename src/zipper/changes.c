/*
 * Merges the changed days of a change log, all in one pass.
 *
 * Each day's rows lie in a span of moments: the day itself, or at instant grain
 * what spans.c has recorded.  A correction retracts its day's span.  The spans of
 * gone days tell the pass which moments it cannot read again.
 */
#include "postgres.h"

#include "zipper/changes.h"
#include "zipper/overwrite.h"
#include "zipper/spans.h"

/*
 * In a live table, a key's row moves to the day of its last change.  No later row
 * of that key can then have gone, unless the table is a staging area that has been
 * given a late file; an upsert never is one.
 */
static bool
rows_move_on(const ZipperMerge *merge)
{
	Definition node;
	ListCell *cell;

	if (merge->comparison.source_key == KEY_IS_UNRELATED)
		return false;
	if (definition_find(merge->comparison.slicing.table, &node) && node.kind != NULL)
		return true;
	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day_is_merged(day) && day->change.rows_read == 0 &&
			day->change.day < merge->newest_built)
			return false;
	}
	return true;
}

static void
add_gone_span(PassRequest *pass, DaySpan span)
{
	if (span.earliest <= span.latest_credible)
		pass->gone = lappend(pass->gone, moment_range(span.earliest, span.latest_credible));
	if (span.latest > span.latest_credible)
		pass->gone = lappend(pass->gone, moment_range(span.latest, span.latest));
}

/* Tells the pass of every day that was merged before. */
static void
add_merged_days(const ZipperMerge *merge, List *spans, PassRequest *pass)
{
	const ZipperComparison *comparison = &merge->comparison;
	const ZipperDefinition *definition = merge->definition;
	ListCell *cell;

	if (definition->adopted_through != DATEVAL_NOBEGIN)
		pass->adopted_before =
			periods_first_moment(&merge->zipper->periods, definition->adopted_through + 1);
	foreach (cell, receipts_slices(comparison->receipts))
	{
		DateADT day = ((Slice *) lfirst(cell))->day;
		const ChangedDay *changed = day_tally_find(comparison->days, day);
		DaySpan span = span_of_day(merge->zipper, spans, day);

		pass->read_through = Max(pass->read_through, span.latest);
		if (day < comparison->first_watched)
			pass->adopted_before = Max(pass->adopted_before, span.latest_credible + 1);
		if (day_is_gone(changed))
			add_gone_span(pass, span);
		if (day_tally_find(pass->days, day) == NULL &&
			(changed == NULL || (changed->treatment != TREAT_HOLD && changed->change.rows_now > 0)))
			pass_add_day(pass, day, DAY_SETTLED)->latest = span.latest;
	}
	pass->gone = moment_ranges_unite(pass->gone);
}

/* A deletion may have come in place of the row that gave a key its overwrite columns. */
static bool
may_replace_rows_by_deletions(const ZipperMerge *merge)
{
	ListCell *cell;

	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day->treatment == TREAT_ADD && day->change.rows_read > 0 && !day->is_as_read)
			return merge->definition->deleted_column != NULL;
	}
	return false;
}

static PassResult
run_changes_pass(ZipperMerge *merge, List *spans, PassRequest *pass)
{
	const ZipperDefinition *definition = merge->definition;
	DateADT first = pass->days != NIL ? ((PassDay *) linitial(pass->days))->day : DATEVAL_NOBEGIN;

	/* On a plain night at day grain, nothing that was merged before can matter. */
	if (!definition->instant && pass->retracted == NIL && first > merge->newest_built)
		return merge_run_pass(merge, pass);

	pass->retracted = moment_ranges_unite(pass->retracted);
	add_merged_days(merge, spans, pass);
	pass->rows_move_on = rows_move_on(merge);
	if (pass->rows_move_on && merge->comparison.source_key == KEY_IS_THE_SAME)
		pass->gone = NIL;

	/* Neither the newest row of a key nor its first need have left a start in the table. */
	pass->whole_past =
		!pass->rows_move_on && (!DATE_IS_NOEND(definition->first_start) ||
								(has_overwritten_columns(merge->zipper) &&
								 (pass->retracted != NIL || may_replace_rows_by_deletions(merge))));
	return merge_run_pass(merge, pass);
}

/* A day that was rolled back still has a span, since its late rows outlive the cut. */
static void
replace_undone_days(ZipperMerge *merge, List *spans)
{
	ZipperComparison *comparison = &merge->comparison;
	List *read = spans != NIL ? receipts_slices(comparison->receipts) : NIL;
	ListCell *cell;

	foreach (cell, spans)
	{
		DateADT day = ((DaySpan *) lfirst(cell))->day;

		if (day <= Max(merge->day, comparison->newest) && day >= comparison->first_watched &&
			day_tally_find(read, day) == NULL && !list_member_int(merge->order.held_days, day))
			comparison_enter_day(comparison, day)->treatment = TREAT_REPLACE;
	}
}

/* "found" are the spans of the rows that the pass read. */
static void
record_spans(const ZipperMerge *merge, List *spans, List *found)
{
	ListCell *cell;

	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *changed = lfirst(cell);
		DateADT day = changed->change.day;
		DaySpan *span = day_tally_find(found, day);

		/* Versions that the day gave before may still be there. */
		if (span != NULL &&
			(changed->treatment == TREAT_ADD || !DATE_IS_NOEND(merge->inexact_from)) &&
			(day_tally_find(spans, day) != NULL || day_is_gone(changed)))
		{
			DaySpan before = span_of_day(merge->zipper, spans, day);

			day_spans_add(&found, &before);
		}
		if (span != NULL)
			spans_store(merge->target, span);
		else if (changed->treatment == TREAT_REPLACE && DATE_IS_NOEND(merge->inexact_from))
			spans_delete(merge->target, (DayRange){day, day});
	}
}

void
merge_changes(ZipperMerge *merge)
{
	List *spans = spans_load(merge->definition);
	PassRequest pass = pass_request();
	PassResult result;
	ListCell *cell;

	replace_undone_days(merge, spans);
	if (merge->is_direct)
	{
		ChangedDay *asked = comparison_enter_day(&merge->comparison, merge->day);

		if (asked->is_as_read && asked->treatment == TREAT_NOTE)
			asked->treatment = TREAT_ADD;
		else if (!day_is_merged(asked))
			merge->unchanged += asked->change.rows_now;
	}
	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day_is_merged(day) && day->change.rows_now > 0)
			pass_add_day(&pass, day->change.day, DAY_CHANGED);
		if (day->treatment == TREAT_REPLACE)
		{
			DaySpan span = span_of_day(merge->zipper, spans, day->change.day);

			pass.retracted = lappend(pass.retracted, moment_range(span.earliest, span.latest));
		}
	}
	if (pass.days == NIL && pass.retracted == NIL)
		return;
	result = run_changes_pass(merge, spans, &pass);
	if (merge->definition->instant)
		record_spans(merge, spans, result.spans);
}

void
replay_changes(ZipperMerge *merge, DateADT from)
{
	List *spans = spans_load(merge->definition);
	Moment first = periods_first_moment(&merge->zipper->periods, from);
	PassRequest pass = pass_request();
	ListCell *cell;

	foreach (cell, receipts_slices(merge->comparison.receipts))
	{
		DateADT day = ((Slice *) lfirst(cell))->day;

		if (day >= from)
			pass_add_day(&pass, day, DAY_CHANGED);
	}
	pass.retracted = list_make1(moment_range(first, MOMENT_OPEN));
	run_changes_pass(merge, spans, &pass);
}
