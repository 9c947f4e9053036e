/*
 * Compares a zipper's source with its receipts, for the merge and for status.
 *
 * A zipper accumulates: rows that arrive are always merged, and rows that leave
 * are retracted only by a correction.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/ledger.h"
#include "slice/source.h"
#include "table/arguments.h"
#include "table/day_tally.h"
#include "zipper/compare.h"

/* How long a day that came out of a foreign table empty is tried again. */
#define FOREIGN_RETRY_DAYS 30

/*
 * A foreign table is asked only for new days, the newest merged one, and recent
 * empty ones.  The day that was asked for, and forced days, are always surveyed.
 */
static List *
ranges_to_survey(const ZipperComparison *comparison, const ZipperDefinition *definition,
				 const MergeOrder *order)
{
	DayRange days = {FIRST_DAY, Max(comparison->newest, order->through)};
	List *merged = NIL;
	ListCell *cell;

	if (comparison->newest == DATEVAL_NOBEGIN)
		return list_make1(day_range(NO_DAY_SLICE, days.last));
	if (!source_is_foreign(comparison->slicing.table))
		days = receipts_watched(comparison->receipts, days);
	else
	{
		days.first = Min(Max(days.last - FOREIGN_RETRY_DAYS, definition->adopted_through),
						 comparison->newest);
		foreach (cell, ledger_built_days(definition->common.target, DATEVAL_NOBEGIN,
										 comparison->newest - 1))
		{
			DateADT day = ((LedgerDay *) lfirst(cell))->day;

			if (day != order->through && !days_include(order->forced, day))
				merged = lappend_int(merged, day);
		}
	}
	days.first = Max(Min(Min(days.first, order->through), order->forced.first), FIRST_DAY);
	return day_ranges_without(days.first, days.last, merged);
}

/* That is, before it had ended. */
bool
day_was_merged_early(const ZipperDefinition *definition, DateADT day)
{
	LedgerDay *merged = ledger_find(definition->common.target, day);

	return merged != NULL && merged->built &&
		   merged->built_at < day_first_instant(day + 1, definition->common.zone);
}

static SourceKey
source_key_of(const ZipperDefinition *definition, Relation source)
{
	SourceKey found = KEY_IS_UNRELATED;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(source))
	{
		Relation index = relation_open(lfirst_oid(cell), AccessShareLock);
		Form_pg_index form = index->rd_index;
		bool is_within =
			form->indisunique && form->indisvalid && RelationGetIndexPredicate(index) == NIL;

		for (int i = 0; i < form->indnkeyatts && is_within; i++)
			is_within = form->indkey.values[i] > 0 &&
						names_contain(definition->key,
									  get_attname(form->indrelid, form->indkey.values[i], false));
		if (is_within && found != KEY_IS_THE_SAME)
			found =
				form->indnkeyatts == list_length(definition->key) ? KEY_IS_THE_SAME : KEY_IS_WIDER;
		relation_close(index, AccessShareLock);
	}
	return found;
}

/*
 * Whether the day may lack rows that only moved on, and that a pass could not tell from
 * withdrawn ones.  It can where they stay with their key, which then has a later row.
 */
static bool
may_have_moved_away(const ZipperComparison *comparison, DateADT day)
{
	const Slice *read = day_tally_find(receipts_slices(comparison->receipts), day);
	ListCell *cell;

	if (comparison->source_key == KEY_IS_THE_SAME)
		return false;
	foreach (cell, source_ledgers(comparison->slicing.table))
	{
		if (ledger_has_moved_on(lfirst_oid(cell), read->home))
			return true;
	}
	return false;
}

static DayTreatment
treatment_of(const ZipperComparison *comparison, const ZipperDefinition *definition,
			 const MergeOrder *order, SliceChange *change)
{
	/* What an expired day gave is taken out only if the user asks for exactly that. */
	bool is_forced = days_include(order->forced, change->day) &&
					 (!change->expired || order->forced.first == order->forced.last);

	if (change->rows_read == 0 && change->rows_now == 0)
		return TREAT_NOTE;
	if (list_member_int(order->held_days, change->day))
		return TREAT_HOLD;
	if (change->rows_read == 0)
		return TREAT_ADD;
	if (change->corrected || is_forced)
	{
		change->has_moved_on =
			(change->has_moved_on && !is_forced) || may_have_moved_away(comparison, change->day);
		change->is_partial |= change->has_moved_on && change->rows_now < change->rows_read;
		return change->has_moved_on ? TREAT_ADD : TREAT_REPLACE;
	}
	if (definition->snapshots && change->rows_now > 0 &&
		day_was_merged_early(definition, change->day))
		return TREAT_REPLACE;
	return change->verdict == SLICE_CHANGED ? TREAT_ADD : TREAT_NOTE;
}

