/*
 * Keeps warehouse_catalog.edits, the part of the ledger that says which changes
 * were meant.  Fingerprints tell a reader that a day differs; an edit tells it
 * that the day was corrected, and has not merely lost rows.
 *
 * Edits are numbered under a lock that lasts until commit, so a reader that
 * remembers the last number it saw can never miss one.  A number is never below
 * the clock, so numbers keep rising when a table is dropped and made again.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "funcapi.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/access.h"
#include "catalog/ledger.h"
#include "table/arguments.h"
#include "table/snapshot.h"

enum
{
	COLUMN_TARGET,
	COLUMN_NUMBER,
	COLUMN_KIND,
	COLUMN_EDITED,
	COLUMN_FIRST_DAY,
	COLUMN_LAST_DAY,
	COLUMN_ROW_COUNT
};

Oid
ledger_root(Oid table)
{
	List *ancestors = get_rel_relispartition(table) ? get_partition_ancestors(table) : NIL;

	return ancestors != NIL ? llast_oid(ancestors) : table;
}

static LedgerEdit
edit_from_row(const CatalogRow *row)
{
	return (LedgerEdit){
		.number = DatumGetInt64(row->values[COLUMN_NUMBER]),
		.kind = DatumGetChar(row->values[COLUMN_KIND]),
		.table = DatumGetObjectId(row->values[COLUMN_EDITED]),
		.days = {DatumGetDateADT(row->values[COLUMN_FIRST_DAY]),
				 DatumGetDateADT(row->values[COLUMN_LAST_DAY])},
		.rows = row->nulls[COLUMN_ROW_COUNT] ? ROWS_UNKNOWN
											 : DatumGetInt64(row->values[COLUMN_ROW_COUNT]),
	};
}

static void
scan_edits_since(CatalogScan *scan, Oid root, int64 number)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(root));
	ScanKeyInit(&keys[1], COLUMN_NUMBER + 1, BTGreaterStrategyNumber, F_INT8GT,
				Int64GetDatum(number));
	catalog_scan_as_seen(scan, "edits", NULL, keys, lengthof(keys));
}

/* The number of the newest edit, or 0. */
int64
ledger_last_edit(Oid root)
{
	CatalogScan scan;
	int64 number = 0;

	scan_edits_since(&scan, root, 0);
	if (catalog_scan_next(&scan, BackwardScanDirection))
		number = edit_from_row(&scan.row).number;
	catalog_scan_end(&scan);
	return number;
}

/* A list of LedgerEdits, oldest first. */
List *
ledger_edits_since(Oid root, int64 number)
{
	CatalogScan scan;
	List *edits = NIL;

	scan_edits_since(&scan, root, number);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		LedgerEdit *edit = palloc(sizeof(LedgerEdit));

		*edit = edit_from_row(&scan.row);
		edits = lappend(edits, edit);
	}
	catalog_scan_end(&scan);
	return edits;
}

/* Whether rows of any of the days have ever moved on. */
bool
ledger_has_moved_on(Oid root, DayRange days)
{
	CatalogScan scan;
	bool found = false;

	scan_edits_since(&scan, root, 0);
	while (!found && catalog_scan_next(&scan, BackwardScanDirection))
	{
		LedgerEdit edit = edit_from_row(&scan.row);

		found = edit.kind == LEDGER_MOVED_ON && edit.days.first <= days.last &&
				edit.days.last >= days.first;
	}
	catalog_scan_end(&scan);
	return found;
}

