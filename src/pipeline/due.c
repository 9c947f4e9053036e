/* Adds to an agenda the days that are missing, unfinished or asked for again. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lockdefs.h"

#include "partition/retain.h"
#include "partition/settings.h"
#include "pipeline/due.h"
#include "pipeline/input.h"
#include "pipeline/keep.h"
#include "pipeline/trouble.h"

/* How long a day that came out of a foreign table empty is tried again. */
#define RETRY_DAYS 30

static DateADT
oldest_day_of(const Input *input)
{
	DateADT oldest = input->oldest;
	ListCell *cell;

	/* Its builders know of days that have no rows, or that only a plan has built. */
	foreach (cell, input->builders)
	{
		const Table *builder = lfirst(cell);

		if (input_shares_days(input, builder) || builder->agenda->supposed_days != NIL)
			oldest = Min(oldest, builder->agenda->first);
	}
	return oldest;
}

static bool
is_filtered_by_day(const Table *node, const Input *input)
{
	return input_filters_days(input) && !input->only_checked && input->table != node;
}

/* Those that it filters by day do, or else its zippers and topics. */
bool
input_sets_first_day(const Table *node, const Input *input)
{
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		if (is_filtered_by_day(node, lfirst(cell)))
			return is_filtered_by_day(node, input);
	}
	return input->kind == READS_HISTORY || input->kind == READS_TOPIC;
}

DateADT
oldest_input_day(const Table *node)
{
	DateADT named = DATEVAL_NOEND;
	DateADT merged = DATEVAL_NOEND;
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);

		if (is_filtered_by_day(node, input))
			named = Min(named, oldest_day_of(input));
		else if (input->kind == READS_HISTORY || input->kind == READS_TOPIC)
			merged = Min(merged, oldest_day_of(input));
	}
	return named != DATEVAL_NOEND ? named : merged;
}

DateADT
first_day_retained(const Table *node)
{
	const Agenda *agenda = node->agenda;
	DateADT first = DATEVAL_NOBEGIN;
	PartitionSettings settings;

	if (node->methods->accumulates)
		return first;
	settings_find(node->relid, &settings);
	if (settings.keep_days != KEEP_FOR_EVER)
		first = first_day_kept(node_yesterday(node) + 1, settings.keep_days);
	for (int i = 0; i < agenda->count; i++)
	{
		if (agenda->days[i].expired)
			first = Max(first, agenda->days[i].day + 1);
	}
	return first;
}

/* The day from which the node is meant to have every day. */
DateADT
node_first_day(const Table *node)
{
	DateADT first = node->agenda->oldest;

	if (node->model != NULL && node->model->first_day != DATEVAL_NOBEGIN)
		first = node->model->first_day;
	else if (first == DATEVAL_NOEND)
		first = Min(oldest_input_day(node), node_yesterday(node));
	return Max(Min(first, node->agenda->first_delivered), first_day_retained(node));
}

static void
make_due(AgendaDay *entry, const char *reason)
{
	if (entry->due == NULL)
		entry->due = reason;
}

/* The mark is stored, so that any later run finishes a rebuild that is interrupted. */
static void
rebuild_day(Table *node, AgendaDay *entry)
{
	entry->due = "rebuild";
	if (entry->mark.pin == PIN_DEFINITION && node->agenda->rebuild)
		entry->mark.pin = PIN_NONE;
	if (node->source == NULL && entry->built && reason_to_keep(node, entry) == NULL)
		mark_stale(entry, "rebuild", false);
}

/* No comparison can tell that a lookup or a foreign table has been corrected, so users may say so.
 */
bool
node_is_to_be_rebuilt(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->reads)
	{
		const Table *table = lfirst(cell);

		if (table->methods == NULL && table->agenda->rebuild)
			return true;
	}
	return node->agenda->rebuild;
}

static void
look_back(Table *node, DateADT day)
{
	Agenda *agenda = node->agenda;

	if (node->model == NULL)
		return;
	for (int i = agenda_locate(agenda, day - node->model->lookback_days);
		 i < agenda->count && agenda->days[i].day < day; i++)
	{
		if (agenda->days[i].built && !agenda->days[i].expired)
			make_due(&agenda->days[i], "lookback");
	}
}

static bool
is_missing(const Table *node, const AgendaDay *entry, DateADT day)
{
	if (node->methods->accumulates && day <= node->agenda->newest)
		return false;
	return entry == NULL || (!entry->built && entry->mark.pin == PIN_NONE);
}

static DateADT
first_day_wanted(const Table *node)
{
	const Agenda *agenda = node->agenda;
	DateADT from = agenda->fills_holes ? DATEVAL_NOBEGIN : agenda->needed_from;

	if (node_is_sequential(node))
		from = Min(from, agenda->newest + 1);
	return Min(agenda->asked.first, Max(from, agenda->first));
}

