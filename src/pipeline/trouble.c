/*
 * When a node's turn ends, it lists the days that are not fresh.  A reader
 * looks there for the worst day that it reads: a run, to know whether it must
 * wait, and the status, because a node is never better than its inputs.
 */
#include "postgres.h"

#include "pipeline/input.h"
#include "pipeline/trouble.h"
#include "table/arguments.h"

/* A zipper has passed over it, and it is in nobody's way. */
static bool
day_is_gap(const Table *node, const AgendaDay *entry)
{
	return node->methods->passes_held_days && entry->mark.standing == DAY_HELD &&
		   entry->day <= node->agenda->newest;
}

/* A picture of the present can be taken for yesterday, and no earlier. */
bool
day_is_unbuildable(const Table *node, DateADT day)
{
	return node->is_picture && day < node_yesterday(node);
}

static Standing
standing_if_missing(const Table *node, DateADT day)
{
	return day_is_unbuildable(node, day) ? DAY_KEPT : DAY_WAITING;
}

static void
add_trouble(Agenda *agenda, Trouble trouble)
{
	agenda->troubles =
		lappend(agenda->troubles, memcpy(palloc(sizeof(Trouble)), &trouble, sizeof(Trouble)));
}

/* The days after the newest are not listed: there is no end to them. */
void
troubles_collect(Table *node, bool with_gaps)
{
	Agenda *agenda = node->agenda;
	MemoryContext previous = MemoryContextSwitchTo(agenda->memory);
	bool has_holes = node_is_daily(node);
	DateADT next = agenda->first;

	agenda->troubles = NIL;
	for (int i = 0; i < agenda->count; i++)
	{
		const AgendaDay *entry = &agenda->days[i];
		Standing standing = entry->mark.standing;

		if (!entry->built && !entry->expired && standing == DAY_FRESH &&
			entry->mark.pin == PIN_NONE && entry->kept == NULL)
			continue;
		for (; has_holes && next < Min(entry->day, agenda->newest); next++)
			add_trouble(agenda, (Trouble){next, standing_if_missing(node, next), true});
		next = Max(next, entry->day + 1);

		if (standing == DAY_FRESH && (entry->mark.flaw != NULL || entry->kept != NULL))
			standing = DAY_KEPT;
		if (standing != DAY_FRESH && day_still_counts(node, entry) &&
			(with_gaps || !day_is_gap(node, entry)))
			add_trouble(agenda, (Trouble){entry->day, standing});
	}
	MemoryContextSwitchTo(previous);
}

static int
first_trouble_from(List *troubles, DateADT day)
{
	int low = 0;
	int high = list_length(troubles);

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (((Trouble *) list_nth(troubles, middle))->day < day)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
consider(Obstacle *worst, const Table *builder, DateADT day, Standing standing)
{
	if (standing_behind((Obstacle){.standing = standing}) > standing_behind(*worst))
		*worst = (Obstacle){builder, day, standing};
}

/* The builder's days on which the rows that the day reads may depend. */
DayRange
days_that_matter(const Table *node, const Input *input, const Table *builder, DateADT day)
{
	DayRange span = input_span(node, input, day);

	/* A day never waits for one after the run's last. */
	DateADT last = Max(day, Min(span.last, node->agenda->asked.last));

	if (input_shares_days(input, builder))
		return (DayRange){span.first, Min(span.last, last)};
	if (!builder->methods->has_days)
		return ALL_DAYS;
	if (input->kind == READS_LOOKUP)
		return (DayRange){node_is_sequential(builder) ? DATEVAL_NOBEGIN : day, day};
	return (DayRange){DATEVAL_NOBEGIN, last};
}

/* A late row for an upsert may replace one of any earlier day, unless the day is in its key. */
static bool
takes_rows_from_earlier_days(const Input *input, const Table *builder)
{
	return input->kind == READS_DAYS && builder->model != NULL && builder->methods->accumulates &&
		   !names_contain(builder->model->key, input->slicing.day_column);
}

static void
consider_builder(Obstacle *worst, const Table *node, const Input *input, const Table *builder,
				 DateADT day, bool is_to_be_built)
{
	const Agenda *agenda = builder->agenda;
	bool sees_later_days = !is_to_be_built && takes_rows_from_earlier_days(input, builder);
	bool shares_days = input_shares_days(input, builder);
	DayRange days = days_that_matter(node, input, builder, day);
	DayRange needed = days;

	/* Each day of a model that reads itself is made from the earlier ones. */
	DateADT first = !is_to_be_built && builder->reads_itself ? DATEVAL_NOBEGIN : days.first;
	ListCell *cell;

	/* Where the days do not correspond, the builder need not be further than the reader.  A table
	 * has only its newest day, so it cannot wait for one that ends later in the builder's time
	 * zone. */
	if (!shares_days)
		needed.last = node->methods->has_days
						  ? day
						  : Min(day, Min(node->agenda->asked.last, agenda->asked.last));

	for_each_from (cell, agenda->troubles, first_trouble_from(agenda->troubles, first))
	{
		const Trouble *trouble = lfirst(cell);

		if (trouble->day > (sees_later_days ? Max(days.last, agenda->newest) : days.last))
			break;
		if (shares_days ? trouble->day < days.first || input_covers(node, input, day, trouble->day)
						: !trouble->missing || trouble->day <= needed.last)
			consider(worst, builder, trouble->day, trouble->standing);
	}
	if (!builder->methods->has_days)
	{
		/* A direct merge can get ahead of the table that it reads. */
		if (!is_to_be_built && agenda->newest < Min(day, agenda->asked.last))
			consider(worst, builder, Min(day, agenda->asked.last), DAY_WAITING);
		return;
	}
	for (DateADT later = Max(Max(needed.first, agenda->first), agenda->newest + 1);
		 later <= needed.last && worst->standing < DAY_WAITING; later++)
	{
		const AgendaDay *entry = agenda_find(agenda, later);

		if ((entry == NULL || entry->mark.pin == PIN_NONE) &&
			(!shares_days || input_covers(node, input, day, later)))
			consider(worst, builder, later, standing_if_missing(builder, later));
	}
}

Obstacle
obstacle_to(const Table *node, DateADT day, bool is_to_be_built)
{
	Obstacle worst = {0};
	ListCell *cell, *builder;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);
		Obstacle own = worst;

		foreach (builder, input->watches_builds ? NIL : input->builders)
			consider_builder(&own, node, input, lfirst(builder), day, is_to_be_built);

		/* A past day does not follow a lookup, so it is not stale for what that has yet to build.
		 */
		if (is_to_be_built || input->kind != READS_LOOKUP || day >= node_yesterday(node) ||
			standing_behind(own) == DAY_KEPT || standing_behind(own) == DAY_BLOCKED)
			worst = own;
	}
	return worst;
}

/* What a day that reads the obstacle is at best. */
Standing
standing_behind(Obstacle obstacle)
{
	return Min(obstacle.standing, DAY_BLOCKED);
}

char *
obstacle_describe(Obstacle obstacle)
{
	static const char *const states[] = {
		[DAY_KEPT] = "is kept",
		[DAY_STALE] = "is stale",
		[DAY_WAITING] = "is not built",
		[DAY_BLOCKED] = "is blocked by a failure",
		[DAY_HELD] = "is held back by a check",
		[DAY_FAILED] = "failed",
	};

	return psprintf("%s %s for %s", obstacle.builder->name, states[obstacle.standing],
					day_text(obstacle.day));
}
