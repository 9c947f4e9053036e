/*
 * Replaces the storage of leaves, as REFRESH MATERIALIZED VIEW does.
 *
 * Each leaf that has or gets rows is given a heap without indexes, which is
 * filled and then swapped in; the swap builds the indexes.  A leaf keeps its
 * identity, so its grants, views and waiting readers are not disturbed.  The
 * rows are frozen, so a snapshot older than the swap sees them rather than an
 * empty table.  Neither triggers nor logical decoding notice.
 */
#include "postgres.h"

#include "access/multixact.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "commands/cluster.h"
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "partition/rows.h"
#include "partition/staging.h"
#include "table/query.h"

/* Each holds a batch of rows in memory, and a buffer. */
#define MAX_OPEN_WRITERS 256

typedef struct StagedLeaf
{
	Oid leaf_id;	/* first, for oid_cmp() */
	Oid storage_id; /* InvalidOid while the leaf has no rows, old or new */
	Relation leaf;
	Relation storage;
	RowWriter *writer;
	AttrNumber *map;
	int64 rows;
} StagedLeaf;

struct Staging
{
	Oid table_id;
	Relation table;
	int count;
	StagedLeaf *leaves;
	int open_writers;
	bool rows_only_move; /* so they are not checked again */

	/* Only where there are several leaves to choose from. */
	ModifyTableState *insert;
	PartitionTupleRouting *routing;
};

/* An empty table like the leaf, without indexes or constraints. */
Relation
storage_create(Relation leaf)
{
	Form_pg_class class = leaf->rd_rel;

	return table_open(make_new_heap(RelationGetRelid(leaf), class->reltablespace, class->relam,
									class->relpersistence, ShareRowExclusiveLock),
					  AccessExclusiveLock);
}

/*
 * Rebuilds the leaf's indexes, which checks unique and exclusion constraints.
 * No row of the storage names a transaction older than those given.
 */
void
storage_swap(Oid leaf, Oid storage, TransactionId oldest_xid, MultiXactId oldest_multi)
{
	finish_heap_swap(leaf, storage, false, false, true, true, oldest_xid, oldest_multi,
					 get_rel_persistence(leaf));
	CommandCounterIncrement();
}

static void
add_storage(StagedLeaf *staged)
{
	staged->storage = storage_create(staged->leaf);
	staged->storage_id = RelationGetRelid(staged->storage);
}

static void
close_writers(Staging *staging)
{
	for (int i = 0; i < staging->count; i++)
	{
		StagedLeaf *staged = &staging->leaves[i];

		if (staged->writer != NULL)
			staged->rows += row_writer_end(staged->writer);
		staged->writer = NULL;
	}
	staging->open_writers = 0;
}

static void
open_writer(Staging *staging, StagedLeaf *staged)
{
	if (staging->open_writers == MAX_OPEN_WRITERS)
		close_writers(staging);
	if (staged->storage == NULL)
		add_storage(staged);
	staged->writer = writer_of_whole_rows(staged->leaf, staged->storage,
										  TABLE_INSERT_SKIP_FSM | TABLE_INSERT_FROZEN);
	if (staging->rows_only_move)
		row_writer_trust_rows(staged->writer);
	staging->open_writers++;
}

static void
begin_routing(Staging *staging)
{
	ModifyTableState *insert = makeNode(ModifyTableState);

	insert->ps.state = CreateExecutorState();
	insert->operation = CMD_INSERT;
	insert->mt_nrels = 1;
	insert->resultRelInfo = insert->rootResultRelInfo = makeNode(ResultRelInfo);
	InitResultRelInfo(insert->resultRelInfo, staging->table, 0, NULL, 0);
	staging->insert = insert;
	staging->routing = ExecSetupPartitionTupleRouting(insert->ps.state, staging->table);
}

Staging *
staging_begin(Oid table, List *leaves, bool rows_only_move)
{
	Staging *staging = palloc0(sizeof(Staging));
	ListCell *cell;

	staging->table_id = table;
	staging->rows_only_move = rows_only_move;
	staging->table = table_open(table, NoLock);
	staging->leaves = palloc0(sizeof(StagedLeaf) * list_length(leaves));
	foreach (cell, leaves)
	{
		StagedLeaf *staged = &staging->leaves[staging->count++];

		staged->leaf_id = lfirst_oid(cell);
		staged->leaf = table_open(staged->leaf_id, NoLock);
		staged->map =
			columns_by_name(RelationGetDescr(staging->table), RelationGetDescr(staged->leaf));
	}
	qsort(staging->leaves, staging->count, sizeof(StagedLeaf), oid_cmp);
	if (staging->count > 1)
		begin_routing(staging);
	return staging;
}

