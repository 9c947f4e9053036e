/* Sums a source's rows for each key and day. */
#ifndef WAREHOUSE_TOPIC_SUMMER_H
#define WAREHOUSE_TOPIC_SUMMER_H

#include "table/key_sort.h"
#include "topic/totals.h"

typedef struct Summer
{
	const TopicLayout *layout;
	KeySort *rows; /* the caller fills it with source_read(), and finishes and ends it */
	TopicRow daily;
	int64 *latest_times;
} Summer;

extern Summer *summer_begin(const TopicLayout *layout);

/*
 * The sums of the day at the head of the rows, whose key the caller has kept a
 * copy of.  The row lasts until the next call, and its values in the current
 * memory context.
 */
extern TopicRow summer_next(Summer *summer, TopicRow key);

#endif
