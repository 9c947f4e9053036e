/*
 * zip_merge(): turns the days that have changed into passes over the source,
 * applies the guards, and keeps the receipts and the ledger.
 *
 * Changes are merged in one pass, from the oldest changed day on.  Snapshots are
 * merged a day at a time, since each says all there is to say until the next.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"
#include "zipper/compare.h"
#include "zipper/dispatch.h"
#include "zipper/drift.h"
#include "zipper/merge.h"

/* A snapshot may close any share of the open keys, if they are fewer than this. */
#define GUARDED_CLOSINGS 10

/* Sieving a row rather than sorting it saves about as much as scanning it this often costs. */
#define AFFORDABLE_SCANS 8

typedef struct Merge
{
	MergeOrder order;
	DateADT day;	/* the one asked for */
	bool is_direct; /* the user named that day, so it is read whether it has changed or not */
	bool force;		/* of a direct call: it lifts the guards, but makes no change a correction */

	ZipperDefinition *definition;
	Oid target;
	Source *source;
	LedgerDay *newest; /* built; NULL in a first merge */
	ZipperComparison comparison;

	int64 inserted;
	int64 changed;
	int64 deleted;
	int64 unchanged;
	List *days; /* merged, as an integer list */
} Merge;

static List *
one_day(DateADT day)
{
	return list_make1(day_range(day, day));
}

static bool
is_forced(const Merge *merge, DateADT day)
{
	return merge->force || days_include(merge->order.forced, day);
}

static List *
days_to_read(const Merge *merge, DateADT first, DateADT last)
{
	return day_ranges_without(first, last, merge->order.held_days);
}

static void
refuse_mass_closing(const Merge *merge, const SpliceDay *day)
{
	if (day->deleted >= GUARDED_CLOSINGS && day->deleted > day->open_keys / 2 &&
		day->tally.rows > 0)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("the snapshot of %s would close %lld of the %lld open keys in \"%s\"",
					   day_text(day->tally.day), (long long) day->deleted,
					   (long long) day->open_keys, merge->source->zipper->name),
				errdetail("\"%s\" has %lld rows for that day.", merge->source->name,
						  (long long) day->tally.rows),
				errhint("Check that the extract is complete. If it is, merge with force => true."));
}

static void
record_day(Merge *merge, DateADT day, int64 rows)
{
	LedgerDay *before = ledger_find(merge->target, day);
	ChangedDay *changed = day_tally_find(merge->comparison.days, day);

	/* The ledger keeps the greater count, for a rollback's question of what the source has lost. */
	if (before != NULL && before->built &&
		(changed == NULL || changed->treatment != TREAT_REPLACE) && !merge->force)
		rows = Max(rows, before->rows);
	ledger_record_built(merge->target, day, rows, NULL);
	merge->days = list_append_unique_int(merge->days, day);
}

static bool
was_merged(const Merge *merge, DateADT day)
{
	LedgerDay *before = ledger_find(merge->target, day);

	return (before != NULL && before->built) || day <= merge->definition->adopted_through;
}

static SpliceResult
run_pass(Merge *merge, const SpliceRequest *pass)
{
	ZipperDefinition *definition = merge->definition;
	SpliceResult spliced = dispatch_splice(merge->source, pass);
	ListCell *cell;

	foreach (cell, spliced.days)
	{
		const SpliceDay *day = lfirst(cell);
		const DayTally *tally = &day->tally;
		const ChangedDay *changed = day_tally_find(merge->comparison.days, tally->day);
		bool is_new = !was_merged(merge, tally->day);

		if (pass->closes_missing && !is_forced(merge, tally->day))
			refuse_mass_closing(merge, day);
		merge->inserted += day->inserted;
		merge->changed += day->changed;
		merge->deleted += day->deleted;
		if (!day_ranges_contain(pass->ranges, tally->day))
			continue;
		if (is_new || tally->day == merge->day)
			merge->unchanged +=
				tally->rows - day->inserted - day->changed - (day->deleted - day->absent);
		if (is_new || tally->day == merge->day || (changed != NULL && day_is_merged(changed)))
			record_day(merge, tally->day, tally->rows);
	}
	if (spliced.days_ahead > definition->days_ahead)
	{
		definition->days_ahead = spliced.days_ahead;
		zipper_definition_store(definition);
	}
	return spliced;
}

