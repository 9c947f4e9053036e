/* Keeps warehouse_catalog.ledger. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/uuid.h"

#include "catalog/access.h"
#include "catalog/ledger.h"

enum
{
	COLUMN_TARGET,
	COLUMN_DAY,
	COLUMN_BUILT_AT,
	COLUMN_ROW_COUNT,
	COLUMN_FINGERPRINT,
	COLUMN_EXPIRED,
	COLUMN_CHANGED_AT,
	COLUMN_CHANGED_THROUGH,
	COLUMN_CHANGE_NUMBER,
	COLUMN_PASSED
};

typedef enum Wanted
{
	ANY_DAY,
	BUILT_DAY,
	DONE_DAY /* built or passed */
} Wanted;

StaticAssertDecl(sizeof(Fingerprint) == UUID_LEN, "a fingerprint is stored as a uuid");

static LedgerDay *
day_from_row(const CatalogRow *row)
{
	LedgerDay *day = palloc0(sizeof(LedgerDay));

	day->day = DatumGetDateADT(row->values[COLUMN_DAY]);
	day->built = !row->nulls[COLUMN_BUILT_AT];
	if (day->built)
		day->built_at = DatumGetTimestampTz(row->values[COLUMN_BUILT_AT]);
	day->rows =
		row->nulls[COLUMN_ROW_COUNT] ? ROWS_UNKNOWN : DatumGetInt64(row->values[COLUMN_ROW_COUNT]);
	day->has_fingerprint = !row->nulls[COLUMN_FINGERPRINT];
	if (day->has_fingerprint)
		memcpy(&day->fingerprint, DatumGetPointer(row->values[COLUMN_FINGERPRINT]), UUID_LEN);
	day->expired = DatumGetBool(row->values[COLUMN_EXPIRED]);
	day->passed = DatumGetBool(row->values[COLUMN_PASSED]);
	if (!row->nulls[COLUMN_CHANGED_THROUGH])
		day->changed_through = DatumGetDateADT(row->values[COLUMN_CHANGED_THROUGH]);
	return day;
}

static void
scan_days(CatalogScan *scan, Oid target, DateADT first, DateADT last, bool for_write)
{
	ScanKeyData keys[3];

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(target));
	ScanKeyInit(&keys[1], COLUMN_DAY + 1, BTGreaterEqualStrategyNumber, F_DATE_GE,
				DateADTGetDatum(first));
	ScanKeyInit(&keys[2], COLUMN_DAY + 1, BTLessEqualStrategyNumber, F_DATE_LE,
				DateADTGetDatum(last));
	catalog_scan_begin(scan, "ledger", NULL, keys, lengthof(keys), for_write);
}

/* Ends the scan. */
static List *
collect(CatalogScan *scan, ScanDirection direction, Wanted wanted, int limit)
{
	List *days = NIL;

	while (list_length(days) < limit && catalog_scan_next(scan, direction))
	{
		CHECK_FOR_INTERRUPTS();
		if (wanted == ANY_DAY || !scan->row.nulls[COLUMN_BUILT_AT] ||
			(wanted == DONE_DAY && DatumGetBool(scan->row.values[COLUMN_PASSED])))
			days = lappend(days, day_from_row(&scan->row));
	}
	catalog_scan_end(scan);
	return days;
}

static List *
read_days(Oid target, DateADT first, DateADT last, ScanDirection direction, Wanted wanted,
		  int limit)
{
	CatalogScan scan;

	scan_days(&scan, target, first, last, false);
	return collect(&scan, direction, wanted, limit);
}

static LedgerDay *
first_or_null(List *days)
{
	return days != NIL ? linitial(days) : NULL;
}

List *
ledger_days(Oid target, DateADT first, DateADT last)
{
	return read_days(target, first, last, ForwardScanDirection, ANY_DAY, PG_INT32_MAX);
}

List *
ledger_built_days(Oid target, DateADT first, DateADT last)
{
	return read_days(target, first, last, ForwardScanDirection, BUILT_DAY, PG_INT32_MAX);
}

LedgerDay *
ledger_find(Oid target, DateADT day)
{
	return first_or_null(ledger_days(target, day, day));
}

LedgerDay *
ledger_newest_built(Oid target)
{
	return first_or_null(
		read_days(target, DATEVAL_NOBEGIN, DATEVAL_NOEND, BackwardScanDirection, BUILT_DAY, 1));
}

/* The newest day that is built or passed. */
LedgerDay *
ledger_newest_done(Oid target)
{
	return first_or_null(
		read_days(target, DATEVAL_NOBEGIN, DATEVAL_NOEND, BackwardScanDirection, DONE_DAY, 1));
}

/* An ascending integer list. */
List *
ledger_expired_days(Oid target, DayRange days)
{
	CatalogScan scan;
	ScanKeyData keys[4];
	List *expired = NIL;

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(target));
	ScanKeyInit(&keys[1], COLUMN_EXPIRED + 1, BTEqualStrategyNumber, F_BOOLEQ, BoolGetDatum(true));
	ScanKeyInit(&keys[2], COLUMN_DAY + 1, BTGreaterEqualStrategyNumber, F_DATE_GE,
				DateADTGetDatum(days.first));
	ScanKeyInit(&keys[3], COLUMN_DAY + 1, BTLessEqualStrategyNumber, F_DATE_LE,
				DateADTGetDatum(days.last));
	catalog_scan_as_seen(&scan, "ledger", "ledger_expired", keys, lengthof(keys));
	while (catalog_scan_next(&scan, ForwardScanDirection))
		expired = lappend_int(expired, DatumGetDateADT(scan.row.values[COLUMN_DAY]));
	catalog_scan_end(&scan);
	return expired;
}

