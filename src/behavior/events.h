/* Timed events: collecting and sorting them. */
#ifndef WAREHOUSE_EVENTS_H
#define WAREHOUSE_EVENTS_H

#include "lib/stringinfo.h"

typedef struct Event
{
	int64 at;
	union
	{
		int64 value; /* a trail's event code, or the row's marks: a bit for each condition met */
		const uint8 *detail; /* see detail.h */
	};
} Event;

typedef struct EventList
{
	Event *events;
	size_t count;
	size_t capacity;
} EventList;

extern void event_list_init(EventList *list, MemoryContext context);
extern void event_list_reserve(EventList *list, size_t more);
extern void event_list_export(const EventList *list, StringInfo out);
extern void event_list_import(EventList *list, StringInfo in);
extern void events_sort(Event *events, size_t count);

/* Assigned as a whole, a new event is first put together on the stack, which stalls a hot loop. */
static inline void
event_copy(Event *to, Event event)
{
	to->at = event.at;
	to->value = event.value;
}

static inline void
event_list_add(EventList *list, int64 at, int64 value)
{
	if (unlikely(list->count == list->capacity))
		event_list_reserve(list, 1);
	event_copy(&list->events[list->count++], (Event){at, {value}});
}

#endif
