/*
 * topic_merge(): carries out what compare.c has decided, in up to three jobs.
 *
 *	1. Recover, once: a topic from 0.1.0 gets base rows, and sums for the days
 *	   before its window that the source still has as they were merged.
 *	2. Take in the new and changed days.
 *	3. Fold the days that have long left the source into the base rows.
 *
 * Invariant: a merged day after base_day has its daily sums, and one up to it is
 * in the base rows.  So the sums alone give the totals, and no job needs a day
 * that has expired.
 */
#include "postgres.h"

#include "slice/tampering.h"
#include "table/arguments.h"
#include "table/day_tally.h"
#include "topic/compare.h"
#include "topic/merge.h"
#include "topic/record.h"
#include "topic/target.h"

/* Folding reads every base row, so it waits until it has this many days to do. */
#define DAYS_PER_FOLD 7

typedef struct TopicMerge
{
	TopicCall call;
	const MergeOrder *order;
	TopicComparison comparison;
	DateADT old_as_of;

	int64 written;
} TopicMerge;

static bool
is_forced(const TopicMerge *merge)
{
	return merge->order->forced.first <= merge->order->forced.last;
}

static void
guard_order(const TopicMerge *merge)
{
	const TopicCall *call = &merge->call;
	DateADT through = merge->order->through;

	day_require_valid(through, "day");
	if (is_forced(merge))
		return;
	if (through > Max(day_today(call->definition.zone) + 1, merge->old_as_of))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot merge %s into \"%s\": it is after tomorrow", day_text(through),
					   call->name),
				errdetail("The windows would move there, and they never move back."),
				errhint("Pass force => true if the day is right."));
	if (DATE_IS_NOBEGIN(merge->old_as_of) && !target_is_empty(call->topic.target))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" has rows that no merge wrote", call->name),
				errdetail("The first merge replaces them with totals from the source."),
				errhint("Pass force => true to replace them."));
}

/* The user has named a day that stays as it was merged. */
static void
report_gone_day(const TopicCall *call, const SliceChange *change)
{
	if (change->rows_now == 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the rows of %s that were merged into \"%s\" have gone from %s",
					   day_text(change->day), call->name, call->topic.source),
				errhint("Restore them, or pass force => true to take the day out of the topic."));
	ereport(NOTICE,
			errmsg("part of %s has gone from %s; \"%s\" keeps what was merged for it",
				   day_text(change->day), call->topic.source, call->name),
			errhint("If the day was corrected, pass force => true."));
}

static void
guard_comparison(const TopicMerge *merge, DateADT named_day)
{
	const TopicCall *call = &merge->call;
	const TopicComparison *comparison = &merge->comparison;
	TopicDay *named = day_tally_find(comparison->days, named_day);

	if (named != NULL && named->action == DAY_NOTE &&
		named->change.rows_now < named->change.rows_read)
		report_gone_day(call, &named->change);

	/* The user may have a backup, and going on would make it useless. */
	if (!comparison->lacks_base || comparison->unfolds)
		return;
	if (comparison->is_emptied)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot rebuild topic \"%s\": merged days have gone from %s", call->name,
				   call->topic.source),
			errdetail("The table has been emptied, and its daily sums do not hold those days."),
			errhint(
				"Restore the table or the days, or pass force => true to rebuild from what is left."));
	if (comparison->lacks_sums && !is_forced(merge))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"cannot merge \"%s\": its daily sums are missing, and merged days have gone from %s",
				call->name, call->topic.source),
			errhint("Restore the sums, or pass force => true to keep the totals and take the "
					"windows from what is left."));
}

/* The one that lasts longer stands, until the user accepts it or all days are read again. */
static void
note_shortfall(TopicMerge *merge, DateADT day, DateADT until, char *cause)
{
	Shortfall *shortfall = &merge->call.topic.shortfall;

	if (shortfall->cause == NULL || shortfall->until <= until)
		*shortfall = (Shortfall){cause, day, until};
	ereport(WARNING, errmsg("topic \"%s\" is not exact: %s", merge->call.name, cause),
			errhint("Call warehouse_accept to let it count as fresh."));
}

/* Each shard takes a snapshot of its own, so rows may have left since the survey. */
static void
require_surveyed_rows(const TopicMerge *merge, List *ranges, List *tallies)
{
	ListCell *cell;

	foreach (cell, merge->comparison.now)
	{
		Slice *slice = lfirst(cell);

		if (day_tally_rows(tallies, slice->day) < slice->rows &&
			day_ranges_contain(ranges, slice->day))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("rows of %s left %s while they were being merged", day_text(slice->day),
						   merge->call.topic.source),
					errhint("Merge again."));
	}
}

static TopicResult
read_days(TopicMerge *merge, TopicTask task, DateADT to, List *ranges)
{
	TopicResult result =
		topic_call_apply(&merge->call, (TopicJob){task, merge->old_as_of, to, ranges});

	require_surveyed_rows(merge, ranges, result.tallies);
	merge->written += result.written;
	return result;
}

