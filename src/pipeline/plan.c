/*
 * Nodes take turns, each after its inputs.  In its turn a node
 *
 * 1. loads its agenda, and compares its inputs, which marks the stale days;
 * 2. adds the days that are due for another reason;
 * 3. takes a step for each open day, oldest first: it builds the day, waits for
 *    an input, or leaves the day as it is;
 * 4. lists the days that are still not fresh, for its readers.
 *
 * A run carries the steps out.  A plan only supposes that they succeed, and that
 * each changes its day, so it may show steps that a run finds it can spare.
 * This file changes nothing but agendas in memory.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "catalog/ledger.h"
#include "citus/as_owner.h"
#include "pipeline/affected.h"
#include "pipeline/check.h"
#include "pipeline/compare.h"
#include "pipeline/due.h"
#include "pipeline/input.h"
#include "pipeline/keep.h"
#include "pipeline/plan.h"
#include "pipeline/trouble.h"
#include "table/day_tally.h"
#include "table/relation.h"

typedef struct Comparison
{
	Table *node;
	Storing storing;
} Comparison;

static bool
compare_as_owner(void *state)
{
	const Comparison *comparison = state;

	comparison->node->methods->compare(comparison->node, comparison->storing);
	return comparison->storing != STORE_NOTHING;
}

static char *
lasting(const Table *node, const char *text)
{
	return (char *) agenda_text(node->agenda, text);
}

/* A node that cannot be compared is broken for the rest of the run. */
void
turn_compare(Table *node, Storing storing)
{
	ErrorData *error;

	if (node->problem != NULL || (error = run_as_owner(&node->definition, compare_as_owner,
													   &(Comparison){node, storing})) == NULL)
		return;
	node->problem = MemoryContextAllocZero(node->agenda->memory, sizeof(ErrorData));
	node->problem->sqlerrcode = error->sqlerrcode;
	node->problem->message = lasting(node, error->message);
	node->problem->detail = lasting(node, error->detail);
	node->problem->hint = lasting(node, error->hint);
	agenda_load_marks(node->agenda);
}

static void
load_agenda(Table *node)
{
	Agenda *agenda = node->agenda;
	LedgerDay *newest = node->methods->has_days ? NULL : ledger_newest_built(node->relid);

	agenda->count = 0;
	agenda->oldest = agenda->stuck = DATEVAL_NOEND;
	agenda->first_delivered = agenda->first_awaited = DATEVAL_NOEND;
	agenda->newest = agenda->visited = DATEVAL_NOBEGIN;
	agenda->days_at_once = node->is_picture ? 1 : node->methods->days_at_once;
	agenda->has_news = false;
	agenda->held_days = agenda->supposed_days = NIL;
	agenda_load_ledger(agenda, newest != NULL ? (DayRange){newest->day, newest->day} : ALL_DAYS);
	agenda_load_marks(agenda);
}

void
turn_begin(Table *node, Storing storing)
{
	load_agenda(node);
	turn_compare(node, storing);
	node->agenda->first = node_first_day(node);
}

static const char *
reason_to_build(const AgendaDay *entry)
{
	static const char *const reasons[] = {
		[DAY_FRESH] = "was empty",		 [DAY_KEPT] = "was kept",
		[DAY_STALE] = "stale",			 [DAY_WAITING] = "waited before",
		[DAY_BLOCKED] = "waited before", [DAY_HELD] = "held back before",
		[DAY_FAILED] = "failed before",
	};
	const Mark *mark = &entry->mark;

	if (mark->standing == DAY_STALE && mark->cause != NULL)
		return mark->cause;
	return entry->due != NULL && mark->standing <= DAY_STALE ? entry->due : reasons[mark->standing];
}

/* An earlier day of the node itself may be in the way too. */
static Obstacle
own_obstacle(const Table *node, DateADT day)
{
	const Agenda *agenda = node->agenda;
	ListCell *held, *cell;

	if (agenda->stuck < day)
		return (Obstacle){node, agenda->stuck, agenda_find(agenda, agenda->stuck)->mark.standing};
	foreach (held, agenda->held_days)
	{
		foreach (cell, node->inputs)
		{
			const Input *input = lfirst(cell);

			if (input->checked != NIL && input_covers(node, input, day, lfirst_int(held)))
				return (Obstacle){node, lfirst_int(held), DAY_HELD};
		}
	}
	return (Obstacle){0};
}

static Step
instead(Step step, Action action, Standing standing, const char *reason)
{
	step.action = action;
	step.standing = standing;
	step.reason = reason;
	return step;
}