/* Repeats are not stored, so history after a change is exact only if they were read again. */
static void
note_if_inexact(Merge *merge, DateADT changed_from)
{
	ZipperDefinition *definition = merge->definition;

	if (changed_from >= merge->comparison.newest_gone || is_forced(merge, merge->day) ||
		(definition->inexact_from != DATEVAL_NOBEGIN && definition->inexact_from <= changed_from))
		return;
	ereport(WARNING,
			errmsg("the history of \"%s\" has changed on %s, and a later day has lost rows",
				   merge->source->zipper->name, day_text(changed_from)),
			errdetail(
				"If \"%s\" repeated a key's earlier values in those rows, that version is missing.",
				merge->source->name),
			errhint("The zipper counts as kept until warehouse_accept is called."));
	definition->inexact_from = changed_from;
	zipper_definition_store(definition);
}

/* Where any version may have come from a corrected day, all that can be made again are retracted.
 */
static List *
all_replayable_moments(const Merge *merge)
{
	const ZipperDefinition *definition = merge->definition;
	DateADT gone = merge->comparison.newest_gone;
	DateADT last_kept =
		Max(definition->adopted_through,
			gone == DATEVAL_NOBEGIN ? FIRST_DAY - 1 : gone + definition->days_ahead);

	return last_kept < LAST_DAY ? list_make1(day_range(last_kept + 1, LAST_DAY)) : NIL;
}

static void
merge_changes(Merge *merge)
{
	const ZipperDefinition *definition = merge->definition;
	DateADT newest = merge->newest != NULL ? merge->newest->day : DATEVAL_NOBEGIN;
	DateADT first = merge->newest == NULL ? DATEVAL_NOBEGIN
					: merge->is_direct	  ? merge->day
										  : DATEVAL_NOEND;
	SpliceRequest pass = {.held_days = merge->order.held_days, .holds_until = DATEVAL_NOEND};
	bool reads_all;
	ListCell *cell;

	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day_is_merged(day))
			first = Min(first, day->change.day);
		if (day->treatment == TREAT_REPLACE)
			pass.retracted = day_ranges_append(pass.retracted, day->change.day, day->change.day);
	}

	/* A retracted row may also have been the newest of its key, whose overwrite columns hold. */
	reads_all = pass.retracted != NIL &&
				(!moments_lie_in_their_day(definition) || definition->overwrite != NIL);
	if (reads_all && merge->comparison.now != NIL)
		first = Min(first, ((Slice *) linitial(merge->comparison.now))->day);
	if (pass.retracted != NIL && !moments_lie_in_their_day(definition))
		pass.retracted = all_replayable_moments(merge);
	for (DateADT day = first; !reads_all && merge->newest != NULL && day <= newest; day++)
	{
		const ChangedDay *changed = day_tally_find(merge->comparison.days, day);

		if ((changed == NULL || !day_is_merged(changed)) &&
			!(merge->is_direct && day == merge->day) && !list_member_int(pass.held_days, day))
			pass.settled_days = lappend_int(pass.settled_days, day);
	}
	pass.ranges = days_to_read(merge, first, Max(merge->day, merge->comparison.newest));
	if (pass.ranges != NIL)
		note_if_inexact(merge, run_pass(merge, &pass).changed_from);
}

static SpliceRequest
snapshot_pass(const Merge *merge, DateADT day)
{
	LedgerDay *next = ledger_next_built(merge->target, day);

	return (SpliceRequest){
		.ranges = one_day(day),
		.closes_missing = merge->definition->snapshots,
		.holds_until = day < merge->definition->adopted_through ? day + 1
					   : next != NULL							? next->day
																: DATEVAL_NOEND,
	};
}

/* Returns false if the day had no rows, and so was not merged. */
static bool
merge_one_snapshot(Merge *merge, DateADT day, bool even_if_empty)
{
	SpliceRequest pass = snapshot_pass(merge, day);

	pass.empty_days = even_if_empty ? list_make1_int(day) : NIL;
	return run_pass(merge, &pass).days != NIL;
}

/* Rows that arrive in a snapshot are added to it.  One that is corrected to no rows becomes a gap.
 */
static void
merge_old_snapshot(Merge *merge, const ChangedDay *changed)
{
	DateADT day = changed->change.day;
	SpliceRequest pass = snapshot_pass(merge, day);

	pass.closes_missing = changed->change.rows_now > 0 &&
						  (changed->treatment == TREAT_REPLACE || changed->change.rows_read == 0);
	if (changed->change.rows_now == 0)
		pass.retracted = one_day(day);
	run_pass(merge, &pass);
	if (changed->change.rows_now == 0)
	{
		ledger_unbuild(merge->target, day, day);
		ledger_record_passed(merge->target, day);
		merge->days = lappend_int(merge->days, day);
	}
}

