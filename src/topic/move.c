/* Shows a topic as it stood on a past day, for the tables that are built from it. */
#include "postgres.h"

#include "catalog/heap.h"

#include "topic/call.h"
#include "topic/merge.h"

static DateADT
first_past_day(const Topic *topic)
{
	/* A move deletes the keys not yet seen, which a foreign key would refuse or pass on. */
	if (!topic->has_base || topic->unfilled != NIL ||
		heap_truncate_find_FKs(list_make1_oid(topic->target)) != NIL)
		return topic->as_of;
	if (DATE_IS_NOBEGIN(topic->base_day))
		return DATEVAL_NOBEGIN;
	return Min(topic->as_of,
			   Max(topic->base_day + topic_longest_window(topic), topic->recovered_through));
}

DateADT
topic_first_past_day(Oid target)
{
	Definition definition;
	Topic topic;

	topic_require(target, &definition, &topic);
	return first_past_day(&topic);
}

void
topic_move(Oid target, DateADT from, DateADT to)
{
	TopicCall call;
	DateADT first;

	if (from == to)
		return;
	topic_call_begin(&call, target, TOPIC_MOVE);
	first = Max(first_past_day(&call.topic), FIRST_DAY);
	if (Min(from, to) < first || Max(from, to) > call.topic.as_of)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("topic \"%s\" cannot be shown as it stood on %s", call.name, day_text(to)),
				Min(from, to) < first
					? errdetail("The oldest day that it can show is %s.", day_text(first))
					: errdetail("It has not been merged that far."));
	topic_call_apply(&call, (TopicJob){TASK_MOVE, from, to});
	topic_call_end(&call);
}
