/*
 * Moves rows from the default partition to the partitions made for them.
 *
 * To the parent's users nothing changes, so DELETE and INSERT would be wrong:
 * they would fire triggers, cascade along foreign keys and reach subscribers.
 * Both sides get new storage instead, in which nothing watches.
 *
 * An older snapshot must find the rows wherever it looks.  pg_dump does not
 * know the new partitions, and reads only the default one.  So that is copied
 * with every version of every row, as VACUUM FULL does, and the rows that leave
 * are deleted from the copy.  A query for their day is planned with the new
 * partitions, and reads only those.  So there the rows are frozen.  The price
 * is that such a snapshot finds the rows twice if it reads both sides.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "citus/shards.h"
#include "partition/foreign_keys.h"
#include "partition/rows.h"
#include "partition/staging.h"
#include "partition/waiting_rows.h"
#include "table/query.h"
#include "table/relation.h"

typedef struct RowMove
{
	PartitionLayout *layout;
	List *bounds;
	TupleTableSlot *row; /* with the parent's columns */
	Tuplestorestate *moving;
	MemoryContext row_memory;
} RowMove;

static bool
must_move(RowMove *move, TupleTableSlot *row, AttrNumber key)
{
	MemoryContext previous = MemoryContextSwitchTo(move->row_memory);
	bool isnull;
	Datum value = slot_getattr(row, key, &isnull);
	bool moves = !isnull && new_bounds_hold(move->layout, move->bounds, value);

	MemoryContextSwitchTo(previous);
	MemoryContextReset(move->row_memory);
	CHECK_FOR_INTERRUPTS();
	return moves;
}

/* A key that refers to the parent follows the rows; one that refers to this leaf cannot. */
static void
refuse_if_referenced(Oid leaf, ReferringKeyKind kind)
{
	char *key = referring_key(leaf, kind);

	if (key != NULL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot move rows out of \"%s\", because foreign key \"%s\" refers to it",
					   get_rel_name(leaf), key),
				kind == ANY_KEY ? errhint("Create partitions before their rows arrive.")
								: errhint("Make the foreign key refer to the parent table."));
}

static bool
has_waiting_rows(RowMove *move, Oid leaf_id)
{
	Relation leaf = table_open(leaf_id, NoLock);
	AttrNumber key = get_attnum(leaf_id, move->layout->key.name);
	TupleTableSlot *row = table_slot_create(leaf, NULL);
	TableScanDesc scan = table_beginscan(leaf, GetActiveSnapshot(), 0, NULL);
	bool found = false;

	while (!found && table_scan_getnextslot(scan, ForwardScanDirection, row))
		found = must_move(move, row, key);
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	table_close(leaf, NoLock);
	return found;
}

/* Locks the default partition, and returns those of its leaves that rows must leave. */
static List *
lock_and_search(RowMove *move)
{
	List *leaves = leaves_of(layout_default(move->layout), AccessExclusiveLock);
	List *found = NIL;
	ListCell *cell;

	snapshot_push_fresh();
	foreach (cell, leaves)
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION &&
			has_waiting_rows(move, lfirst_oid(cell)))
			found = lappend_oid(found, lfirst_oid(cell));
	}
	PopActiveSnapshot();
	return found;
}

/*
 * A reader that waits for the default partition has already chosen what to
 * scan, and would miss the rows that leave it.  So readers must wait at the
 * parent, whose lock comes first.
 */
static void
trade_lock_for_parent(const PartitionLayout *layout)
{
	ListCell *cell;

	foreach (cell, find_all_inheritors(layout_default(layout), NoLock, NULL))
		UnlockRelationOid(lfirst_oid(cell), AccessExclusiveLock);
	LockRelationOid(layout->parent, AccessExclusiveLock);
}

/* Keeps what any snapshot can see, and freezes nothing. */
static void
copy_all_versions(Relation leaf, Relation storage)
{
	TransactionId oldest_xid = leaf->rd_rel->relfrozenxid;
	MultiXactId oldest_multi = leaf->rd_rel->relminmxid;
	double kept = 0, removed = 0, recently_dead = 0;

	/* Or autovacuum could remove the long values of a version that is yet to be copied. */
	if (OidIsValid(leaf->rd_rel->reltoastrelid))
		LockRelationOid(leaf->rd_rel->reltoastrelid, AccessExclusiveLock);
	table_relation_copy_for_cluster(leaf, storage, NULL, false,
									GetOldestNonRemovableTransactionId(leaf), &oldest_xid,
									&oldest_multi, &kept, &removed, &recently_dead);
}

