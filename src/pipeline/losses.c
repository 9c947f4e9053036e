/*
 * A table model follows every change to its inputs, even a purge.  Its readers
 * must not, and its rows cannot tell them: a sum looks the same whatever it is
 * made of, and one build may follow a purge and a correction together.
 *
 * So a comparison marks the table's days that a lost slice went into, and the
 * next build writes them in the ledger, where readers find why a slice differs.
 */
#include "postgres.h"

#include "catalog/ledger.h"
#include "pipeline/losses.h"

/* How far from its own day a row is looked for: a fiscal year of 53 weeks. */
#define FURTHEST_DAY 371

static Loss
loss_of(const SliceChange *change)
{
	if (change->judged == SLICE_CHANGED)
		return change->corrected && change->rows_now == 0 ? LOSS_WITHDRAWN : LOSS_NONE;
	return change->judged == SLICE_LOST		 ? LOSS_PURGED
		   : change->judged == SLICE_EXPIRED ? LOSS_EXPIRED
											 : LOSS_NONE;
}

/* Where the query does not say which days a slice goes into, it is taken to keep its own. */
static bool
goes_into(const Input *input, DateADT input_day, DateADT day)
{
	return reading_is_confined(input->ingredient)
			   ? reading_covers(input->ingredient, day, input_day)
			   : day == input_day;
}

/* Otherwise the day may have gone for a reason of its own, as from a window that moves on. */
static bool
is_all_of_day(const Input *input, DateADT day)
{
	DayRange span = reading_span(input->ingredient, day);

	return reading_is_confined(input->ingredient) && span.first == span.last;
}

static void
mark_days(Table *node, const Input *input, const SliceChange *change, Loss loss)
{
	DateADT last = Min(change->day + FURTHEST_DAY, LAST_DAY);

	for (DateADT day = Max(change->day - FURTHEST_DAY, FIRST_DAY); day <= last; day++)
	{
		Mark *mark;

		if (!goes_into(input, change->day, day) ||
			(loss == LOSS_WITHDRAWN && !is_all_of_day(input, day)))
			continue;
		mark = &agenda_day(node->agenda, day)->mark;
		mark->loss = Max(mark->loss, loss);
		mark->is_summed |= node->query->sums_up || change->is_summed;
	}
}

/* Readers of a day that is expiring stay fresh only while it has nothing new. */
static void
mark_arrival(Agenda *agenda, const Input *input, DateADT input_day)
{
	for (AgendaDay *entry = agenda->days; entry < agenda->days + agenda->count; entry++)
	{
		if (entry->mark.loss == LOSS_EXPIRED && goes_into(input, input_day, entry->day))
			entry->mark.loss = LOSS_PURGED;
	}
}

void
losses_mark(Table *node, const Input *input, const SliceChange *change)
{
	Loss loss = loss_of(change);

	node->agenda->sheds_rows |= change->judged != SLICE_CHANGED;
	if (input->ingredient == NULL || change->day == NO_DAY_SLICE ||
		node->agenda->newest == DATEVAL_NOBEGIN)
		return;
	if (loss != LOSS_NONE)
		mark_days(node, input, change, loss);
	else
		mark_arrival(node->agenda, input, change->day);
}

void
losses_pass_on(const Table *node)
{
	const Agenda *agenda = node->agenda;

	for (const AgendaDay *entry = agenda->days; entry < agenda->days + agenda->count; entry++)
	{
		const Mark *mark = &entry->mark;

		if (mark->loss == LOSS_WITHDRAWN)
			ledger_record_correction(node->relid, entry->day, entry->day);
		else if (mark->loss != LOSS_NONE)
			ledger_record_remnant(node->relid, (DayRange){entry->day, entry->day},
								  (mark->loss == LOSS_EXPIRED ? REMNANT_OF_EXPIRY : 0) |
									  (mark->is_summed ? REMNANT_OF_SUMS : 0));
	}
}
