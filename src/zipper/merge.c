/* zip_merge(): decides which days to read, applies the guards and keeps the ledger. */
#include "postgres.h"

#include "access/relation.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"
#include "zipper/call.h"
#include "zipper/dispatch.h"
#include "zipper/drift.h"
#include "zipper/merge.h"

/* How far back a day that was empty is looked at again. */
#define LATE_FILE_DAYS 30

/* A snapshot may close any share of the open keys, if they are fewer than this. */
#define GUARDED_CLOSINGS 10

/* Sieving a row rather than sorting it saves about as much as scanning it this often costs. */
#define AFFORDABLE_SCANS 8

typedef struct Merge
{
	const MergeRequest *request;
	ZipperDefinition *definition;
	Oid target;
	Source *source;
	LedgerDay *newest; /* NULL in a first merge */
	DateADT changed_from;
	MergeResult result;
} Merge;

static List *
one_day(DateADT day)
{
	return list_make1(day_range(day, day));
}

static List *
days_to_read(const Merge *merge, DateADT first, DateADT last)
{
	return day_ranges_without(first, last, merge->request->held_days);
}

/* The recent days before the newest merged one that had no rows. */
static List *
recent_gaps(const Merge *merge)
{
	DateADT first =
		Max(merge->request->day - LATE_FILE_DAYS, merge->definition->adopted_through + 1);
	List *passed_over = list_copy(merge->request->held_days);
	ListCell *cell;

	foreach (cell, ledger_built_days(merge->target, first, merge->newest->day))
		passed_over = lappend_int(passed_over, ((LedgerDay *) lfirst(cell))->day);
	return day_ranges_without(first, merge->newest->day, passed_over);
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

/* Repeats are not stored, so history after a change can only be right if they are read again. */
static void
refuse_splice_over_lost_rows(const Merge *merge, const SpliceResult *spliced)
{
	ListCell *cell;

	if (DATE_IS_NOEND(spliced->changed_from))
		return;
	foreach (cell, ledger_built_days(merge->target, spliced->changed_from + 1, DATEVAL_NOEND))
	{
		LedgerDay *later = lfirst(cell);
		int64 rows = day_tally_rows(spliced->days, later->day);

		if (rows < later->rows)
			ereport(
				ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot change the history of \"%s\" on %s, because a later day has lost "
					   "rows",
					   merge->source->zipper->name, day_text(spliced->changed_from)),
				errdetail("\"%s\" holds %lld rows for %s, and %lld were read.", merge->source->name,
						  (long long) rows, day_text(later->day), (long long) later->rows),
				errhint("Restore those rows, or merge with force => true to use what is left."));
	}
}

static void
record_day(Merge *merge, const SpliceDay *day)
{
	const MergeRequest *request = merge->request;
	const DayTally *tally = &day->tally;
	LedgerDay *before = ledger_find(merge->target, tally->day);
	bool was_merged = (before && before->built) || tally->day <= merge->definition->adopted_through;
	int64 rows = tally->rows;

	if (tally->day == request->day || !was_merged)
		merge->result.unchanged +=
			rows - day->inserted - day->changed - (day->deleted - day->absent);

	/* The ledger keeps the greater count, for the guards that ask what the source has lost. */
	if (before != NULL && before->built && rows < before->rows && !merge->definition->snapshots)
	{
		if (tally->day == request->day)
			ereport(NOTICE,
					errmsg("\"%s\" holds %lld rows for %s, and %lld were read before",
						   merge->source->name, (long long) rows, day_text(tally->day),
						   (long long) before->rows),
					errdetail("Versions whose rows have gone stay in \"%s\".",
							  merge->source->zipper->name),
					errhint("To retract them, roll back to the day before and merge again."));
		if (!request->force)
			rows = before->rows;
	}
	if (tally->rows == 0 && !was_merged && !request->force)
		return;
	ledger_record_built(merge->target, tally->day, rows,
						merge->definition->snapshots ? NULL : &tally->fingerprint);
	merge->result.days = lappend_int(merge->result.days, tally->day);
}

/* Returns the SpliceDays of the pass. */
static List *
run_pass(Merge *merge, const SpliceRequest *pass)
{
	ZipperDefinition *definition = merge->definition;
	SpliceResult spliced = dispatch_splice(merge->source, pass);
	ListCell *cell;

	if (!definition->snapshots && !merge->request->force && definition->day_column != NULL)
		refuse_splice_over_lost_rows(merge, &spliced);
	if (!definition->snapshots)
		day_tally_enter(&spliced.days, merge->request->day, sizeof(SpliceDay));

	foreach (cell, spliced.days)
	{
		SpliceDay *day = lfirst(cell);

		if (definition->snapshots && !merge->request->force)
			refuse_mass_closing(merge, day);
		merge->result.inserted += day->inserted;
		merge->result.changed += day->changed;
		merge->result.deleted += day->deleted;
		if (day_ranges_contain(pass->ranges, day->tally.day))
			record_day(merge, day);
	}
	merge->changed_from = Min(merge->changed_from, spliced.changed_from);
	if (spliced.days_ahead > definition->days_ahead)
	{
		definition->days_ahead = spliced.days_ahead;
		zipper_definition_store(definition);
	}
	return spliced.days;
}

