/*
 * Merges new and changed snapshots.
 *
 * A snapshot says all there is to say until the next, and the table says what
 * the next one held.  So each is merged by itself, old or new.
 *
 * That fails where a version's start does not tell which snapshot gave it: at
 * instant grain, with first_start, and for overwrite columns.  There a changed
 * snapshot is "replayed": merged again in one pass with its neighbours.
 */
#include "postgres.h"

#include "catalog/ledger.h"
#include "table/query.h"
#include "zipper/dispatch.h"
#include "zipper/overwrite.h"
#include "zipper/snapshots.h"

/* Sieving a row rather than sorting it saves about as much as scanning it this often costs. */
#define AFFORDABLE_SCANS 8

/* Whether a changed snapshot may alter what later ones gave. */
static bool
alters_later_snapshots(const ZipperDefinition *definition)
{
	return definition->instant || !DATE_IS_NOEND(definition->first_start);
}

/* The merged snapshot before a day, or DATEVAL_NOBEGIN. */
static DateADT
snapshot_before(const ZipperMerge *merge, DateADT day)
{
	LedgerDay *newest = ledger_newest_built(merge->target);
	List *built;

	if (newest == NULL || newest->day < day)
		return newest != NULL ? newest->day : DATEVAL_NOBEGIN;
	built = day > FIRST_DAY ? ledger_built_days(merge->target, DATEVAL_NOBEGIN, day - 1) : NIL;
	return built != NIL ? ((LedgerDay *) llast(built))->day : DATEVAL_NOBEGIN;
}

/* An adopted history counts as a snapshot of each of its days. */
static DateADT
snapshot_after(const ZipperMerge *merge, DateADT day)
{
	LedgerDay *next = ledger_next_built(merge->target, day);

	if (day < merge->definition->adopted_through)
		return day + 1;
	return next != NULL ? next->day : DATEVAL_NOEND;
}

/* For an ascending integer list of days. */
static PassRequest
pass_over_days(const ZipperMerge *merge, List *days)
{
	PassRequest pass = pass_request();
	ListCell *cell;

	foreach (cell, days)
		pass_add_day(&pass, lfirst_int(cell), DAY_CHANGED);
	pass.closes_missing = true;
	if (merge->definition->instant)
		pass.previous_snapshot = snapshot_before(merge, linitial_int(days));
	else
		pass.next_snapshot = snapshot_after(merge, llast_int(days));
	return pass;
}

static void
merge_new_snapshots(ZipperMerge *merge, List *days)
{
	PassRequest pass = pass_over_days(merge, days);

	merge_run_pass(merge, &pass);
}

static bool
can_be_read_again(const ZipperMerge *merge, DateADT day)
{
	return day > merge->definition->adopted_through && day >= merge->comparison.first_watched &&
		   !day_is_gone(day_tally_find(merge->comparison.days, day));
}

/*
 * Replays the snapshots from "first" through "last", after the one before them.
 * At instant grain, their rows may have started versions in the day of that one,
 * and so may the rows of the one before it.  Returns false if any cannot be read.
 */
static bool
replay(ZipperMerge *merge, DateADT first, DateADT last)
{
	const Periods *periods = &merge->zipper->periods;
	DateADT before = snapshot_before(merge, first);
	DateADT earlier = periods->instant ? snapshot_before(merge, before) : DATEVAL_NOBEGIN;
	DateADT oldest = earlier != DATEVAL_NOBEGIN ? earlier : before;
	PassRequest pass = pass_request();
	ListCell *cell;

	foreach (cell, ledger_built_days(merge->target, oldest, last))
	{
		DateADT day = ((LedgerDay *) lfirst(cell))->day;

		if (!can_be_read_again(merge, day))
			return false;
		pass_add_day(&pass, day, day == earlier ? DAY_SETTLED : DAY_CHANGED);
	}
	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day_is_merged(day) && day->change.day >= first && day->change.day <= last &&
			(day->change.rows_now > 0 || day->closes_every_key))
			pass_add_day(&pass, day->change.day, DAY_CHANGED);
	}
	if (first <= merge->definition->adopted_through)
		return false;
	pass.closes_missing = pass.whole_past = true;
	pass.first_changed = first;
	pass.previous_snapshot = snapshot_before(merge, oldest);
	pass.next_snapshot = snapshot_after(merge, last);
	pass.retracted = list_make1(
		periods->instant ? moment_range(periods_first_moment(periods, before), MOMENT_OPEN)
						 : moment_range(first, last));
	merge_run_pass(merge, &pass);
	return true;
}

