/*
 * zip_merge(): compares the source with the zipper's receipts, has the days that
 * differ merged as changes or as snapshots, and records what was read.
 *
 * After a merge, the table equals one merge of all the rows that it has read, less
 * those that a correction retracted.  Where rows that have left the source leave
 * that in doubt, "inexact_from" says so, and the zipper counts as kept.  It stays
 * so until those rows are back and a merge replays them, or the user accepts it.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "slice/source.h"
#include "slice/tampering.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"
#include "zipper/changes.h"
#include "zipper/dispatch.h"
#include "zipper/drift.h"
#include "zipper/merge.h"
#include "zipper/snapshots.h"

static void
refuse_wrong_day(const ZipperMerge *merge)
{
	DateADT day = merge->day;
	const char *name = merge->zipper->name;

	if (day >= merge->zipper->periods.open_day)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("cannot merge %s into \"%s\": it is not before the open end", day_text(day),
					   name));
	if (day > day_today(merge->definition->common.zone) + 1 && !merge_is_forced(merge, day))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot merge %s into \"%s\": it is after tomorrow", day_text(day), name),
				errhint("Check the day. To merge it anyway, use force => true."));
	if (merge->definition->day_column == NULL && day < merge->newest_built)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot merge %s into \"%s\", which is merged through %s", day_text(day),
					   name, day_text(merge->newest_built)),
				errdetail("\"%s\" has no day column, so it does not say what an earlier day held.",
						  merge->source->name),
				errhint("Call zip_rollback first."));
}

/* If the table was emptied by hand, the ledger's days are no longer in it. */
static bool
start_over_if_emptied(ZipperMerge *merge)
{
	ZipperDefinition *definition = merge->definition;

	if (!definition->had_rows || dispatch_has_rows(merge->zipper))
		return false;
	ledger_unbuild(merge->target, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	zipper_read_again(definition, merge->day + 1, merge->day);
	definition->adopted_through = DATEVAL_NOBEGIN;
	definition->inexact_from = DATEVAL_NOEND;
	definition->had_rows = false;
	zipper_definition_store(definition);
	return true;
}

/* After starting over.  The receipts are kept, as they tell what can no longer be had. */
static void
merge_every_day(ZipperMerge *merge)
{
	ListCell *cell;

	foreach (cell, merge->comparison.now)
	{
		ChangedDay *day = comparison_enter_day(&merge->comparison, ((Slice *) lfirst(cell))->day);

		/* What is left of a snapshot would close the keys that it has lost. */
		if (day->treatment == TREAT_NOTE && !(merge->definition->snapshots && day_is_gone(day)))
			day->treatment = TREAT_ADD;
	}
	foreach (cell, merge->comparison.days)
	{
		if (day_is_gone(lfirst(cell)))
			merge_note_inexact(merge, ((ChangedDay *) lfirst(cell))->change.day);
	}
	if (!DATE_IS_NOEND(merge->inexact_from))
		ledger_record_remnant(merge->target, ALL_DAYS, false);
}

static void
merge_days(ZipperMerge *merge)
{
	bool is_whole = merge->definition->day_column == NULL;
	PassRequest pass = pass_request();

	if (is_whole && list_member_int(merge->order.held_days, merge->day))
		return;
	if (merge->definition->snapshots)
		merge_snapshots(merge);
	else if (!is_whole)
		merge_changes(merge);
	else
	{
		pass_add_day(&pass, merge->day, DAY_CHANGED);
		merge_run_pass(merge, &pass);
	}
}

static void
record_receipts(ZipperMerge *merge)
{
	ListCell *cell;

	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day->is_as_read || day->treatment == TREAT_HOLD)
			continue;
		if (day->treatment == TREAT_NOTE)
			warn_of_loss(merge->target, &merge->comparison.slicing, &day->change);
		if (day->treatment != TREAT_REPLACE)
			receipts_note(merge->comparison.receipts, &day->change);
		else
			receipts_take(merge->comparison.receipts, &day->change);
		if (day->treatment == TREAT_REPLACE && day->change.rows_now == 0 &&
			!merge->definition->snapshots)
			merge_record_day(merge, day->change.day, 0);

		/* So the lists grow with what the source holds, not with all that it ever held. */
		if (day->change.is_news && day->change.rows_now == 0 &&
			day->change.rows_read > SMALL_DAY_ROWS)
			day_keys_forget_list(merge->target, day->change.day);
	}
	zipper_save_receipts(merge->target, merge->comparison.receipts);
}

static void
warn_of_inexact_history(const ZipperMerge *merge, DateADT from)
{
	ereport(WARNING,
			errmsg("the history of \"%s\" may be inexact from %s on", merge->zipper->name,
				   day_text(from)),
			errdetail("It needs rows that it had read, and that \"%s\" no longer has.",
					  merge->source->name),
			errhint("It counts as kept until they are back, or warehouse_accept is called. If the "
					"source shows only the present, call source_define with past => 'freeze'."));
}

/*
 * A frozen source is expected to lose rows.  That excuses no correction, no emptied table,
 * and no row that comes late, before a day that may have repeated its key.
 */
static bool
losses_are_expected(const ZipperMerge *merge)
{
	ListCell *cell;

	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day->change.rows_read > 0 && (day->change.corrected || day->treatment == TREAT_REPLACE))
			return false;
	}
	return merge->newest_built != DATEVAL_NOBEGIN &&
		   merge->inexact_from >= newest_gone_day(&merge->comparison, merge->definition) &&
		   source_settings(merge->comparison.slicing.table, owner_of(merge->target)).past ==
			   PAST_FREEZE;
}

/*
 * The day that is stored is never after the newest gone one.  So a replay that
 * left the history inexact is not tried again until that day is back.
 */
