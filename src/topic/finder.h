/* Finding a topic's rows by key. */
#ifndef WAREHOUSE_TOPIC_FINDER_H
#define WAREHOUSE_TOPIC_FINDER_H

#include "executor/spi.h"

#include "table/editor.h"
#include "table/key_index.h"
#include "topic/layout.h"

typedef struct TopicFinder
{
	/* The caller sets these. */
	const TopicLayout *layout;
	Relation table;
	Snapshot snapshot;
	const int *positions; /* of the columns to read, which begin with the key */
	int count;

	/* The last row that was found. */
	TopicRow row;
	StoredRow place;

	MemoryContext memory;
	KeyIndex *index; /* for a plain table */
	bool walks;		 /* one scan goes through the whole index */
	bool walk_has_entry;
	SPIPlanPtr lookup; /* for any other */
} TopicFinder;

/* A unique index on just the key, or InvalidOid. */
extern Oid topic_key_index(const TopicLayout *layout, Relation table);

/* Finders end in the opposite order to that in which they began. */
extern void topic_finder_begin(TopicFinder *finder, int64 most_keys);
extern void topic_finder_end(TopicFinder *finder);

/* Keys come in ascending order.  The row lasts until the next call, or the current memory does. */
extern bool topic_finder_find(TopicFinder *finder, TopicRow key);

#endif
