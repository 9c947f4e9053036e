/* Decides whether an open day is built, waits, or is left as it is. */
#include "postgres.h"

#include "miscadmin.h"

#include "pipeline/plan.h"
#include "pipeline/reach.h"
#include "table/relation.h"

static const char *
reason_to_build(const AgendaDay *entry)
{
	static const char *const wishes[] = {
		[WISH_MISSING] = "missing",
		[WISH_CATCH_UP] = "catching up",
		[WISH_UNFINISHED] = "built before the day ended",
		[WISH_LOOKBACK] = "lookback",
		[WISH_RETRY] = "was empty",
		[WISH_REBUILD] = "rebuild",
		[WISH_REDEFINED] = "defined anew",
	};

	if (entry->wish == WISH_REBUILD)
		return wishes[entry->wish];
	switch (entry->mark)
	{
		case MARK_NONE:
			return wishes[entry->wish];
		case MARK_STALE:
			if (entry->wish == WISH_MISSING)
				return wishes[entry->wish];
			return entry->cause ? psprintf("%s changed", entry->cause->name) : "stale";
		case MARK_FAILED:
			return "failed before";
		case MARK_HELD:
			return "held back before";
		default:
			return "waited before";
	}
}

static bool
is_expired(const Table *table, DateADT day)
{
	LedgerDay *recorded = ledger_find(table->relid, day);

	return recorded != NULL && recorded->expired;
}

/* An upsert replays the days after its own, which would otherwise be undone. */
static DateADT
last_day_read(const Step *step)
{
	return step->node->kind == NODE_UPSERT ? step->days.last : step->day;
}

/* Why the input can no longer give the day what it needs, or NULL. */
static const char *
input_is_gone(const Step *step, const Table *input, bool is_history)
{
	LedgerDay *expired;
	Reach reach;

	if (input->kind == NODE_TOPIC && newest_done(input) > step->day)
		return psprintf("%s has moved on to %s", input->name, day_text(newest_done(input)));
	expired = ledger_newest_expired(input->relid, last_day_read(step));
	if (expired == NULL || (expired->day < step->day && !is_history))
		return NULL;
	if (expired->day < step->day)
	{
		reach = reach_of(step->graph, step->node, input, step->day);
		if (expired->day < reach.first)
			return NULL;
		if (!reach.stated)
			return psprintf("retention has removed %s from %s, and \"reads_days\" does not rule out"
							" that it reads that day",
							day_text(expired->day), input->name);
	}
	return psprintf("retention has removed %s from %s", day_text(expired->day), input->name);
}

/* Whether any of the days is before yesterday, and was built with rows. */
static bool
has_past_rows(const Table *node, DateADT first, DateADT last)
{
	ListCell *cell;

	foreach (cell, ledger_built_days(node->relid, first, Min(last, node_yesterday(node) - 1)))
	{
		if (((LedgerDay *) lfirst(cell))->rows != 0)
			return true;
	}
	return false;
}

/* History is never replaced by worse, or invented. */
static const char *
reason_to_leave(const Step *step)
{
	Table *node = step->node;
	DateADT yesterday = node_yesterday(node);
	bool is_history = has_past_rows(node, step->day, step->day);
	ListCell *cell;

	if (is_expired(node, step->day))
		return psprintf("retention has removed it from %s", node->name);
	if (!node->uses_day && node->kind == NODE_DAILY && step->day < yesterday)
		return "its query has no $1 that picks rows, so it would give today's rows";
	if (!node->uses_day && node->kind == NODE_ZIPPER &&
		(step->day < yesterday || step->day < newest_done(node)))
		return "its source has no day column, so it would give today's rows";
	if (node->reads_foreign && has_past_rows(node, step->day, last_day_read(step)))
		return "it came from a foreign table, which may have changed since";
	foreach (cell, node->inputs)
	{
		const char *reason = input_is_gone(step, lfirst(cell), is_history);

		if (reason != NULL)
			return reason;
	}
	return NULL;
}

static void
wait_for(Step *step, const Table *table, const AgendaDay *entry)
{
	static const char *const states[] = {
		[MARK_STALE] = "is stale",
		[MARK_WAITING] = "is not built",
		[MARK_BLOCKED] = "is blocked by a failure",
		[MARK_HELD] = "is held back by a check",
		[MARK_FAILED] = "failed",
	};

	step->action = ACTION_WAIT;
	step->mark = mark_is_failure(entry->mark) ? MARK_BLOCKED : MARK_WAITING;
	step->reason = psprintf("%s %s for %s", table->name, states[entry->mark], day_text(entry->day));
}

/* Whether a failure of the input on an earlier day spoils this one. */
static bool
failure_reaches(const Step *step, const Table *input, DateADT failed)
{
	Reach reach;

	if (node_is_sequential(input))
		return true;
	reach = reach_of(step->graph, step->node, input, step->day);
	return reach.stated ? failed >= reach.first : step->node->kind == NODE_TABLE;
}

