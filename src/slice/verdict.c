/*
 * Compares slices with their receipts, and says what each difference means.
 *
 * A day with fewer rows may have been corrected, purged or expired, and we do
 * not guess.  The first of these that applies decides:
 *
 * 1. A correction or an erasure is followed.
 * 2. A table with past => 'freeze' is left as it was read, unless it is a
 *    model that has followed a correction.
 * 3. Rows that moved on in an upsert are followed.
 * 4. What retention took has expired, and is lost if rows arrive in it.
 * 5. A slice that its model made of less than before is lost, however many rows it has.
 *    Under 'follow' that goes only for the oldest, which may be expiring.
 * 6. A table with past => 'follow' is corrected by any change.
 * 7. A slice with fewer rows, or of less weight, is lost, and any other is followed.
 *
 * A gone slice is judged again at each comparison, so that a new setting or
 * correction takes effect.  Only expiry is remembered, as its signs do not last.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "slice/evidence.h"
#include "slice/source.h"
#include "slice/weights.h"
#include "table/relation.h"

typedef struct Comparison
{
	Receipts *receipts;
	Evidence *evidence;
	Scales *scales;
	int flags;
	Past past;
	DateADT newest_read;
} Comparison;

typedef enum Arrival
{
	NO_ROW_ARRIVED,
	ROWS_MAY_HAVE_ARRIVED,
	ROWS_ARRIVED
} Arrival;

static bool
is_as_before(const Receipt *receipt, const Slice *before, const Slice *now)
{
	return before->rows == now->rows && (now->rows == 0 || (receipt->flags & RECEIPT_COUNTS_ONLY) ||
										 fingerprints_equal(before->fingerprint, now->fingerprint));
}

/* For a slice that differs.  One with no newer transaction has only lost rows. */
static Arrival
arrival_since(const Slice *before, const Slice *now)
{
	if (now->rows == 0)
		return NO_ROW_ARRIVED;
	if (slice_shortfall(before, now) <= 0)
		return ROWS_ARRIVED;
	if (now->origin == 0 || now->origin != before->origin)
		return ROWS_MAY_HAVE_ARRIVED;
	return now->newest_xid >= before->horizon ? ROWS_ARRIVED : NO_ROW_ARRIVED;
}

/* Whether the slice has less than was read.  It notes in the change how that shows. */
static bool
has_less(Comparison *comparison, const Receipt *receipt, const UnseenEdits *edits,
		 SliceChange *change)
{
	const Slice *read = &receipt->read, *now = &change->now;

	/* With no weight to go by, any change to the oldest sums may be a purge. */
	bool may_be_eroded = read->weight == WEIGHT_UNKNOWN && now->rows <= read->rows &&
						 (now->rows == 0 || evidence_is_oldest(comparison->evidence, read));

	change->is_summed = read->weight != 0 || edits->summed || (receipt->flags & RECEIPT_SUMMED);
	change->is_diminished =
		edits->remnant || (receipt->flags & RECEIPT_DIMINISHED) || may_be_eroded;

	/* The sums of a month may gain a day as they lose one. */
	change->is_lighter =
		read->weight > 0 &&
		(slice_shortfall(read, now) > 0 ||
		 (now->earliest > read->earliest &&
		  ((receipt->flags & RECEIPT_EXPIRED) || evidence_is_oldest(comparison->evidence, read))));
	return now->rows < read->rows || change_stands_for_less(change);
}

