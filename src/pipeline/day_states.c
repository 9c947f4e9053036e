/* Lists a reviewed node's days as spans, each [first, last, state]. */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "pipeline/day_states.h"
#include "table/arguments.h"

static const char *
state_of_trouble(const Trouble *trouble)
{
	if (trouble->standing == DAY_KEPT)
		return "kept";
	if (trouble->missing)
		return "missing";
	if (trouble->standing < DAY_BLOCKED)
		return "stale";
	return trouble->standing == DAY_BLOCKED ? "blocked" : "failed";
}

/* For a day without a trouble.  NULL if the node is not meant to have it. */
static const char *
state_of_day(const Table *node, DateADT day)
{
	const Agenda *agenda = node->agenda;
	const AgendaDay *entry = agenda_find(agenda, day);

	if (entry != NULL && entry->expired)
		return "expired";
	if (day > agenda->newest)
		return day <= node_yesterday(node) ? "missing" : NULL;
	return node->methods->accumulates || (entry != NULL && entry->built) ? "fresh" : NULL;
}

char *
day_states_json(const Table *node)
{
	const Agenda *agenda = node->agenda;
	ListCell *next = list_head(agenda->troubles);
	DateADT first = Min(agenda->oldest, node_yesterday(node));
	DateADT last = Max(agenda->newest, node_yesterday(node));
	const char *open = NULL;
	StringInfoData json;

	if (next != NULL)
	{
		first = Min(first, ((Trouble *) lfirst(next))->day);
		last = Max(last, ((Trouble *) llast(agenda->troubles))->day);
	}
	initStringInfo(&json);
	for (DateADT day = first; day <= last + 1; day++)
	{
		const char *state = day <= last ? state_of_day(node, day) : NULL;

		for (; next != NULL && ((Trouble *) lfirst(next))->day <= day;
			 next = lnext(agenda->troubles, next))
			state = state_of_trouble(lfirst(next));
		if (same_text(state, open))
			continue;
		if (open != NULL)
			appendStringInfo(&json, "%s[\"%s\", \"%s\", \"%s\"]", json.len > 0 ? ", " : "",
							 day_text(first), day_text(day - 1), open);
		open = state;
		first = day;
	}
	return psprintf("[%s]", json.data);
}
