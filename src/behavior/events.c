/* Timed events: collecting and sorting them. */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "behavior/events.h"

#define FIRST_CAPACITY 8
#define STACK_EVENTS 256

void
event_list_init(EventList *list, MemoryContext context)
{
	list->events = MemoryContextAlloc(context, FIRST_CAPACITY * sizeof(Event));
	list->count = 0;
	list->capacity = FIRST_CAPACITY;
}

void
event_list_reserve(EventList *list, size_t more)
{
	if (list->count + more <= list->capacity)
		return;
	list->capacity = pg_nextpower2_size_t(list->count + more);
	list->events = repalloc_huge(list->events, list->capacity * sizeof(Event));
}

void
event_list_export(const EventList *list, StringInfo out)
{
	/* A list that is too long for a bytea must fail there, and not wrap around. */
	size_t size = Min(list->count * sizeof(Event), PG_INT32_MAX);

	appendBinaryStringInfo(out, (const char *) list->events, (int) size);
}

/* Appends the events that make up the rest of the message. */
void
event_list_import(EventList *list, StringInfo in)
{
	int size = in->len - in->cursor;

	event_list_reserve(list, size / sizeof(Event));
	pq_copymsgbytes(in, (char *) (list->events + list->count), size);
	list->count += size / sizeof(Event);
}

static inline const Event *
end_of_run(const Event *event, const Event *end)
{
	if (event < end)
		for (event++; event < end && event[-1].at <= event->at;)
			event++;
	return event;
}

/* Merges [left, middle) and [middle, end).  Which side is next is unpredictable: no branch. */
static inline void
merge_runs(const Event *left, const Event *middle, const Event *end, Event *out)
{
	const Event *right = middle;

	while (left < middle && right < end)
	{
		size_t from_right = right->at < left->at;

		*out++ = left[(right - left) & -from_right];
		right += from_right;
		left += 1 - from_right;
	}
	if (left == middle)
	{
		left = right;
		middle = end;
	}
	while (left < middle)
		*out++ = *left++;
}

/*
 * Sorts by time.  Events tend to arrive as one ordered run from each process that scanned the
 * table, so this merges the runs that it finds.
 */
void
events_sort(Event *events, size_t count)
{
	Event stack[STACK_EVENTS];
	const Event *middle = end_of_run(events, events + count);

	if (middle == events + count)
		return;

	Event *spare = count <= STACK_EVENTS
					   ? stack
					   : MemoryContextAllocHuge(CurrentMemoryContext, count * sizeof(Event));
	Event *from = events;
	Event *to = spare;

	for (;;)
	{
		const Event *end = from + count;
		Event *merged = to;
		int runs = 0;

		for (const Event *left = from; left < end; runs = Min(runs + 1, 2))
		{
			const Event *right_end = end_of_run(middle, end);

			merge_runs(left, middle, right_end, to + (left - from));
			left = right_end;
			middle = end_of_run(left, end);
		}
		to = from;
		from = merged;
		if (runs == 1)
			break;
		middle = end_of_run(from, from + count);
		CHECK_FOR_INTERRUPTS();
	}
	if (from != events)
		memcpy(events, from, count * sizeof(Event));
	if (spare != stack)
		pfree(spare);
}