/* Applies the rules above.  "arrival" is since the slice was last noted, and is_news is set. */
static Verdict
apply_rules(Comparison *comparison, const Receipt *receipt, Arrival *arrival, SliceChange *change)
{
	Evidence *evidence = comparison->evidence;
	const Slice *read = &receipt->read, *now = &change->now;
	bool by_home = evidence_is_by_home(evidence);
	Slice unread = {.home = now->rows == 0 && by_home ? (DayRange){now->day, now->day} : now->home};
	UnseenEdits edits = evidence_edits(evidence, read->rows > 0 ? read : &unread, &receipt->seen);
	bool has_fewer = has_less(comparison, receipt, &edits, change);
	bool may_expire = !(comparison->flags & COMPARE_FOLLOWS_ALL);
	bool lost_least = read->day == NO_DAY_SLICE && read->rows > 0 && now->rows > 0 &&
					  read->earliest > 0 && now->earliest > read->earliest;
	bool had_expired = (receipt->flags & RECEIPT_EXPIRED) && (has_fewer || read->rows == 0);
	bool by_retention = may_expire && (has_fewer || (read->rows == 0 && by_home)) &&
						evidence_of_retention(evidence, read);

	/* A correction cannot bring back what expired beside it, or long before it. */
	if (by_retention && (!by_home || now->rows == 0))
		edits.corrected = false;
	if (had_expired && !change->is_news && !edits.overwritten)
		edits.corrected = false;

	/* Nor does expiry account for what was lost before. */
	edits.only_expired &= receipt->verdict != SLICE_LOST;

	/* These two explain only a new difference. */
	edits.moved_on &= change->is_news;
	edits.followed &= change->is_news;

	/* An erasure accounts for its own rows only, so a slice that had gone stays gone. */
	if (edits.erased > 0 && slice_shortfall(read, now) <= edits.erased && !by_retention &&
		!receipt_is_gone(receipt))
		edits.corrected = true;

	if (edits.corrected)
	{
		change->corrected = change->deliberate = true;
		change->is_diminished = change->is_lighter = false;
		return SLICE_CHANGED;
	}

	change->expired = had_expired || by_retention ||
					  (may_expire && !edits.moved_on &&
					   (lost_least || edits.only_expired ||
						(has_fewer && evidence_of_old_end(evidence, read, now))));
	if (edits.only_expired)
		*arrival = NO_ROW_ARRIVED;

	/* Retention takes a home day whole, so whatever it has now came later.  Sums may span days. */
	change->got_rows = change->expired && now->rows > 0 &&
					   (*arrival == ROWS_ARRIVED || (receipt->flags & RECEIPT_GOT_ROWS) ||
						(by_retention && by_home && !had_expired && !change->is_summed));

	if (!change->is_news && (receipt->flags & RECEIPT_ACCEPTED))
		return SLICE_EXPIRED;
	if (comparison->past == PAST_FREEZE && !(edits.followed && change->is_news) &&
		(read->rows > 0 || receipt_is_gone(receipt) || now->day < comparison->newest_read))
		return SLICE_FROZEN;
	if (edits.moved_on && !by_retention)
	{
		change->deliberate = true;
		return SLICE_CHANGED;
	}
	if (change->expired)
		return change->got_rows ? SLICE_LOST : SLICE_EXPIRED;
	if (change->is_diminished &&
		(comparison->past != PAST_FOLLOW || evidence_is_oldest(evidence, read)))
		return SLICE_LOST;
	if (comparison->past == PAST_FOLLOW || edits.followed)
	{
		change->corrected = change->deliberate = true;
		return SLICE_CHANGED;
	}
	return has_fewer ? SLICE_LOST : SLICE_CHANGED;
}

/* For a slice that is not as it was read. */
static void
judge(Comparison *comparison, const Receipt *receipt, SliceChange *change)
{
	const Slice *noted = receipt_is_gone(receipt) ? &receipt->left : &receipt->read;
	Arrival arrival;

	change->is_news = !is_as_before(receipt, noted, &change->now);
	arrival = change->is_news ? arrival_since(noted, &change->now) : NO_ROW_ARRIVED;
	change->verdict = apply_rules(comparison, receipt, &arrival, change);

	if (!change->is_news && (receipt->flags & RECEIPT_IMPOSED) && !change->corrected)
		change->verdict = receipt->verdict;
	else if (comparison->flags & COMPARE_FOLLOWS_ALL)
		change->verdict = SLICE_CHANGED;
	else if ((comparison->flags & COMPARE_ACCUMULATES) && !change->corrected)
	{
		if (!change->is_summed || !change_stands_for_less(change) || change->deliberate)
			change->verdict = arrival == NO_ROW_ARRIVED ? SLICE_EXPIRED : SLICE_CHANGED;
		else if (change->verdict != SLICE_LOST || change->rows_now == 0)
			change->verdict = SLICE_EXPIRED;
		change->is_partial = change->rows_now < change->rows_read;

		/* Rows that moved on are never retracted, not even under 'follow'. */
		change->expired |= change->deliberate;
	}
	change->has_moved_on = (comparison->flags & COMPARE_ACCUMULATES) && change->corrected &&
						   receipt->read.rows > 0 &&
						   evidence_of_moving_on(comparison->evidence, &receipt->read);
	change->is_news |= change->verdict != receipt->verdict;
}