static void
refuse_far_past(Table *node, DateADT first)
{
	ErrorData *error = MemoryContextAllocZero(node->agenda->memory, sizeof(ErrorData));

	error->sqlerrcode = ERRCODE_PROGRAM_LIMIT_EXCEEDED;
	error->message = (char *) agenda_text(
		node->agenda,
		psprintf("its inputs go back to %s, which is over ten years", day_text(first)));
	error->hint = "Give the model a \"first_day\".";
	node->problem = error;
}

static void
add_missing_days(Table *node)
{
	Agenda *agenda = node->agenda;
	DateADT first = first_day_wanted(node);
	bool rebuild = node_is_to_be_rebuilt(node);

	/* A first merge reads every day there is, so those without rows need no step. */
	bool only_with_rows = node->source != NULL && agenda->newest == DATEVAL_NOBEGIN;

	if (node->model != NULL && node->model->first_day != DATEVAL_NOBEGIN)
		first = Max(first, node->model->first_day);
	else if (node->model != NULL && agenda->oldest == DATEVAL_NOEND &&
			 first < agenda->asked.first - MAX_UNASKED_DAYS)
	{
		refuse_far_past(node, first);
		first = agenda->asked.first;
	}

	for (DateADT day = first; day <= agenda->asked.last; day++)
	{
		AgendaDay *entry = agenda_find(agenda, day);
		bool asked = days_include(agenda->asked, day);

		CHECK_FOR_INTERRUPTS();
		if (asked && rebuild)
			rebuild_day(node, agenda_day(agenda, day));
		else if (!is_missing(node, entry, day) ||
				 (!asked && (day_is_unbuildable(node, day) || (entry != NULL && entry->expired) ||
							 (only_with_rows && entry == NULL))))
			continue;
		else
			make_due(agenda_day(agenda, day),
					 asked || agenda->fills_holes ? "missing" : "catching up");
		if (asked)
			look_back(node, day);
	}
}

/* Whether its rows can change with nothing that a comparison would see. */
static bool
is_unobservable(const Table *node)
{
	return node_reads(node, READS_FOREIGN) || (node->model == NULL && node->is_picture) ||
		   (node->inputs == NIL && !node->agenda->during_day);
}

static void
review_built_day(Table *node, AgendaDay *entry)
{
	const Agenda *agenda = node->agenda;
	bool has_ended = entry->day <= node_yesterday(node);

	if (entry->unfinished && entry->mark.pin == PIN_NONE &&
		(has_ended || (days_include(agenda->asked, entry->day) && is_unobservable(node))))
	{
		make_due(entry, "built before the day ended");
		if (days_include(agenda->asked, entry->day))
			look_back(node, entry->day);
	}
	else if (agenda->rebuild && agenda->fills_holes && entry->mark.pin == PIN_DEFINITION &&
			 entry->mark.standing != DAY_FRESH)
		rebuild_day(node, entry);
	else if (node->model != NULL && entry->rows == 0 && node_reads(node, READS_FOREIGN) &&
			 days_include((DayRange){agenda->asked.last - RETRY_DAYS, agenda->asked.last},
						  entry->day))
		entry->retry = true;
}

/* A table has one day to build, the newest, and that takes over what earlier days were owed. */
static void
add_day_of_table(Table *node)
{
	Agenda *agenda = node->agenda;
	DateADT day = Max(agenda->newest, agenda->asked.last);
	Mark worst = {0};
	AgendaDay *entry;

	for (int i = 0; i < agenda->count; i++)
	{
		Mark *mark = &agenda->days[i].mark;

		if (mark->standing != DAY_FRESH)
			day = Max(day, agenda->days[i].day);
		if (mark->standing >= worst.standing)
			worst = (Mark){mark->standing, mark->cause, worst.corrected};
		worst.corrected |= mark->corrected;
		*mark = (Mark){.flaw = agenda->days[i].day == agenda->newest ? mark->flaw : NULL};
	}
	entry = agenda_day(agenda, day);
	worst.flaw = entry->mark.flaw;
	entry->mark = worst;
	if (node_is_to_be_rebuilt(node))
		rebuild_day(node, entry);
	else if (!entry->built)
		make_due(entry, "missing");
	else
		review_built_day(node, entry);
}

void
add_due_days(Table *node)
{
	Agenda *agenda = node->agenda;

	if (agenda->asked.first > agenda->asked.last)
		return;
	if (!node->methods->has_days)
	{
		add_day_of_table(node);
		return;
	}
	for (int i = 0; i < agenda->count; i++)
	{
		AgendaDay *entry = &agenda->days[i];

		if (!day_still_counts(node, entry) ||
			(node->model != NULL && entry->day < node->model->first_day))
			entry->mark = (Mark){0};
		else if (entry->built && !entry->expired)
			review_built_day(node, entry);
	}
	add_missing_days(node);
}