/* The oldest day that a night must read: one that has changed since it was last seen. */
static DateADT
first_unsettled_day(const Merge *merge)
{
	LedgerDay *newest = merge->newest;
	List *ranges = recent_gaps(merge);
	bool comparable =
		newest->has_fingerprint && !list_member_int(merge->request->held_days, newest->day);
	List *tallies = dispatch_survey(
		merge->source, comparable ? list_concat(ranges, one_day(newest->day)) : ranges);
	DayTally none = {.day = newest->day};
	DayTally *first = tallies != NIL ? linitial(tallies) : &none;

	if (first->day == newest->day && comparable &&
		fingerprints_equal(first->fingerprint, newest->fingerprint))
		return newest->day + 1;
	return first->day;
}

/* The merged days after "first" whose rows are what they were. */
static List *
settled_days(const Merge *merge, DateADT first)
{
	List *later = days_to_read(merge, first + 1, merge->newest->day);
	List *days = NIL;
	ListCell *cell;

	foreach (cell, dispatch_survey(merge->source, later))
	{
		DayTally *tally = lfirst(cell);
		LedgerDay *merged = ledger_find(merge->target, tally->day);

		if (merged != NULL && merged->has_fingerprint &&
			fingerprints_equal(tally->fingerprint, merged->fingerprint))
			days = lappend_int(days, tally->day);
	}
	return days;
}

static void
merge_changes(Merge *merge)
{
	DateADT first = merge->request->day;
	DateADT last = merge->request->day;
	SpliceRequest pass = {.held_days = merge->request->held_days, .holds_until = DATEVAL_NOEND};

	if (merge->definition->day_column != NULL)
	{
		if (merge->newest == NULL)
			first = DATEVAL_NOBEGIN;
		else if (last > merge->newest->day)
			first = first_unsettled_day(merge);
		else
			last = merge->newest->day;

		/* A rollback may have cut versions that came from rows ahead of their day. */
		if (merge->newest != NULL && !merge->newest->has_fingerprint)
			first = Min(first, merge->newest->day + 1 - merge->definition->days_ahead);
		else if (merge->newest != NULL && first < merge->newest->day)
			pass.settled_days = settled_days(merge, first);
	}
	pass.ranges = days_to_read(merge, first, last);
	if (pass.ranges != NIL)
		run_pass(merge, &pass);
}

/* Returns false if the day had no rows, and so was not merged. */
static bool
merge_one_snapshot(Merge *merge, DateADT day, bool even_if_empty)
{
	LedgerDay *next = ledger_next_built(merge->target, day);
	SpliceRequest pass = {
		.ranges = one_day(day),
		.empty_days = even_if_empty ? list_make1_int(day) : NIL,
		.holds_until = day < merge->definition->adopted_through ? day + 1
					   : next != NULL							? next->day
																: DATEVAL_NOEND,
	};

	return run_pass(merge, &pass) != NIL;
}

static void
report_gaps(const Merge *merge, List *new_days)
{
	DateADT first = merge->newest ? merge->newest->day + 1
					: new_days	  ? linitial_int(new_days)
								  : merge->request->day;
	ListCell *cell;

	foreach (cell, day_ranges_without(first, merge->request->day - 1, new_days))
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
		run_pass(merge, &(SpliceRequest){
							.ranges = ranges, .empty_days = days, .holds_until = DATEVAL_NOEND});
		return;
	}
	foreach (cell, days)
		merge_one_snapshot(merge, lfirst_int(cell), false);
}

static void
catch_up_snapshots(Merge *merge)
{
	DateADT newest = merge->newest ? merge->newest->day : DATEVAL_NOBEGIN;
	List *ranges =
		days_to_read(merge, merge->newest ? newest + 1 : newest, merge->request->day - 1);
	List *new_days = NIL;
	ListCell *cell;

	if (merge->newest != NULL)
		ranges = list_concat(recent_gaps(merge), ranges);
	foreach (cell, zipper_count_source(merge->definition, ranges, NULL))
	{
		DateADT day = ((DayTally *) lfirst(cell))->day;

		if (day < newest)
			merge_one_snapshot(merge, day, false);
		else
			new_days = lappend_int(new_days, day);
	}
	report_gaps(merge, new_days);
	if (new_days != NIL)
		merge_missed_snapshots(merge, new_days);
}

