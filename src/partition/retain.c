/*
 * Drops or archives partitions by their bounds.
 *
 * A partition expires when every day that it may hold is older than the first
 * day kept.  The ledger marks those days in the same transaction, so that
 * readers can tell expiry from loss.  Removal needs the parent to itself, and
 * whoever waits for that lock holds up every reader behind it.  So all the
 * locks share one short deadline.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/definition.h"
#include "catalog/ledger.h"
#include "citus/shards.h"
#include "partition/create.h"
#include "partition/foreign_keys.h"
#include "partition/retain.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

/* A catch-all partition that starts in the year 1 is not worth 700,000 ledger rows. */
#define MAX_LEDGER_DAYS (20 * 366)

/* Lasts until the settings are restored.  A shorter lock_timeout of the caller's stands. */
void
limit_lock_waits(long milliseconds)
{
	if (LockTimeout == 0 || LockTimeout > milliseconds)
		setting_override("lock_timeout", psprintf("%ld", Max(milliseconds, 1)));
}

/* An error of our own if the lock is not had by the deadline. */
static void
lock_by(TimestampTz deadline, Oid table, LOCKMODE lock, Oid parent)
{
	MemoryContext memory = CurrentMemoryContext;
	char *parent_name;
	int level;

	if (ConditionalLockRelationOid(table, lock))
		return;
	parent_name = get_rel_name(parent);
	level = NewGUCNestLevel();
	limit_lock_waits(TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline));
	PG_TRY();
	{
		LockRelationOid(table, lock);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		if (geterrcode() != ERRCODE_LOCK_NOT_AVAILABLE)
			PG_RE_THROW();
		FlushErrorState();
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("retention could not run, because \"%s\" is in use", parent_name),
				errdetail("Waiting longer for the lock would hold up the table's other users."),
				errhint("Try again when long transactions on the table have ended."));
	}
	PG_END_TRY();
	AtEOXact_GUC(true, level);
}

static TimestampTz
lock_deadline(void)
{
	return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LOCK_PATIENCE_MS);
}

/* Like layout_lock(), but it does not wait for a long overwrite. */
static PartitionLayout *
retention_lock(Oid table)
{
	PreventCommandIfReadOnly("partition_retain");
	lock_by(lock_deadline(), table, ShareUpdateExclusiveLock, table);
	return layout_lock(table, 0, "partition_retain");
}

DateADT
first_day_kept(DateADT today, int keep_days)
{
	return (DateADT) Max((int64) today - keep_days, FIRST_DAY);
}

/* Reads the storage, so that no policy hides a row.  A foreign table is taken to have rows. */
static bool
leaf_has_rows(Oid leaf_id, Oid parent)
{
	Relation leaf;
	TupleTableSlot *row;
	TableScanDesc scan;
	bool found;

	if (get_rel_relkind(leaf_id) != RELKIND_RELATION)
		return true;
	lock_by(lock_deadline(), leaf_id, AccessShareLock, parent);
	if (is_sharded(leaf_id))
	{
		require_all_rows_visible(leaf_id);
		return any_rows(relation_sql_name(leaf_id), "true");
	}
	leaf = table_open(leaf_id, NoLock);
	row = table_slot_create(leaf, NULL);
	scan = table_beginscan(leaf, GetActiveSnapshot(), 0, NULL);
	found = table_scan_getnextslot(scan, ForwardScanDirection, row);
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);

	/* Thousands of empty partitions must not fill the lock table. */
	table_close(leaf, AccessShareLock);
	return found;
}

static bool
any_has_rows(const PartitionLayout *layout, List *partitions)
{
	ListCell *partition, *leaf;

	foreach (partition, partitions)
	{
		foreach (leaf, leaves_of(((Partition *) lfirst(partition))->table, NoLock))
		{
			if (leaf_has_rows(lfirst_oid(leaf), layout->parent))
				return true;
		}
	}
	return false;
}

/*
 * The partitions that end before a day, oldest first.  If they hold all of the
 * table's rows, that is reported at guard_level.
 */
List *
partitions_expired(PartitionLayout *layout, DateADT first_kept, int guard_level)
{
	List *all = partitions_all(layout);
	List *expired = NIL, *kept = NIL;
	ListCell *cell;

	require_day_bounds(layout, all);
	foreach (cell, all)
	{
		Partition *partition = lfirst(cell);

		if (partition->days != NIL && partition->span.last < first_kept)
			expired = lappend(expired, partition);
		else
			kept = lappend(kept, partition);
	}
	if (expired == NIL || guard_level == NO_GUARD)
		return expired;

	snapshot_push_fresh();
	if (!any_has_rows(layout, kept) && any_has_rows(layout, expired))
		ereport(guard_level, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("retention would remove every row of \"%s\"", layout->key.table),
				errdetail("No partition from %s on has rows.", day_text(first_kept)),
				errhint("Check that loading has not stopped, or call partition_retain with force "
						"=> true."));
	PopActiveSnapshot();
	return expired;
}

/* One deadline for all the locks: readers queue from the first of them on. */
static void
lock_for_removal(const PartitionLayout *layout, List *partitions)
{
	TimestampTz deadline = lock_deadline();
	Oid default_partition = layout_default(layout);
	ListCell *partition, *member;

	lock_by(deadline, layout->parent, AccessExclusiveLock, layout->parent);
	if (OidIsValid(default_partition))
		lock_by(deadline, default_partition, AccessExclusiveLock, layout->parent);
	foreach (partition, partitions)
	{
		foreach (member,
				 find_all_inheritors(((Partition *) lfirst(partition))->table, NoLock, NULL))
			lock_by(deadline, lfirst_oid(member), AccessExclusiveLock, layout->parent);
	}
}