/* The new edit replaces those of its kind within its days, so the table grows with days only. */
static void
record_edit(Oid table, LedgerEditKind kind, DayRange days, int64 rows)
{
	Oid root = ledger_root(table);
	CatalogRow row = {
		.values = {[COLUMN_TARGET] = ObjectIdGetDatum(root),
				   [COLUMN_KIND] = CharGetDatum((char) kind),
				   [COLUMN_EDITED] = ObjectIdGetDatum(table),
				   [COLUMN_FIRST_DAY] = DateADTGetDatum(days.first),
				   [COLUMN_LAST_DAY] = DateADTGetDatum(days.last),
				   [COLUMN_ROW_COUNT] = Int64GetDatum(rows)},
		.nulls[COLUMN_ROW_COUNT] = rows == ROWS_UNKNOWN,
	};
	ScanKeyData keys[3];
	CatalogScan scan;
	int64 previous;

	ledger_lock(root);
	PushActiveSnapshot(GetLatestSnapshot());
	previous = ledger_last_edit(root);
	PopActiveSnapshot();
	row.values[COLUMN_NUMBER] = Int64GetDatum(Max(previous + 1, GetCurrentTimestamp()));

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(root));
	ScanKeyInit(&keys[1], COLUMN_FIRST_DAY + 1, BTGreaterEqualStrategyNumber, F_DATE_GE,
				DateADTGetDatum(days.first));
	ScanKeyInit(&keys[2], COLUMN_FIRST_DAY + 1, BTLessEqualStrategyNumber, F_DATE_LE,
				DateADTGetDatum(days.last));
	catalog_scan_begin(&scan, "edits", "edits_days", keys, lengthof(keys), true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		LedgerEdit old = edit_from_row(&scan.row);

		if (old.kind != kind || old.table != table || old.days.last > days.last)
			continue;
		catalog_scan_delete(&scan);

		/* Some reader may not have seen the earlier erasure. */
		if (kind == LEDGER_ERASURE)
			row.values[COLUMN_ROW_COUNT] = Int64GetDatum(rows += old.rows);
	}
	catalog_scan_insert(&scan, &row);
	catalog_scan_end(&scan);
}

/* The day is built and corrected.  Its count lets readers tell what was deleted afterwards. */
void
ledger_record_overwrite(Oid target, DateADT day, int64 rows)
{
	ledger_record_built(target, day, rows, NULL);
	record_edit(target, LEDGER_CORRECTION, (DayRange){day, day}, rows);
}

/* Whatever the days hold now is meant, and readers follow it.  Either end may be open. */
void
ledger_record_correction(Oid target, DateADT first, DateADT last)
{
	record_edit(target, LEDGER_CORRECTION, (DayRange){first, last}, ROWS_UNKNOWN);
}

void
ledger_record_moved_on(Oid target, DateADT first, DateADT last)
{
	record_edit(target, LEDGER_MOVED_ON, (DayRange){first, last}, ROWS_UNKNOWN);
}

void
ledger_record_replaced(Oid target, DateADT first, DateADT last)
{
	record_edit(target, LEDGER_REPLACED, (DayRange){first, last}, ROWS_UNKNOWN);
}

void
ledger_record_followed(Oid target)
{
	record_edit(target, LEDGER_FOLLOWED, (DayRange){DATEVAL_NOBEGIN, DATEVAL_NOEND}, ROWS_UNKNOWN);
}

/* This outweighs earlier corrections: readers may hold more of the days than the table now does. */
void
ledger_record_remnant(Oid target, DayRange days, bool is_summed)
{
	record_edit(target, is_summed ? LEDGER_SMALLER_SUMS : LEDGER_REMNANT, days, ROWS_UNKNOWN);
}

/* The days have lost so many rows on purpose.  Either end may be open. */
void
ledger_record_erasure(Oid target, DayRange days, int64 rows)
{
	record_edit(target, LEDGER_ERASURE, days, rows);
}

static bool
has_newer_storage(Oid root)
{
	ListCell *cell;

	foreach (cell, find_all_inheritors(root, NoLock, NULL))
	{
		if (snapshot_predates_storage(lfirst_oid(cell)))
			return true;
	}
	return false;
}

/*
 * An overwrite that swaps storage shows its rows to older snapshots too.  A dump
 * that waited for it would have those rows, and not the edit that says they are
 * a correction.  So it asks for these as well, by when its locks keep out more.
 */
PG_FUNCTION_INFO_V1(warehouse_edits_of_newer_storage);
Datum
warehouse_edits_of_newer_storage(PG_FUNCTION_ARGS)
{
	CatalogScan scan;
	Oid root = InvalidOid;
	int64 last_seen = 0;

	InitMaterializedSRF(fcinfo, 0);
	PushActiveSnapshot(GetLatestSnapshot());
	catalog_scan_as_seen(&scan, "edits", NULL, NULL, 0);
	PopActiveSnapshot();
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		if (DatumGetObjectId(scan.row.values[COLUMN_TARGET]) != root)
		{
			root = DatumGetObjectId(scan.row.values[COLUMN_TARGET]);
			last_seen = has_newer_storage(root) ? ledger_last_edit(root) : PG_INT64_MAX;
		}
		if (edit_from_row(&scan.row).number > last_seen)
			result_put_row(fcinfo, scan.row.values, scan.row.nulls);
	}
	catalog_scan_end(&scan);
	return (Datum) 0;
}