/* For a day that is to be merged even if it is as it was read.  A new entry is TREAT_NOTE. */
ChangedDay *
comparison_enter_day(ZipperComparison *comparison, DateADT day)
{
	ChangedDay *entry = day_tally_find(comparison->days, day);
	const Slice *now = day_tally_find(comparison->now, day);

	if (entry != NULL)
		return entry;
	entry = day_tally_enter(&comparison->days, day, sizeof(ChangedDay));
	entry->change.now = now != NULL ? *now : (Slice){day};
	entry->change.rows_read = entry->change.rows_now = entry->change.now.rows;
	entry->is_as_read = true;
	return entry;
}

static void
add_changed_day(ZipperComparison *comparison, const SliceChange *change, DayTreatment treatment)
{
	ChangedDay *day = palloc(sizeof(ChangedDay));

	*day = (ChangedDay){*change, treatment};
	comparison->days = lappend(comparison->days, day);
}

/* A source with no day column is one day, and only today follows it. */
static void
compare_whole_source(ZipperComparison *comparison, const ZipperDefinition *definition,
					 const MergeOrder *order, bool remember)
{
	DateADT day = Max(comparison->newest, order->through);
	ListCell *cell;

	if (day < day_today(definition->common.zone) || source_is_foreign(comparison->slicing.table))
		return;
	comparison->now = slices_survey(&comparison->slicing, ALL_DAYS, remember);
	foreach (cell,
			 receipts_compare(comparison->receipts, comparison->now, ALL_DAYS, COMPARE_FOLLOWS_ALL))
		add_changed_day(comparison, lfirst(cell), TREAT_ADD);
}

/* They may have gathered versions from rows that were replaced without a correction. */
static void
replace_forced_days(ZipperComparison *comparison, const MergeOrder *order)
{
	ListCell *cell;

	foreach (cell, comparison->now)
	{
		DateADT day = ((Slice *) lfirst(cell))->day;

		if (days_include(order->forced, day) && !list_member_int(order->held_days, day) &&
			day_tally_find(comparison->days, day) == NULL)
			comparison_enter_day(comparison, day)->treatment = TREAT_REPLACE;
	}
}

/* Under the active snapshot.  The comparison must stay where it is: its receipts point into it. */
void
zipper_compare(ZipperComparison *comparison, ZipperCall *call, Relation source,
			   const MergeOrder *order, bool remember)
{
	const ZipperDefinition *definition = &call->definition;
	LedgerDay *newest = ledger_newest_done(definition->common.target);
	List *overwritten = NIL;
	List *ranges;
	ListCell *cell, *change_cell;

	*comparison = (ZipperComparison){.newest = newest ? newest->day : DATEVAL_NOBEGIN,
									 .first_watched = FIRST_DAY,
									 .source_key = source_key_of(definition, source)};
	comparison->receipts = zipper_load_receipts(definition, source, &comparison->slicing);
	if (definition->day_column == NULL)
	{
		compare_whole_source(comparison, definition, order, remember);
		return;
	}
	ranges = ranges_to_survey(comparison, definition, order);
	comparison->first_watched = Max(((DayRange *) linitial(ranges))->first, FIRST_DAY);
	foreach (cell, ranges)
		comparison->now =
			list_concat(comparison->now,
						slices_survey(&comparison->slicing, *(DayRange *) lfirst(cell), remember));
	comparison->has_undated_rows = day_tally_find(comparison->now, NO_DAY_SLICE) != NULL;
	if (comparison->has_undated_rows)
		comparison->now = list_delete_first(comparison->now);
	if (!receipts_exist(comparison->receipts))
		overwritten = zipper_seed_receipts(comparison->receipts, comparison->now, call, source);
	foreach (cell, ranges)
	{
		foreach (change_cell,
				 receipts_compare(comparison->receipts, comparison->now, *(DayRange *) lfirst(cell),
								  COMPARE_ACCUMULATES | (remember ? COMPARE_REMEMBERS : 0)))
		{
			SliceChange *change = lfirst(change_cell);

			change->corrected |= list_member_int(overwritten, change->day);
			add_changed_day(comparison, change,
							treatment_of(comparison, definition, order, change));
		}
	}
	replace_forced_days(comparison, order);
}

/* The last day that is gone, adopted or not watched; before FIRST_DAY if there is none. */
DateADT
newest_gone_day(const ZipperComparison *comparison, const ZipperDefinition *definition)
{
	DateADT newest = Max(definition->adopted_through, comparison->first_watched - 1);
	ListCell *cell;

	foreach (cell, comparison->days)
	{
		const ChangedDay *day = lfirst(cell);

		if (day_is_gone(day))
			newest = Max(newest, day->change.day);
	}
	return newest;
}

bool
can_replay_inexact_days(const ZipperComparison *comparison, const ZipperDefinition *definition)
{
	return !DATE_IS_NOEND(definition->inexact_from) && definition->day_column != NULL &&
		   newest_gone_day(comparison, definition) < definition->inexact_from;
}
