/*
 * Marks the days of a model that a changed slice affects.
 *
 * A built day that reads the slice becomes stale.  If building it again could
 * destroy history, it is pinned as well, and keep.c will then leave it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "pipeline/affected.h"
#include "pipeline/due.h"
#include "table/day_tally.h"

/* Where the input has no days, new rows cannot be told from changed ones. */
static bool
may_overwrite_a_copy(const Table *node, const Input *input, const SliceChange *change)
{
	return input_may_be_copied(node, input) && !change->deliberate &&
		   change->verdict == SLICE_CHANGED &&
		   (input->reading->is_whole_until_day || change->rows_now <= change->rows_read);
}

static void
mark_first_reader(Table *node, const Input *input, DateADT arrived)
{
	DateADT day = Max(arrived, node->model->first_day);

	while (day < node->agenda->oldest && !input_covers(node, input, day, arrived))
		day++;
	if (day < node->agenda->oldest)
		mark_stale(agenda_day(node->agenda, day), input->changed, false);
}

/*
 * History may be loaded after a model's first run.  "arrived" is an ascending
 * integer list of the days for which the input has got rows.  An upsert takes in
 * all of them.  A daily model goes back over those that lead up to its first day
 * without a gap, which a mistyped date does not, or to all if the input was empty.
 */
void
mark_early_arrivals(Table *node, const Input *input, List *arrived, bool was_empty)
{
	Agenda *agenda = node->agenda;
	DateADT first = agenda->oldest;

	if (node->model == NULL || agenda->newest == DATEVAL_NOBEGIN ||
		!input_sets_first_day(node, input))
		return;
	for (int i = list_length(arrived) - 1; i >= 0; i--)
	{
		DateADT day = list_nth_int(arrived, i);

		CHECK_FOR_INTERRUPTS();
		if (node->methods->accumulates)
			mark_first_reader(node, input, day);
		else if (day >= (was_empty ? agenda->oldest - MAX_UNASKED_DAYS : first - 1))
			first = Min(first, day);
	}
	if (first == agenda->oldest || input_is_frozen(input))
		return;
	for (first = Max(first, Max(node->model->first_day, first_day_retained(node)));
		 first < agenda->oldest; first++)
		mark_stale(agenda_day(agenda, first), input->changed, false);
}

/* A change that is followed may still be no reason to build history again. */
Pin
pin_for(const Table *node, const Input *input, const SliceChange *change)
{
	if (change->is_diminished && change->rows_now < change->rows_read &&
		input->kind == READS_HISTORY)
		return PIN_LIVE;
	return may_overwrite_a_copy(node, input, change) ? PIN_COPY : PIN_NONE;
}

/* Returns whether a day must now be kept that did not have to be before. */
bool
mark_readers(Table *node, const Input *input, const SliceChange *change)
{
	Agenda *agenda = node->agenda;
	Pin pin = pin_for(node, input, change);
	bool corrected = node->methods->has_days ? change->corrected : change->deliberate;
	bool retracts =
		(corrected && change->rows_read != 0 && !change->has_moved_on) ||
		(input->kind == READS_TOPIC && node->methods->accumulates); /* no row just arrives in one */
	bool keeps = change->verdict == SLICE_LOST;

	/* Days that were built while it was away are partial, and so will be built again anyway. */
	bool only_accepted = change->is_back && !node->methods->accumulates && node->methods->has_days;

	for (int i = node->methods->has_days ? 0 : agenda_locate(agenda, agenda->newest);
		 i < agenda->count; i++)
	{
		AgendaDay *entry = &agenda->days[i];

		if (!entry->built || !day_still_counts(node, entry) ||
			!input_covers(node, input, entry->day, change->day) ||
			(only_accepted && entry->mark.pin != PIN_ACCEPTED))
			continue;

		/* A change is news until it is checked, which a day that is kept never gets to. */
		if (change->verdict == SLICE_CHANGED && entry->mark.standing == DAY_KEPT)
			entry->mark.corrected |= retracts;
		else if (change->verdict == SLICE_CHANGED ||
				 (entry->unfinished && change->verdict != SLICE_EXPIRED))
			mark_stale(entry, input->changed, retracts);
		else if (change->verdict == SLICE_LOST && entry->mark.partial && entry->mark.flaw == NULL)
			entry->mark.flaw = agenda_text(agenda, gone_slice_describe((GoneSlice){input, change}));
		if (change->has_moved_on)
			entry->mark.flaw = "its input was corrected, but other rows of that day have moved on";
		if (pin != PIN_NONE && !entry->unfinished && entry->mark.pin != PIN_LIVE &&
			entry->mark.pin != pin)
		{
			keeps = pin == PIN_COPY;
			entry->mark.pin = entry->mark.pin == PIN_DEFINITION ? PIN_LIVE : pin;
		}
	}
	return keeps;
}

/* Rows that arrive before all others hide where the input began, and are seldom all that it had. */
void
pin_days_that_predate(Table *node, const Input *input, List *changes, DateADT began)
{
	Agenda *agenda = node->agenda;

	for (AgendaDay *entry = agenda->days; entry < agenda->days + agenda->count; entry++)
	{
		const SliceChange *own = day_tally_find(changes, entry->day);

		if (day_is_finished(entry) && day_predates_input(node, entry, input, began) &&
			(own == NULL || !own->corrected))
			entry->mark.pin = PIN_LIVE;
	}
}

/*
 * A query that picks no rows by the day reads all that is there.  Once the input
 * has a later day, building a past day again would file today's totals under it.
 */
void
pin_days_before_arrival(Table *node, const Input *input, DateADT arrived)
{
	Agenda *agenda = node->agenda;

	if (!node_is_daily(node) || node->query == NULL || !node->query->day_is_label ||
		input->kind != READS_DAYS || input->only_checked)
		return;
	for (int i = agenda_locate(agenda, Min(arrived, node_yesterday(node))) - 1; i >= 0; i--)
	{
		if (day_is_finished(&agenda->days[i]))
			agenda->days[i].mark.pin = PIN_LIVE;
	}
}

void
warn_of_keeping(const Table *node, const Input *input, const SliceChange *change)
{
	if (change->verdict == SLICE_LOST)
		warn_of_loss(node->relid, &input->slicing, change);
	else
		ereport(
			WARNING,
			errmsg("%s keeps its past days, though old rows of %s have changed", node->name,
				   input->table->name),
			errdetail(
				"Each of its days reads all days before, so it may be a nightly copy of a live table."),
			errhint("Call source_define(%s, past => 'follow') if such changes are corrections, or "
					"'freeze' and warehouse_accept if the table shows only the present.",
					quote_literal_cstr(input->table->name)));
}