/* Deletes the rows that move from the copy of a leaf, and adds them to move->moving. */
static void
take_from_copy(RowMove *move, Relation leaf, Relation storage)
{
	TupleTableSlot *row = table_slot_create(storage, NULL);
	AttrNumber *to_parent =
		columns_by_name(RelationGetDescr(storage), move->row->tts_tupleDescriptor);
	TableScanDesc scan = table_beginscan(storage, GetActiveSnapshot(), 0, NULL);

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		if (!must_move(move, row, to_parent[move->layout->key.attnum - 1]))
			continue;
		copy_columns(row, to_parent, move->row);
		spool_row(move->moving, ExecStoreVirtualTuple(move->row));
		simple_table_tuple_delete(storage, &row->tts_tid, GetActiveSnapshot());
		pgstat_count_heap_delete(leaf);
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
}

static void
take_from_leaf(RowMove *move, Oid leaf_id)
{
	Relation leaf = table_open(leaf_id, NoLock);
	TransactionId oldest_xid = leaf->rd_rel->relfrozenxid;
	MultiXactId oldest_multi = leaf->rd_rel->relminmxid;
	Relation storage;
	Oid storage_id;

	Assert(CheckRelationLockedByMe(leaf, AccessExclusiveLock, false));
	CheckTableNotInUse(leaf, "partition_create");
	refuse_if_referenced(leaf_id, KEY_TO_THIS_TABLE);
	storage = storage_create(leaf);
	storage_id = RelationGetRelid(storage);
	copy_all_versions(leaf, storage);
	snapshot_push_fresh();
	take_from_copy(move, leaf, storage);
	table_close(storage, NoLock);
	table_close(leaf, NoLock);
	storage_swap(leaf_id, storage_id, oldest_xid, oldest_multi);
	PopActiveSnapshot();
}

/* Removes from the default partition, and returns, the rows within the new bounds. */
Tuplestorestate *
waiting_rows_take(PartitionLayout *layout, List *bounds)
{
	Relation parent = table_open(layout->parent, NoLock);
	RowMove move = {
		.layout = layout,
		.bounds = bounds,
		.row = MakeSingleTupleTableSlot(RelationGetDescr(parent), &TTSOpsVirtual),
		.moving = tuplestore_begin_heap(false, false, work_mem),
		.row_memory =
			AllocSetContextCreate(CurrentMemoryContext, "warehouse row", ALLOCSET_SMALL_SIZES),
	};
	ListCell *cell;

	if (!is_sharded(layout->parent) && lock_and_search(&move) != NIL)
	{
		trade_lock_for_parent(layout);
		foreach (cell, lock_and_search(&move))
			take_from_leaf(&move, lfirst_oid(cell));
	}
	MemoryContextDelete(move.row_memory);
	ExecDropSingleTupleTableSlot(move.row);
	table_close(parent, NoLock);
	return move.moving;
}

/* Loads the rows into the new partitions, and frees them. */
void
waiting_rows_put(PartitionLayout *layout, Tuplestorestate *rows, List *partitions)
{
	if (tuplestore_tuple_count(rows) > 0)
	{
		List *leaves = NIL;
		Staging *staging;
		ListCell *cell;

		foreach (cell, partitions)
			leaves = list_concat(leaves, leaves_of(lfirst_oid(cell), AccessExclusiveLock));
		snapshot_push_fresh();
		staging = staging_begin(layout->parent, leaves, true);
		staging_put_all(staging, rows);
		staging_end(staging);
		staging_swap(staging);
		PopActiveSnapshot();
	}
	tuplestore_end(rows);
}

/*
 * Deals with the rows for a new partition that are not in this server's heaps,
 * and that only statements can reach.  "condition" is its bound as SQL.
 */
void
waiting_rows_move_remote(const PartitionLayout *layout, Oid partition, const char *condition,
						 DateADT first_day)
{
	Oid waiting = layout_default(layout);
	ListCell *cell;

	/* ATTACH does not look into these, and would leave their rows where no filter finds them. */
	foreach (cell, leaves_of(waiting, AccessShareLock))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE &&
			any_rows(relation_sql_name(lfirst_oid(cell)), condition))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot move rows out of foreign table \"%s\"",
						   get_rel_name(lfirst_oid(cell))),
					errdetail("It has rows that belong in the new partition for %s.",
							  day_text(first_day)),
					errhint("Remove those rows from it first, or detach it."));
	}
	if (!is_sharded(waiting) || !any_rows(relation_sql_name(waiting), condition))
		return;
	refuse_if_referenced(waiting, ANY_KEY);
	require_all_rows_visible(waiting);
	shards_lock(layout->parent);
	shards_lock(waiting);
	shards_move_rows(waiting, partition, condition);
}