void
replay_snapshots(ZipperMerge *merge, DateADT from)
{
	if (!replay(merge, from, LAST_DAY))
		merge_note_inexact(merge, from);
}

static bool
becomes_a_gap(const ChangedDay *day)
{
	return day->treatment == TREAT_REPLACE && day->change.rows_now == 0 && !day->closes_every_key;
}

/* Rows that arrive in a snapshot are added to it, and only a correction takes any out. */
static void
merge_old_snapshot(ZipperMerge *merge, const ChangedDay *changed)
{
	DateADT day = changed->change.day;
	PassRequest pass = pass_over_days(merge, list_make1_int(day));

	pass.closes_missing = !becomes_a_gap(changed) &&
						  (changed->treatment == TREAT_REPLACE || changed->change.rows_read == 0);
	if (becomes_a_gap(changed) && day > merge->definition->adopted_through)
		pass.retracted = list_make1(moment_range(day, day));
	merge_run_pass(merge, &pass);
}

/* For a snapshot that should have been replayed, but whose neighbours cannot be read. */
static void
merge_without_replay(ZipperMerge *merge, const ChangedDay *changed)
{
	DateADT day = changed->change.day;
	bool is_newest = day == merge->newest_built;

	/* What an earlier merge of an unfinished day saw was true at the time. */
	bool only_adds =
		is_newest && !changed->change.corrected && !becomes_a_gap(changed) &&
		(changed->treatment == TREAT_ADD || day_was_merged_early(merge->definition, day));

	if (!changed->is_as_read && !changed->change.is_back && !only_adds)
		merge_note_inexact(merge, day);

	/* At instant grain, a snapshot can only add to the end of a history. */
	if (!merge->definition->instant || (is_newest && !becomes_a_gap(changed)))
		merge_old_snapshot(merge, changed);
	else if (!becomes_a_gap(changed))
	{
		merge->unchanged += day == merge->day ? changed->change.rows_now : 0;
		merge_record_day(merge, day, changed->change.rows_now);
	}
}

/* For ChangedDays that are not after the newest merged day. */
static void
merge_old_snapshots(ZipperMerge *merge, List *days)
{
	bool replays_all = alters_later_snapshots(merge->definition);
	ListCell *cell;

	foreach (cell, days)
	{
		DateADT day = ((ChangedDay *) lfirst(cell))->change.day;

		if (!becomes_a_gap(lfirst(cell)))
			continue;
		ledger_unbuild(merge->target, day, day);
		ledger_record_passed(merge->target, day);
		merge->days = lappend_int(merge->days, day);
	}
	if (replays_all &&
		replay(merge, ((ChangedDay *) linitial(days))->change.day, merge->newest_built))
		return;

	foreach (cell, days)
	{
		const ChangedDay *changed = lfirst(cell);
		DateADT day = changed->change.day;

		if (replays_all || (has_overwritten_columns(merge->zipper) && !changed->is_as_read &&
							changed->treatment == TREAT_REPLACE && !replay(merge, day, day)))
			merge_without_replay(merge, changed);
		else if (!list_member_int(merge->days, day) || becomes_a_gap(changed))
			merge_old_snapshot(merge, changed);
	}
}