static void
settle_inexact_days(ZipperMerge *merge)
{
	ZipperDefinition *definition = merge->definition;
	DateADT before = definition->inexact_from;
	DateADT gone;

	if (!DATE_IS_NOEND(merge->inexact_from) && losses_are_expected(merge))
		merge->inexact_from = DATEVAL_NOEND;
	if (DATE_IS_NOEND(before) && DATE_IS_NOEND(merge->inexact_from))
		return;
	gone = newest_gone_day(&merge->comparison, definition);
	definition->inexact_from = Min(before, merge->inexact_from);

	/* A change log's pass has read all that a replay would. */
	if (!definition->snapshots && !DATE_IS_NOEND(merge->inexact_from) && gone >= FIRST_DAY)
		definition->inexact_from = Min(definition->inexact_from, gone);
	if (can_replay_inexact_days(&merge->comparison, definition))
	{
		merge->inexact_from = DATEVAL_NOEND;
		(definition->snapshots ? replay_snapshots : replay_changes)(merge,
																	definition->inexact_from);
		merge->has_replayed = true;
		definition->inexact_from = gone < FIRST_DAY || DATE_IS_NOEND(merge->inexact_from)
									   ? DATEVAL_NOEND
									   : Min(merge->inexact_from, gone);
	}
	if (definition->inexact_from < before)
		warn_of_inexact_history(merge, definition->inexact_from);
	zipper_definition_store(definition);
}

static void
record_days(ZipperMerge *merge)
{
	LedgerDay *newest;

	/* A day counts as merged once it had rows or was forced.  A run passes over an empty one. */
	if (merge->force && !list_member_int(merge->days, merge->day))
		merge_record_day(merge, merge->day, 0);
	else if (!merge->is_direct && merge->day > merge->comparison.newest &&
			 !list_member_int(merge->days, merge->day))
		ledger_record_passed(merge->target, merge->day);
	list_sort(merge->days, list_int_cmp);

	/* The newest day's time tells readers of the current rows that these may have changed. */
	newest = ledger_newest_built(merge->target);
	if (newest != NULL && !list_member_int(merge->days, newest->day) &&
		(merge->days != NIL || merge->has_replayed ||
		 (newest->day == merge->day && day_was_merged_early(merge->definition, newest->day))))
		ledger_record_built(merge->target, newest->day, newest->rows, NULL);
}

/* Finds out what is to be merged. */
static void
compare_for_merge(ZipperMerge *merge, ZipperCall *call, Relation source)
{
	bool starts_over = start_over_if_emptied(merge);
	LedgerDay *newest = ledger_newest_built(merge->target);
	ListCell *cell;

	merge->newest_built = newest != NULL ? newest->day : DATEVAL_NOBEGIN;
	refuse_wrong_day(merge);
	zipper_compare(&merge->comparison, call, source, &merge->order, true);

	/* Counting raises the error, which names the value. */
	if (merge->comparison.has_undated_rows)
		day_tally_count(merge->definition->source, &merge->source->day,
						list_make1(day_range(DATEVAL_NOBEGIN, merge->day)), NULL);

	if (merge->definition->day_column != NULL)
		merge_count_missing_rows(merge);

	/* Of the rows that such a day no longer has, nothing tells which the correction took. */
	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day->treatment == TREAT_ADD && day->change.has_moved_on && day->change.rows_read > 0)
			merge_note_inexact(merge, day->change.day);
	}
	if (starts_over && merge->definition->day_column != NULL)
		merge_every_day(merge);
}

static void
merge_in_call(ZipperCall *call, ZipperMerge *merge)
{
	Relation source = source_open(call->definition.source, merge->target);
	char *before;

	lock_for_reading(RelationGetRelid(source));
	shards_require_source(merge->target, RelationGetRelid(source), call->definition.key);
	before = shards_begin_writes(merge->target);
	call->table = drift_follow(&call->definition, call->table, source);
	merge->zipper = zipper_open(call->table, &call->definition);
	zipper_add_columns(merge->zipper);
	merge->source = source_prepare(merge->zipper, source);

	/* We may have waited for a reload of the source, which an older snapshot would see as empty. */
	PopActiveSnapshot();
	snapshot_push_fresh();

	compare_for_merge(merge, call, source);
	relation_close(source, NoLock);
	merge_days(merge);
	record_receipts(merge);
	settle_inexact_days(merge);
	record_days(merge);
	shards_end_writes(merge->target, before);
	zipper_note_rows(merge->zipper);
}

/* A day of DATEVAL_NOBEGIN is yesterday in the zipper's time zone. */
static void
run_merge(ZipperMerge *merge)
{
	ZipperCall call;
	Tampering tampering;

	zipper_call_begin(&call, target_open_for_write(merge->target, MERGE_RIGHTS,
												   ShareRowExclusiveLock, "zip_merge"));
	if (DATE_IS_NOBEGIN(merge->order.through))
		merge->order.through = day_today(call.definition.common.zone) - 1;
	merge->day = merge->order.through;
	merge->inexact_from = DATEVAL_NOEND;
	merge->definition = &call.definition;
	tampering =
		tampering_before(merge->target, zipper_filled_columns(&call.definition), &merge->order);
	merge_in_call(&call, merge);
	tampering_record(merge->target, zipper_filled_columns(&call.definition), tampering);
	merge->definition = NULL;
	zipper_call_end(&call);
}

MergeOutcome
zipper_merge(Oid target, const MergeOrder *order)
{
	ZipperMerge merge = {*order, .target = target};

	run_merge(&merge);
	return (MergeOutcome){merge.inserted + merge.changed + merge.deleted, merge.days};
}

PG_FUNCTION_INFO_V1(zip_merge);
Datum
zip_merge(PG_FUNCTION_ARGS)
{
	ZipperMerge merge = {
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