static Step
decide(Table *node, const AgendaDay *entry)
{
	const Agenda *agenda = node->agenda;
	Step step = {
		.node = node,
		.days = list_make1_int(entry->day),
		.day = entry->day,
		.action = ACTION_BUILD,
		.reason = reason_to_build(entry),
		.force =
			agenda->force && (!node->methods->has_days || days_include(agenda->asked, entry->day)),
		.retry = entry->due == NULL && entry->mark.standing == DAY_FRESH,
	};
	const char *kept = node->problem == NULL ? reason_to_keep(node, entry) : NULL;
	Obstacle obstacle;

	/* Nothing is owed for a day that was only asked for again. */
	if (kept != NULL)
		return instead(
			step, ACTION_LEAVE,
			entry->mark.standing != DAY_FRESH || entry->unfinished ? DAY_KEPT : DAY_FRESH, kept);
	if (!agenda->permitted)
		return instead(step, ACTION_SKIP, Max(entry->mark.standing, DAY_WAITING),
					   psprintf("it needs the rights of its owner, \"%s\"",
								GetUserNameFromId(owner_of(node->relid), false)));
	if (agenda->outdated)
		return instead(step, ACTION_WAIT, DAY_WAITING, "it was defined anew during this run");
	if (entry->day >= agenda->first_awaited && node->problem == NULL)
		return instead(step, ACTION_WAIT, DAY_WAITING, "no file has come for it");

	obstacle = node->problem == NULL ? obstacle_to(node, entry->day, true) : (Obstacle){0};
	if (obstacle.standing < DAY_STALE)
		obstacle = own_obstacle(node, entry->day);
	if (obstacle.standing >= DAY_STALE)
		return instead(step, ACTION_WAIT, Max(standing_behind(obstacle), DAY_WAITING),
					   obstacle_describe(obstacle));
	return step;
}

/* A node that accumulates takes its stale days together, and as many new ones as it may. */
static bool
has_room_for(const Step *step, DateADT day)
{
	const Agenda *agenda = step->node->agenda;

	return step->node->methods->accumulates && step->action == ACTION_BUILD &&
		   (!step->retry || step->node->model == NULL) &&
		   (day <= agenda->newest || list_length(step->days) < agenda->days_at_once);
}

/* Returns false when no day is left.  The step stays the next until it is settled. */
bool
turn_next_step(Table *node, Step *step)
{
	Agenda *agenda = node->agenda;

	*step = (Step){0};
	for (int i = agenda_locate(agenda, agenda->visited + 1); i < agenda->count; i++)
	{
		const AgendaDay *entry = &agenda->days[i];
		Step next;

		CHECK_FOR_INTERRUPTS();
		if (!day_is_open(entry) || !agenda_has_day_in_share(agenda, entry->day))
			continue;
		if (step->days != NIL && !has_room_for(step, entry->day))
			break;
		next = decide(node, entry);

		/* A day that is only being tried again takes no step if it cannot be built. */
		if (next.retry && next.action != ACTION_BUILD)
			continue;
		if (step->days != NIL &&
			(next.action != ACTION_BUILD || (next.retry && node->model != NULL)))
			break;
		if (step->days == NIL || step->retry)
			*step = next;
		else
		{
			step->days = lappend_int(step->days, entry->day);
			step->day = entry->day;
			step->force |= next.force;
		}
	}
	return step->days != NIL;
}

/* After a step of several days has failed, half as many are tried, to find the day at fault. */
bool
turn_split_step(const Step *step)
{
	Agenda *agenda = step->node->agenda;

	if (list_length(step->days) == 1 || step->day <= agenda->newest)
		return false;
	agenda->days_at_once = list_length(step->days) / 2;
	return true;
}

/* What reads the rebuilt day is stale in turn. */
static void
mark_built_readers(Table *node, const Input *input, DateADT changed)
{
	Agenda *agenda = node->agenda;

	if (node->model == NULL)
	{
		if (changed <= agenda->newest && input->kind == READS_DAYS)
			agenda_day(agenda, changed)->due = input->changed;
		return;
	}
	for (int i = 0; i < agenda->count && agenda->days[i].day <= agenda->newest; i++)
	{
		AgendaDay *entry = &agenda->days[i];

		if (entry->built && !entry->expired && input_covers(node, input, entry->day, changed))
			mark_stale(entry, input->changed, false);
	}
}

static void
settle_built_day(const Build *build, DateADT day)
{
	Table *node = build->step->node;
	Agenda *agenda = node->agenda;
	AgendaDay *entry = agenda_day(agenda, day);
	bool may_lack_rows = node_is_daily(node) && !day_was_built_whole(node, entry);
	ListCell *cell;

	/* No later step undoes an edit to a table that accumulates. */
	entry->mark = (Mark){.flaw = node->methods->accumulates ? entry->mark.flaw : NULL};
	for (int i = 0; !node->methods->has_days && i < agenda->count; i++)
		agenda->days[i].mark = (Mark){.flaw = agenda->days[i].mark.flaw};
	entry->built = true;
	entry->expired = entry->has_rows = false;
	agenda->oldest = Min(agenda->oldest, day);
	agenda->newest = Max(agenda->newest, day);
	if (build->flaw != NULL && day == linitial_int(build->step->days))
		entry->mark.flaw = agenda_text(agenda, build->flaw);
	if (may_lack_rows)
		note_what_was_gone(node, entry, build->step->force);
	foreach (cell, node->inputs)
	{
		Input *input = lfirst(cell);

		if (input->table != node)
			continue;

		/* It had expired, and force has brought it back. */
		input->gone = list_delete_ptr(input->gone, day_tally_find(input->gone, day));
		if (build->changed && day < agenda->newest)
			mark_built_readers(node, input, day);
	}
}

