/* Loads, seeds and withdraws a zipper's receipts: what it has read of each day of its source. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/ledger.h"
#include "slice/source.h"
#include "table/arguments.h"
#include "table/relation.h"
#include "zipper/dispatch.h"
#include "zipper/receipts.h"

/* The slicing must outlive the receipts. */
Receipts *
zipper_load_receipts(const ZipperDefinition *definition, Relation source, Slicing *slicing)
{
	ListCell *cell;

	*slicing = (Slicing){RelationGetRelid(source), definition->day_column, definition->common.zone};
	foreach (cell, names_of_columns(RelationGetDescr(source)))
	{
		char *name = lfirst(cell);

		if (!names_contain(definition->left_out, name) ||
			zipper_column_is_marker(definition, name) ||
			zipper_column_orders_rows(definition, name))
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

/* A receipt that no rows match, but that still tells whether the day has lost any. */
static void
take_count_only(Receipts *receipts, DateADT day, int64 rows)
{
	receipts_take(receipts, &(SliceChange){.day = day, .now = {day, rows, .home = {day, day}}});
}

/* The day is gone until it has so many rows.  The change is still to be noted. */
void
receipts_raise_count(Receipts *receipts, SliceChange *change, int64 rows_read)
{
	Slice read = *(Slice *) day_tally_find(receipts_slices(receipts), change->day);

	read.rows = change->rows_read = rows_read;
	read.home.first = Min(read.home.first, change->now.home.first);
	read.home.last = Max(read.home.last, change->now.home.last);
	receipts_take(receipts, &(SliceChange){.day = change->day, .now = read});
	change->is_partial = true;
	change->is_back = false;
}

/*
 * Has the next merge read the days from "first" on again, and take those after
 * "last" as new.
 */
void
zipper_read_again(const ZipperDefinition *definition, DateADT first, DateADT last)
{
	Oid target = definition->common.target;
	Relation source =
		relation_openrv_extended(relation_parse_name(definition->source), AccessShareLock, true);
	Slicing slicing;
	Receipts *receipts = source != NULL ? zipper_load_receipts(definition, source, &slicing) : NULL;
	ListCell *cell;

	if (source != NULL)
		relation_close(source, NoLock);
	if (receipts == NULL || !receipts_exist(receipts))
	{
		/* They will be seeded from the ledger, where a day with no rows is not yet read. */
		receipts_keep_only(target, NIL);
		foreach (cell, ledger_built_days(target, first, last))
			ledger_record_built(target, ((LedgerDay *) lfirst(cell))->day, 0, NULL);
		return;
	}
	if (!DATE_IS_NOEND(last))
		receipts_drop(receipts, (DayRange){last + 1, DATEVAL_NOEND});
	foreach (cell, receipts_slices(receipts))
	{
		const Slice *read = lfirst(cell);

		if (read->day >= first)
			take_count_only(receipts, read->day, read->rows);
	}
	receipts_save(receipts);
}

/* Or is a view over a foreign table. */
bool
source_is_foreign(Oid source)
{
	ListCell *cell;

	foreach (cell, source_ledgers(source))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE)
			return true;
	}
	return false;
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
	if (ranges == NIL || source_is_foreign(RelationGetRelid(source)))
		return NIL;
	zipper = zipper_open(call->table, &call->definition);
	zipper_add_columns(zipper);
	return dispatch_old_fingerprints(source_prepare(zipper, source), ranges);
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
List *
zipper_seed_receipts(Receipts *receipts, List *slices, ZipperCall *call, Relation source)
{
	const ZipperDefinition *definition = &call->definition;
	List *ledger = ledger_built_days(definition->common.target, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	List *tallies = old_fingerprints_now(call, source, ledger);
	List *overwritten = NIL;
	ListCell *cell;

	/* More changes may have come on an adopted history's last day. */
	foreach (cell, slices)
	{
		const Slice *now = lfirst(cell);

		if (now->day < definition->adopted_through + definition->snapshots)
			receipts_take(receipts, &(SliceChange){.day = now->day, .now = *now});
	}
	foreach (cell, ledger)
	{
		const LedgerDay *merged = lfirst(cell);
		const DayTally *tally = day_tally_find(tallies, merged->day);
		const Slice *now = day_tally_find(slices, merged->day);
		bool is_same = now != NULL && now->rows == merged->rows;

		if (merged->rows <= 0)
			continue;
		if (tally != NULL)
			is_same &= fingerprints_equal(tally->fingerprint, merged->fingerprint);
		if ((tally == NULL || !is_same) && is_pending_overwrite(RelationGetRelid(source), merged))
		{
			overwritten = lappend_int(overwritten, merged->day);
			is_same = false;
		}
		if (is_same)
			receipts_take(receipts, &(SliceChange){.day = merged->day, .now = *now});
		else
			take_count_only(receipts, merged->day, merged->rows);
	}
	return overwritten;
}
