/* Runs a pass for a merge, guards against what it did, and enters its days in the ledger. */
#include "postgres.h"

#include "utils/memutils.h"

#include "catalog/ledger.h"
#include "zipper/dispatch.h"
#include "zipper/merge_pass.h"

/* A snapshot may close any share of the open keys, if they are fewer than this. */
#define GUARDED_CLOSINGS 10

static void
guard_snapshot(const ZipperMerge *merge, const DayCounts *day)
{
	/* Shards read with a snapshot of their own, which is newer than the survey's. */
	if (day->tally.rows == 0 && day->deleted > 0)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the snapshot of %s left \"%s\" while it was being merged",
					   day_text(day->tally.day), merge->source->name),
				errhint("Merge again."));
	if (day->deleted >= GUARDED_CLOSINGS && day->deleted > day->open_keys / 2)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("the snapshot of %s would close %lld of the %lld open keys in \"%s\"",
					   day_text(day->tally.day), (long long) day->deleted,
					   (long long) day->open_keys, merge->zipper->name),
				errdetail("\"%s\" has %lld rows for that day.", merge->source->name,
						  (long long) day->tally.rows),
				errhint("Check that the extract is complete. If it is, merge with force => true."));
}

void
merge_record_day(ZipperMerge *merge, DateADT day, int64 rows)
{
	LedgerDay *before = ledger_find(merge->target, day);
	ChangedDay *changed = day_tally_find(merge->comparison.days, day);

	/* The ledger keeps the greater count, for a rollback's question of what the source has lost. */
	if (before != NULL && before->built &&
		(changed == NULL || changed->treatment != TREAT_REPLACE) && !merge->force)
		rows = Max(Max(rows, before->rows), changed != NULL ? changed->change.rows_read : 0);
	ledger_record_built(merge->target, day, rows, NULL);
	merge->days = list_append_unique_int(merge->days, day);
}

void
merge_note_inexact(ZipperMerge *merge, DateADT from)
{
	merge->inexact_from = Min(merge->inexact_from, Max(from, FIRST_DAY));
}

/* Whether the merge takes the day in, rather than reading it again for another's sake. */
static bool
is_taken_in(const ZipperMerge *merge, DateADT day)
{
	const ChangedDay *changed = day_tally_find(merge->comparison.days, day);

	return (merge->definition->day_column == NULL || (changed != NULL && day_is_merged(changed))) &&
		   !list_member_int(merge->days, day);
}

static bool
was_merged(const ZipperMerge *merge, DateADT day)
{
	LedgerDay *before = day <= merge->newest_built ? ledger_find(merge->target, day) : NULL;

	return (before != NULL && before->built) || day <= merge->definition->adopted_through;
}

static MemoryContext
pass_memory(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "zipper keys", ALLOCSET_DEFAULT_SIZES);
}

/* Whether rows are added to what was read of the day before. */
static bool
is_added_to(const ChangedDay *day)
{
	return day->treatment == TREAT_ADD && day->change.rows_read > 0;
}

/*
 * Rows that come in place of others hide their loss.  So a day that has changed counts
 * as read with the rows that it has now, and those that its keys show it to lack.
 */
static void
count_missing_rows(ZipperMerge *merge, const PassRequest *pass)
{
	MemoryContext memory = pass_memory();
	MemoryContext previous = MemoryContextSwitchTo(memory);
	ListCell *cell;

	foreach (cell, dispatch_splice(merge->source, pass).census.days)
	{
		DayKeys *keys = lfirst(cell);
		ChangedDay *day = day_tally_find(merge->comparison.days, keys->day);
		MissingRows missing = day_keys_store_more(merge->target, keys);
		int64 read = day->change.rows_now + missing.count;

		/* A row that had lost its moment may now win it. */
		if (missing.left_rivals)
			merge_note_inexact(merge, keys->day);
		if (read > Max(day->change.rows_read, day->change.rows_now))
			receipts_raise_count(merge->comparison.receipts, &day->change, read);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
}

/* Each pass takes as many days as it has room to list. */
void
merge_count_missing_rows(ZipperMerge *merge)
{
	int64 room = census_begin(merge->definition).room, listed = 0;
	PassRequest pass = pass_request();
	ListCell *cell;

	pass.only_census = true;
	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (!is_added_to(day) || day->change.rows_now == 0)
			continue;
		if (day->change.rows_now > SMALL_DAY_ROWS && room > 0 && pass.days != NIL &&
			listed + day->change.rows_now > room)
		{
			count_missing_rows(merge, &pass);
			pass.days = NIL;
			listed = 0;
		}
		pass_add_day(&pass, day->change.day, DAY_CHANGED);
		listed += day->change.rows_now;
	}
	if (pass.days != NIL)
		count_missing_rows(merge, &pass);
}

/* The keys of a pass may be many, so they are stored and freed at once. */
static PassResult
splice_and_store_keys(const ZipperMerge *merge, const PassRequest *pass)
{
	MemoryContext memory = pass_memory();
	MemoryContext previous = MemoryContextSwitchTo(memory);
	PassResult found = dispatch_splice(merge->source, pass);
	PassResult result = {.inexact_from = found.inexact_from};
	ListCell *cell;

	foreach (cell, found.census.days)
	{
		const DayKeys *keys = lfirst(cell);
		const ChangedDay *day = day_tally_find(merge->comparison.days, keys->day);

		if (day != NULL && is_taken_in(merge, keys->day) && !is_added_to(day))
			day_keys_store(merge->target, keys);
	}
	MemoryContextSwitchTo(previous);
	foreach (cell, found.days)
		result.days = lappend(result.days,
							  memcpy(palloc(sizeof(DayCounts)), lfirst(cell), sizeof(DayCounts)));
	foreach (cell, found.spans)
		day_spans_add(&result.spans, lfirst(cell));
	MemoryContextDelete(memory);
	return result;
}

PassResult
merge_run_pass(ZipperMerge *merge, const PassRequest *pass)
{
	PassResult result = splice_and_store_keys(merge, pass);
	ListCell *cell;

	foreach (cell, result.days)
	{
		const DayCounts *counts = lfirst(cell);
		DateADT day = counts->tally.day;

		merge->inserted += counts->inserted;
		merge->changed += counts->changed;
		merge->deleted += counts->deleted;
		if (!is_taken_in(merge, day) || (counts->tally.rows == 0 && !pass->closes_missing))
			continue;
		if (pass->closes_missing && !merge_is_forced(merge, day))
			guard_snapshot(merge, counts);
		if (day == merge->day || !was_merged(merge, day))
			merge->unchanged += counts->tally.rows - counts->inserted - counts->changed -
								(counts->deleted - counts->absent);
		merge_record_day(merge, day, counts->tally.rows);
	}
	if (result.inexact_from != MOMENT_OPEN)
		merge_note_inexact(merge,
						   result.inexact_from == MOMENT_FIRST
							   ? FIRST_DAY
							   : periods_day_of(&merge->zipper->periods, result.inexact_from));
	return result;
}
