/*
 * A topic's table holds one day.  To build an earlier day of a reader, the run
 * moves the topic's rows back to that day, and forward again before it commits.
 * So no other transaction, and no crash, ever sees a topic on a past day.
 */
#include "postgres.h"

#include "storage/lmgr.h"

#include "catalog/ledger.h"
#include "citus/as_owner.h"
#include "pipeline/rewind.h"
#include "topic/merge.h"

typedef struct Move
{
	Table *topic;
	DateADT to; /* DATEVAL_NOEND for the day that it is merged through */
} Move;

static bool
move_topic(void *state)
{
	const Move *move = state;
	Table *topic = move->topic;
	DateADT as_of, from, to;

	/* No merge may move the topic under us.  One takes the table's lock before the ledger's. */
	if (move->to < topic_source(topic->relid).as_of)
		LockRelationOid(topic->relid, ShareRowExclusiveLock);
	ledger_hold(topic->relid);

	as_of = topic_source(topic->relid).as_of;
	from = topic->is_rewound ? topic->rewound_to : as_of;
	to = Min(move->to, as_of);
	if (from != to)
		topic_move(topic->relid, from, to);
	topic->is_rewound = to != as_of;
	topic->rewound_to = to;
	return true;
}

static int
compare_tables(const ListCell *a, const ListCell *b)
{
	Oid first = ((Input *) lfirst(a))->table->relid;
	Oid second = ((Input *) lfirst(b))->table->relid;

	return (first > second) - (first < second);
}

/* An error leaves the topic where it was.  All readers lock topics in the same order. */
ErrorData *
topics_rewind(const Table *reader, DateADT day)
{
	ErrorData *error = NULL;
	List *inputs = list_copy(reader->inputs);
	ListCell *cell;

	list_sort(inputs, compare_tables);
	foreach (cell, inputs)
	{
		const Input *input = lfirst(cell);

		if (error == NULL && input->kind == READS_TOPIC)
			error = run_as_owner(&input->table->definition, move_topic, &(Move){input->table, day});
	}
	return error;
}

bool
topics_are_rewound(const Table *reader)
{
	ListCell *cell;

	foreach (cell, reader->reads)
	{
		if (((Table *) lfirst(cell))->is_rewound)
			return true;
	}
	return false;
}

/* An error here ends the run, and its transaction with it. */
void
topics_restore(const Table *reader)
{
	ErrorData *error = topics_are_rewound(reader) ? topics_rewind(reader, DATEVAL_NOEND) : NULL;

	if (error != NULL)
		ReThrowError(error);
}
