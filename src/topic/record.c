/*
 * Writes a merge's receipts and ledger.
 *
 * The receipts say what was read of the present source.  The ledger's row counts
 * say which days the topic holds, whatever source they came from.
 */
#include "postgres.h"

#include "catalog/ledger.h"
#include "topic/record.h"

void
topic_save_receipts(const Topic *topic, Receipts *receipts)
{
	if (!receipts_exist(receipts))
	{
		ledger_drop_fingerprints(topic->target);
		receipts_keep_only(topic->target, NIL);
	}
	receipts_save(receipts);
}

static void
warn_of_refusal(const TopicCall *call, const TopicComparison *comparison, DateADT day)
{
	ereport(
		WARNING, errmsg("cannot correct %s in topic \"%s\"", day_text(day), call->name),
		errdetail("The day is summed up with others that %s no longer has.", call->topic.source),
		errhint("Load all the days up to %s again, or call warehouse_accept.",
				day_text(comparison->base_day)));
}

List *
topic_record_receipts(const TopicCall *call, TopicComparison *comparison, const MergeOrder *order)
{
	List *taken = NIL;
	bool has_warned = false;
	ListCell *cell;

	foreach (cell, comparison->days)
	{
		TopicDay *day = lfirst(cell);
		SliceChange *change = &day->change;

		switch (day->action)
		{
			case DAY_TAKE:
				receipts_take(comparison->receipts, change);
				taken = lappend_int(taken, change->day);
				break;
			case DAY_REFUSE:
				if (change->is_news || days_include(order->forced, change->day))
					warn_of_refusal(call, comparison, change->day);
				if (change->verdict == SLICE_CHANGED)
					change->verdict = SLICE_LOST;
				receipts_note(comparison->receipts, change);
				break;
			case DAY_NOTE:
				if (!has_warned)
					warn_of_loss(call->topic.target, &comparison->slicing, change);
				has_warned |= change->verdict == SLICE_LOST && change->is_news;
				receipts_note(comparison->receipts, change);
				break;
			case DAY_HOLD:
				break;
		}
	}
	topic_save_receipts(&call->topic, comparison->receipts);
	return taken;
}

/* Gives the day a new time.  A day that was never built had no rows to take. */
static void
record_as_it_stands(Oid target, DateADT day)
{
	LedgerDay *recorded = ledger_find(target, day);

	ledger_record_built(target, day, recorded && recorded->built ? recorded->rows : 0, NULL);
}

void
topic_record_ledger(const Topic *topic, const TopicComparison *comparison, const MergeOrder *order,
					bool rows_changed)
{
	LedgerDay *asked = ledger_find(topic->target, order->through);
	bool took_in = rows_changed;
	ListCell *cell;

	foreach (cell, comparison->days)
	{
		TopicDay *day = lfirst(cell);

		took_in |= day->action == DAY_TAKE;
		if (day->action == DAY_TAKE)
			ledger_record_built(topic->target, day->change.day, day->change.rows_now, NULL);
		else if (day->action == DAY_HOLD && day->change.rows_read == 0)
			ledger_record_passed(topic->target, day->change.day);
	}
	foreach (cell, comparison->ended_days)
		record_as_it_stands(topic->target, lfirst_int(cell));

	if (list_member_int(order->held_days, order->through))
		ledger_record_passed(topic->target, order->through);
	else if (asked == NULL || !asked->built || took_in)
		record_as_it_stands(topic->target, order->through);

	/* Readers that look the topic up follow the time of its newest day. */
	if (rows_changed && order->through < topic->as_of &&
		!list_member_int(order->held_days, topic->as_of))
		record_as_it_stands(topic->target, topic->as_of);
}
