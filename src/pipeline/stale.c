/*
 * Marks the days that changes to a node's inputs have made stale.
 *
 * A node keeps a cursor into each input's numbered changes, and moves it in the
 * transaction that stores the marks.  So the work follows what has changed, not
 * the length of the ledger, and a change that commits during a build is still
 * ahead of the cursor afterwards.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pipeline/plan.h"
#include "pipeline/reach.h"

typedef struct Changes
{
	const Table *input;
	List *list; /* of LedgerDay */

	/* With no cursor yet, the clock has to tell which changes a day has seen. */
	bool by_clock;
} Changes;

static void
mark_stale(Table *node, DateADT day, const Table *cause)
{
	AgendaDay *entry = agenda_day(node->agenda, day);

	if (entry->mark == MARK_NONE)
	{
		entry->mark = MARK_STALE;
		entry->cause = cause;
		entry->visited = false;
	}
}

static bool
is_news(const Changes *changes, const LedgerDay *change, TimestampTz built)
{
	return !changes->by_clock || change->changed_at >= built;
}

/* The newest day, up to this one, that has changed since it was built; or DATEVAL_NOBEGIN. */
static DateADT
newest_change(const Changes *changes, DateADT day, TimestampTz built, bool *begins_here)
{
	DateADT newest = DATEVAL_NOBEGIN;
	ListCell *cell;

	*begins_here = false;
	foreach (cell, changes->list)
	{
		LedgerDay *change = lfirst(cell);

		if (change->day <= Min(day, change->changed_through) && is_news(changes, change, built))
		{
			newest = Max(newest, Min(day, change->changed_through));
			*begins_here |= change->day == day;
		}
	}
	return newest;
}

static void
mark_days(Graph *graph, Table *node, const Changes *changes, DateADT newest)
{
	bool own = changes->input == node;
	DateADT first = DATEVAL_NOEND;
	LedgerDay *oldest;
	ListCell *cell;

	foreach (cell, changes->list)
		first = Min(first, ((LedgerDay *) lfirst(cell))->day + own);
	if (first > newest)
		return;
	oldest = ledger_next_built(node->relid, DATEVAL_NOBEGIN);

	for (DateADT day = first; day <= newest; day++)
	{
		bool done = day_is_done(node, day);
		TimestampTz built = changes->by_clock ? built_at(node, done ? day : newest) : DT_NOBEGIN;
		bool begins_here;
		DateADT changed = newest_change(changes, day - own, built, &begins_here);

		/* What is merged or upserted stands for the days in between as well. */
		bool covered = done || (node_merges(node) && begins_here) ||
					   (node->kind != NODE_DAILY && oldest != NULL && day > oldest->day);

		CHECK_FOR_INTERRUPTS();
		if (covered && changed != DATEVAL_NOBEGIN &&
			(changed == day || changed >= reach_of(graph, node, changes->input, day).first))
			mark_stale(node, day, changes->input);
	}
}

/* A table has one day to build: the newest. */
static DateADT
day_of_table(const Table *node, DateADT newest)
{
	DateADT owed = agenda_marked(node->agenda).last;

	return node->agenda->in_group ? newest : Max(Max(newest, owed), node->agenda->asked.last);
}

static void
mark_table(Table *node, const Changes *changes, DateADT newest)
{
	TimestampTz built = built_at(node, newest);
	bool stale = false;
	ListCell *cell;

	foreach (cell, changes->list)
		stale |= is_news(changes, lfirst(cell), built);

	/* A first merge, or new values in overwrite columns, change no day but do change the rows. */
	if (node_merges(changes->input) && node->agenda->pretend_newest == DATEVAL_NOBEGIN)
	{
		LedgerDay *merged = ledger_newest_built(changes->input->relid);

		stale |=
			merged != NULL && merged->built_at > built && merged->built_at < GetCurrentTimestamp();
	}
	if (stale)
		mark_stale(node, day_of_table(node, newest), changes->input);
}

static void
gather_table_marks(Table *node, DateADT newest)
{
	Agenda *agenda = node->agenda;
	DateADT day = day_of_table(node, newest);
	Mark gravest = MARK_NONE;

	for (int i = 0; i < agenda->count && agenda->days[i].day < day; i++)
	{
		gravest = Max(gravest, agenda->days[i].mark);
		agenda->days[i].mark = MARK_NONE;
	}
	if (gravest != MARK_NONE)
	{
		AgendaDay *entry = agenda_day(agenda, day);

		entry->mark = Max(entry->mark, gravest);
	}
}

/* Moves the cursors past the changes that it returns. */
static Changes
take_changes(Table *node, int number, bool needed)
{
	Agenda *agenda = node->agenda;
	const Table *input = list_nth(node->inputs, number);
	List *pretended = input->agenda->pretend_changes;
	int64 cursor = agenda->cursors[number];
	Changes changes = {.input = input, .by_clock = cursor == NO_CURSOR};

	if (!needed)
		cursor = ledger_last_change(input->relid);
	else if ((changes.list = ledger_changes_since(input->relid, cursor)) != NIL)
		cursor = ((LedgerDay *) llast(changes.list))->change_number;
	cursor = Max(cursor, 0);
	agenda->cursors_moved |= cursor != agenda->cursors[number];
	agenda->cursors[number] = cursor;

	changes.list =
		list_concat(changes.list, list_copy_tail(pretended, agenda->pretend_cursors[number]));
	agenda->pretend_cursors[number] = list_length(pretended);
	return changes;
}

void
plan_absorb(Graph *graph, Table *node)
{
	DateADT newest;

	if (!node->agenda->selected)
		return;
	newest = newest_done(node);
	if (node->kind == NODE_TABLE)
		gather_table_marks(node, newest);
	for (int i = 0; i < list_length(node->inputs); i++)
	{
		Changes changes = take_changes(node, i, newest != DATEVAL_NOBEGIN);

		/* An upsert's replay has already gone through the days that its own changes reach. */
		if (newest == DATEVAL_NOBEGIN || (changes.input == node && node->kind != NODE_DAILY))
			continue;
		if (node->kind == NODE_TABLE)
			mark_table(node, &changes, newest);
		else
			mark_days(graph, node, &changes, newest);
	}
}