static Standing
standing_after(const Build *build)
{
	const CheckFailure *failure = build->failed_check;

	if (build->error == NULL)
		return build->step->standing;
	return failure != NULL && failure->table != build->step->node ? DAY_HELD : DAY_FAILED;
}

static void
settle_unbuilt_day(const Build *build)
{
	const Step *step = build->step;
	Agenda *agenda = step->node->agenda;
	AgendaDay *entry = agenda_day(agenda, step->day);
	Standing standing = standing_after(build);
	MemoryContext previous = MemoryContextSwitchTo(agenda->memory);

	entry->mark.standing = standing;
	entry->mark.cause =
		standing == DAY_FRESH || build->error != NULL ? NULL : pstrdup(step->reason);
	if (standing == DAY_HELD && build->failed_check != NULL)
		agenda->held_days = lappend_int(agenda->held_days, build->failed_check->day);
	if (node_is_sequential(step->node) && standing >= DAY_WAITING &&
		(standing >= DAY_BLOCKED || step->day > agenda->newest))
		agenda->stuck = Min(agenda->stuck, step->day);
	MemoryContextSwitchTo(previous);
}

void
turn_settle(const Build *build)
{
	const Step *step = build->step;
	Agenda *agenda = step->node->agenda;
	ListCell *cell;

	agenda->visited = step->day;
	if (step->action != ACTION_BUILD || build->error != NULL)
	{
		Assert(list_length(step->days) == 1);
		settle_unbuilt_day(build);
		return;
	}
	foreach (cell, build->days != NIL ? step->days : NIL)
		settle_built_day(build, lfirst_int(cell));
	foreach (cell, build->held_days)
	{
		AgendaDay *entry = agenda_day(agenda, lfirst_int(cell));

		entry->mark = (Mark){DAY_HELD, agenda_text(agenda, build->gap)};
		entry->has_rows = true;
	}
}

int
turn_steps_left(const Table *node)
{
	const Agenda *agenda = node->agenda;
	int days = 0;

	for (int i = agenda_locate(agenda, agenda->visited + 1); i < agenda->count; i++)
		days += (agenda->days[i].due != NULL || agenda->days[i].mark.standing > DAY_KEPT) &&
				agenda_has_day_in_share(agenda, agenda->days[i].day);
	return node->methods->accumulates && days > 0 ? (days - 1) / agenda->days_at_once + 1 : days;
}

void
turn_end(Table *node)
{
	node->agenda->first = node_first_day(node);
	troubles_collect(node, false);
}

/* Ends a turn that other processes have taken, from what they stored. */
void
turn_recall(Table *node)
{
	load_agenda(node);
	turn_end(node);
}

static void
suppose_inputs_changed(Table *node)
{
	ListCell *cell, *builder, *day;

	foreach (cell, node->agenda->newest != DATEVAL_NOBEGIN ? node->inputs : NIL)
	{
		const Input *input = lfirst(cell);

		foreach (builder, input->builders)
		{
			List *days = ((Table *) lfirst(builder))->agenda->supposed_days;
			List *early = NIL;

			foreach (day, days)
			{
				CHECK_FOR_INTERRUPTS();
				mark_built_readers(node, input, lfirst_int(day));
				if (lfirst_int(day) < input->oldest)
					early = lappend_int(early, lfirst_int(day));
			}
			mark_early_arrivals(node, input, early, input->oldest == DATEVAL_NOEND);
		}
	}
}

/* Only the broken nodes fail.  The steps are in the current memory context. */
List *
turn_suppose(Table *node, Storing storing)
{
	Agenda *agenda = node->agenda;
	List *steps = NIL;
	Step step;

	turn_begin(node, storing);
	agenda->has_news |= comparison_only_counts(node, storing);
	suppose_inputs_changed(node);
	add_due_days(node);
	while (turn_next_step(node, &step))
	{
		Build build = {.step = &step, .days = step.retry ? NIL : step.days, .changed = true};
		bool was_kept = step.action == ACTION_LEAVE && day_was_kept(agenda_find(agenda, step.day));

		if (step.action == ACTION_BUILD && (build.error = node->problem) != NULL)
			step_narrow_to_first_day(&step);
		else if (step.action == ACTION_BUILD)
		{
			MemoryContext previous = MemoryContextSwitchTo(agenda->memory);

			agenda->supposed_days = list_concat(agenda->supposed_days, build.days);
			MemoryContextSwitchTo(previous);
		}
		agenda->has_news |= !was_kept;
		if (!was_kept && !(step.retry && node->model == NULL))
			steps = lappend(steps, memcpy(palloc(sizeof(Step)), &step, sizeof(Step)));
		turn_settle(&build);
	}
	agenda->has_news |= agenda_is_dirty(agenda);
	turn_end(node);
	return steps;
}
