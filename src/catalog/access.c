/*
 * Reads and writes the tables of warehouse_catalog without SQL, as PostgreSQL does its own.
 *
 * A scan for writing takes the latest snapshot, since the row that it replaces must be the
 * newest.  A scan does not see its own writes.  Its lock on the table lasts to the end of the
 * transaction, which makes ALTER EXTENSION UPDATE wait before it changes the columns.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/access.h"
#include "compat.h"
#include "table/extension.h"

static Oid
find_relation(const char *name)
{
	Oid relid = get_relname_relid(name, get_namespace_oid(CATALOG_SCHEMA, false));

	if (!OidIsValid(relid))
		elog(ERROR, "relation \"%s.%s\" does not exist", CATALOG_SCHEMA, name);
	return relid;
}

Oid
catalog_relid(const char *name)
{
	require_current_version();
	return find_relation(name);
}

/* Without a snapshot, it takes one once the table is locked. */
static void
begin_scan(CatalogScan *scan, const char *table, const char *index, ScanKey keys, int key_count,
		   bool for_write, Snapshot snapshot)
{
	scan->table = table_open(find_relation(table), for_write ? RowExclusiveLock : AccessShareLock);
	if (RelationGetNumberOfAttributes(scan->table) > CATALOG_MAX_COLUMNS)
		elog(ERROR, "table \"%s.%s\" has too many columns", CATALOG_SCHEMA, table);
	scan->index =
		index_open(index ? find_relation(index) : primary_key_index(scan->table), AccessShareLock);
	if (snapshot == NULL)
		snapshot = for_write ? GetLatestSnapshot() : GetTransactionSnapshot();
	scan->snapshot = RegisterSnapshot(snapshot);
	scan->scan =
		systable_beginscan_ordered(scan->table, scan->index, scan->snapshot, key_count, keys);
	scan->wrote = false;
}

void
catalog_scan_begin(CatalogScan *scan, const char *table, const char *index, ScanKey keys,
				   int key_count, bool for_write)
{
	require_current_version();
	begin_scan(scan, table, index, keys, key_count, for_write, NULL);
}

/* Reads with the active snapshot, for rows that must agree with what was read under it. */
void
catalog_scan_as_seen(CatalogScan *scan, const char *table, const char *index, ScanKey keys,
					 int key_count)
{
	require_current_version();
	begin_scan(scan, table, index, keys, key_count, false, GetActiveSnapshot());
}

/*
 * Scans the rows of a target, or all for NULL.  It is for a caller that finds columns by name
 * or type, and so can read any release's tables.
 */
void
catalog_scan_any_version(CatalogScan *scan, const char *table, const Oid *target, bool for_write)
{
	ScanKeyData key;

	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(target ? *target : 0));
	begin_scan(scan, table, NULL, &key, target != NULL, for_write, NULL);
}

/* Scans the rows of one target, which is the first column and leads the primary key. */
void
catalog_scan_target(CatalogScan *scan, const char *table, Oid target, bool for_write)
{
	require_current_version();
	catalog_scan_any_version(scan, table, &target, for_write);
}

bool
catalog_scan_next(CatalogScan *scan, ScanDirection direction)
{
	scan->tuple = systable_getnext_ordered(scan->scan, direction);
	if (!HeapTupleIsValid(scan->tuple))
		return false;
	heap_deform_tuple(scan->tuple, RelationGetDescr(scan->table), scan->row.values,
					  scan->row.nulls);
	return true;
}

static HeapTuple
form_tuple(CatalogScan *scan, CatalogRow *row)
{
	/* Nothing else checks NOT NULL here. */
	for (int i = 0; i < RelationGetNumberOfAttributes(scan->table); i++)
		Assert(!(row->nulls[i] && TupleDescAttr(RelationGetDescr(scan->table), i)->attnotnull));
	Assert(CheckRelationLockedByMe(scan->table, RowExclusiveLock, true));
	scan->wrote = true;
	return heap_form_tuple(RelationGetDescr(scan->table), row->values, row->nulls);
}

/* Replaces the row that the scan is on. */
void
catalog_scan_update(CatalogScan *scan, CatalogRow *row)
{
	Assert(HeapTupleIsValid(scan->tuple));
	CatalogTupleUpdate(scan->table, &scan->tuple->t_self, form_tuple(scan, row));
}

void
catalog_scan_insert(CatalogScan *scan, CatalogRow *row)
{
	CatalogTupleInsert(scan->table, form_tuple(scan, row));
}

void
catalog_scan_delete(CatalogScan *scan)
{
	scan->wrote = true;
	CatalogTupleDelete(scan->table, &scan->tuple->t_self);
}

/* What the scan wrote becomes visible to the next one. */
void
catalog_scan_end(CatalogScan *scan)
{
	systable_endscan_ordered(scan->scan);
	UnregisterSnapshot(scan->snapshot);
	index_close(scan->index, AccessShareLock);
	table_close(scan->table, NoLock);
	if (scan->wrote)
		CommandCounterIncrement();
}

bool
catalog_find(const char *table, Oid target, CatalogRow *row)
{
	CatalogScan scan;
	bool found;

	catalog_scan_target(&scan, table, target, false);
	found = catalog_scan_next(&scan, ForwardScanDirection);
	if (found)
		heap_deform_tuple(heap_copytuple(scan.tuple), RelationGetDescr(scan.table), row->values,
						  row->nulls);
	catalog_scan_end(&scan);
	return found;
}

/* Inserts the row, or replaces the one of its target. */
void
catalog_store(const char *table, CatalogRow *row)
{
	CatalogScan scan;

	catalog_scan_target(&scan, table, DatumGetObjectId(row->values[0]), true);
	if (catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_update(&scan, row);
	else
		catalog_scan_insert(&scan, row);
	catalog_scan_end(&scan);
}

void
catalog_set_text(CatalogRow *row, int column, const char *value)
{
	row->nulls[column] = value == NULL;
	row->values[column] = value ? CStringGetTextDatum(value) : (Datum) 0;
}

char *
catalog_get_text(const CatalogRow *row, int column)
{
	return row->nulls[column] ? NULL : TextDatumGetCString(row->values[column]);
}
