/*
 * Compares slices with their receipts, day by day, and has verdict.c judge those
 * that differ.  A gone slice is judged again each time, so that a new setting or
 * correction takes effect.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "slice/verdict.h"

/* Returns NULL if there is nothing to say.  The receipt is blank if the day has none. */
static SliceChange *
compare_day(SliceComparison *comparison, Receipt *receipt, const Slice *now, bool is_expired)
{
	EditsSeen seen = evidence_last_edits(comparison->evidence);

	/* Later days may have been built from what a frozen slice showed meanwhile. */
	bool stays_frozen =
		receipt->verdict == SLICE_FROZEN && comparison->receipts->past == PAST_FREEZE;
	bool is_as_read = !stays_frozen && receipt_matches(receipt, &receipt->read, now);

	/* Days that were built while it was away lacked its rows. */
	bool is_back = is_as_read && now->rows > 0 && receipt_is_gone(receipt) &&
				   receipt->verdict != SLICE_FROZEN && !(receipt->flags & RECEIPT_IMPOSED);
	SliceChange *change;

	if (is_as_read && !is_back)
	{
		*receipt = (Receipt){.read = *now, .seen = seen};
		if (now->rows > 0 || !is_expired)
			return NULL;
	}
	change = palloc(sizeof(SliceChange));
	*change = (SliceChange){.day = now->day,
							.verdict = is_back ? SLICE_CHANGED : SLICE_EXPIRED,
							.is_news = is_back,
							.is_back = is_back,
							.rows_read = receipt->read.rows,
							.rows_now = now->rows,
							.now = *now,
							.seen = seen};
	if (!is_as_read)
		verdict_judge(comparison, receipt, change);
	if (!change->is_news && receipt_is_gone(receipt))
	{
		receipt->left = *now;
		receipt->seen = seen;
		if (change->expired)
			receipt->flags |= RECEIPT_EXPIRED;
		if (receipt->read.rows != now->rows)
			receipt->flags &= ~RECEIPT_COUNTS_ONLY;
	}
	change->judged = change->verdict;
	return change;
}

/* The day at a place in a list of Slices or Receipts, or one after every day. */
static int64
day_at(List *slices, int place)
{
	return place < list_length(slices) ? ((Slice *) list_nth(slices, place))->day : PG_INT64_MAX;
}

List *
receipts_compare(Receipts *receipts, List *now, DayRange days, int flags)
{
	SliceComparison comparison = {
		.receipts = receipts, .flags = flags, .newest_read = DATEVAL_NOBEGIN};
	List *changes = NIL, *expired;
	int next_receipt = 0, next_slice = 0, next_expired = 0;
	ListCell *cell;

	if (receipts->slicing.day_column == NULL)
		days = ALL_DAYS;
	if (receipts->days != NIL)
		comparison.newest_read = ((Receipt *) llast(receipts->days))->read.day;
	comparison.evidence = evidence_begin(receipts, now, days, flags);
	comparison.ingredients = ingredients_begin(receipts, comparison.evidence, flags);
	expired = flags & COMPARE_FOLLOWS_ALL ? NIL : evidence_expired_days(comparison.evidence);

	/* Walks the three lists together. */
	for (;;)
	{
		int64 day = Min(day_at(receipts->days, next_receipt), day_at(now, next_slice));
		Receipt blank;
		Receipt *receipt = &blank;
		Slice slice = {0};
		bool is_expired = false;
		SliceChange *change;

		CHECK_FOR_INTERRUPTS();
		if (next_expired < list_length(expired))
			day = Min(day, list_nth_int(expired, next_expired));
		if (day > days.last)
			break;
		if (day_at(receipts->days, next_receipt) == day)
			receipt = list_nth(receipts->days, next_receipt++);
		else
			blank = (Receipt){.read.day = (DateADT) day, .seen = receipts->seen};
		if (day_at(now, next_slice) == day)
			slice = *(Slice *) list_nth(now, next_slice++);
		slice.day = (DateADT) day;
		for (; next_expired < list_length(expired) && list_nth_int(expired, next_expired) == day;
			 next_expired++)
			is_expired = true;
		if (day < days.first)
			continue;
		if ((change = compare_day(&comparison, receipt, &slice, is_expired)) != NULL)
			changes = lappend(changes, change);
	}
	ingredients_end(comparison.ingredients);

	foreach (cell, receipts->days)
	{
		if (((Receipt *) lfirst(cell))->read.rows == 0 && !receipt_is_gone(lfirst(cell)))
			receipts->days = foreach_delete_current(receipts->days, cell);
	}
	receipts->seen = evidence_last_edits(comparison.evidence);
	if (days.first <= days.last)
		receipts->since = Min(receipts->since, days.first);
	return changes;
}

/* Days after the newest receipt, and before any comparison, are new however old they are. */
DayRange
receipts_watched(const Receipts *receipts, DayRange days)
{
	const Slicing *slicing = &receipts->slicing;
	int watch_days = receipts->watch_days;
	DateADT today = day_today(slicing->zone);

	if (watch_days == WATCH_ALL_DAYS || slicing->day_column == NULL || days.first < receipts->since)
		return days;
	for (int i = list_length(receipts->days) - 1; i >= 0; i--)
	{
		DateADT day = ((Receipt *) list_nth(receipts->days, i))->read.day;

		if (day <= today && day != NO_DAY_SLICE)
			return (DayRange){Max(days.first, Min(day + 1, today - watch_days)), days.last};
	}
	return days;
}