static StagedLeaf *
route(Staging *staging, TupleTableSlot *row)
{
	EState *estate = staging->insert->ps.state;
	ResultRelInfo *target;
	StagedLeaf *staged;

	ResetPerTupleExprContext(estate);
	target = ExecFindPartition(staging->insert, staging->insert->rootResultRelInfo,
							   staging->routing, row, estate);
	staged = bsearch(&RelationGetRelid(target->ri_RelationDesc), staging->leaves, staging->count,
					 sizeof(StagedLeaf), oid_cmp);
	if (staged == NULL)
		ereport(
			ERROR, errcode(ERRCODE_CHECK_VIOLATION),
			errmsg("a new row of \"%s\" belongs in partition \"%s\", which is not being replaced",
				   RelationGetRelationName(staging->table),
				   RelationGetRelationName(target->ri_RelationDesc)));
	return staged;
}

/* The writer checks the leaf's bound, so a single leaf needs no routing. */
void
staging_put(Staging *staging, TupleTableSlot *row)
{
	StagedLeaf *staged = staging->routing ? route(staging, row) : staging->leaves;

	if (staged->writer == NULL)
		open_writer(staging, staged);
	copy_columns(row, staged->map, row_writer_slot(staged->writer));
	row_writer_put(staged->writer);
}

/* Leaves "rows" empty. */
void
staging_put_all(Staging *staging, Tuplestorestate *rows)
{
	TupleTableSlot *row =
		MakeSingleTupleTableSlot(RelationGetDescr(staging->table), &TTSOpsMinimalTuple);

	while (tuplestore_gettupleslot(rows, true, false, row))
		staging_put(staging, row);
	ExecDropSingleTupleTableSlot(row);
	tuplestore_clear(rows);
}

void
staging_end(Staging *staging)
{
	close_writers(staging);
	if (staging->routing != NULL)
	{
		ExecCleanupTupleRouting(staging->insert, staging->routing);
		ExecResetTupleTable(staging->insert->ps.state->es_tupleTable, false);
		FreeExecutorState(staging->insert->ps.state);
	}
	for (int i = 0; i < staging->count; i++)
	{
		StagedLeaf *staged = &staging->leaves[i];

		if (staged->storage == NULL && RelationGetNumberOfBlocks(staged->leaf) > 0)
			add_storage(staged);
		if (staged->storage != NULL)
			table_close(staged->storage, NoLock);
		table_close(staged->leaf, NoLock);
	}
	table_close(staging->table, NoLock);
}

void
staging_swap(Staging *staging)
{
	Assert(staging->open_writers == 0);
	for (int i = 0; i < staging->count; i++)
	{
		StagedLeaf *staged = &staging->leaves[i];
		Relation leaf;

		if (!OidIsValid(staged->storage_id))
			continue;
		storage_swap(staged->leaf_id, staged->storage_id, RecentXmin, ReadNextMultiXactId());
		leaf = table_open(staged->leaf_id, NoLock);
		Assert(CheckRelationLockedByMe(leaf, AccessExclusiveLock, false));
		pgstat_count_truncate(leaf);
		pgstat_count_heap_insert(leaf, staged->rows);
		table_close(leaf, NoLock);
	}
}

static void
unload_leaf(StagedLeaf *staged, TupleTableSlot *row, Tuplestorestate *rows)
{
	Relation storage = table_open(staged->storage_id, NoLock);
	AttrNumber *map = columns_by_name(RelationGetDescr(storage), row->tts_tupleDescriptor);
	TupleTableSlot *stored = table_slot_create(storage, NULL);
	TableScanDesc scan = table_beginscan(storage, GetActiveSnapshot(), 0, NULL);
	ObjectAddress address;

	while (table_scan_getnextslot(scan, ForwardScanDirection, stored))
	{
		CHECK_FOR_INTERRUPTS();
		copy_columns(stored, map, row);
		spool_row(rows, ExecStoreVirtualTuple(row));
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(stored);
	table_close(storage, NoLock);
	ObjectAddressSet(address, RelationRelationId, staged->storage_id);
	performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
}

/* Gives the rows back, and drops the new storage. */
void
staging_unload(Staging *staging, Tuplestorestate *rows)
{
	Relation table = table_open(staging->table_id, NoLock);
	TupleTableSlot *row = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual);

	snapshot_push_fresh();
	for (int i = 0; i < staging->count; i++)
	{
		if (OidIsValid(staging->leaves[i].storage_id))
			unload_leaf(&staging->leaves[i], row, rows);
	}
	PopActiveSnapshot();
	ExecDropSingleTupleTableSlot(row);
	table_close(table, NoLock);
}