static void
report_gaps(const Merge *merge, List *new_days)
{
	DateADT first = merge->newest ? merge->newest->day + 1
					: new_days	  ? linitial_int(new_days)
								  : merge->day;
	ListCell *cell;

	foreach (cell, day_ranges_without(first, merge->day - 1, new_days))
	{
		DayRange *gap = lfirst(cell);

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
merge_missed_snapshots(Merge *merge, List *days)
{
	List *ranges = days_to_read(merge, linitial_int(days), llast_int(days));
	ListCell *cell;

	if (list_length(days) > AFFORDABLE_SCANS &&
		dispatch_scan_cost(merge->source, one_day(llast_int(days))) * list_length(days) >
			dispatch_scan_cost(merge->source, ranges) * AFFORDABLE_SCANS)
	{
		run_pass(merge, &(SpliceRequest){.ranges = ranges,
										 .closes_missing = true,
										 .empty_days = days,
										 .holds_until = DATEVAL_NOEND});
		return;
	}
	foreach (cell, days)
		merge_one_snapshot(merge, lfirst_int(cell), false);
}

/* Only a user who names the day, with force, can say that every key has gone. */
static void
merge_asked_snapshot(Merge *merge)
{
	const MergeOrder *order = &merge->order;
	bool closes_all =
		merge->force || (order->forced.first == merge->day && order->forced.last == merge->day);

	if (!merge_one_snapshot(merge, merge->day, closes_all) && !order->empty_is_a_gap)
		ereport(
			ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			errmsg("\"%s\" has no rows for %s", merge->source->name, day_text(merge->day)),
			errdetail("An empty snapshot would close every key in \"%s\".",
					  merge->source->zipper->name),
			errhint("Load the day first. If every key has really gone, merge with force => true."));
}

static void
merge_snapshots(Merge *merge)
{
	DateADT newest = merge->newest != NULL ? merge->newest->day : DATEVAL_NOBEGIN;
	bool reads_day = merge->is_direct || merge->day > newest;
	List *new_days = NIL;
	ListCell *cell;

	foreach (cell, merge->comparison.days)
	{
		ChangedDay *changed = lfirst(cell);
		DateADT day = changed->change.day;

		if (day == merge->day && reads_day && (changed->change.rows_now > 0 || merge->force))
			changed->treatment = changed->treatment == TREAT_HOLD ? TREAT_HOLD : TREAT_REPLACE;
		else if (day_is_merged(changed) && day <= newest)
		{
			merge_old_snapshot(merge, changed);
			reads_day &= day != merge->day;
		}
		else if (day_is_merged(changed))
			new_days = lappend_int(new_days, day);
	}
	if (merge->day > merge->comparison.newest)
		report_gaps(merge, new_days);
	if (new_days != NIL)
		merge_missed_snapshots(merge, new_days);
	if (reads_day && !list_member_int(merge->order.held_days, merge->day))
		merge_asked_snapshot(merge);
}

/* With no day column, the source is read whole as the day asked for. */
static void
merge_whole_source(Merge *merge)
{
	if (list_member_int(merge->order.held_days, merge->day))
		return;
	if (merge->definition->snapshots)
		merge_asked_snapshot(merge);
	else
		run_pass(merge,
				 &(SpliceRequest){.ranges = one_day(merge->day), .holds_until = DATEVAL_NOEND});
}

static void
refuse_wrong_day(const Merge *merge)
{
	DateADT day = merge->day;
	const char *name = merge->source->zipper->name;

	if (day >= merge->source->zipper->periods.open_day)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("cannot merge %s into \"%s\": it is not before the open end", day_text(day),
					   name));
	if (day > day_today(merge->definition->common.zone) + 1 && !is_forced(merge, day))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot merge %s into \"%s\": it is after tomorrow", day_text(day), name),
				errhint("Check the day. To merge it anyway, use force => true."));
	if (merge->definition->day_column == NULL && merge->newest != NULL && day < merge->newest->day)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot merge %s into \"%s\", which is merged through %s", day_text(day),
					   name, day_text(merge->newest->day)),
				errdetail("\"%s\" has no day column, so it does not say what an earlier day held.",
						  merge->source->name),
				errhint("Call zip_rollback first."));
}

