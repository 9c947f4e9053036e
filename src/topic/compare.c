/*
 * Decides what a merge does with each day, for the merge and for status alike.
 *
 * The receipts say which days differ and why.  A topic follows their verdicts,
 * with two differences:
 *
 * - It also takes a gone day if that loses nothing, or if the user asks for it.
 *   An expired day must be asked for alone, and with force.
 * - A folded day has no sums of its own to be replaced.  It can be taken only if
 *   all the folded days are read again; otherwise it is refused, and is "kept".
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/rel.h"

#include "catalog/ledger.h"
#include "slice/source.h"
#include "table/day_tally.h"
#include "topic/compare.h"
#include "topic/sums_table.h"
#include "topic/target.h"

/* The days that 0.1.0 fingerprinted, as they are now; NIL if it did not. */
static List *
old_fingerprints_now(TopicCall *call, List *ledger)
{
	ListCell *cell;

	foreach (cell, ledger)
	{
		if (((LedgerDay *) lfirst(cell))->has_fingerprint)
			return topic_call_apply(
					   call, (TopicJob){TASK_TALLY, .days = list_make1(
														day_range(FIRST_DAY, call->topic.as_of))})
				.tallies;
	}
	return NIL;
}

/*
 * Without receipts, as after an upgrade or with a new source, the ledger says
 * what was read.  A day that cannot be shown to be the same gets a receipt that
 * no rows match.
 */
static void
seed_receipts(TopicCall *call, TopicComparison *comparison, List *ledger)
{
	List *tallies = old_fingerprints_now(call, ledger);
	ListCell *cell;

	foreach (cell, ledger)
	{
		LedgerDay *merged = lfirst(cell);
		DateADT day = merged->day;
		DayTally *tally = day_tally_find(tallies, day);
		Slice *now = day_tally_find(comparison->now, day);
		Slice read = {
			.day = day, .rows = merged->rows, .home = now ? now->home : (DayRange){day, day}};

		if (!merged->built || merged->rows <= 0)
			continue;
		if (now != NULL && tally != NULL && now->rows == merged->rows &&
			fingerprints_equal(tally->fingerprint, merged->fingerprint))
			read = *now;
		receipts_take(comparison->receipts, &(SliceChange){.day = day, .now = read});
	}
}

static void
survey_source(TopicCall *call, TopicComparison *comparison, const MergeOrder *order, bool remember)
{
	const Topic *topic = &call->topic;
	DayRange *days = &comparison->surveyed;

	comparison->slicing =
		topic_slicing(topic, RelationGetRelid(call->tables.source), call->definition.zone);
	comparison->receipts = receipts_load(topic->target, &comparison->slicing);
	*days = (DayRange){FIRST_DAY, Max(topic->as_of, order->through)};
	if (!comparison->rereads)
		*days = receipts_watched(comparison->receipts, *days);
	if (order->forced.first <= order->forced.last)
		days->first = Max(Min(days->first, order->forced.first), FIRST_DAY);
	comparison->now = slices_survey(
		&comparison->slicing,
		(DayRange){days->first > FIRST_DAY ? days->first : NO_DAY_SLICE, days->last}, remember);
	comparison->undated_rows = day_tally_rows(comparison->now, NO_DAY_SLICE);
	if (comparison->undated_rows > 0)
		comparison->now = list_delete_first(comparison->now);
}

static DateADT
newest_merged_before(List *ledger, DateADT limit)
{
	DateADT newest = DATEVAL_NOBEGIN;
	ListCell *cell;

	foreach (cell, ledger)
	{
		LedgerDay *merged = lfirst(cell);

		if (merged->built && merged->rows > 0 && merged->day < limit)
			newest = merged->day;
	}
	return newest;
}

