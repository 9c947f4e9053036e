/* Walks the agendas in order, and plans a whole run by supposing that each step succeeds. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "pipeline/plan.h"

/* The newest day that is built or passed, or DATEVAL_NOBEGIN. */
DateADT
newest_done(const Table *table)
{
	LedgerDay *newest = ledger_newest_done(table->relid);

	return Max(newest ? newest->day : DATEVAL_NOBEGIN, table->agenda->pretend_newest);
}

bool
day_is_done(const Table *table, DateADT day)
{
	AgendaDay *entry = agenda_find(table->agenda, day);
	LedgerDay *recorded;

	if (entry != NULL && entry->pretend_built)
		return true;
	recorded = ledger_find(table->relid, day);
	return recorded != NULL && (recorded->built || recorded->passed);
}

/* DT_NOBEGIN if the day is not built. */
TimestampTz
built_at(const Table *table, DateADT day)
{
	LedgerDay *recorded = ledger_find(table->relid, day);

	return recorded != NULL && recorded->built ? recorded->built_at : DT_NOBEGIN;
}

static bool
is_open(const AgendaDay *entry)
{
	return !entry->visited && (entry->mark != MARK_NONE || entry->wish != WISH_NONE);
}

/* The oldest open day of the group, and the first node that has it. */
bool
plan_next(List *group, Table **node, DateADT *day)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	*day = DATEVAL_NOEND;
	foreach (cell, group)
	{
		const Agenda *agenda = ((Table *) lfirst(cell))->agenda;

		for (int i = 0; agenda->selected && i < agenda->count && agenda->days[i].day < *day; i++)
		{
			if (is_open(&agenda->days[i]))
			{
				*node = lfirst(cell);
				*day = agenda->days[i].day;
			}
		}
	}
	return *day != DATEVAL_NOEND;
}

int
plan_open_days(List *group)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, group)
	{
		const Agenda *agenda = ((Table *) lfirst(cell))->agenda;

		for (int i = 0; agenda->selected && i < agenda->count; i++)
			count += is_open(&agenda->days[i]);
	}
	return count;
}

/* The step is over, and leaves its day with this mark.  A success settles all the days it read. */
void
plan_settle(const Step *step, Mark mark)
{
	Agenda *agenda = step->node->agenda;
	bool built = step->action == ACTION_BUILD && mark == MARK_NONE && !step->retry;

	for (int i = 0; i < agenda->count; i++)
	{
		AgendaDay *entry = &agenda->days[i];

		if (step->action == ACTION_SKIP)
			entry->visited = true;
		else if (entry->day == step->day || (built && days_include(step->days, entry->day)))
		{
			entry->visited = true;
			entry->left = step->action == ACTION_LEAVE;
			entry->wish = WISH_NONE;
			entry->mark = mark;
		}
	}
}

static void
pretend_change(Graph *graph, Table *table, DateADT first, DateADT last)
{
	MemoryContext previous = MemoryContextSwitchTo(graph->memory);
	LedgerDay *change = palloc0(sizeof(LedgerDay));

	change->day = first;
	change->changed_through = last;
	change->changed_at = DT_NOEND;
	table->agenda->pretend_changes = lappend(table->agenda->pretend_changes, change);
	MemoryContextSwitchTo(previous);
}

/* Only a run can know which days a merge or an upsert changes, or whether a late file came. */
static void
pretend_build(const Step *step)
{
	Table *node = step->node;
	Agenda *agenda = node->agenda;

	if (step->retry)
		return;
	if (node->kind == NODE_TABLE || (node_merges(node) && newest_done(node) == DATEVAL_NOBEGIN))
		pretend_change(step->graph, node, step->day, step->day - 1);
	else
		pretend_change(step->graph, node, step->day, node_merges(node) ? DATEVAL_NOEND : step->day);

	for (DateADT day = step->day; day <= step->days.last; day++)
		agenda_day(agenda, day)->pretend_built = true;
	agenda->pretend_newest = Max(agenda->pretend_newest, step->day);
}

static List *
append_step(List *steps, const Step *step)
{
	MemoryContext previous = MemoryContextSwitchTo(step->graph->memory);
	Step *copy = palloc(sizeof(Step));

	*copy = *step;
	copy->reason = pstrdup(step->reason);
	steps = lappend(steps, copy);
	MemoryContextSwitchTo(previous);
	return steps;
}

/* Resets the current memory context as it goes. */
static List *
pretend_group(Graph *graph, List *group, List *steps)
{
	Table *node;
	DateADT day;
	ListCell *cell;

	foreach (cell, group)
	{
		plan_absorb(graph, lfirst(cell));
		plan_wishes(lfirst(cell));
	}
	while (plan_next(group, &node, &day))
	{
		Step step = plan_decide(graph, node, day);

		if (step.action != ACTION_NONE)
			steps = append_step(steps, &step);
		if (step.action == ACTION_BUILD && node->problem != NULL)
			step.mark = MARK_FAILED;
		else if (step.action == ACTION_BUILD)
			pretend_build(&step);
		plan_settle(&step, step.mark);
		for (int i = 0; group_feeds_back(group) && i < list_length(group); i++)
			plan_absorb(graph, list_nth(group, i));
		MemoryContextReset(CurrentMemoryContext);
	}
	return steps;
}

/* Returns the Steps of a run in which only the broken nodes fail. */
List *
plan_pretend(Graph *graph, const Request *request)
{
	MemoryContext scratch =
		AllocSetContextCreate(graph->memory, "warehouse plan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous;
	List *steps = NIL;
	ListCell *cell;

	plan_begin(graph, request);
	foreach (cell, graph->tables)
	{
		Table *table = lfirst(cell);

		if (table->agenda->rebuild)
			pretend_change(graph, table, table->agenda->asked.first, table->agenda->asked.last);
	}
	previous = MemoryContextSwitchTo(scratch);
	foreach (cell, graph->groups)
		steps = pretend_group(graph, lfirst(cell), steps);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
	return steps;
}