static void
record_expiry(const PartitionLayout *layout, List *partitions)
{
	ListCell *partition, *cell;

	foreach (partition, partitions)
	{
		foreach (cell, ((Partition *) lfirst(partition))->days)
		{
			DayRange *days = lfirst(cell);

			ledger_record_expired(layout->parent, Max(days->first, days->last - MAX_LEDGER_DAYS),
								  days->last);
		}
	}
}

static void
detach(const PartitionLayout *layout, Oid partition)
{
	query_execute(psprintf("ALTER TABLE %s DETACH PARTITION %s", relation_sql_name(layout->parent),
						   relation_sql_name(partition)),
				  NULL);
}

/* A day that was loaded again after it expired brings the same names to the archive twice. */
static void
rename_if_taken(Oid relid, Oid archive)
{
	char *name = get_rel_name(relid);

	if (OidIsValid(get_relname_relid(name, archive)))
		query_execute(psprintf("ALTER TABLE %s RENAME TO %s", relation_sql_name(relid),
							   quote_identifier(unused_table_name(name, "again", archive,
																  get_rel_namespace(relid)))),
					  NULL);
}

static void
move_to_archive(Oid table_id, Oid archive)
{
	Relation table;
	List *indexes;
	ListCell *cell;

	if (get_rel_namespace(table_id) == archive)
		return;
	table = relation_open(table_id, NoLock);
	indexes = RelationGetIndexList(table);
	relation_close(table, NoLock);
	foreach (cell, lappend_oid(indexes, table_id))
		rename_if_taken(lfirst_oid(cell), archive);
	query_execute(psprintf("ALTER TABLE %s SET SCHEMA %s", relation_sql_name(table_id),
						   quote_identifier(get_namespace_name(archive))),
				  NULL);
}

static void
archive_partitions(const PartitionLayout *layout, List *partitions)
{
	Oid archive = get_namespace_oid(layout->settings.archive, true);
	ListCell *cell, *member;

	if (!OidIsValid(archive))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("schema \"%s\", the archive of \"%s\", does not exist",
					   layout->settings.archive, layout->key.table),
				errhint("Create it, or call partition_define with another archive."));
	foreach (cell, partitions)
	{
		Oid partition = ((Partition *) lfirst(cell))->table;

		detach(layout, partition);
		foreach (member, find_all_inheritors(partition, NoLock, NULL))
		{
			drop_keys_to_days(lfirst_oid(member));
			move_to_archive(lfirst_oid(member), archive);
		}
	}
}

/* One statement drops them all, and so never rebuilds the parent's list of partitions. */
static void
drop_partitions(const PartitionLayout *layout, List *partitions)
{
	bool referenced = referring_tables(layout->parent) != NIL;
	List *tables = NIL;
	ListCell *cell;

	foreach (cell, partitions)
	{
		Oid partition = ((Partition *) lfirst(cell))->table;

		/* Detaching checks that no row is referred to; DROP would refuse in any case. */
		if (referenced)
			detach(layout, partition);
		if (get_rel_relkind(partition) == RELKIND_FOREIGN_TABLE)
			query_execute(psprintf("DROP FOREIGN TABLE %s", relation_sql_name(partition)), NULL);
		else
			tables = lappend(tables, relation_sql_name(partition));
	}
	if (tables != NIL)
		query_execute(psprintf("DROP TABLE %s", join_with_commas(tables)), NULL);
}

/* Drops or archives them, as the definition says, and marks their days in the ledger. */
void
partitions_remove(PartitionLayout *layout, List *partitions)
{
	int level;

	if (partitions == NIL)
		return;
	level = NewGUCNestLevel();

	/* For the locks that PostgreSQL adds, on the other ends of foreign keys. */
	limit_lock_waits(LOCK_PATIENCE_MS);
	record_expiry(layout, partitions);
	lock_for_removal(layout, partitions);
	if (layout->settings.archive != NULL)
		archive_partitions(layout, partitions);
	else
		drop_partitions(layout, partitions);
	AtEOXact_GUC(true, level);
}

static int
keep_days_for(FunctionCallInfo fcinfo, const PartitionLayout *layout)
{
	if (!PG_ARGISNULL(1))
	{
		require_not_negative(PG_GETARG_INT32(1), "keep_days");
		return PG_GETARG_INT32(1);
	}
	if (layout->settings.keep_days == KEEP_FOR_EVER)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"keep_days\" is not set for \"%s\"", layout->key.table),
				errhint("Pass it here, or to partition_define."));
	return layout->settings.keep_days;
}

PG_FUNCTION_INFO_V1(warehouse_partition_retain);
Datum
warehouse_partition_retain(PG_FUNCTION_ARGS)
{
	Oid table = DatumGetObjectId(argument_require(fcinfo, 0, "parent"));
	bool dry_run = DatumGetBool(argument_require(fcinfo, 3, "dry_run"));
	int guard_level = argument_flag(4) ? NO_GUARD : dry_run ? WARNING : ERROR;
	PartitionLayout *layout;
	DateADT today;
	List *expired;
	ListCell *cell;

	require_owner(table);
	layout = dry_run ? layout_read(table) : retention_lock(table);
	today = argument_day(fcinfo, 2, "today", day_today(layout->key.zone));
	expired = partitions_expired(layout, first_day_kept(today, keep_days_for(fcinfo, layout)),
								 guard_level);

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach (cell, expired)
	{
		Partition *partition = lfirst(cell);
		Datum values[] = {CStringGetTextDatum(relation_sql_name(partition->table)),
						  DateADTGetDatum(partition->span.first),
						  DateADTGetDatum(partition->span.last)};
		bool nulls[lengthof(values)] = {0};

		result_put_row(fcinfo, values, nulls);
	}
	if (!dry_run)
		partitions_remove(layout, expired);
	return (Datum) 0;
}
