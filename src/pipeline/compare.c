/*
 * Compares the slices of a model's input with the model's receipts.
 *
 * A slice that differs makes stale every built day that reads it.  The marks
 * that say so are stored in the transaction that updates the receipts, so a
 * change is at all times either ahead of the receipts or recorded in the marks.
 * A slice that has gone marks nothing: it is listed in Input.gone for as long
 * as it stays gone, and the days that read it are judged when they are needed.
 *
 * The comparison comes before the build, which may see later rows.  So if
 * anybody has committed in between, the build's days are compared again before
 * it is kept.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "pipeline/affected.h"
#include "pipeline/commits.h"
#include "pipeline/compare.h"
#include "pipeline/due.h"
#include "pipeline/first_receipts.h"
#include "slice/source.h"
#include "table/snapshot.h"
#include "topic/merge.h"

/* A lookup's yesterday counts as corrected when its node builds anything that goes into that day.
 */
static List *
build_stamps(const Input *input, DateADT day)
{
	Slice *stamp = palloc0(sizeof(Slice));
	ListCell *cell, *built;

	stamp->day = day;
	stamp->rows = 1;
	foreach (cell, input->builders)
	{
		const Table *builder = lfirst(cell);

		foreach (built, ledger_built_days(builder->relid,
										  builder->methods->accumulates ? FIRST_DAY : day, day))
			stamp->fingerprint.low += (uint64) ((LedgerDay *) lfirst(built))->built_at;
	}
	return list_make1(stamp);
}

/* An erasure from a topic counts as a change of the first slice that its keys had a part in. */
static List *
slices_of_topic(Oid topic)
{
	List *slices = topic_slices(topic);
	ListCell *edit_cell, *cell;

	foreach (edit_cell, ledger_edits_since(topic, 0))
	{
		const LedgerEdit *edit = lfirst(edit_cell);

		foreach (cell, edit->kind == LEDGER_ERASURE ? slices : NIL)
		{
			Slice *slice = lfirst(cell);

			if (slice->day >= edit->days.first)
			{
				slice->fingerprint.low += (uint64) edit->number;
				break;
			}
		}
	}
	return slices;
}

static int
compare_flags(const Table *node, const Input *input)
{
	if (input->only_checked || (input->kind != READS_DAYS && input->kind != READS_WHOLE))
		return COMPARE_FOLLOWS_ALL;
	if (!node->methods->accumulates)
		return 0;
	return COMPARE_ACCUMULATES |
		   (input->reading != NULL && input->reading->is_summed ? COMPARE_SUMS_UP : 0);
}

/* Days that a condition on the clock has left behind are as good as expired. */
static List *
visible_slices(const Input *input, List *slices)
{
	DateADT first = input->kind == READS_DAYS && input->reading != NULL
						? reading_first_visible(input->reading)
						: DATEVAL_NOBEGIN;
	List *visible = NIL;
	ListCell *cell;

	foreach (cell, slices)
	{
		Slice *slice = lfirst(cell);

		if (slice->day >= first || slice->day == NO_DAY_SLICE)
			visible = lappend(visible, slice);
	}
	return visible;
}

/* Sets "slices" to what is there, and returns the SliceChanges. */
static List *
find_changes(const Table *node, const Input *input, Receipts *receipts, DayRange days,
			 Storing storing, List **slices)
{
	List *changes;

	snapshot_push_fresh();
	if (input->watches_builds)
		*slices = build_stamps(input, days.first);
	else if (input->kind == READS_TOPIC)
		*slices = slices_of_topic(input->table->relid);
	else
	{
		days = receipts_watched(receipts, days);
		*slices =
			visible_slices(input, slices_survey(&input->slicing, days, storing != STORE_NOTHING));
	}
	changes = receipts_compare(receipts, *slices, days,
							   compare_flags(node, input) |
								   (storing != STORE_NOTHING ? COMPARE_REMEMBERS : 0));
	PopActiveSnapshot();
	return changes;
}

/* Only today follows a lookup, so on most nights nobody has to look. */
static DayRange
days_to_compare(const Table *node, const Input *input)
{
	const Agenda *agenda = node->agenda;
	DateADT last_known = agenda->count > 0 ? agenda->days[agenda->count - 1].day : DATEVAL_NOBEGIN;

	if (input->watches_builds)
		return input_span(node, input, node_yesterday(node));
	if (input->kind == READS_LOOKUP || input->kind == READS_FOREIGN)
		return input_span(node, input, Max(last_known, agenda->asked.last));
	return ALL_DAYS;
}

