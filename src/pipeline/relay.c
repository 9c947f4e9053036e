/*
 * Each share tells of its days in order, so their queues only need merging.  A
 * notice that a step raises comes before that step's news, and stays with it.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "pipeline/relay.h"
#include "pipeline/worker.h"

typedef struct Parcel
{
	bool is_notice;
	DateADT day; /* of its step; DATEVAL_NOEND while that is unknown, and after the last step */
	int size;
	char bytes[FLEXIBLE_ARRAY_MEMBER];
} Parcel;

typedef struct Queue
{
	List *parcels;
	int reported; /* so many at the front have been freed */
	int dated;	  /* so many have their day */
	bool has_ended;
	int steps_left; /* as last reported */
} Queue;

struct Relay
{
	const Table *node;
	int later_steps; /* of the nodes after this one, as planned */
	int shares;
	Queue queues[FLEXIBLE_ARRAY_MEMBER];
};

Relay *
relay_create(const Table *node, int shares, int later_steps)
{
	Relay *relay = palloc0(sizeof(Relay) + sizeof(Queue) * shares);

	relay->node = node;
	relay->later_steps = later_steps;
	relay->shares = shares;
	return relay;
}

static void
add_parcel(Relay *relay, Queue *queue, bool is_notice, StringInfo bytes)
{
	MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(relay));
	Parcel *parcel = palloc(sizeof(Parcel) + bytes->len);

	*parcel = (Parcel){is_notice, DATEVAL_NOEND, bytes->len};
	memcpy(parcel->bytes, bytes->data, bytes->len);
	queue->parcels = lappend(queue->parcels, parcel);
	MemoryContextSwitchTo(previous);
}

void
relay_add_news(Relay *relay, int share, const News *news)
{
	Queue *queue = &relay->queues[share];
	StringInfoData bytes;

	initStringInfo(&bytes);
	news_write(&bytes, news);
	add_parcel(relay, queue, false, &bytes);
	pfree(bytes.data);
	for (int i = Max(queue->dated, queue->reported);
		 news->kind != NEWS_KEPT && i < list_length(queue->parcels); i++)
		((Parcel *) list_nth(queue->parcels, i))->day = news->day;
	queue->dated = list_length(queue->parcels);
}

void
relay_add_notice(Relay *relay, int share, StringInfo notice)
{
	add_parcel(relay, &relay->queues[share], true, notice);
}

void
relay_end_share(Relay *relay, int share)
{
	relay->queues[share].has_ended = true;
}

static Parcel *
front_of(const Queue *queue)
{
	return queue->reported < list_length(queue->parcels) ? list_nth(queue->parcels, queue->reported)
														 : NULL;
}

/* NULL if a share may yet bring something earlier. */
static Queue *
next_queue(Relay *relay)
{
	Queue *next = NULL;

	for (Queue *queue = relay->queues; queue < relay->queues + relay->shares; queue++)
	{
		if (relay->shares > 1 && !queue->has_ended && queue->reported >= queue->dated)
			return NULL;
		if (front_of(queue) != NULL && (next == NULL || front_of(queue)->day < front_of(next)->day))
			next = queue;
	}
	return next;
}

static void
report_parcel(Relay *relay, Queue *queue, Parcel *parcel, Failures *failures)
{
	StringInfoData bytes = {.data = parcel->bytes, .len = parcel->size};
	int steps_left = relay->later_steps;
	News news;

	if (parcel->is_notice)
	{
		worker_repeat_notice(&bytes);
		return;
	}
	news = news_read(&bytes);
	queue->steps_left = news.steps_left;
	for (int i = 0; i < relay->shares; i++)
		steps_left += relay->queues[i].steps_left;
	report_news(failures, relay->node, &news, steps_left);
}

void
relay_flush(Relay *relay, Failures *failures)
{
	Queue *queue;

	while ((queue = next_queue(relay)) != NULL)
	{
		Parcel *parcel = front_of(queue);

		queue->reported++;
		report_parcel(relay, queue, parcel, failures);
		pfree(parcel);
	}
}