static void
inspect_tables(const Topic *topic, TopicComparison *comparison, List *ledger)
{
	DateADT newest = newest_merged_before(ledger, DATEVAL_NOEND);

	/* The merge that brings the first rows locks the sums, and status must not wait for it. */
	DateADT first_sums = DATE_IS_NOBEGIN(newest) ? DATEVAL_NOEND : sums_first_day(topic->sums);

	/* 0.1.0 kept no sums once the newest rows had left the windows. */
	bool expects_sums =
		topic->has_base ||
		(topic->unfilled == NIL && newest > topic->as_of - Max(topic_longest_window(topic), 1));

	comparison->base_day = topic->base_day;
	if (!DATE_IS_NOBEGIN(newest))
	{
		comparison->is_emptied = target_is_empty(topic->target);
		comparison->lacks_sums = expects_sums && DATE_IS_NOEND(first_sums);
	}
	if (!topic->has_base || comparison->lacks_sums)
	{
		comparison->base_day = newest_merged_before(ledger, first_sums);
		comparison->lacks_base = !DATE_IS_NOBEGIN(comparison->base_day);
	}

	if (topic->unfilled != NIL)
		comparison->restart = psprintf("column \"%s\" is new", (char *) linitial(topic->unfilled));
	else if (comparison->is_emptied)
		comparison->restart = "it has been emptied";
	else if (comparison->lacks_sums)
		comparison->restart = "its daily sums are missing";
}

static List *
find_ended_days(const TopicCall *call, const MergeOrder *order, List *ledger)
{
	List *days = NIL;
	ListCell *cell;

	foreach (cell, ledger)
	{
		LedgerDay *merged = lfirst(cell);
		TimestampTz end = day_first_instant(merged->day + 1, call->definition.zone);

		if (merged->built && merged->built_at < end &&
			end <= GetCurrentTransactionStartTimestamp() &&
			!list_member_int(order->held_days, merged->day))
			days = lappend_int(days, merged->day);
	}
	return days;
}

/* Under past => 'freeze' a day that has left the old end is called frozen, but has expired too. */
static bool
has_expired(const TopicComparison *comparison, const SliceChange *change)
{
	return change->expired || comparison->now == NIL ||
		   change->day < ((Slice *) linitial(comparison->now))->day;
}

/* 0.1.0 recorded no corrections, but its ledger has the rows that an overwrite left. */
static bool
was_overwritten(const TopicComparison *comparison, const SliceChange *change)
{
	LedgerDay *written = ledger_find(comparison->slicing.table, change->day);

	return written != NULL && written->built && !written->expired &&
		   written->rows == change->rows_now;
}

static bool
takes_gone_day(const TopicCall *call, const TopicComparison *comparison, const MergeOrder *order,
			   DateADT named_day, const SliceChange *change)
{
	DateADT day = change->day;
	bool is_forced = days_include(order->forced, day);
	LedgerDay *merged;

	if (change->rows_read == 0 && change->verdict != SLICE_FROZEN)
		return change->rows_now > 0;
	if (!call->topic.has_base && was_overwritten(comparison, change))
		return true;
	if (change->rows_read > 0 && has_expired(comparison, change))
		return is_forced && order->forced.first == order->forced.last;
	if (is_forced || day > call->topic.as_of)
		return true;

	/* Named, it is a correction.  With no fewer rows, it was refused and may now be possible. */
	if (change->verdict == SLICE_LOST && change->rows_now > 0 &&
		(day == named_day ||
		 (change->rows_now >= change->rows_read && !change_stands_for_less(change))))
		return true;

	/* Whatever was read of a day that was held back, or had not ended, is not final. */
	merged = ledger_find(call->topic.target, day);
	return merged != NULL && (call->topic.has_base || day == call->topic.as_of) &&
		   (merged->passed || merged->built_at < day_first_instant(day + 1, call->definition.zone));
}

static TopicDay *
decide_day(const TopicCall *call, const TopicComparison *comparison, const MergeOrder *order,
		   DateADT named_day, const SliceChange *change)
{
	TopicDay *day = palloc(sizeof(TopicDay));

	*day = (TopicDay){*change, DAY_NOTE};
	if (change->is_back || (change->rows_read == 0 && change->rows_now == 0))
		return day;
	if (list_member_int(order->held_days, change->day))
		day->action = DAY_HOLD;
	else if (change->verdict == SLICE_CHANGED ||
			 takes_gone_day(call, comparison, order, named_day, change))
		day->action = DAY_TAKE;
	return day;
}