/* What its builder has yet to build again says nothing, and least of all that it has gone. */
static bool
is_pending(const Input *input, DateADT day)
{
	ListCell *cell;

	foreach (cell, input->builders)
	{
		const Table *builder = lfirst(cell);
		const AgendaDay *entry = agenda_find(builder->agenda, day);

		if (input_shares_days(input, builder) && entry != NULL && !entry->built &&
			entry->mark.standing >= DAY_STALE)
			return true;
	}
	return false;
}

static bool
is_read_by_finished_day(const Table *node, const Input *input, DateADT input_day)
{
	for (int i = node->agenda->count - 1; i >= 0; i--)
	{
		const AgendaDay *entry = &node->agenda->days[i];

		if (day_is_finished(entry) && input_covers(node, input, entry->day, input_day))
			return true;
	}
	return false;
}

/* Only history needs protecting: what no finished day has read is simply followed. */
static void
judge(const Table *node, const Input *input, SliceChange *change)
{
	bool follows_all = compare_flags(node, input) != 0;

	if (change->verdict == SLICE_CHANGED && !change->corrected && !change->is_back &&
		!follows_all && input_is_frozen(input))
		change->verdict = SLICE_FROZEN;
	if (change->verdict == SLICE_CHANGED)
		return;
	if (!node->methods->has_days || change->day > node_yesterday(node) ||
		((change->verdict != SLICE_EXPIRED || follows_all) &&
		 !is_read_by_finished_day(node, input, change->day)))
		change->verdict = SLICE_CHANGED;
}

/* A table that is read by two columns loses each row from both. */
static bool
lost_rows_by_earlier_input(const Table *node, const Input *input)
{
	for (int i = 0; list_nth(node->inputs, i) != input; i++)
	{
		const Input *earlier = list_nth(node->inputs, i);
		ListCell *cell;

		foreach (cell,
				 earlier->table == input->table && !earlier->only_checked ? earlier->gone : NIL)
		{
			const SliceChange *change = lfirst(cell);

			if (change->is_news && change->verdict == SLICE_LOST)
				return true;
		}
	}
	return false;
}

static List *
append_lasting(const Table *node, List *changes, const SliceChange *change)
{
	MemoryContext previous = MemoryContextSwitchTo(node->agenda->memory);

	changes = lappend(changes, memcpy(palloc(sizeof(SliceChange)), change, sizeof(SliceChange)));
	MemoryContextSwitchTo(previous);
	return changes;
}

static void
forget_comparison(Input *input)
{
	list_free_deep(input->gone);
	list_free_deep(input->unchecked);
	input->gone = input->unchecked = NIL;
}

/* For a model that reads itself, the changes of its own table serve as those of the input. */
void
mark_readers_of(Table *node, Input *input, List *changes)
{
	ListCell *cell;

	forget_comparison(input);
	foreach (cell, changes)
	{
		const SliceChange *change = lfirst(cell);

		if (change->verdict == SLICE_EXPIRED)
			input->gone = append_lasting(node, input->gone, change);
		else if (change->is_news)
			mark_readers(node, input, &(SliceChange){.day = change->day, .verdict = SLICE_CHANGED});
	}
}

static DateADT
oldest_day(List *slices)
{
	int first = slices != NIL && ((Slice *) linitial(slices))->day == NO_DAY_SLICE;

	return first < list_length(slices) ? ((Slice *) list_nth(slices, first))->day : DATEVAL_NOEND;
}

/* A gone slice that judge() has let through is forgotten as it was. */
static void
note(Receipts *receipts, const SliceChange *change)
{
	if (change->verdict == SLICE_CHANGED && change->judged != SLICE_CHANGED)
		receipts_take(receipts, change);
	else
		receipts_note(receipts, change);
}

/* A slice before all that the node reads needs none, and its receipt shows where the old end is. */
static bool
awaits_check(const Table *node, const Input *input, const SliceChange *change)
{
	DateADT oldest = node->agenda->oldest;

	return input->checked != NIL && input->kind != READS_LOOKUP &&
		   change->verdict == SLICE_CHANGED && change->rows_now > 0 &&
		   change->day != NO_DAY_SLICE &&
		   (oldest == DATEVAL_NOEND ||
			change->day >= Min(oldest, input_span(node, input, oldest).first));
}

/*
 * Returns a list of the input's Receipts, or NIL if it needs none now.  Where
 * built days have no receipts, they are taken to have read what is there.
 */
