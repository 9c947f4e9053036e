/*
 * Compares a zipper's source with its receipts, for the merge and for status.
 *
 * A zipper accumulates: rows that arrive are always merged, and rows that leave
 * are retracted only by a correction.  It does not store repeats, so taking a
 * version out means reading the later days again, to see whether one of them
 * repeated it.  If such a day has gone, the retraction is refused.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/ledger.h"
#include "slice/source.h"
#include "table/arguments.h"
#include "table/relation.h"
#include "zipper/compare.h"
#include "zipper/dispatch.h"

/* How long a day that came out of a foreign table empty is tried again. */
#define FOREIGN_RETRY_DAYS 30

/* The slicing must outlive the receipts. */
static Receipts *
load_receipts(const ZipperDefinition *definition, Relation source, Slicing *slicing)
{
	ListCell *cell;

	*slicing = (Slicing){RelationGetRelid(source), definition->day_column, definition->common.zone};
	foreach (cell, names_of_columns(RelationGetDescr(source)))
	{
		char *name = lfirst(cell);

		if (!names_contain(definition->left_out, name) ||
			zipper_column_is_marker(definition, name) || same_text(definition->changed_at, name))
			slicing->columns = lappend(slicing->columns, name);
	}
	return receipts_load(definition->common.target, slicing);
}

void
zipper_save_receipts(Oid target, Receipts *receipts)
{
	if (!receipts_exist(receipts))
	{
		ledger_drop_fingerprints(target);
		receipts_keep_only(target, NIL);
	}
	receipts_save(receipts);
}

/* The next merge reads the days from "first" on as if they were new. */
void
zipper_forget_reading(const ZipperDefinition *definition, DateADT first)
{
	Oid target = definition->common.target;
	Relation source =
		relation_openrv_extended(relation_parse_name(definition->source), AccessShareLock, true);
	Slicing slicing;
	Receipts *receipts = source != NULL ? load_receipts(definition, source, &slicing) : NULL;
	ListCell *cell;

	if (source != NULL)
		relation_close(source, NoLock);
	if (receipts != NULL && receipts_exist(receipts))
	{
		receipts_drop(receipts, (DayRange){first, DATEVAL_NOEND});
		receipts_save(receipts);
		return;
	}

	/* The receipts will be made from the ledger, where a day with no count is not yet read. */
	receipts_keep_only(target, NIL);
	foreach (cell, ledger_built_days(target, first, DATEVAL_NOEND))
		ledger_record_built(target, ((LedgerDay *) lfirst(cell))->day, 0, NULL);
}

/* Otherwise nothing says which day's rows a stored version came from. */
bool
moments_lie_in_their_day(const ZipperDefinition *definition)
{
	return !definition->instant || same_text(definition->day_column, definition->changed_at);
}

static bool
is_foreign(Oid source)
{
	ListCell *cell;

	foreach (cell, source_ledgers(source))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE)
			return true;
	}
	return false;
}

/* A foreign table is asked only for new days, the newest merged one, and recent empty ones. */
static List *
ranges_to_survey(const ZipperComparison *comparison, const ZipperDefinition *definition,
				 const MergeOrder *order)
{
	Oid target = definition->common.target;
	DayRange days = {FIRST_DAY, Max(comparison->newest, order->through)};
	List *merged = NIL;
	ListCell *cell;

	if (comparison->newest == DATEVAL_NOBEGIN)
		days.first = NO_DAY_SLICE;
	else if (is_foreign(comparison->slicing.table))
	{
		days.first = Max(days.last - FOREIGN_RETRY_DAYS, definition->adopted_through);
		days.first = Min(days.first, comparison->newest);
		foreach (cell, ledger_built_days(target, DATEVAL_NOBEGIN, comparison->newest - 1))
		{
			DateADT day = ((LedgerDay *) lfirst(cell))->day;

			if (!days_include(order->forced, day))
				merged = lappend_int(merged, day);
		}
	}
	else
		days = receipts_watched(comparison->receipts, days);
	return day_ranges_without(Min(days.first, Max(order->forced.first, FIRST_DAY)), days.last,
							  merged);
}

/* The days that 0.1.0 fingerprinted, as they are now. */
static List *
old_fingerprints_now(ZipperCall *call, Relation source, List *ledger)
{
	List *ranges = NIL;
	Zipper *zipper;
	ListCell *cell;

	foreach (cell, ledger)
	{
		const LedgerDay *merged = lfirst(cell);

		if (merged->has_fingerprint)
			ranges = day_ranges_append(ranges, merged->day, merged->day);
	}
	if (ranges == NIL || is_foreign(RelationGetRelid(source)))
		return NIL;
	zipper = zipper_open(call->table, &call->definition);
	zipper_add_columns(zipper);
	return dispatch_survey(source_prepare(zipper, source), ranges);
}

/* 0.1.0 recorded an overwrite of the source, and no merge has followed it. */
static bool
is_pending_overwrite(Oid source, const LedgerDay *merged)
{
	LedgerDay *written = ledger_find(source, merged->day);

	return written != NULL && written->built && !written->expired &&
		   written->built_at > merged->built_at;
}

/*
 * Without receipts, as after an upgrade or an adoption, the ledger says what was
 * read.  A day that it shows to differ gets a receipt that no rows match.
 * Returns the days that have been overwritten since.
 */
