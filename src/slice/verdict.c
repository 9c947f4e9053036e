/*
 * Says what it means that a slice differs from its receipt.
 *
 * A day with fewer rows may have been corrected, purged or expired, and we do
 * not guess.  The first of these that applies decides:
 *
 * 1. A correction or an erasure is followed.
 * 2. A table with past => 'freeze' is left as it was read, unless it is a
 *    model that has followed a correction.
 * 3. Rows that moved on in an upsert are followed.
 * 4. What retention took has expired, and is lost if rows arrive in it.
 * 5. A slice that is made of less than before is lost, however many rows it has.
 *    Its ingredients may say so, or its ledger; under 'follow' that counts only
 *    for the oldest, which may be expiring.
 * 6. A table with past => 'follow' is corrected by any change.
 * 7. A slice with fewer rows is lost, and any other is followed.
 *
 * The receipt remembers only expiry and the ledger's word, whose signs do not last.
 */
#include "postgres.h"

#include "slice/verdict.h"

typedef enum Arrival
{
	NO_ROW_ARRIVED,
	ROWS_MAY_HAVE_ARRIVED,
	ROWS_ARRIVED
} Arrival;

/* What is known of one slice that differs. */
typedef struct Facts
{
	const SliceComparison *comparison;
	const Receipt *receipt;
	SliceChange *change;
	UnseenEdits edits;
	Behind behind;
	Arrival arrival;   /* since it was last noted */
	bool has_less;	   /* than was read */
	bool had_expired;  /* at an earlier comparison, and is not whole again */
	bool by_retention; /* the ledger has its home day as expired */
} Facts;

/* For a slice that differs.  One with no newer transaction has only lost rows. */
static Arrival
arrival_since(const Slice *before, const Slice *now)
{
	if (now->rows == 0)
		return NO_ROW_ARRIVED;
	if (now->rows >= before->rows)
		return ROWS_ARRIVED;
	if (now->origin == 0 || now->origin != before->origin)
		return ROWS_MAY_HAVE_ARRIVED;
	return now->newest_xid >= before->horizon ? ROWS_ARRIVED : NO_ROW_ARRIVED;
}

static void
find_edits(Facts *facts)
{
	Evidence *evidence = facts->comparison->evidence;
	const Receipt *receipt = facts->receipt;
	const Slice *now = &facts->change->now;
	UnseenEdits *edits = &facts->edits;
	Slice unread = {.home = now->home};

	if (now->rows == 0 && evidence_is_by_home(evidence))
		unread.home = (DayRange){now->day, now->day};
	*edits =
		evidence_edits(evidence, receipt->read.rows > 0 ? &receipt->read : &unread, &receipt->seen);

	/* These explain only a new difference. */
	edits->moved_on &= facts->change->is_news;
	edits->followed &= facts->change->is_news;
}

static void
find_shortfall(Facts *facts)
{
	Evidence *evidence = facts->comparison->evidence;
	SliceChange *change = facts->change;
	const Slice *read = &facts->receipt->read, *now = &change->now;
	int flags = facts->receipt->flags;
	Behind *behind = &facts->behind;

	/* What has expired stays so while it is unchanged, which spares most comparisons the rest. */
	if (!change->is_news && facts->receipt->verdict == SLICE_EXPIRED && (flags & RECEIPT_EXPIRED))
		behind->has_expired = flags & RECEIPT_LIGHTER;
	else
		*behind = ingredients_behind(facts->comparison->ingredients, facts->receipt, now);

	/* A new day has nothing to lose. */
	if (read->rows == 0 && change->day > facts->comparison->newest_read)
		*behind = (Behind){0};

	change->is_summed = behind->is_summed || facts->edits.summed || (flags & RECEIPT_SUMMED);
	change->is_diminished =
		facts->edits.remnant || behind->is_unexplained || (flags & RECEIPT_DIMINISHED);
	change->is_lighter = behind->has_expired || behind->has_lost;
	facts->edits.moved_on |= behind->has_moved_on && !change_stands_for_less(change);
	facts->has_less = now->rows < read->rows || change_stands_for_less(change);
	facts->had_expired = (flags & RECEIPT_EXPIRED) && (facts->has_less || read->rows == 0);
	facts->by_retention = !(facts->comparison->flags & COMPARE_FOLLOWS_ALL) &&
						  (facts->has_less || (read->rows == 0 && evidence_is_by_home(evidence))) &&
						  evidence_of_retention(evidence, read);
}

static bool
is_correction(const Facts *facts)
{
	const UnseenEdits *edits = &facts->edits;
	const Slice *now = &facts->change->now;

	/* An erasure accounts for its own rows only, so a slice that had gone stays gone. */
	if (edits->erased > 0 && facts->receipt->read.rows - now->rows <= edits->erased &&
		!facts->change->is_lighter && !facts->by_retention && !receipt_is_gone(facts->receipt))
		return true;

	if (facts->behind.is_corrected && !change_stands_for_less(facts->change))
		return true;

	/* A correction cannot bring back what expired beside it, or long before it. */
	if (facts->by_retention && (!evidence_is_by_home(facts->comparison->evidence) ||
								(now->rows == 0 && !edits->overwritten)))
		return false;
	return edits->corrected &&
		   (!facts->had_expired || facts->change->is_news || edits->overwritten);
}