List *
compare_input(Table *node, Input *input, Storing storing)
{
	Agenda *agenda = node->agenda;
	DayRange days = days_to_compare(node, input);
	Receipts *receipts;
	List *slices, *changes, *arrived = NIL;
	DateADT began;
	bool is_baseline;
	bool warned = storing != STORE_ALL || lost_rows_by_earlier_input(node, input);
	ListCell *cell;

	forget_comparison(input);
	if (days.first > days.last)
		return NIL;
	receipts = receipts_load(node->relid, &input->slicing);
	is_baseline = !receipts_exist(receipts) && agenda->newest != DATEVAL_NOBEGIN;
	began = receipts_oldest_day(receipts);
	input->was_frozen = receipts_past(receipts) == PAST_FREEZE;
	changes = find_changes(node, input, receipts, days, storing, &slices);
	input->oldest = oldest_day(slices);
	input->first_watched = receipts_watched(receipts, days).first;
	if (input->first_watched == days.first)
		input->first_watched = DATEVAL_NOBEGIN;
	else
		input->oldest = Min(input->oldest, began);
	if (is_baseline && input->kind != READS_LOOKUP && !input->only_checked)
	{
		agenda->compared_at = GetCurrentTimestamp();
		foreach (cell, changes_before_receipts(node, input))
			mark_readers(node, input, lfirst(cell));

		/* It is followed or sliced in a new way, so nothing says that it is as it was read. */
		if (input->kind == READS_WHOLE && agenda->was_compared)
			mark_readers(node, input, &(SliceChange){NO_DAY_SLICE, SLICE_CHANGED});

		/* A topic gets its own first receipts only when it is next merged. */
		if (input->kind == READS_TOPIC && slices == NIL && input->table->agenda->has_news)
			return NIL;
	}

	foreach (cell, changes)
	{
		SliceChange *change = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (is_pending(input, change->day))
			continue;
		if (is_baseline && change->rows_now > 0)
			change->verdict = SLICE_CHANGED;
		else if (change->is_news)
			judge(node, input, change);
		if (change->verdict != SLICE_CHANGED || change->is_partial)
			input->gone = append_lasting(node, input->gone, change);
		if (!change->is_news)
			continue;

		if (!is_baseline && !node->methods->has_days)
			agenda->sheds_rows |= change->judged != SLICE_CHANGED;
		if (!is_baseline && !input->only_checked && mark_readers(node, input, change) && !warned)
		{
			warn_of_keeping(node, input, change);
			warned = true;
		}
		if (!is_baseline && change->verdict == SLICE_CHANGED && change->day != NO_DAY_SLICE &&
			change->rows_now > 0 && (change->rows_read == 0 || node->methods->accumulates))
			arrived = lappend_int(arrived, change->day);
		if (!is_baseline && awaits_check(node, input, change))
			input->unchecked = append_lasting(node, input->unchecked, change);
		else
			note(receipts, change);
	}
	mark_early_arrivals(node, input, arrived, began == DATEVAL_NOEND);
	if (arrived != NIL)
		pin_days_before_arrival(node, input, llast_int(arrived));
	if (input->oldest < began && began != DATEVAL_NOEND && node_is_daily(node))
		pin_days_that_predate(node, input, changes, began);
	agenda->has_news |= receipts_have_news(receipts);
	if (storing == STORE_ALL)
		receipts_save(receipts);
	return list_make1(receipts);
}

/* The oldest day of the input that a finished day would read if it were built again. */
static DateADT
first_day_at_stake(const Table *node, const Input *input)
{
	const Agenda *agenda = node->agenda;
	DateADT again = DATEVAL_NOEND;

	if (node_is_to_be_rebuilt(node) || node->model->lookback_days > 0)
		again = agenda->asked.first - node->model->lookback_days;
	for (int i = 0; i < agenda->count; i++)
	{
		const AgendaDay *entry = &agenda->days[i];

		if (!day_is_finished(entry) || (entry->mark.standing == DAY_FRESH && entry->day < again))
			continue;
		if (!node->methods->accumulates)
			return input_span(node, input, entry->day).first;

		/* An upsert that retracts a row looks for it in every earlier day. */
		if (entry->mark.corrected)
			return DATEVAL_NOBEGIN;
	}
	return DATEVAL_NOEND;
}