LedgerDay *
ledger_next_built(Oid target, DateADT after)
{
	return first_or_null(
		read_days(target, after + 1, DATEVAL_NOEND, ForwardScanDirection, BUILT_DAY, 1));
}

/* The changes that 0.1.0 recorded, which its readers may not have followed yet. */
List *
ledger_changes_since(Oid target, int64 change_number)
{
	CatalogScan scan;
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(target));
	ScanKeyInit(&keys[1], COLUMN_CHANGE_NUMBER + 1, BTGreaterStrategyNumber, F_INT8GT,
				Int64GetDatum(change_number));
	catalog_scan_begin(&scan, "ledger", "ledger_changes", keys, lengthof(keys), false);
	return collect(&scan, ForwardScanDirection, ANY_DAY, PG_INT32_MAX);
}

void
ledger_lock(Oid target)
{
	LockDatabaseObject(catalog_relid("ledger"), target, 0, ExclusiveLock);
}

/* Waits for any transaction that is writing the table's ledger. */
void
ledger_await(Oid target)
{
	LockDatabaseObject(catalog_relid("ledger"), target, 0, ShareLock);
	UnlockDatabaseObject(catalog_relid("ledger"), target, 0, ShareLock);
}

/* Keeps the table's ledger as it is until the transaction ends. */
void
ledger_hold(Oid target)
{
	LockDatabaseObject(catalog_relid("ledger"), target, 0, ShareLock);
}

static void
set_column(CatalogRow *row, int column, Datum value, bool isnull)
{
	row->values[column] = value;
	row->nulls[column] = isnull;
}

/* Puts the day's row, or a blank one, in scan->row. */
static void
begin_edit(CatalogScan *scan, Oid target, DateADT day)
{
	ledger_lock(target);
	scan_days(scan, target, day, day, true);
	if (catalog_scan_next(scan, ForwardScanDirection))
		return;
	memset(scan->row.nulls, true, sizeof(scan->row.nulls));
	set_column(&scan->row, COLUMN_TARGET, ObjectIdGetDatum(target), false);
	set_column(&scan->row, COLUMN_DAY, DateADTGetDatum(day), false);
	set_column(&scan->row, COLUMN_EXPIRED, BoolGetDatum(false), false);
	set_column(&scan->row, COLUMN_PASSED, BoolGetDatum(false), false);
}

static void
end_edit(CatalogScan *scan)
{
	if (HeapTupleIsValid(scan->tuple))
		catalog_scan_update(scan, &scan->row);
	else
		catalog_scan_insert(scan, &scan->row);
	catalog_scan_end(scan);
}

/* The time is the transaction's start: rows that arrived later may have been missed. */
void
ledger_record_built(Oid target, DateADT day, int64 rows, const Fingerprint *fingerprint)
{
	CatalogScan scan;

	begin_edit(&scan, target, day);
	set_column(&scan.row, COLUMN_BUILT_AT,
			   TimestampTzGetDatum(GetCurrentTransactionStartTimestamp()), false);
	set_column(&scan.row, COLUMN_ROW_COUNT, Int64GetDatum(rows), rows == ROWS_UNKNOWN);
	set_column(&scan.row, COLUMN_FINGERPRINT, PointerGetDatum(fingerprint), fingerprint == NULL);
	set_column(&scan.row, COLUMN_EXPIRED, BoolGetDatum(false), false);
	set_column(&scan.row, COLUMN_PASSED, BoolGetDatum(false), false);
	end_edit(&scan);
}

void
ledger_record_passed(Oid target, DateADT day)
{
	CatalogScan scan;

	begin_edit(&scan, target, day);
	set_column(&scan.row, COLUMN_PASSED, BoolGetDatum(scan.row.nulls[COLUMN_BUILT_AT]), false);
	end_edit(&scan);
}

/* Every day gets a row, since a table that others fill may have had none. */
void
ledger_record_expired(Oid target, DateADT first, DateADT last)
{
	for (DateADT day = first; day <= last; day++)
	{
		CatalogScan scan;

		CHECK_FOR_INTERRUPTS();
		begin_edit(&scan, target, day);
		set_column(&scan.row, COLUMN_EXPIRED, BoolGetDatum(true), false);
		end_edit(&scan);
	}
}

/* The days count as never built.  Their changes stay, for readers that have not seen them. */
void
ledger_unbuild(Oid target, DateADT first, DateADT last)
{
	CatalogScan scan;

	ledger_lock(target);
	scan_days(&scan, target, first, last, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		if (scan.row.nulls[COLUMN_BUILT_AT] && !DatumGetBool(scan.row.values[COLUMN_PASSED]))
			continue;
		set_column(&scan.row, COLUMN_PASSED, BoolGetDatum(false), false);
		memset(&scan.row.nulls[COLUMN_BUILT_AT], true, COLUMN_FINGERPRINT - COLUMN_BUILT_AT + 1);
		catalog_scan_update(&scan, &scan.row);
	}
	catalog_scan_end(&scan);
}

/* For when the same rows would no longer give the same table. */
void
ledger_drop_fingerprints(Oid target)
{
	CatalogScan scan;

	ledger_lock(target);
	scan_days(&scan, target, DATEVAL_NOBEGIN, DATEVAL_NOEND, true);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		if (scan.row.nulls[COLUMN_FINGERPRINT])
			continue;
		scan.row.nulls[COLUMN_FINGERPRINT] = true;
		catalog_scan_update(&scan, &scan.row);
	}
	catalog_scan_end(&scan);
}
