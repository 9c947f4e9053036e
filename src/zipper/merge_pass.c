/* Runs a pass for a merge, guards against what it did, and enters its days in the ledger. */
#include "postgres.h"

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

/* Whether rows are added to what was read of the day before. */
static bool
is_added_to(const ChangedDay *day)
{
	return day->treatment == TREAT_ADD && day->change.rows_read > 0;
}

/*
 * Rows that come in place of others hide their loss.  So a day that has changed counts
 * as read with the rows that it has now, and those that its sample shows it to lack.
 */
void
merge_count_missing_rows(ZipperMerge *merge)
{
	PassRequest pass = pass_request();
	ListCell *cell;

	pass.only_samples = true;
	foreach (cell, merge->comparison.days)
	{
		const ChangedDay *day = lfirst(cell);

		if (is_added_to(day) && day->change.rows_now > 0)
			pass_add_day(&pass, day->change.day, DAY_CHANGED);
	}
	foreach (cell, pass.days != NIL ? dispatch_splice(merge->source, &pass).samples : NIL)
	{
		KeySample *sample = lfirst(cell);
		ChangedDay *day = day_tally_find(merge->comparison.days, sample->day);
		int64 read = day->change.rows_now + sample_store_more(merge->target, sample);

		if (read > Max(day->change.rows_read, day->change.rows_now))
			receipts_raise_count(merge->comparison.receipts, &day->change, read);
	}
}

static void
record_samples(const ZipperMerge *merge, List *samples)
{
	ListCell *cell;

	foreach (cell, samples)
	{
		KeySample *sample = lfirst(cell);
		const ChangedDay *day = day_tally_find(merge->comparison.days, sample->day);

		if (day != NULL && is_taken_in(merge, sample->day) && !is_added_to(day))
			sample_store(merge->target, sample);
	}
}

PassResult
merge_run_pass(ZipperMerge *merge, const PassRequest *pass)
{
	PassResult result = dispatch_splice(merge->source, pass);
	ListCell *cell;

	record_samples(merge, result.samples);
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