static bool
has_expired(const Facts *facts)
{
	const Slice *read = &facts->receipt->read, *now = &facts->change->now;

	if (facts->had_expired || facts->by_retention)
		return true;
	if ((facts->comparison->flags & COMPARE_FOLLOWS_ALL) || facts->edits.moved_on)
		return false;

	/* Rows with no day may still count time, and have lost the least of it. */
	if (read->day == NO_DAY_SLICE && read->rows > 0 && now->rows > 0 && read->earliest > 0 &&
		now->earliest > read->earliest)
		return true;
	return facts->behind.has_expired ||
		   (facts->has_less && evidence_of_old_end(facts->comparison->evidence, read, now));
}

/* For a slice that has expired. */
static bool
has_got_rows(const Facts *facts)
{
	/* Retention takes a home day whole, so whatever it has now came later.  Sums may span days. */
	bool was_emptied = facts->by_retention && !facts->had_expired && !facts->change->is_summed &&
					   evidence_is_by_home(facts->comparison->evidence);

	return facts->change->now.rows > 0 &&
		   (facts->arrival == ROWS_ARRIVED || was_emptied || facts->behind.has_lost ||
			(facts->receipt->flags & RECEIPT_GOT_ROWS));
}

static Verdict
correction(SliceChange *change)
{
	change->corrected = change->deliberate = true;
	return SLICE_CHANGED;
}

/* The rules at the top of this file. */
static Verdict
apply_rules(Facts *facts)
{
	const SliceComparison *comparison = facts->comparison;
	const Receipt *receipt = facts->receipt;
	SliceChange *change = facts->change;
	Past past = comparison->receipts->past;

	if (is_correction(facts))
	{
		change->is_diminished = change->is_lighter = false;
		return correction(change);
	}
	if (facts->behind.has_shrunk && !facts->behind.has_grown && !facts->behind.has_lost)
		facts->arrival = NO_ROW_ARRIVED;
	change->expired = has_expired(facts);
	change->got_rows = change->expired && has_got_rows(facts);

	if (!change->is_news && (receipt->flags & RECEIPT_ACCEPTED))
		return SLICE_EXPIRED;
	if (past == PAST_FREEZE && !facts->edits.followed &&
		(receipt->read.rows > 0 || receipt_is_gone(receipt) ||
		 change->day < comparison->newest_read))
		return SLICE_FROZEN;
	if (facts->edits.moved_on && !facts->by_retention)
	{
		change->deliberate = true;
		return SLICE_CHANGED;
	}
	if (change->expired)
		return change->got_rows ? SLICE_LOST : SLICE_EXPIRED;
	if (change->is_lighter ||
		(change->is_diminished &&
		 (past != PAST_FOLLOW || evidence_is_oldest(comparison->evidence, &receipt->read))))
		return SLICE_LOST;
	if (past == PAST_FOLLOW || facts->edits.followed)
		return correction(change);
	return facts->has_less ? SLICE_LOST : SLICE_CHANGED;
}

/* Taking in new rows would have the reader sum up what is left of the day. */
static bool
would_be_summed_anew(const Facts *facts)
{
	return (facts->comparison->flags & COMPARE_SUMS_UP) && facts->has_less &&
		   facts->change->verdict == SLICE_LOST &&
		   (facts->arrival != NO_ROW_ARRIVED || facts->receipt->verdict == SLICE_LOST);
}

/* Short of a correction, a reader that accumulates asks only whether there are rows to take in. */
static void
judge_for_accumulating(const Facts *facts)
{
	SliceChange *change = facts->change;

	if (!(change_has_smaller_sums(change) || would_be_summed_anew(facts)) || change->deliberate)
		change->verdict = facts->arrival == NO_ROW_ARRIVED ? SLICE_EXPIRED : SLICE_CHANGED;
	else if (change->verdict != SLICE_LOST || change->rows_now == 0)
		change->verdict = SLICE_EXPIRED;
	change->is_partial = change->rows_now < change->rows_read;

	/* Rows that moved on are never retracted, not even under 'follow'. */
	change->expired |= change->deliberate;
}

void
verdict_judge(const SliceComparison *comparison, const Receipt *receipt, SliceChange *change)
{
	const Slice *noted = receipt_is_gone(receipt) ? &receipt->left : &receipt->read;
	bool accumulates = comparison->flags & COMPARE_ACCUMULATES;
	Facts facts = {comparison, receipt, change};

	change->is_news = !receipt_matches(receipt, noted, &change->now);
	facts.arrival = change->is_news ? arrival_since(noted, &change->now) : NO_ROW_ARRIVED;
	find_edits(&facts);
	find_shortfall(&facts);
	change->verdict = apply_rules(&facts);

	if (!change->is_news && (receipt->flags & RECEIPT_IMPOSED) && !change->corrected)
		change->verdict = receipt->verdict;
	else if (comparison->flags & COMPARE_FOLLOWS_ALL)
		change->verdict = SLICE_CHANGED;
	else if (accumulates && !change->corrected)
		judge_for_accumulating(&facts);
	change->has_moved_on = accumulates && change->corrected && receipt->read.rows > 0 &&
						   evidence_of_moving_on(comparison->evidence, &receipt->read);
	change->is_news |= change->verdict != receipt->verdict;
}
