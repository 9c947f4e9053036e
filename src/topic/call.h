/* A topic that is open for the length of one call. */
#ifndef WAREHOUSE_TOPIC_CALL_H
#define WAREHOUSE_TOPIC_CALL_H

#include "slice/slice.h"
#include "topic/apply.h"

typedef enum TopicAccess
{
	TOPIC_COMPARE, /* waits for no merge, and leaves the daily sums closed */
	TOPIC_MOVE,	   /* locks out other writers */
	TOPIC_MERGE	   /* also shapes the tables to the source */
} TopicAccess;

typedef struct TopicCall
{
	Topic topic;
	const char *name;
	Definition definition;
	TopicLayout *layout;
	TopicTables tables;

	MemoryContext caller_memory;
	MemoryContext memory;
	int settings;
} TopicCall;

/* Checks rights and locks.  Until the end, the call has its own memory, settings and snapshot. */
extern void topic_call_begin(TopicCall *call, Oid target, TopicAccess access);
extern void topic_call_end(TopicCall *call);

/* Does a job wherever the rows are: here, or beside every shard.  The next job sees its writes. */
extern TopicResult topic_call_apply(TopicCall *call, TopicJob job);

extern Slicing topic_slicing(const Topic *topic, Oid source, pg_tz *zone);

#endif
