/* Adds, to what a query's conditions say of the days that it reads, what its node's kind says. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"

#include "pipeline/input.h"
#include "slice/source.h"
#include "table/arguments.h"

static bool
is_bounded_by_hand(const Table *node, const Input *input)
{
	return input->kind == READS_DAYS && node->model != NULL &&
		   node->model->reads_days != READS_DAYS_FROM_QUERY;
}

/* The days whose change makes the day stale.  It may be empty, and open at either end. */
DayRange
input_span(const Table *node, const Input *input, DateADT day)
{
	DayRange span = {DATEVAL_NOBEGIN, day};

	if (input->kind == READS_WHOLE || input->only_checked)
		return ALL_DAYS;
	if (input->kind == READS_FOREIGN)
		return NO_DAYS;
	if (input->watches_builds)
		return day == node_yesterday(node) ? (DayRange){day, day} : NO_DAYS;
	if (input->kind == READS_LOOKUP)
		return day > node_yesterday(node) ? ALL_DAYS : NO_DAYS;

	if ((input->kind == READS_DAYS || input->kind == READS_HISTORY) && input->reading != NULL)
		span = reading_span(input->reading, day);
	if (is_bounded_by_hand(node, input))
		span = (DayRange){day - node->model->reads_days, Max(span.last, day)};
	if (input->table == node)
		span.last = Min(span.last, day - 1);
	return span;
}

/* Unlike the span, this leaves out the days between those that a query picks. */
bool
input_covers(const Table *node, const Input *input, DateADT day, DateADT input_day)
{
	if (input->kind != READS_DAYS || input->reading == NULL || is_bounded_by_hand(node, input))
		return days_include(input_span(node, input, day), input_day);
	return (input->table != node || input_day < day) &&
		   reading_covers(input->reading, day, input_day);
}

/* Whether each of the input's slices is the work of the builder's step for that day, and no other.
 */
bool
input_shares_days(const Input *input, const Table *builder)
{
	return input->kind == READS_DAYS && builder->methods->has_days &&
		   !builder->methods->accumulates &&
		   same_text(input->slicing.day_column, builder->shape.day_column);
}

/* Whether the node asks for days of the input, rather than for whatever it has. */
bool
input_names_days(const Input *input)
{
	return input->kind == READS_DAYS && (input->reading == NULL || input->reading->names_days);
}

/* The same, or it asks for them in a way that reads more, as "dt = $1 OR due = $1" does. */
bool
input_filters_days(const Input *input)
{
	return input->kind == READS_DAYS && (input->reading == NULL || input->reading->filters_days);
}

/* A daily model with no lower bound may be a nightly copy of a table that is updated in place. */
bool
input_may_be_copied(const Table *node, const Input *input)
{
	return input->reading != NULL && input->table != node && node_is_daily(node) &&
		   (input->reading->is_whole_until_day ||
			(input->kind == READS_DAYS && !input->reading->has_lower_bound &&
			 node->model->reads_days == READS_DAYS_FROM_QUERY));
}

bool
input_is_frozen(const Input *input)
{
	return input->was_frozen || slicing_settings(&input->slicing, GetUserId()).past == PAST_FREEZE;
}

bool
node_reads(const Table *node, ReadingKind kind)
{
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		if (((Input *) lfirst(cell))->kind == kind)
			return true;
	}
	return false;
}

bool
any_input_has_gone(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		if (((Input *) lfirst(cell))->gone != NIL)
			return true;
	}
	return false;
}

static const char *
input_describe(const Table *node, const Input *input)
{
	const char *column = input->slicing.day_column;

	if (input->kind == READS_WHOLE)
		return "whole";
	if (is_bounded_by_hand(node, input))
		return psprintf("%s from D - %d", column, node->model->reads_days);
	if (input->reading != NULL && input->table->relkind == RELKIND_VIEW)
		return psprintf("%s in %s", reading_describe(input->reading), input->table->name);
	if (input->reading != NULL)
		return reading_describe(input->reading);
	if (input->kind == READS_DAYS)
		return psprintf("%s up to D", column);
	return input->kind == READS_FOREIGN ? "foreign" : "lookup";
}

/* For users.  NULL if the node is broken. */
char *
node_describe_reading(const Table *node, const Table *table)
{
	char *text = NULL;
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);

		if (list_member_ptr(input->under, table) && !input->only_checked && !input->watches_builds)
			text =
				psprintf("%s%s%s", text ? text : "", text ? "; " : "", input_describe(node, input));
	}
	return text != NULL || node->query == NULL ? text : "lookup";
}

/* The newest one of the first input that has any.  The filter may be NULL. */
GoneSlice
gone_slice_read(const Table *node, DateADT day, GoneFilter filter)
{
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);
		DayRange span = input->gone != NIL ? input_span(node, input, day) : NO_DAYS;

		/* Gone days lie mostly at the old end, so this ends at once for most days. */
		for (int i = list_length(input->gone) - 1; i >= 0; i--)
		{
			const SliceChange *change = list_nth(input->gone, i);

			/* Rows with no day come first, and may be read whatever the span. */
			if (change->day < span.first && i > 0)
				i = 1;
			else if (change->day <= span.last && (filter == NULL || filter(input, change, day)) &&
					 input_covers(node, input, day, change->day))
				return (GoneSlice){input, change};
		}
	}
	return (GoneSlice){0};
}

/*
 * A day from before the receipts may have read slices that were gone by then.
 * It has if the input's oldest day is later than what the day reads of it.
 */
bool
day_predates_input(const Table *node, const AgendaDay *entry, const Input *input, DateADT oldest)
{
	return entry->built_at < node->agenda->compared_at && entry->rows != 0 &&
		   input->kind == READS_DAYS && input->table != node && !input->only_checked &&
		   Max(input_span(node, input, entry->day).first, node->agenda->oldest) < oldest;
}

/* The first input that the day predates, or NULL. */
const Input *
day_lost_its_input(const Table *node, const AgendaDay *entry)
{
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);

		if (day_predates_input(node, entry, input, input->oldest))
			return input;
	}
	return NULL;
}

char *
gone_slice_describe(GoneSlice gone)
{
	const SliceChange *change = gone.change;
	const char *table = gone.input->table->name;
	const char *day = change->day == NO_DAY_SLICE ? "" : psprintf(" for %s", day_text(change->day));

	if (change->verdict == SLICE_FROZEN)
		return psprintf("%s no longer shows what it had%s", table, day);
	if (change->verdict == SLICE_EXPIRED)
		return psprintf("the rows of %s%s have expired", table, day);
	if (change_hides_loss(change))
		return psprintf("the rows of %s%s may be made of less than was read", table, day);
	return psprintf("%s has %lld row%s%s, and had %lld when it was read", table,
					(long long) change->rows_now, change->rows_now == 1 ? "" : "s", day,
					(long long) change->rows_read);
}
