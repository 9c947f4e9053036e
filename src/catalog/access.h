/*
 * Direct access to the tables of warehouse_catalog.
 *
 * It checks no rights and no constraints, so that a role that may write a
 * table can keep its ledger.  Callers check rights first, and hold a lock that
 * keeps out other writers of the same rows.
 */
#ifndef WAREHOUSE_CATALOG_ACCESS_H
#define WAREHOUSE_CATALOG_ACCESS_H

#include "access/genam.h"
#include "access/skey.h"
#include "utils/snapshot.h"

#define CATALOG_SCHEMA "warehouse_catalog"
#define CATALOG_MAX_COLUMNS 32

/* Indexed by column number less one.  Text and arrays last until the scan moves on. */
typedef struct CatalogRow
{
	Datum values[CATALOG_MAX_COLUMNS];
	bool nulls[CATALOG_MAX_COLUMNS];
} CatalogRow;

typedef struct CatalogScan
{
	CatalogRow row;
	Relation table;
	Relation index;
	Snapshot snapshot;
	SysScanDesc scan;
	HeapTuple tuple;
	bool wrote;
} CatalogScan;

extern Oid catalog_relid(const char *name);

/* A NULL index is the primary key.  Keys name columns of the table, in the index's order. */
extern void catalog_scan_begin(CatalogScan *scan, const char *table, const char *index,
							   ScanKey keys, int key_count, bool for_write);
extern void catalog_scan_as_seen(CatalogScan *scan, const char *table, const char *index,
								 ScanKey keys, int key_count);
extern void catalog_scan_target(CatalogScan *scan, const char *table, Oid target, bool for_write);
extern void catalog_scan_any_version(CatalogScan *scan, const char *table, const Oid *target,
									 bool for_write);
extern bool catalog_scan_next(CatalogScan *scan, ScanDirection direction);
extern void catalog_scan_update(CatalogScan *scan, CatalogRow *row);
extern void catalog_scan_delete(CatalogScan *scan);
extern void catalog_scan_insert(CatalogScan *scan, CatalogRow *row);
extern void catalog_scan_end(CatalogScan *scan);

/* For tables with one row per target.  The row found is a copy. */
extern bool catalog_find(const char *table, Oid target, CatalogRow *row);
extern void catalog_store(const char *table, CatalogRow *row);

extern void catalog_set_text(CatalogRow *row, int column, const char *value);
extern char *catalog_get_text(const CatalogRow *row, int column);

#endif
