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
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "common/query.h"
#include "partition/create.h"
#include "partition/staging.h"

typedef struct Split
{
	Layout *layout;
	List *bounds;
	TupleTableSlot *row; /* with the parent's columns */
	Tuplestorestate *moving;
	MemoryContext row_memory;
} Split;

static bool
must_move(Split *split, TupleTableSlot *row, AttrNumber key)
{
	MemoryContext previous = MemoryContextSwitchTo(split->row_memory);
	bool isnull;
	Datum value = slot_getattr(row, key, &isnull);
	bool moves = !isnull && new_bounds_hold(split->layout, split->bounds, value);

	MemoryContextSwitchTo(previous);
	MemoryContextReset(split->row_memory);
	CHECK_FOR_INTERRUPTS();
	return moves;
}

/* A key that refers to the parent follows the rows; one that refers to this leaf cannot. */
static void
refuse_if_referenced(Relation leaf)
{
	for (int i = 0; leaf->trigdesc != NULL && i < leaf->trigdesc->numtriggers; i++)
	{
		Trigger *trigger = &leaf->trigdesc->triggers[i];
		HeapTuple tuple;
		Form_pg_constraint key;

		if (RI_FKey_trigger_type(trigger->tgfoid) != RI_TRIGGER_PK)
			continue;
		tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(trigger->tgconstraint));
		key = (Form_pg_constraint) GETSTRUCT(tuple);
		if (!OidIsValid(key->conparentid))
			ereport(
				ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot move rows out of \"%s\", because foreign key \"%s\" refers to it",
					   RelationGetRelationName(leaf), NameStr(key->conname)),
				errhint("Make the foreign key refer to the parent table."));
		ReleaseSysCache(tuple);
	}
}

/* Returns the number of rows that stay, which it has copied to "storage". */
static int64
divide_rows(Split *split, TableScanDesc scan, TupleTableSlot *row, const AttrNumber *map,
			Relation storage)
{
	TupleTableSlot *copy = MakeSingleTupleTableSlot(RelationGetDescr(storage), &TTSOpsVirtual);
	AttrNumber *same = columns_by_name(row->tts_tupleDescriptor, RelationGetDescr(storage));
	int options = TABLE_INSERT_SKIP_FSM | TABLE_INSERT_FROZEN;
	BulkInsertState bulk = GetBulkInsertState();
	int64 staying = 0;

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		if (must_move(split, row, map[split->layout->key.attnum - 1]))
		{
			copy_columns(row, map, split->row);
			spool_row(split->moving, ExecStoreVirtualTuple(split->row));
			continue;
		}
		copy_columns(row, same, copy);
		table_tuple_insert(storage, ExecStoreVirtualTuple(copy), GetCurrentCommandId(true), options,
						   bulk);
		staying++;
	}
	FreeBulkInsertState(bulk);
	table_finish_bulk_insert(storage, options);
	ExecDropSingleTupleTableSlot(copy);
	return staying;
}

static void
split_leaf(Split *split, Oid leaf_id)
{
	Relation leaf = table_open(leaf_id, NoLock);
	AttrNumber *map = columns_by_name(RelationGetDescr(leaf), split->row->tts_tupleDescriptor);
	TupleTableSlot *row = table_slot_create(leaf, NULL);
	TableScanDesc scan;
	Oid storage_id = InvalidOid;
	int64 staying = 0;
	bool any_moves = false;

	CheckTableNotInUse(leaf, "partition_create");
	scan = table_beginscan_strat(leaf, GetActiveSnapshot(), 0, NULL, true, false);
	while (!any_moves && table_scan_getnextslot(scan, ForwardScanDirection, row))
		any_moves = must_move(split, row, map[split->layout->key.attnum - 1]);
	if (any_moves)
	{
		Relation storage = storage_create(leaf);

		refuse_if_referenced(leaf);
		table_rescan(scan, NULL);
		staying = divide_rows(split, scan, row, map, storage);
		storage_id = RelationGetRelid(storage);
		table_close(storage, NoLock);
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	table_close(leaf, NoLock);
	if (any_moves)
		storage_swap(leaf_id, storage_id, staying);
}

/* Removes from the default partition, and returns, the rows within the new bounds. */
Tuplestorestate *
waiting_rows_take(Layout *layout, List *bounds)
{
	List *leaves = leaves_of(layout_default(layout), AccessExclusiveLock);
	Relation parent = table_open(layout->parent, NoLock);
	Split split = {
		.layout = layout,
		.bounds = bounds,
		.row = MakeSingleTupleTableSlot(RelationGetDescr(parent), &TTSOpsVirtual),
		.moving = tuplestore_begin_heap(false, false, work_mem),
		.row_memory =
			AllocSetContextCreate(CurrentMemoryContext, "warehouse row", ALLOCSET_SMALL_SIZES),
	};
	ListCell *cell;

	snapshot_push_fresh();
	foreach (cell, leaves)
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION)
			split_leaf(&split, lfirst_oid(cell));
	}
	PopActiveSnapshot();
	MemoryContextDelete(split.row_memory);
	ExecDropSingleTupleTableSlot(split.row);
	table_close(parent, NoLock);
	return split.moving;
}

/* Loads the rows into the new partitions, and frees them. */
void
waiting_rows_put(Layout *layout, Tuplestorestate *rows, List *partitions)
{
	if (tuplestore_tuple_count(rows) > 0)
	{
		List *leaves = NIL;
		Staging *staging;
		ListCell *cell;

		foreach (cell, partitions)
			leaves = list_concat(leaves, leaves_of(lfirst_oid(cell), AccessExclusiveLock));
		snapshot_push_fresh();
		staging = staging_begin(layout->parent, leaves);
		staging_put_all(staging, rows);
		staging_end(staging);
		staging_swap(staging);
		PopActiveSnapshot();
	}
	tuplestore_end(rows);
}
