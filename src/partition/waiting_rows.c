/*
 * Moves rows from the default partition to the partitions made for them.
 *
 * To the parent's users nothing changes, so DELETE and INSERT would be wrong:
 * they would fire triggers, cascade along foreign keys, reach subscribers, and
 * hide the rows from older snapshots.  Both sides get new storage instead.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "citus/shards.h"
#include "partition/foreign_keys.h"
#include "partition/rows.h"
#include "partition/staging.h"
#include "partition/waiting_rows.h"
#include "table/query.h"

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

/* Returns the number of rows that stay, which it has copied to "storage". */
static int64
divide_rows(RowMove *move, Relation leaf, Relation storage)
{
	TupleTableSlot *row = table_slot_create(leaf, NULL);
	TupleTableSlot *copy = MakeSingleTupleTableSlot(RelationGetDescr(storage), &TTSOpsVirtual);
	AttrNumber *to_parent = columns_by_name(RelationGetDescr(leaf), move->row->tts_tupleDescriptor);
	AttrNumber *to_copy = columns_by_name(RelationGetDescr(leaf), RelationGetDescr(storage));
	TableScanDesc scan = table_beginscan(leaf, GetActiveSnapshot(), 0, NULL);
	BulkInsertState bulk = GetBulkInsertState();
	int64 staying = 0;

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		if (must_move(move, row, to_parent[move->layout->key.attnum - 1]))
		{
			copy_columns(row, to_parent, move->row);
			spool_row(move->moving, ExecStoreVirtualTuple(move->row));
			continue;
		}
		copy_columns(row, to_copy, copy);
		table_tuple_insert(storage, ExecStoreVirtualTuple(copy), GetCurrentCommandId(true),
						   STORAGE_INSERT_OPTIONS, bulk);
		staying++;
	}
	FreeBulkInsertState(bulk);
	table_finish_bulk_insert(storage, STORAGE_INSERT_OPTIONS);
	ExecDropSingleTupleTableSlot(copy);
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	return staying;
}

static void
split_leaf(RowMove *move, Oid leaf_id)
{
	Relation leaf = table_open(leaf_id, NoLock);
	Relation storage;
	Oid storage_id;
	int64 staying;

	CheckTableNotInUse(leaf, "partition_create");
	refuse_if_referenced(leaf_id, KEY_TO_THIS_TABLE);
	snapshot_push_fresh();
	storage = storage_create(leaf);
	storage_id = RelationGetRelid(storage);
	staying = divide_rows(move, leaf, storage);
	table_close(storage, NoLock);
	table_close(leaf, NoLock);
	storage_swap(leaf_id, storage_id, staying);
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
			split_leaf(&move, lfirst_oid(cell));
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
