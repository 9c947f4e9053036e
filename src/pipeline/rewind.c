/*
 * A topic's table holds one day.  To build an earlier day of a reader, the run
 * moves the topic's rows back to that day, and forward again before it commits.
 * So no other transaction, and no crash, ever sees a topic on a past day.
 */
#include "postgres.h"

#include "citus/as_owner.h"
#include "pipeline/rewind.h"
#include "topic/move.h"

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

	if (topic->mover == NULL)
		topic->mover = topic_mover_create(topic->relid, topic->agenda->memory);
	topic_move(topic->mover, move->to);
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

const char *
topic_that_has_moved_on(const Table *reader, DateADT day)
{
	ListCell *cell;

	foreach (cell, reader->inputs)
	{
		const Input *input = lfirst(cell);

		if (input->kind == READS_TOPIC && day < input->table->agenda->newest &&
			day < topic_first_past_day(input->table->relid))
			return psprintf("%s can no longer show that day", input->table->name);
	}
	return NULL;
}

bool
topics_visit(const Table *reader, DateADT day)
{
	ErrorData *error;

	if (topic_that_has_moved_on(reader, day) != NULL)
		return false;
	if ((error = topics_rewind(reader, day)) != NULL)
		ReThrowError(error);
	return true;
}

void
topics_end_visits(const Table *reader, DateADT day)
{
	ListCell *cell;

	foreach (cell, reader->inputs)
	{
		const Input *input = lfirst(cell);

		if (input->kind == READS_TOPIC)
			topic_note_day(input->table->mover, day);
	}
}

static bool
any_topic(const Table *reader, bool (*test)(const TopicMover *mover))
{
	ListCell *cell;

	foreach (cell, reader->reads)
	{
		const TopicMover *mover = ((Table *) lfirst(cell))->mover;

		if (mover != NULL && test(mover))
			return true;
	}
	return false;
}

bool
topics_put_off_commit(const Table *reader)
{
	return any_topic(reader, topic_is_moved) && !any_topic(reader, topic_needs_commit);
}

/* An error here ends the run, and its transaction with it. */
void
topics_restore(const Table *reader)
{
	ErrorData *error =
		any_topic(reader, topic_is_moved) ? topics_rewind(reader, DATEVAL_NOEND) : NULL;

	if (error != NULL)
		ReThrowError(error);
}