bool
topic_day_is_intact(const TopicComparison *comparison, DateADT day)
{
	TopicDay *changed = day_tally_find(comparison->days, day);

	return changed ? changed->change.is_back : day_tally_find(comparison->now, day) != NULL;
}

static bool
can_read_folded_days(const TopicComparison *comparison)
{
	ListCell *cell;

	foreach (cell, comparison->merged)
	{
		DateADT day = ((Slice *) lfirst(cell))->day;
		TopicDay *changed = day_tally_find(comparison->days, day);

		if (day <= comparison->base_day && !topic_day_is_intact(comparison, day) &&
			(changed == NULL || changed->action != DAY_TAKE))
			return false;
	}
	return comparison->surveyed.first == FIRST_DAY;
}

/* Sums can be added to a base row in any order, but latest values need the days around them. */
static bool
needs_unfolding(const Topic *topic, const TopicComparison *comparison, const TopicDay *day)
{
	return day->action == DAY_TAKE && day->change.day <= comparison->base_day &&
		   (day->change.rows_read > 0 || topic->latest != NIL || comparison->lacks_base ||
			!DATE_IS_NOBEGIN(topic->recovered_through));
}

static void
decide_folded_days(const Topic *topic, TopicComparison *comparison, const MergeOrder *order)
{
	bool is_needed = comparison->rereads && !DATE_IS_NOBEGIN(comparison->base_day);
	ListCell *cell;

	foreach (cell, comparison->days)
	{
		TopicDay *day = lfirst(cell);

		/* Nothing holds the totals of these days any more, so force has none to lose. */
		if (comparison->lacks_base && comparison->is_emptied && day->action == DAY_NOTE &&
			day->change.day <= comparison->base_day && order->forced.first <= order->forced.last)
			day->action = DAY_TAKE;
		is_needed |= needs_unfolding(topic, comparison, day);
	}
	comparison->unfolds = is_needed && can_read_folded_days(comparison);
	foreach (cell, comparison->days)
	{
		if (!comparison->unfolds && needs_unfolding(topic, comparison, lfirst(cell)))
			((TopicDay *) lfirst(cell))->action = DAY_REFUSE;
	}
}

TopicComparison
topic_compare(TopicCall *call, const MergeOrder *order, DateADT named_day, bool remember)
{
	const Topic *topic = &call->topic;
	List *ledger = ledger_days(topic->target, DATEVAL_NOBEGIN, topic->as_of);
	TopicComparison comparison = {.ended_days = find_ended_days(call, order, ledger)};
	ListCell *cell;

	inspect_tables(topic, &comparison, ledger);
	if (comparison.restart == NULL && list_length(ledger) > 1 &&
		order->forced.first <= ((LedgerDay *) linitial(ledger))->day &&
		order->forced.last >= topic->as_of)
		comparison.restart = "all its days are forced";
	comparison.rereads = comparison.restart != NULL || topic->reads_anew;

	survey_source(call, &comparison, order, remember);
	if (!receipts_exist(comparison.receipts))
		seed_receipts(call, &comparison, ledger);
	comparison.merged = receipts_slices(comparison.receipts);
	foreach (cell, receipts_compare(comparison.receipts, comparison.now, comparison.surveyed,
									remember ? COMPARE_REMEMBERS : 0))
		comparison.days =
			lappend(comparison.days, decide_day(call, &comparison, order, named_day, lfirst(cell)));

	/* With other columns only the counts compare, so a frozen day may have changed unseen. */
	if (topic->reads_anew && source_past(comparison.slicing.table) == PAST_FREEZE)
		comparison.rereads = false;
	decide_folded_days(topic, &comparison, order);
	return comparison;
}

const char *
topic_day_kept_cause(const TopicCall *call, const TopicDay *day)
{
	const SliceChange *change = &day->change;

	if (day->action == DAY_REFUSE && change->verdict != SLICE_EXPIRED)
		return psprintf("%s has changed for %s, which is summed up with days that it no longer has",
						call->topic.source, day_text(change->day));
	if (day->action != DAY_NOTE || change->verdict != SLICE_LOST)
		return NULL;
	return merged_loss_describe(call->topic.source, change);
}