/*
 * A weight may take in rows of the days around, which must not make up for what
 * has gone.  If the sums are as they were, any change of weight is theirs.
 */
static void
weigh(Comparison *comparison, Receipt *receipt, Slice *now)
{
	if (comparison->flags & COMPARE_FOLLOWS_ALL)
		return;
	scales_weigh(comparison->scales, now);
	if (receipt_is_gone(receipt) && receipt->read.weight > 0 && receipt->left.weight > 0 &&
		now->weight > 0 && is_as_before(receipt, &receipt->left, now))
		receipt->read.weight = Max(receipt->read.weight + now->weight - receipt->left.weight, 1);
}

/* Returns NULL if there is nothing to say.  The receipt is blank if the day has none. */
static SliceChange *
compare_day(Comparison *comparison, Receipt *receipt, const Slice *now, bool is_expired)
{
	EditsSeen seen = evidence_last_edits(comparison->evidence);

	/* Later days may have been built from what a frozen slice showed meanwhile. */
	bool stays_frozen = receipt->verdict == SLICE_FROZEN && comparison->past == PAST_FREEZE;
	bool is_as_read = !stays_frozen && is_as_before(receipt, &receipt->read, now);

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
		judge(comparison, receipt, change);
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
	Comparison comparison = {.receipts = receipts, .flags = flags, .newest_read = DATEVAL_NOBEGIN};
	List *changes = NIL, *expired;
	int next_receipt = 0, next_slice = 0, next_expired = 0;
	ListCell *cell;

	if (receipts->slicing.day_column == NULL)
		days = ALL_DAYS;
	if (receipts->days != NIL)
		comparison.newest_read = ((Receipt *) llast(receipts->days))->read.day;
	comparison.past = receipts->past;
	comparison.evidence = evidence_begin(receipts, now, days, flags);
	comparison.scales = scales_create(receipts->reader, &receipts->slicing, days.last);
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
		weigh(&comparison, receipt, &slice);
		if ((change = compare_day(&comparison, receipt, &slice, is_expired)) != NULL)
			changes = lappend(changes, change);
	}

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

/* With its schema if that is needed, since the layers of a warehouse share names. */
static char *
shown_name(Oid table)
{
	return DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(table)));
}

char *
merged_loss_describe(const char *source, const SliceChange *change)
{
	return psprintf(change->expired ? "%s has new rows for %s, which has expired"
					: change_hides_loss(change)
						? "the rows of %s for %s may be made of less than was merged"
						: "%s has fewer rows for %s than were merged",
					source, day_text(change->day));
}

void
warn_of_loss(Oid reader, const Slicing *slicing, const SliceChange *change)
{
	char *source, *what;

	if (change->verdict != SLICE_LOST || !change->is_news)
		return;
	source = quote_literal_cstr(relation_sql_name(slicing->table));
	what = change->day == NO_DAY_SLICE ? "" : psprintf(" for %s", day_text(change->day));
	if (change->expired)
		ereport(
			WARNING,
			errmsg("\"%s\" has new rows%s, which has expired", shown_name(slicing->table), what),
			errdetail("\"%s\" is kept as it is.", shown_name(reader)),
			errhint("Load the whole day again, or call warehouse_accept(%s).",
					quote_literal_cstr(relation_sql_name(reader))));
	else if (change_hides_loss(change))
		ereport(
			WARNING,
			errmsg("the rows of \"%s\"%s may be made of less than when \"%s\" read them",
				   shown_name(slicing->table), what, shown_name(reader)),
			errdetail("\"%s\" is kept as it is.", shown_name(reader)),
			errhint(
				"If that is a correction, name the day in \"rebuild\" with force. Otherwise call warehouse_accept(%s).",
				quote_literal_cstr(relation_sql_name(reader))));
	else
		ereport(
			WARNING,
			errmsg("\"%s\" has %s%s than \"%s\" read", shown_name(slicing->table),
				   change->rows_now < change->rows_read ? "fewer rows" : "other rows", what,
				   shown_name(reader)),
			errdetail("It had %lld and has %lld. \"%s\" is kept as it is.",
					  (long long) change->rows_read, (long long) change->rows_now,
					  shown_name(reader)),
			errhint("If that is a correction, call source_define(%1$s, past => 'follow'). If the "
					"table shows only the present, call source_define(%1$s, past => 'freeze').",
					source));
}
