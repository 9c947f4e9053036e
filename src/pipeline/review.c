/*
 * Compares a node as a run would, and writes the result into the marks in
 * memory: afterwards each day's standing and cause are what a user is told.
 * These marks say more than a run stores, so they are not to be saved as they are.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"

#include "pipeline/due.h"
#include "pipeline/finding.h"
#include "pipeline/input.h"
#include "pipeline/keep.h"
#include "pipeline/plan.h"
#include "pipeline/review.h"
#include "pipeline/trouble.h"
#include "table/relation.h"

/* Reading an input can raise an error that quotes its rows. */
const char *
problem_describe(const Table *node)
{
	if (has_privs_of_role(GetUserId(), owner_of(node->relid)) ||
		(node->inputs == NIL && !node->methods->reads_files))
		return node->problem->message;
	return "its inputs cannot be read; only its owner is shown why";
}

static void
review_day(Table *node, AgendaDay *entry)
{
	Mark *mark = &entry->mark;
	const char *kept;

	if (entry->due != NULL && entry->day <= node->agenda->newest &&
		(entry->built || node->methods->accumulates))
		mark_stale(entry, entry->due, false);
	if (mark->standing == DAY_FRESH)
		kept = reason_not_fresh(node, entry);
	else if ((kept = reason_to_keep(node, entry)) == NULL && mark->standing == DAY_KEPT)
		*mark = (Mark){DAY_STALE, "it can be built again"};
	if (kept != NULL)
	{
		mark->standing = DAY_KEPT;
		mark->cause = agenda_text(node->agenda, kept);
	}
}

/* The node's own part.  The graph has had request_a_look(). */
void
review_node(Table *node, Storing storing)
{
	Agenda *agenda = node->agenda;

	turn_begin(node, storing);
	if (storing == STORE_ALL)
		agenda_save(agenda);

	/* The days after the newest make a node "behind", however many they are. */
	if (agenda->newest != DATEVAL_NOBEGIN)
	{
		DayRange asked = agenda->asked;

		agenda->asked.first = agenda->asked.last = Min(asked.last, agenda->newest);
		add_due_days(node);
		agenda->asked = asked;
	}
	for (int i = 0; node->problem == NULL && i < agenda->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (day_still_counts(node, &agenda->days[i]))
			review_day(node, &agenda->days[i]);
	}
	troubles_collect(node, true);
}

static void
inherit(Table *node, AgendaDay *entry, Obstacle obstacle)
{
	Standing standing =
		standing_behind(obstacle) == DAY_WAITING ? DAY_STALE : standing_behind(obstacle);

	if (standing > entry->mark.standing &&
		(entry->mark.standing != DAY_KEPT || standing != DAY_STALE))
	{
		entry->mark.standing = standing;
		entry->mark.cause = agenda_text(node->agenda, obstacle_describe(obstacle));
		if (standing == DAY_KEPT)
			entry->remedy = "See the status of that table";
	}
}

/* "input" is NULL for the node's own checks.  Where no day reads a finding, the newest shows it. */
static void
review_findings(Table *node, const Table *table, const Input *input)
{
	Agenda *agenda = node->agenda;
	bool by_day = node_is_daily(node) && (input == NULL || input->kind == READS_DAYS);
	ListCell *check, *cell;

	foreach (check, table->checks)
	{
		const char *name = ((Check *) lfirst(check))->name;

		foreach (cell, days_with_findings(table->relid, name))
		{
			DateADT failed = lfirst_int(cell);
			Mark mark = {input == NULL ? DAY_FAILED : DAY_HELD,
						 agenda_text(agenda, psprintf("check \"%s\" of %s fails for %s", name,
													  table->name, day_text(failed)))};

			for (AgendaDay *entry = agenda->days; entry < agenda->days + agenda->count; entry++)
			{
				if (entry->built && entry->mark.standing < mark.standing &&
					(!by_day		 ? entry->day == agenda->newest
					 : input == NULL ? entry->day == failed
									 : input_covers(node, input, entry->day, failed)))
					entry->mark = mark;
			}
		}
	}
}

static void
review_checks(Table *node)
{
	ListCell *cell, *source;

	review_findings(node, node, NULL);
	foreach (cell, node->inputs)
	{
		foreach (source, ((Input *) lfirst(cell))->checked)
			review_findings(node, lfirst(source), lfirst(cell));
	}
}

/* A node is never better than the input days that it reads.  Its inputs have been reviewed. */
void
review_inherit(Table *node)
{
	Agenda *agenda = node->agenda;
	Obstacle own = {0};

	review_checks(node);
	for (int i = 0; i < agenda->count; i++)
	{
		AgendaDay *entry = &agenda->days[i];

		CHECK_FOR_INTERRUPTS();
		if (!entry->built || !day_still_counts(node, entry))
			continue;
		inherit(node, entry, obstacle_to(node, entry->day, false));
		if (node->reads_itself && entry->mark.standing > own.standing)
			own = (Obstacle){node, entry->day, entry->mark.standing};
		else if (own.standing >= DAY_STALE)
			inherit(node, entry, own);
	}
	troubles_collect(node, true);

	/* Nothing is known of a broken node's days. */
	if (node->problem != NULL)
	{
		Trouble *all = MemoryContextAlloc(agenda->memory, sizeof(Trouble));
		MemoryContext previous = MemoryContextSwitchTo(agenda->memory);

		*all = (Trouble){agenda->newest != DATEVAL_NOBEGIN ? agenda->newest : agenda->asked.last,
						 DAY_FAILED};
		agenda->troubles = list_make1(all);
		MemoryContextSwitchTo(previous);
	}
}