/* The first marked day of the input that the step must wait for. */
static const AgendaDay *
unsettled_day(const Step *step, const Table *input)
{
	const Agenda *agenda = input->agenda;
	DateADT last = last_day_read(step);

	for (int i = 0; i < agenda->count; i++)
	{
		const AgendaDay *entry = &agenda->days[i];

		if (entry->mark == MARK_NONE || (entry->day > last && input->kind != NODE_TABLE))
			continue;
		if (entry->day == step->day || input->kind == NODE_TABLE)
			return entry;
		if (mark_is_failure(entry->mark) &&
			(entry->day > step->day || failure_reaches(step, input, entry->day)))
			return entry;
	}
	return NULL;
}

static bool
is_built_for(const Step *step, const Table *input)
{
	if (input->kind == NODE_TABLE || (step->node->kind == NODE_TABLE && !step->node->uses_day))
		return newest_done(input) != DATEVAL_NOBEGIN;
	if (input->kind == NODE_DAILY)
		return step->day < input->first_day || day_is_done(input, step->day);
	return newest_done(input) >= step->day;
}

static void
consider_input(Step *step, const Table *input)
{
	const AgendaDay *entry = unsettled_day(step, input);

	if (entry != NULL)
		wait_for(step, input, entry);
	else if (!step->force && !is_built_for(step, input))
	{
		entry = agenda_find(input->agenda, step->day);
		wait_for(step, input, &(AgendaDay){.day = step->day, .mark = MARK_WAITING});

		/* That day will never come. */
		if (entry != NULL && entry->left)
		{
			step->action = ACTION_LEAVE;
			step->mark = MARK_NONE;
		}
	}
}

/* Whether the day reads the earlier one, which a check holds back, from a table outside. */
static bool
reads_held_day(const Step *step, DateADT held)
{
	ListCell *cell;

	foreach (cell, step->node->inputs)
	{
		const Table *input = lfirst(cell);

		if (table_holds_back(input) && failure_reaches(step, input, held))
			return true;
	}
	return false;
}

static void
consider_earlier_days(Step *step)
{
	const Table *node = step->node;
	const Agenda *agenda = node->agenda;

	for (int i = 0; i < agenda->count && agenda->days[i].day < step->day; i++)
	{
		const AgendaDay *entry = &agenda->days[i];
		bool in_the_way;

		if (entry->mark == MARK_NONE)
			continue;
		if (node_is_sequential(node))
			in_the_way = mark_is_failure(entry->mark) || entry->day > newest_done(node);
		else
			in_the_way = entry->mark == MARK_HELD && reads_held_day(step, entry->day);
		if (in_the_way)
		{
			wait_for(step, node, entry);
			return;
		}
	}
}

static DayRange
days_of_step(const Table *node, DateADT day)
{
	if (node->kind == NODE_TABLE)
		return (DayRange){DATEVAL_NOBEGIN, day};
	if (node->kind == NODE_UPSERT ||
		(node->kind == NODE_ZIPPER && node->uses_day && !node->snapshots))
		return (DayRange){day, Max(day, newest_done(node))};
	return (DayRange){day, day};
}

static bool
wish_was_granted(const Table *node, const AgendaDay *entry)
{
	if (entry->wish == WISH_MISSING || entry->wish == WISH_CATCH_UP)
		return day_is_done(node, entry->day);
	return entry->wish == WISH_NONE || built_at(node, entry->day) != entry->wished_over;
}

Step
plan_decide(Graph *graph, Table *node, DateADT day)
{
	Agenda *agenda = node->agenda;
	AgendaDay *entry = agenda_day(agenda, day);
	Step step = {
		.graph = graph,
		.node = node,
		.day = day,
		.days = days_of_step(node, day),
		.action = ACTION_BUILD,
		.reason = reason_to_build(entry),
		.force = agenda->force && (node->kind == NODE_TABLE || days_include(agenda->asked, day)),
		.retry = entry->wish == WISH_RETRY && entry->mark == MARK_NONE,
	};
	const char *reason;
	ListCell *cell;

	if ((entry->mark == MARK_NONE && wish_was_granted(node, entry)) ||
		(node->model != NULL && day < node->first_day))
		step.action = ACTION_NONE;
	else if (!agenda->permitted)
	{
		step.action = ACTION_SKIP;
		step.reason = psprintf("it needs the rights of its owner, \"%s\"",
							   GetUserNameFromId(owner_of(node->relid), false));
	}
	else if (agenda->outdated)
	{
		step.action = ACTION_WAIT;
		step.mark = MARK_WAITING;
		step.reason = "it was defined anew during this run";
	}
	else if (!step.force && node->kind != NODE_TABLE && (reason = reason_to_leave(&step)) != NULL)
	{
		step.action = ACTION_LEAVE;
		step.reason = reason;
	}
	else if (node->problem == NULL)
	{
		foreach (cell, node->inputs)
		{
			const Table *input = lfirst(cell);

			if (step.action == ACTION_BUILD && input->kind != NOT_A_NODE && input != node)
				consider_input(&step, input);
		}
	}
	if (step.action == ACTION_BUILD)
		consider_earlier_days(&step);

	/* Nothing is owed for a day that is only being tried again. */
	if (step.retry && step.action != ACTION_BUILD && step.action != ACTION_SKIP)
	{
		step.action = ACTION_NONE;
		step.mark = MARK_NONE;
	}
	return step;
}