/* Only the newest of the folded days can be split off, and only if they are as they were. */
static void
recover_base_rows(TopicMerge *merge)
{
	Topic *topic = &merge->call.topic;
	TopicComparison *comparison = &merge->comparison;
	DateADT through = comparison->base_day;
	List *ranges = NIL;
	ListCell *cell;

	foreach (cell, comparison->merged)
	{
		DateADT day = ((Slice *) lfirst(cell))->day;

		if (day > through)
			break;
		if (day > topic->base_day && topic_day_is_intact(comparison, day))
			ranges = day_ranges_append(ranges, day, day);
		else
		{
			topic->base_day = Max(topic->base_day, day);
			ranges = NIL;
		}
	}
	read_days(merge, TASK_RECOVER, merge->old_as_of, ranges);
	if (ranges != NIL && !DATE_IS_NOBEGIN(topic->base_day))
		topic->recovered_through = through;
}

static bool
reads_day(const TopicMerge *merge, DateADT day)
{
	const TopicComparison *comparison = &merge->comparison;
	TopicDay *changed = day_tally_find(comparison->days, day);

	if (changed != NULL && !changed->change.is_back)
		return changed->action == DAY_TAKE;
	if (day <= merge->call.topic.base_day)
		return comparison->unfolds;
	return comparison->rereads;
}

/* The days that the source has or had, in order. */
static List *
known_days(const TopicComparison *comparison)
{
	List *days = NIL;
	ListCell *cell;

	foreach (cell, list_concat_copy(comparison->merged, comparison->now))
		days = lappend_int(days, ((Slice *) lfirst(cell))->day);
	list_sort(days, list_int_cmp);
	return days;
}

/* Days with no rows join their neighbours, which keeps the ranges few. */
static List *
ranges_to_read(const TopicMerge *merge)
{
	List *ranges = NIL;
	bool joins = false;
	ListCell *cell;

	foreach (cell, known_days(&merge->comparison))
	{
		DateADT day = lfirst_int(cell);
		bool is_read = reads_day(merge, day);

		if (is_read && joins)
			((DayRange *) llast(ranges))->last = day;
		else if (is_read)
			ranges = lappend(ranges, day_range(day, day));
		joins = is_read;
	}
	return ranges;
}

static TopicTask
choose_task(const TopicMerge *merge, List *ranges)
{
	const TopicComparison *comparison = &merge->comparison;

	if (comparison->unfolds || DATE_IS_NOBEGIN(merge->old_as_of))
		return TASK_UNFOLD;

	/* A late day that is older than the base rows comes before all that can be wound back. */
	if (comparison->restart != NULL ||
		(ranges != NIL && ((DayRange *) linitial(ranges))->first <= merge->call.topic.base_day))
		return TASK_RECOUNT;
	return TASK_STEP;
}

/* The first new column that the daily sums do not have, or NULL. */
static const char *
new_source_column(const TopicCall *call)
{
	const TopicLayout *layout = call->layout;

	for (int i = DAILY_SUM(layout, 0); i < DAILY_HAD_ROW(layout); i++)
	{
		if (names_contain(call->topic.unfilled, column_name_at(layout->daily, i)))
			return column_name_at(layout->daily, i);
	}
	return NULL;
}

/* After every row was computed again: says what that had to go without. */
static void
check_restart(TopicMerge *merge, List *ranges)
{
	Topic *topic = &merge->call.topic;
	const char *column = new_source_column(&merge->call);
	DateADT unread = DATEVAL_NOBEGIN;
	ListCell *cell;

	foreach (cell, merge->comparison.merged)
	{
		if (!day_ranges_contain(ranges, ((Slice *) lfirst(cell))->day))
			unread = ((Slice *) lfirst(cell))->day;
	}
	if (DATE_IS_NOBEGIN(unread))
		topic->shortfall.cause = NULL;
	else if (column != NULL)
		note_shortfall(merge, unread, DATEVAL_NOEND,
					   psprintf("column \"%s\" lacks days up to %s, which could not be read again",
								column, day_text(unread)));
	else if (topic->base_day > topic->as_of - topic_longest_window(topic))
		note_shortfall(
			merge, topic->base_day, topic->base_day + topic_longest_window(topic),
			psprintf("its longest window lacks the days up to %s, which have no daily sums",
					 day_text(topic->base_day)));
}

static void
take_days(TopicMerge *merge)
{
	Topic *topic = &merge->call.topic;
	List *ranges = ranges_to_read(merge);
	TopicTask task = choose_task(merge, ranges);
	TopicResult result;

	if (task == TASK_STEP && ranges == NIL && topic->as_of == merge->old_as_of)
		return;
	if (task == TASK_UNFOLD)
		topic->base_day = topic->recovered_through = DATEVAL_NOBEGIN;

	/* An open range makes rows with no readable day an error, as the first merge should. */
	if (DATE_IS_NOBEGIN(merge->old_as_of))
		ranges = day_ranges_without(DATEVAL_NOBEGIN, topic->as_of, merge->order->held_days);
	if (merge->comparison.restart != NULL)
		ereport(NOTICE,
				errmsg("rebuilding topic \"%s\": %s", merge->call.name, merge->comparison.restart));

	result = read_days(merge, task, topic->as_of, ranges);
	if (merge->comparison.restart != NULL || task == TASK_UNFOLD)
		check_restart(merge, ranges);
	if (result.unsure_keys > 0)
		note_shortfall(
			merge, topic->base_day, DATEVAL_NOEND,
			psprintf("a correction may have uncovered last days or latest values from %s or "
					 "before, which are not known and show as NULL",
					 day_text(topic->base_day)));
}