static void
merge_snapshots(Merge *merge)
{
	const MergeRequest *request = merge->request;

	if (merge->definition->day_column != NULL &&
		(merge->newest == NULL || request->day > merge->newest->day))
		catch_up_snapshots(merge);
	if (list_member_int(request->held_days, request->day))
		return;
	if (!merge_one_snapshot(merge, request->day, request->force) && !request->empty_is_a_gap)
		ereport(
			ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			errmsg("\"%s\" has no rows for %s", merge->source->name, day_text(request->day)),
			errdetail("An empty snapshot would close every key in \"%s\".",
					  merge->source->zipper->name),
			errhint("Load the day first. If every key has really gone, merge with force => true."));
}

static void
refuse_wrong_day(const Merge *merge)
{
	DateADT day = merge->request->day;
	const char *name = merge->source->zipper->name;

	if (day >= merge->source->zipper->periods.open_day)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("cannot merge %s into \"%s\": it is not before the open end", day_text(day),
					   name));
	if (day > day_today(merge->definition->common.zone) + 1 && !merge->request->force)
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
	if (!merge->definition->had_rows || dispatch_has_rows(merge->source->zipper))
		return;
	ledger_unbuild(merge->target, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	merge->definition->adopted_through = DATEVAL_NOBEGIN;
	merge->definition->had_rows = false;
	zipper_definition_store(merge->definition);
	merge->newest = NULL;
}

static void
merge_in_call(ZipperCall *call, Merge *merge)
{
	Relation source = source_open(call->definition.source, merge->target);
	Zipper *zipper;
	bool is_first;
	char *before;

	lock_for_reading(RelationGetRelid(source));
	shards_require_source(merge->target, RelationGetRelid(source), call->definition.key);
	before = shards_begin_writes(merge->target);
	call->table = drift_follow(&call->definition, call->table, source);
	zipper = zipper_open(call->table, &call->definition);
	zipper_add_columns(zipper);
	merge->source = source_prepare(zipper, source);
	relation_close(source, NoLock);

	/* We may have waited for a reload of the source, which an older snapshot would see as empty. */
	PopActiveSnapshot();
	snapshot_push_fresh();

	merge->newest = ledger_newest_built(merge->target);
	is_first = merge->newest == NULL && ledger_last_change(merge->target) == 0;
	start_over_if_emptied(merge);
	refuse_wrong_day(merge);
	if (call->definition.snapshots)
		merge_snapshots(merge);
	else
		merge_changes(merge);
	if (!is_first && !DATE_IS_NOEND(merge->changed_from))
		ledger_record_change(merge->target, merge->changed_from, DATEVAL_NOEND);
	shards_end_writes(merge->target, before);
	zipper_note_rows(zipper);
}

/* A day of DATEVAL_NOBEGIN is yesterday in the zipper's time zone. */
static MergeResult
merge_day(Oid target, MergeRequest request)
{
	ZipperCall call;
	Merge merge = {&request, &call.definition, target, .changed_from = DATEVAL_NOEND};

	zipper_call_begin(
		&call, target_open_for_write(target, MERGE_RIGHTS, ShareRowExclusiveLock, "zip_merge"));
	if (DATE_IS_NOBEGIN(request.day))
		request.day = day_today(call.definition.common.zone) - 1;
	merge_in_call(&call, &merge);
	zipper_call_end(&call);
	return merge.result;
}

MergeResult
zipper_merge(Oid target, const MergeRequest *request)
{
	day_require_valid(request->day, "day");
	return merge_day(target, *request);
}

ZipperSource
zipper_source(Oid target)
{
	ZipperDefinition definition;

	zipper_definition_load(target, &definition);
	return (ZipperSource){definition.source, definition.day_column, definition.snapshots};
}

PG_FUNCTION_INFO_V1(zip_merge);
Datum
zip_merge(PG_FUNCTION_ARGS)
{
	Oid target = DatumGetObjectId(argument_require(fcinfo, 0, "target"));
	MergeRequest request = {.day = PG_ARGISNULL(1) ? DATEVAL_NOBEGIN : PG_GETARG_DATEADT(1),
							.force = argument_flag(2)};
	MergeResult result =
		PG_ARGISNULL(1) ? merge_day(target, request) : zipper_merge(target, &request);
	Datum values[] = {Int64GetDatum(result.inserted), Int64GetDatum(result.changed),
					  Int64GetDatum(result.deleted), Int64GetDatum(result.unchanged)};

	return result_row(fcinfo, values, (bool[lengthof(values)]){0});
}
