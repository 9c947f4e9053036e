/* What a topic has merged and would merge, for the run and for status. */
#include "postgres.h"

#include "access/relation.h"
#include "utils/rel.h"

#include "table/relation.h"
#include "topic/compare.h"
#include "topic/merge.h"
#include "topic/record.h"

TopicSource
topic_source(Oid target)
{
	Definition definition;
	Topic topic;

	topic_require(target, &definition, &topic);
	return (TopicSource){topic.source, topic.day_column, topic.as_of, topic_column_names(&topic)};
}

static Receipts *
load_receipts(const Topic *topic, const Definition *definition)
{
	Relation source = source_open(topic->source, topic->target);
	Slicing slicing = topic_slicing(topic, RelationGetRelid(source), definition->zone);

	relation_close(source, NoLock);
	return receipts_load(topic->target, &slicing);
}

List *
topic_slices(Oid target)
{
	Definition definition;
	Topic topic;

	topic_require(target, &definition, &topic);
	return receipts_slices(load_receipts(&topic, &definition));
}

static MergeState
state_from(const TopicCall *call, const TopicComparison *comparison)
{
	const Topic *topic = &call->topic;
	MergeState state = {
		.stale_days = list_copy(comparison->ended_days),
		.restart = comparison->restart ? pstrdup(comparison->restart) : NULL,
		.has_news = !DATE_IS_NOBEGIN(topic->as_of) &&
					(!topic->has_base || receipts_have_news(comparison->receipts)),
	};
	ListCell *cell;

	if (state.restart == NULL && topic->reads_anew)
		state.restart = "it has been defined anew";
	foreach (cell, comparison->days)
	{
		TopicDay *day = lfirst(cell);
		const char *cause = topic_day_kept_cause(call, day);

		if (cause != NULL)
			merge_state_keep(&state, day->change.day, cause);
		if (day->action != DAY_TAKE)
			state.has_news |= day->change.is_news;
		else if (day->change.day > topic->as_of)
			state.new_days = lappend_int(state.new_days, day->change.day);
		else if (!list_member_int(comparison->ended_days, day->change.day))
			state.stale_days = lappend_int(state.stale_days, day->change.day);
	}
	list_sort(state.stale_days, list_int_cmp);
	if (topic->shortfall.cause != NULL)
		merge_state_keep(&state, topic->shortfall.day, pstrdup(topic->shortfall.cause));
	return state;
}

MergeState
topic_state(Oid target, DateADT through, bool remember)
{
	MergeOrder order = {through, .forced = NO_DAYS};
	TopicCall call;
	TopicComparison comparison;
	MergeState state;

	topic_call_begin(&call, target, TOPIC_COMPARE);
	comparison = topic_compare(&call, &order, DATEVAL_NOEND, remember);
	MemoryContextSwitchTo(call.caller_memory);
	state = state_from(&call, &comparison);
	topic_call_end(&call);
	return state;
}

void
topic_accept(Oid target, DateADT through)
{
	TopicCall call;
	Topic *topic = &call.topic;
	MergeOrder order = {.forced = NO_DAYS};
	TopicComparison comparison;
	ListCell *cell;

	topic_call_begin(&call, target, TOPIC_MERGE);
	order.through = Max(topic->as_of, FIRST_DAY);
	comparison = topic_compare(&call, &order, DATEVAL_NOEND, true);

	/* A loss that no merge has seen yet is accepted too. */
	foreach (cell, comparison.days)
	{
		TopicDay *day = lfirst(cell);

		if (day->change.day <= through && topic_day_kept_cause(&call, day) != NULL)
		{
			day->change.verdict = SLICE_LOST;
			receipts_note(comparison.receipts, &day->change);
		}
	}
	receipts_accept(comparison.receipts, through);
	topic_save_receipts(topic, comparison.receipts);
	if (topic->shortfall.day <= through)
		topic->shortfall.cause = NULL;
	topic_store(topic);
	topic_call_end(&call);
}