static void
report_gaps(const ZipperMerge *merge, List *new_days)
{
	DateADT first = merge->newest_built != DATEVAL_NOBEGIN ? merge->newest_built + 1
					: new_days != NIL					   ? linitial_int(new_days)
														   : merge->day;
	ListCell *cell;

	foreach (cell, day_ranges_without(first, merge->day - 1, new_days))
	{
		DayRange *gap = lfirst(cell);

		if (gap->last - gap->first + 1 >= merge->definition->max_gap_days)
			ereport(NOTICE,
					errmsg("\"%s\" has no snapshot for %s", merge->source->name,
						   gap->first == gap->last
							   ? day_text(gap->first)
							   : psprintf("%s to %s", day_text(gap->first), day_text(gap->last))),
					errdetail("The snapshot before it holds until the next."));
	}
}

/* One pass a day is fastest, unless each would scan the rows of all the days. */
static void
catch_up(ZipperMerge *merge, List *days)
{
	ListCell *cell;

	if (list_length(days) > AFFORDABLE_SCANS &&
		dispatch_scan_cost(merge->source, list_make1(day_range(llast_int(days), llast_int(days)))) *
				list_length(days) >
			dispatch_scan_cost(merge->source,
							   list_make1(day_range(linitial_int(days), llast_int(days)))) *
				AFFORDABLE_SCANS)
	{
		merge_new_snapshots(merge, days);
		return;
	}
	foreach (cell, days)
		merge_new_snapshots(merge, list_make1_int(lfirst_int(cell)));
}

/* Whether max_gap_days has run out since the last snapshot, merged or not. */
static bool
is_due(const ZipperMerge *merge)
{
	DateADT last =
		merge->definition->max_gap_days > 1 ? snapshot_before(merge, merge->day) : DATEVAL_NOBEGIN;
	ListCell *cell;

	foreach (cell, merge->comparison.now)
	{
		DateADT day = ((Slice *) lfirst(cell))->day;

		if (day < merge->day && day > last)
			last = day;
	}
	return last == DATEVAL_NOBEGIN || merge->day - last >= merge->definition->max_gap_days;
}

/*
 * For the day that was asked for, if it has no rows.  Returns true if every key has
 * gone, which only a user who names the day, with force, can say.
 */
static bool
accepts_empty_snapshot(const ZipperMerge *merge)
{
	const MergeOrder *order = &merge->order;

	if (merge->force)
		return true;
	if (!is_due(merge))
		return false;
	if (order->forced.first == merge->day && order->forced.last == merge->day)
		return true;
	if (!order->empty_is_a_gap)
		ereport(
			ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			errmsg("\"%s\" has no rows for %s", merge->source->name, day_text(merge->day)),
			errdetail("An empty snapshot would close every key in \"%s\".", merge->zipper->name),
			errhint("Load the day first. If every key has really gone, merge with force => true."));
	return false;
}

/* A snapshot that the user names is taken as it is now, whatever it held before. */
static void
treat_asked_day(ZipperMerge *merge)
{
	ChangedDay *asked = comparison_enter_day(&merge->comparison, merge->day);

	if (asked->treatment == TREAT_HOLD)
		return;
	if (asked->change.rows_now == 0 && (merge->force || !becomes_a_gap(asked)))
		asked->closes_every_key = accepts_empty_snapshot(merge);
	if (asked->change.rows_now > 0 || asked->closes_every_key)
		asked->treatment = TREAT_REPLACE;
}

void
merge_snapshots(ZipperMerge *merge)
{
	List *old_days = NIL, *new_days = NIL;
	ListCell *cell;

	if (merge->definition->day_column == NULL)
	{
		if (any_rows(merge->definition->source, "true") || accepts_empty_snapshot(merge))
			merge_new_snapshots(merge, list_make1_int(merge->day));
		return;
	}
	if (merge->is_direct || merge->day > merge->newest_built)
		treat_asked_day(merge);
	foreach (cell, merge->comparison.days)
	{
		ChangedDay *changed = lfirst(cell);

		if (day_is_merged(changed) && changed->change.day <= merge->newest_built)
			old_days = lappend(old_days, changed);
		else if (day_is_merged(changed) && !becomes_a_gap(changed))
			new_days = lappend_int(new_days, changed->change.day);
	}
	if (old_days != NIL)
		merge_old_snapshots(merge, old_days);
	if (merge->day > merge->comparison.newest)
		report_gaps(merge, new_days);
	catch_up(merge, new_days);
}
