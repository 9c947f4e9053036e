/*
 * Replaces all the rows of one plain heap, without a statement.
 *
 * A day that is built again mostly comes out as it was, and most of the cost of
 * a row is in its index entries.  So an old row that equals a new one stays:
 * the new rows are counted by fingerprint, each old row either takes one off
 * its count or is deleted, and the new rows that are left are inserted.  All
 * deleting comes first, so that unique keys are free.  If the counts would not
 * fit in work_mem, no row stays.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/freespace.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "partition/direct_rows.h"
#include "partition/rows.h"
#include "table/fingerprint.h"
#include "table/snapshot.h"

/* The new rows that have one fingerprint. */
typedef struct EqualRows
{
	Fingerprint fingerprint;
	int to_insert;
	char status;
} EqualRows;

#define SH_PREFIX equal_rows
#define SH_ELEMENT_TYPE EqualRows
#define SH_KEY_TYPE Fingerprint
#define SH_KEY fingerprint
#define SH_HASH_KEY(table, key) ((uint32) (key).low)
#define SH_EQUAL(table, a, b) fingerprints_equal(a, b)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* The hash table is between 45% and 90% full. */
#define BYTES_PER_NEW_ROW (3 * sizeof(EqualRows) + sizeof(Fingerprint))

/* After so many old rows in a row have changed, only one in so many is compared, until one has not.
 */
#define MISSES_BEFORE_SAMPLING 32
#define SAMPLING_DISTANCE 8

#define ROWS_WORTH_REUSING_PAGES 100

typedef struct Replacement
{
	Relation leaf;
	Tuplestorestate *rows;
	TupleTableSlot *row; /* of the tuplestore */
	AttrNumber *map;	 /* from it to the leaf */

	/* NULL if no row is to stay. */
	equal_rows_hash *counts;
	Fingerprint *fingerprints; /* in the order of the new rows */

	/* What is compared, counted from 0.  Generated columns follow from the rest. */
	int column_count;
	int leaf_columns[MaxHeapAttributeNumber];
	int row_columns[MaxHeapAttributeNumber];
} Replacement;

static void
count_new_rows(Replacement *self, int64 count)
{
	TupleDesc columns = RelationGetDescr(self->leaf);

	for (int i = 0; i < columns->natts; i++)
	{
		if (TupleDescAttr(columns, i)->attisdropped || TupleDescAttr(columns, i)->attgenerated)
			continue;
		self->leaf_columns[self->column_count] = i;
		self->row_columns[self->column_count++] = self->map[i] - 1;
	}
	self->counts = equal_rows_create(CurrentMemoryContext, (uint32) count, NULL);
	self->fingerprints = palloc(sizeof(Fingerprint) * count);
	for (int i = 0; tuplestore_gettupleslot(self->rows, true, false, self->row); i++)
	{
		EqualRows *equal;
		bool found;

		CHECK_FOR_INTERRUPTS();
		self->fingerprints[i] = fingerprint_row(self->row, self->row_columns, self->column_count);
		equal = equal_rows_insert(self->counts, self->fingerprints[i], &found);
		equal->to_insert = found ? equal->to_insert + 1 : 1;
	}
	tuplestore_rescan(self->rows);
}

/* Whether a new row with this fingerprint was still to be inserted.  Now it no longer is. */
static bool
take_one(Replacement *self, Fingerprint fingerprint)
{
	EqualRows *equal = equal_rows_lookup(self->counts, fingerprint);

	if (equal == NULL || equal->to_insert == 0)
		return false;
	equal->to_insert--;
	return true;
}

static void
delete_old_rows(Replacement *self, RowChanges *changes)
{
	TupleTableSlot *old = table_slot_create(self->leaf, NULL);
	TableScanDesc scan = table_beginscan(self->leaf, GetActiveSnapshot(), 0, NULL);
	int64 misses = 0;

	while (table_scan_getnextslot(scan, ForwardScanDirection, old))
	{
		if (self->counts != NULL &&
			(misses < MISSES_BEFORE_SAMPLING || misses % SAMPLING_DISTANCE == 0) &&
			take_one(self, fingerprint_row(old, self->leaf_columns, self->column_count)))
		{
			changes->unchanged++;
			misses = 0;
		}
		else
		{
			misses++;
			simple_table_tuple_delete(self->leaf, &old->tts_tid, GetActiveSnapshot());
			changes->deleted++;
		}
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(old);
}

/*
 * The scan has pruned the rows that earlier overwrites deleted, but only VACUUM would
 * tell the free space map.  Until then each overwrite would extend the heap, and scan more.
 */
static void
offer_emptied_pages(Relation leaf)
{
	BlockNumber pages = RelationGetNumberOfBlocks(leaf);

	for (BlockNumber page = 0; page < pages; page++)
	{
		Buffer buffer = ReadBuffer(leaf, page);
		Size room;

		CHECK_FOR_INTERRUPTS();
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		room = PageGetHeapFreeSpace(BufferGetPage(buffer));
		UnlockReleaseBuffer(buffer);
		if (room > BLCKSZ / 2)
			RecordPageWithFreeSpace(leaf, page, room);
	}
	FreeSpaceMapVacuum(leaf);
}

static void
insert_new_rows(Replacement *self, RowChanges *changes)
{
	RowWriter *writer = writer_of_whole_rows(self->leaf, NULL, 0);

	for (int64 i = 0; tuplestore_gettupleslot(self->rows, true, false, self->row); i++)
	{
		if (changes->unchanged > 0 && !take_one(self, self->fingerprints[i]))
			continue;
		copy_columns(self->row, self->map, row_writer_slot(writer));
		row_writer_put(writer);
	}
	changes->inserted = row_writer_end(writer);
}

/* The caller keeps other writers out.  Unless "deletes", the leaf's old rows are left to it. */
RowChanges
replace_directly(Oid leaf, TupleDesc columns, Tuplestorestate *rows, bool deletes)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "warehouse replacement",
												 ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Replacement *self = palloc0(sizeof(Replacement));
	int64 count = tuplestore_tuple_count(rows);
	RowChanges changes = {0};

	self->leaf = table_open(leaf, NoLock);
	self->rows = rows;
	self->row = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	self->map = columns_by_name(columns, RelationGetDescr(self->leaf));
	snapshot_push_fresh();
	if (deletes)
	{
		CheckCmdReplicaIdentity(self->leaf, CMD_DELETE);
		if (count > 0 && count * BYTES_PER_NEW_ROW <= Min(work_mem * (Size) 1024, MaxAllocSize))
			count_new_rows(self, count);
		delete_old_rows(self, &changes);
		if (changes.deleted >= ROWS_WORTH_REUSING_PAGES && changes.unchanged < count)
			offer_emptied_pages(self->leaf);
	}
	if (changes.unchanged < count)
		insert_new_rows(self, &changes);
	Assert(changes.inserted + changes.unchanged == count);
	PopActiveSnapshot();
	ExecDropSingleTupleTableSlot(self->row);
	table_close(self->leaf, NoLock);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	CommandCounterIncrement();
	return changes;
}