/* watch_days passes over old days, but none may be built again from rows that have gone. */
void
find_unwatched_losses(Table *node, Input *input, Storing storing)
{
	DayRange days = {DATEVAL_NOBEGIN, input->first_watched - 1};
	List *gone = NIL;
	ListCell *cell;

	if (input->first_watched == DATEVAL_NOBEGIN || !node->methods->has_days ||
		input->only_checked || (days.first = first_day_at_stake(node, input)) > days.last)
		return;
	snapshot_push_fresh();
	foreach (cell, receipts_compare(receipts_load(node->relid, &input->slicing),
									slices_survey(&input->slicing, days, storing != STORE_NOTHING),
									days, compare_flags(node, input)))
	{
		SliceChange *change = lfirst(cell);

		judge(node, input, change);
		if (change->verdict != SLICE_CHANGED || change->is_partial)
			gone = append_lasting(node, gone, change);
	}
	PopActiveSnapshot();
	if (gone != NIL)
		input->gone = list_concat(gone, input->gone);
}

/*
 * A run compares once to count its steps, and again in each turn.  A node that
 * lacks a day is sure of its turn, so the first time it need not be exact.
 */
bool
comparison_only_counts(const Table *node, Storing storing)
{
	const Agenda *agenda = node->agenda;

	return storing == STORE_PROOFS && agenda->newest != DATEVAL_NOBEGIN &&
		   agenda->newest < agenda->asked.last;
}

static bool
is_read_by_any(const Table *node, const Input *input, List *days, DateADT input_day)
{
	ListCell *cell;

	foreach (cell, days)
	{
		if (input_covers(node, input, lfirst_int(cell), input_day))
			return true;
	}
	return false;
}

/* Those of Input.unchecked that any of the node's days reads. */
List *
input_unchecked_by(const Table *node, const Input *input, List *days)
{
	List *changes = NIL;
	ListCell *cell;

	foreach (cell, input->unchecked)
	{
		SliceChange *change = lfirst(cell);

		/* A day after the run's last is not expected to be whole. */
		if (input->only_checked && change->day > Max(llast_int(days), node->agenda->asked.last))
			break;
		if (is_read_by_any(node, input, days, change->day))
			changes = lappend(changes, change);
	}
	return changes;
}

/* The changes are among Input.unchecked, and leave it. */
void
input_note_checked(Table *node, Input *input, List *changes)
{
	Receipts *receipts;
	ListCell *cell;

	if (changes == NIL)
		return;
	receipts = receipts_load(node->relid, &input->slicing);
	foreach (cell, changes)
	{
		note(receipts, lfirst(cell));
		input->unchecked = list_delete_ptr(input->unchecked, lfirst(cell));
	}
	receipts_save(receipts);
}

void
input_accept(Table *node, Input *input, DateADT through)
{
	Receipts *receipts;

	if (input->gone == NIL || input->table == node)
		return;
	receipts = receipts_load(node->relid, &input->slicing);
	receipts_accept(receipts, through);
	receipts_save(receipts);
}

static DayRange
span_of_days(const Table *node, const Input *input, List *days)
{
	DayRange hull = NO_DAYS;
	ListCell *cell;

	foreach (cell, days)
	{
		DayRange span = input_span(node, input, lfirst_int(cell));

		if (input_covers(node, input, lfirst_int(cell), NO_DAY_SLICE))
			span.first = NO_DAY_SLICE;
		if (span.first <= span.last)
			hull = (DayRange){Min(hull.first, span.first), Max(hull.last, span.last)};
	}
	return hull;
}

/* Sets inputs_changed and inputs_lost.  Nothing counts the commits of other machines. */
void
compare_built_inputs(Build *build)
{
	const Step *step = build->step;
	const Table *node = step->node;
	bool is_quiet = others_commits() == build->others_commits;
	bool is_history = day_is_finished(agenda_find(node->agenda, linitial_int(step->days)));
	ListCell *cell, *change_cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);
		DayRange days;

		if (input->table == node || input->only_checked ||
			(is_quiet && !is_sharded(input->slicing.table)))
			continue;
		days = input->kind == READS_TOPIC ? ALL_DAYS : span_of_days(node, input, step->days);
		if (days.first > days.last)
			continue;
		foreach (change_cell, find_changes(node, input, receipts_load(node->relid, &input->slicing),
										   days, STORE_PROOFS, &(List *){NIL}))
		{
			SliceChange *change = lfirst(change_cell);

			if (!change->is_news || (input->kind == READS_DAYS &&
									 !is_read_by_any(node, input, step->days, change->day)))
				continue;
			judge(node, input, change);
			build->inputs_changed = true;
			build->inputs_lost |=
				is_history && !step->force &&
				(change->verdict != SLICE_CHANGED || pin_for(node, input, change) != PIN_NONE);
		}
	}
}