/* If the table was emptied by hand, the ledger's days are no longer in it. */
static void
start_over_if_emptied(Merge *merge)
{
	ZipperDefinition *definition = merge->definition;

	if (!definition->had_rows || dispatch_has_rows(merge->source->zipper))
		return;
	ledger_unbuild(merge->target, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	receipts_keep_only(merge->target, NIL);
	definition->adopted_through = definition->inexact_from = DATEVAL_NOBEGIN;
	definition->had_rows = false;
	zipper_definition_store(definition);
}

static void
record_merge(Merge *merge)
{
	LedgerDay *newest;
	ListCell *cell;

	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day->treatment == TREAT_REPLACE)
			receipts_take(merge->comparison.receipts, &day->change);
		else if (day->treatment == TREAT_ADD || day->treatment == TREAT_NOTE)
			receipts_note(merge->comparison.receipts, &day->change);
		if (day->treatment == TREAT_REPLACE && day->change.rows_now == 0 &&
			!merge->definition->snapshots)
			record_day(merge, day->change.day, 0);
	}
	zipper_save_receipts(merge->target, merge->comparison.receipts);
	list_sort(merge->days, list_int_cmp);

	/* A day counts as merged once it had rows or was forced.  A run passes over an empty one. */
	if (merge->force && !list_member_int(merge->days, merge->day))
		record_day(merge, merge->day, 0);
	else if (!merge->is_direct && merge->day > merge->comparison.newest)
		ledger_record_passed(merge->target, merge->day);

	/* The newest day's time tells readers of the current rows that these may have changed. */
	newest = ledger_newest_built(merge->target);
	if (newest != NULL && !list_member_int(merge->days, newest->day) &&
		((merge->days != NIL && linitial_int(merge->days) < newest->day) ||
		 (newest->day == merge->day && day_was_merged_early(merge->definition, newest->day))))
		ledger_record_built(merge->target, newest->day, newest->rows, NULL);
}

static void
merge_in_call(ZipperCall *call, Merge *merge)
{
	Relation source = source_open(call->definition.source, merge->target);
	Zipper *zipper;
	char *before;

	lock_for_reading(RelationGetRelid(source));
	shards_require_source(merge->target, RelationGetRelid(source), call->definition.key);
	before = shards_begin_writes(merge->target);
	call->table = drift_follow(&call->definition, call->table, source);
	zipper = zipper_open(call->table, &call->definition);
	zipper_add_columns(zipper);
	merge->source = source_prepare(zipper, source);

	/* We may have waited for a reload of the source, which an older snapshot would see as empty. */
	PopActiveSnapshot();
	snapshot_push_fresh();

	start_over_if_emptied(merge);
	merge->newest = ledger_newest_built(merge->target);
	refuse_wrong_day(merge);
	zipper_compare(&merge->comparison, call, source, &merge->order, true);
	relation_close(source, NoLock);

	/* Counting raises the error, which names the value. */
	if (merge->comparison.has_undated_rows)
		zipper_count_source(merge->definition, list_make1(day_range(DATEVAL_NOBEGIN, merge->day)),
							NULL);
	if (call->definition.day_column == NULL)
		merge_whole_source(merge);
	else if (call->definition.snapshots)
		merge_snapshots(merge);
	else
		merge_changes(merge);
	record_merge(merge);
	shards_end_writes(merge->target, before);
	zipper_note_rows(zipper);
}

/* A day of DATEVAL_NOBEGIN is yesterday in the zipper's time zone. */
static void
run_merge(Merge *merge)
{
	ZipperCall call;

	zipper_call_begin(&call, target_open_for_write(merge->target, MERGE_RIGHTS,
												   ShareRowExclusiveLock, "zip_merge"));
	if (DATE_IS_NOBEGIN(merge->order.through))
		merge->order.through = day_today(call.definition.common.zone) - 1;
	merge->day = merge->order.through;
	merge->definition = &call.definition;
	merge_in_call(&call, merge);
	zipper_call_end(&call);
}

MergeOutcome
zipper_merge(Oid target, const MergeOrder *order)
{
	Merge merge = {*order, .target = target};

	run_merge(&merge);
	return (MergeOutcome){merge.inserted + merge.changed + merge.deleted, merge.days};
}

PG_FUNCTION_INFO_V1(zip_merge);
Datum
zip_merge(PG_FUNCTION_ARGS)
{
	Merge merge = {
		.target = DatumGetObjectId(argument_require(fcinfo, 0, "target")),
		.order = {argument_day(fcinfo, 1, "day", DATEVAL_NOBEGIN), NO_DAYS},
		.is_direct = true,
		.force = argument_flag(2),
	};

	run_merge(&merge);
	return result_row(fcinfo,
					  (Datum[]){Int64GetDatum(merge.inserted), Int64GetDatum(merge.changed),
								Int64GetDatum(merge.deleted), Int64GetDatum(merge.unchanged)},
					  (bool[4]){0});
}
