/* The calendar tables of warehouse_catalog, and the lock that their writers queue on. */
#ifndef WAREHOUSE_CALENDAR_TABLES_H
#define WAREHOUSE_CALENDAR_TABLES_H

#include "catalog/pg_class.h"
#include "storage/lmgr.h"

#include "catalog/access.h"
#include "citus/shards.h"

#define CALENDAR_TABLE "calendar_definitions"
#define AMENDMENT_TABLE "calendar_amendments"
#define FISCAL_TABLE "fiscal_definitions"
#define STAMP_TABLE "calendar_version"

/*
 * Waits for other writers.  Until the transaction ends, SnapshotSelf then reads the latest rows.
 * It is not a lock on the table itself, which vacuum would wait for.
 */
static inline void
calendar_tables_lock(void)
{
	require_coordinator();
	LockDatabaseObject(RelationRelationId, catalog_relid(STAMP_TABLE), 0, ExclusiveLock);
}

#endif