/* The oldest day that may yet be corrected or come back; DATEVAL_NOBEGIN if we cannot tell. */
static DateADT
oldest_live_day(const TopicComparison *comparison)
{
	DateADT oldest;
	ListCell *cell;

	if (comparison->now == NIL || comparison->surveyed.first > FIRST_DAY)
		return DATEVAL_NOBEGIN;
	oldest = ((Slice *) linitial(comparison->now))->day;
	foreach (cell, comparison->days)
	{
		TopicDay *day = lfirst(cell);

		if (day->action == DAY_HOLD || day->change.verdict == SLICE_LOST)
			oldest = Min(oldest, day->change.day);
	}
	return oldest;
}

/* Keeps what it takes to show the source's oldest day, and the day that the merge began on. */
static void
fold_expired_days(TopicMerge *merge)
{
	Topic *topic = &merge->call.topic;
	DateADT oldest = Min(oldest_live_day(&merge->comparison), merge->old_as_of);
	DayRange folded = NO_DAYS;
	ListCell *cell;

	if (DATE_IS_NOBEGIN(oldest))
		return;
	foreach (cell, receipts_slices(merge->comparison.receipts))
	{
		DateADT day = ((Slice *) lfirst(cell))->day;

		if (day > topic->base_day && day <= oldest - Max(topic_longest_window(topic), 1))
			folded = (DayRange){Min(folded.first, day), day};
	}
	if (folded.first > folded.last || folded.last - folded.first + 1 < DAYS_PER_FOLD)
		return;
	topic_call_apply(&merge->call, (TopicJob){TASK_FOLD, .days = list_make1(&folded)});
	topic->base_day = folded.last;
	if (topic->recovered_through <= topic->base_day)
		topic->recovered_through = DATEVAL_NOBEGIN;
}

/* The call is open.  The outcome is in the caller's memory. */
static MergeOutcome
run_merge(TopicMerge *merge, const MergeOrder *order, DateADT named_day)
{
	Topic *topic = &merge->call.topic;
	TopicComparison *comparison = &merge->comparison;
	MergeOutcome outcome;
	Tampering tampering = tampering_before(topic->target, topic_column_names(topic), order);
	List *taken_days;

	merge->order = order;
	merge->old_as_of = topic->as_of;
	guard_order(merge);
	*comparison = topic_compare(&merge->call, order, named_day, true);
	guard_comparison(merge, named_day);
	if (comparison->undated_rows > 0 && !DATE_IS_NOBEGIN(topic->as_of))
		ereport(WARNING,
				errmsg("\"%s\" leaves out the rows of %s that have no readable day in \"%s\"",
					   merge->call.name, topic->source, topic->day_column),
				errhint("Correct them, or leave them out with a view."));

	topic->as_of = Max(topic->as_of, order->through);
	if (comparison->unfolds)
		topic->base_day = comparison->base_day;
	else if (comparison->lacks_base)
		recover_base_rows(merge);
	take_days(merge);
	taken_days = topic_record_receipts(&merge->call, comparison, order);
	topic_record_ledger(topic, comparison, order, merge->written > 0);
	fold_expired_days(merge);

	if (topic->shortfall.until <= topic->as_of)
		topic->shortfall.cause = NULL;
	topic->has_base = true;
	topic->unfilled = NIL;
	topic->reads_anew = false;
	topic_store(topic);
	tampering_record(topic->target, topic_column_names(topic), tampering);

	MemoryContextSwitchTo(merge->call.caller_memory);
	outcome = (MergeOutcome){merge->written, list_copy(taken_days)};
	topic_call_end(&merge->call);
	return outcome;
}

MergeOutcome
topic_merge(Oid target, const MergeOrder *order)
{
	TopicMerge merge = {0};

	topic_call_begin(&merge.call, target, TOPIC_MERGE);
	return run_merge(&merge, order, DATEVAL_NOEND);
}

PG_FUNCTION_INFO_V1(warehouse_topic_merge);
Datum
warehouse_topic_merge(PG_FUNCTION_ARGS)
{
	TopicMerge merge = {0};
	MergeOrder order = {.forced = NO_DAYS};

	topic_call_begin(&merge.call, DatumGetObjectId(argument_require(fcinfo, 0, "target")),
					 TOPIC_MERGE);
	order.through =
		PG_ARGISNULL(1) ? day_today(merge.call.definition.zone) - 1 : PG_GETARG_DATEADT(1);
	if (argument_flag(2))
		order.forced = (DayRange){order.through, order.through};
	PG_RETURN_INT64(
		run_merge(&merge, &order, PG_ARGISNULL(1) ? DATEVAL_NOEND : order.through).rows);
}