static List *
seed_receipts(ZipperComparison *comparison, ZipperCall *call, Relation source)
{
	const ZipperDefinition *definition = &call->definition;
	List *ledger = ledger_built_days(definition->common.target, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	List *tallies = old_fingerprints_now(call, source, ledger);
	List *overwritten = NIL;
	ListCell *cell;

	/* More changes may have come on an adopted history's last day. */
	foreach (cell, comparison->now)
	{
		const Slice *now = lfirst(cell);

		if (now->day < definition->adopted_through + definition->snapshots)
			receipts_take(comparison->receipts, &(SliceChange){.day = now->day, .now = *now});
	}
	foreach (cell, ledger)
	{
		const LedgerDay *merged = lfirst(cell);
		const DayTally *tally = day_tally_find(tallies, merged->day);
		const Slice *now = day_tally_find(comparison->now, merged->day);
		Slice read = {merged->day, merged->rows, .home = {merged->day, merged->day}};
		bool is_same = now != NULL && now->rows == merged->rows;

		if (merged->rows <= 0)
			continue;
		if (tally != NULL)
			is_same &= fingerprints_equal(tally->fingerprint, merged->fingerprint);
		if ((tally == NULL || !is_same) && is_pending_overwrite(RelationGetRelid(source), merged))
			overwritten = lappend_int(overwritten, merged->day);
		else if (is_same)
			read = *now;
		receipts_take(comparison->receipts, &(SliceChange){.day = merged->day, .now = read});
	}
	return overwritten;
}

/* That is, before it had ended. */
bool
day_was_merged_early(const ZipperDefinition *definition, DateADT day)
{
	LedgerDay *merged = ledger_find(definition->common.target, day);

	return merged != NULL && merged->built &&
		   merged->built_at < day_first_instant(day + 1, definition->common.zone);
}

static DayTreatment
treatment_of(const ZipperDefinition *definition, const MergeOrder *order, const SliceChange *change)
{
	/* What an expired day gave is taken out only if the user asks for exactly that. */
	bool is_forced = days_include(order->forced, change->day) &&
					 (!change->expired || order->forced.first == order->forced.last);

	if (change->rows_read == 0 && change->rows_now == 0)
		return TREAT_NOTE;
	if (list_member_int(order->held_days, change->day))
		return TREAT_HOLD;
	if (change->rows_read == 0 || change->is_back)
		return TREAT_ADD;
	if (change->has_moved_on && !is_forced)
		return TREAT_REFUSE;
	if (change->corrected || is_forced ||
		(definition->snapshots && change->rows_now > 0 &&
		 day_was_merged_early(definition, change->day)))
		return TREAT_REPLACE;
	return change->verdict == SLICE_CHANGED ? TREAT_ADD : TREAT_NOTE;
}

/* A snapshot needs no later day: the table says what the next one held. */
static void
refuse_blind_retractions(ZipperComparison *comparison, const ZipperDefinition *definition,
						 const MergeOrder *order)
{
	int ahead = moments_lie_in_their_day(definition) ? 0 : definition->days_ahead;
	DateADT unreadable = DATEVAL_NOBEGIN;

	for (int i = list_length(comparison->days) - 1; i >= 0 && !definition->snapshots; i--)
	{
		ChangedDay *day = list_nth(comparison->days, i);
		const SliceChange *change = &day->change;

		if (day->treatment == TREAT_REPLACE && change->day <= unreadable + ahead &&
			!days_include(order->forced, change->day))
			day->treatment = TREAT_REFUSE;
		if (day->treatment == TREAT_REPLACE || change->rows_read == 0)
			continue;
		if (!day_is_merged(day) || change->is_partial)
			unreadable = Max(unreadable, change->day);
		if (change->rows_now < change->rows_read && day->treatment != TREAT_HOLD)
			comparison->newest_gone = Max(comparison->newest_gone, change->day);
	}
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

	if (day < day_today(definition->common.zone) || is_foreign(comparison->slicing.table))
		return;
	comparison->now = slices_survey(&comparison->slicing, ALL_DAYS, remember);
	foreach (cell,
			 receipts_compare(comparison->receipts, comparison->now, ALL_DAYS, COMPARE_FOLLOWS_ALL))
		add_changed_day(comparison, lfirst(cell), TREAT_ADD);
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
									 .newest_gone = DATEVAL_NOBEGIN};
	comparison->receipts = load_receipts(definition, source, &comparison->slicing);
	if (definition->day_column == NULL)
	{
		compare_whole_source(comparison, definition, order, remember);
		return;
	}
	ranges = ranges_to_survey(comparison, definition, order);
	foreach (cell, ranges)
		comparison->now =
			list_concat(comparison->now,
						slices_survey(&comparison->slicing, *(DayRange *) lfirst(cell), remember));
	if (day_tally_find(comparison->now, NO_DAY_SLICE) != NULL)
	{
		comparison->has_undated_rows = true;
		comparison->now = list_delete_first(comparison->now);
	}
	if (!receipts_exist(comparison->receipts))
		overwritten = seed_receipts(comparison, call, source);
	foreach (cell, ranges)
	{
		foreach (change_cell, receipts_compare(comparison->receipts, comparison->now,
											   *(DayRange *) lfirst(cell), COMPARE_ACCUMULATES))
		{
			SliceChange *change = lfirst(change_cell);

			change->corrected |= list_member_int(overwritten, change->day);
			add_changed_day(comparison, change, treatment_of(definition, order, change));
		}
	}
	refuse_blind_retractions(comparison, definition, order);
}
