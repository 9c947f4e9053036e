/*
 * The plan node "Behavior Index Scan", which returns the same rows as a sequential scan.
 *
 * It goes through the heap's ranges.  The blocks that a pack covers, that are unchanged, and whose
 * writers ended before the snapshot, are usable.  All others are read from the heap, as are ranges
 * that seem not worth checking.  After the last range of a pack come the pack's rows of usable
 * blocks, unless the pack is handed over.
 *
 * A block that is written after its check is still as the snapshot sees it, since the snapshot was
 * taken before.
 *
 * Processes share the work in units: the packs, and then runs of the ranges beyond them.  They all
 * go by the root and the size of the heap that the leader saw.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/parallel.h"
#include "access/xact.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "port/pg_bitutils.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#endif

#include "behavior/index_scan.h"
#include "behavior/pack_reader.h"

#define UNPACKED_UNIT_RANGES 2

/* Checking a range pays if this many of its blocks are usable, since the others are fetched twice.
 */
#define WORTHWHILE_SHARE 0.25
#define MAX_UNCHECKED_RANGES 31

typedef struct SharedScan
{
	IndexExtent directory;
	BlockNumber nblocks;
	pg_atomic_uint32 next_unit;
	pg_atomic_uint64 packed_blocks; /* for EXPLAIN, over all runs */
	pg_atomic_uint64 read_blocks;
} SharedScan;

typedef struct BehaviorScan
{
	CustomScanState base;
	Oid index_oid;
	Relation index; /* a worker opens it on first use, which it may never have */
	List *columns;
	List *counted_columns;
	int ncolumns;
	int16 attributes[INDEX_MAX_KEYS]; /* the place of each of "columns" in a slot */
	StringInfo taker;				  /* NULL unless packs are handed over */
	SharedScan *shared;
	SharedScan own;
	bool has_started;
	MemoryContext run_memory, pack_memory;
	IndexDirectory directory;
	FullTransactionId horizon; /* the snapshot sees all earlier transactions as ended */
	BlockWatch watch;
	uint32 vain_checks; /* the ranges since the last one whose check paid */

	/* The unit at hand. */
	UsablePack *pack; /* NULL if it has none */
	uint32 next_range, end_range;
	uint64 unread; /* the blocks of the range before the next that are still to be read */
	uint32 usable_count;

	TableScanDesc heap_scan;
	TupleTableSlot *heap_row;
	int last_attribute;
	bool reads_heap;

	PackCursor *cursor; /* NULL unless it is returning a pack's rows */
	int next_selected;
} BehaviorScan;

static Relation
open_index(BehaviorScan *scan)
{
	if (scan->index == NULL)
		scan->index = index_open(scan->index_oid, AccessShareLock);
	return scan->index;
}

static void
share_out(BehaviorScan *scan, SharedScan *shared)
{
	Relation heap = scan->base.ss.ss_currentRelation;
	IndexRoot root = root_read(open_index(scan));
	bool applies = root.heap_file == stampable_file(heap) &&
				   IsMVCCSnapshot(scan->base.ss.ps.state->es_snapshot);

	shared->directory = applies ? root.directory : (IndexExtent){0};
	shared->nblocks = RelationGetNumberOfBlocks(heap);
	pg_atomic_write_u32(&shared->next_unit, 0);
	pgstat_count_index_scan(scan->index);
}

static void
start_run(BehaviorScan *scan)
{
	Relation heap = scan->base.ss.ss_currentRelation;
	Snapshot snapshot = scan->base.ss.ps.state->es_snapshot;
	MemoryContext caller = MemoryContextSwitchTo(scan->run_memory);
	ListCell *cell;

	if (scan->shared == &scan->own)
		share_out(scan, scan->shared);
	PredicateLockRelation(heap, snapshot);
	scan->directory = directory_read(open_index(scan), scan->shared->directory);
	scan->horizon = recent_full_xid(snapshot->xmin);
	block_watch_begin(&scan->watch, heap,
					  scan->shared->nblocks > NBuffers / 4 ? GetAccessStrategy(BAS_BULKREAD)
														   : NULL);
	scan->ncolumns = list_length(scan->columns);
	foreach (cell, scan->columns)
	{
		AttrNumber attribute = scan->index->rd_index->indkey.values[lfirst_int(cell)];

		scan->attributes[foreach_current_index(cell)] = attribute - 1;
		scan->last_attribute = Max(scan->last_attribute, attribute);
	}
	scan->has_started = true;
	MemoryContextSwitchTo(caller);
}

static void
end_run(BehaviorScan *scan)
{
	if (scan->has_started)
		block_watch_end(&scan->watch);
	if (scan->cursor != NULL)
		pack_cursor_end(scan->cursor);
	MemoryContextReset(scan->run_memory);
	scan->has_started = scan->reads_heap = false;
	scan->next_range = scan->end_range = 0;
	scan->unread = scan->vain_checks = 0;
	scan->pack = NULL;
	scan->cursor = NULL;
}

/* False if none is left. */
static bool
claim_unit(BehaviorScan *scan)
{
	const IndexDirectory *directory = &scan->directory;
	uint64 unit = pg_atomic_fetch_add_u32(&scan->shared->next_unit, 1);

	MemoryContextReset(scan->pack_memory);
	if (unit >= directory->npacks)
	{
		uint64 end = ranges_for(scan->shared->nblocks);
		uint64 first = directory->nranges + (unit - directory->npacks) * UNPACKED_UNIT_RANGES;

		scan->next_range = Min(first, end);
		scan->end_range = Min(first + UNPACKED_UNIT_RANGES, end);
		return first < end;
	}

	const PackEntry *entry = &directory->packs[unit];
	List *columns = scan->taker != NULL ? scan->counted_columns : scan->columns;
	ListCell *cell;

	scan->pack = MemoryContextAllocZero(scan->pack_memory, usable_pack_size(entry));
	scan->pack->entry = *entry;
	scan->pack->index = scan->index_oid;
	foreach (cell, columns)
		scan->pack->columns[scan->pack->ncolumns++] = lfirst_int(cell);
	scan->next_range = entry->first_range;
	scan->end_range = entry->first_range + entry->nranges;
	scan->usable_count = 0;
	return true;
}

static bool
is_among_writers(const PackedRange *range, const TransactionId *xids, int count)
{
	uint32 newest = XidFromFullTransactionId(range->newest_writer);
	uint32 span = newest - XidFromFullTransactionId(range->oldest_writer);

	for (int i = 0; i < count; i++)
		if (newest - xids[i] <= span)
			return true;
	return false;
}

/*
 * Whether the snapshot takes them all to have ended.  The first test would be enough, if one long
 * transaction elsewhere did not then keep everybody from using what was packed since it began.
 */
static bool
writers_have_ended(const BehaviorScan *scan, const PackedRange *range)
{
	const Snapshot snapshot = scan->base.ss.ps.state->es_snapshot;
	const TransactionId own = GetTopTransactionIdIfAny();

	if (FullTransactionIdPrecedes(range->newest_writer, scan->horizon))
		return true;

	/* The snapshot does not list our own transaction, whose subtransactions have later xids. */
	TransactionId newest = XidFromFullTransactionId(range->newest_writer);

	return TransactionIdPrecedes(newest, snapshot->xmax) && !snapshot->suboverflowed &&
		   (!TransactionIdIsValid(own) || TransactionIdPrecedes(newest, own)) &&
		   !is_among_writers(range, snapshot->xip, (int) snapshot->xcnt) &&
		   !is_among_writers(range, snapshot->subxip, snapshot->subxcnt);
}

/* While checks find little, ever fewer ranges are checked: the first, second, fourth and so on. */
static bool
is_worth_checking(uint32 vain_checks)
{
	return ((vain_checks + 1) & Min(vain_checks, MAX_UNCHECKED_RANGES)) == 0;
}

static void
check_next_range(BehaviorScan *scan)
{
	uint32 number = scan->next_range++;

	CHECK_FOR_INTERRUPTS();
	scan->unread = blocks_before(number, scan->shared->nblocks);
	if (scan->pack == NULL)
		return;

	const PackedRange *range = &scan->directory.ranges[number];

	if (range->covered == 0 || !writers_have_ended(scan, range))
		return;
	if (!is_worth_checking(scan->vain_checks++))
		return;

	uint64 usable = unchanged_blocks(&scan->watch, number * RANGE_BLOCKS,
									 range->covered & scan->unread, &range->stamp);

	if (pg_popcount64(usable) >= pg_popcount64(range->covered) * WORTHWHILE_SHARE)
		scan->vain_checks = 0;
	scan->pack->blocks[number - scan->pack->entry.first_range] = usable;
	scan->usable_count += pg_popcount64(usable);
	scan->unread &= ~usable;
}

/* Points the heap scan at the first run of neighbouring blocks that are unread. */
static void
start_reading_heap(BehaviorScan *scan)
{
	Relation heap = scan->base.ss.ss_currentRelation;
	EState *estate = scan->base.ss.ps.state;
	uint64 later = scan->unread & (scan->unread + (scan->unread & -scan->unread));
	int count = pg_popcount64(scan->unread ^ later);

	/* As a sequential scan, it would be counted in the statistics once for each run. */
	if (scan->heap_scan == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

		scan->heap_scan = heap_beginscan(heap, estate->es_snapshot, 0, NULL, NULL,
										 SO_TYPE_TIDRANGESCAN | SO_ALLOW_STRAT | SO_ALLOW_PAGEMODE);
		scan->heap_row = table_slot_create(heap, &estate->es_tupleTable);
		MemoryContextSwitchTo(caller);
	}
	else
		table_rescan(scan->heap_scan, NULL);
	heap_setscanlimits(scan->heap_scan,
					   (scan->next_range - 1) * RANGE_BLOCKS + pg_rightmost_one_pos64(scan->unread),
					   count);
	pg_atomic_fetch_add_u64(&scan->shared->read_blocks, count);
	scan->unread = later;
	scan->reads_heap = true;
}

/* Hands the pack over, or starts to return its rows. */
static void
finish_pack(BehaviorScan *scan)
{
	UsablePack *pack = scan->pack;

	scan->pack = NULL;
	pg_atomic_fetch_add_u64(&scan->shared->packed_blocks, scan->usable_count);
	if (scan->usable_count == 0 || pack->entry.nrows == 0)
		return;
	pack->is_whole = scan->usable_count == pack->entry.copied_blocks;
	if (scan->taker != NULL)
	{
		appendBinaryStringInfo(scan->taker, (const char *) pack,
							   (int) usable_pack_size(&pack->entry));
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(scan->pack_memory);

	scan->cursor = palloc0(sizeof(PackCursor));
	pack_cursor_begin(scan->cursor, pack_reader_create(scan->index, pack), 0, NO_USER_BUCKET + 1);
	scan->next_selected = 0;
	MemoryContextSwitchTo(caller);
}

static bool
fetch_heap_row(BehaviorScan *scan, TupleTableSlot *slot)
{
	if (!table_scan_getnextslot(scan->heap_scan, ForwardScanDirection, scan->heap_row))
		return scan->reads_heap = false;
	slot_getsomeattrs(scan->heap_row, scan->last_attribute);

	const Datum *from_values = scan->heap_row->tts_values;
	const bool *from_nulls = scan->heap_row->tts_isnull;
	Datum *values = slot->tts_values;
	bool *nulls = slot->tts_isnull;

	for (int column = 0, count = scan->ncolumns; column < count; column++)
	{
		int i = scan->attributes[column];

		values[i] = from_values[i];
		nulls[i] = from_nulls[i];
	}
	return true;
}

static bool
fetch_packed_row(BehaviorScan *scan, TupleTableSlot *slot)
{
	for (; scan->next_selected == scan->cursor->nselected; scan->next_selected = 0)
		if (!pack_cursor_next(scan->cursor))
		{
			scan->cursor = NULL;
			return false;
		}

	int row = scan->cursor->selected[scan->next_selected++];
	MemoryContext caller =
		MemoryContextSwitchTo(scan->base.ss.ps.ps_ExprContext->ecxt_per_tuple_memory);

	for (int column = 0; column < scan->ncolumns; column++)
	{
		int i = scan->attributes[column];

		slot->tts_values[i] = pack_cursor_value(scan->cursor, column, row, &slot->tts_isnull[i]);
	}
	MemoryContextSwitchTo(caller);
	return true;
}

static TupleTableSlot *
next_row(ScanState *node)
{
	BehaviorScan *scan = (BehaviorScan *) node;
	TupleTableSlot *slot = ExecClearTuple(node->ss_ScanTupleSlot);

	if (unlikely(!scan->has_started))
		start_run(scan);
	for (;;)
	{
		if ((scan->reads_heap && fetch_heap_row(scan, slot)) ||
			(scan->cursor != NULL && fetch_packed_row(scan, slot)))
			return ExecStoreVirtualTuple(slot);
		if (scan->unread != 0)
			start_reading_heap(scan);
		else if (scan->next_range < scan->end_range)
			check_next_range(scan);
		else if (scan->pack != NULL)
			finish_pack(scan);
		else if (!claim_unit(scan))
			return slot;
	}
}

static bool
accept_row(ScanState *node, TupleTableSlot *slot)
{
	return true;
}

static TupleTableSlot *
execute_scan(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, accept_row);
}

static void
init_shared(SharedScan *shared, uint64 packed_blocks, uint64 read_blocks)
{
	pg_atomic_init_u32(&shared->next_unit, 0);
	pg_atomic_init_u64(&shared->packed_blocks, packed_blocks);
	pg_atomic_init_u64(&shared->read_blocks, read_blocks);
}

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	BehaviorScan *scan = (BehaviorScan *) node;
	List *private = ((CustomScan *) node->ss.ps.plan)->custom_private;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;

	scan->index_oid = linitial_oid(list_nth(private, SCAN_INDEX));
	scan->columns = list_nth(private, SCAN_COLUMNS);
	scan->counted_columns = list_nth(private, SCAN_COUNTED_COLUMNS);
	scan->run_memory =
		AllocSetContextCreate(estate->es_query_cxt, "behavior scan", ALLOCSET_START_SMALL_SIZES);
	scan->pack_memory =
		AllocSetContextCreate(estate->es_query_cxt, "pack", ALLOCSET_START_SMALL_SIZES);
	scan->shared = &scan->own;
	init_shared(scan->shared, 0, 0);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts * sizeof(bool));

	/* Held open, it cannot be dropped under a cursor, or rebuilt between two workers' reading. */
	if (!IsParallelWorker())
		open_index(scan);
}

static void
end_scan(CustomScanState *node)
{
	BehaviorScan *scan = (BehaviorScan *) node;

	end_run(scan);
	if (scan->heap_scan != NULL)
		table_endscan(scan->heap_scan);
	if (scan->index != NULL)
		index_close(scan->index, NoLock);
}

static void
restart_scan(CustomScanState *node)
{
	end_run((BehaviorScan *) node);
	ExecScanReScan(&node->ss);
}

static Size
shared_scan_size(CustomScanState *node, ParallelContext *parallel)
{
	return sizeof(SharedScan);
}

static void
share_scan_again(CustomScanState *node, ParallelContext *parallel, void *shared)
{
	((BehaviorScan *) node)->shared = shared;
	share_out((BehaviorScan *) node, shared);
}

static void
move_counts(SharedScan *from, SharedScan *to)
{
	init_shared(to, pg_atomic_read_u64(&from->packed_blocks),
				pg_atomic_read_u64(&from->read_blocks));
}

static void
share_scan(CustomScanState *node, ParallelContext *parallel, void *shared)
{
	move_counts(&((BehaviorScan *) node)->own, shared);
	share_scan_again(node, parallel, shared);
}

static void
join_scan(CustomScanState *node, shm_toc *toc, void *shared)
{
	((BehaviorScan *) node)->shared = shared;
}

/* The shared memory is about to go. */
static void
leave_scan(CustomScanState *node)
{
	BehaviorScan *scan = (BehaviorScan *) node;

	if (scan->shared == &scan->own)
		return;
	move_counts(scan->shared, &scan->own);
	scan->shared = &scan->own;
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	BehaviorScan *scan = (BehaviorScan *) node;

	ExplainPropertyText("Index Name", get_rel_name(scan->index_oid), explain);
	if (!explain->analyze)
		return;
	ExplainPropertyUInteger("Blocks From Index", NULL, pg_atomic_read_u64(&scan->own.packed_blocks),
							explain);
	ExplainPropertyUInteger("Blocks From Table", NULL, pg_atomic_read_u64(&scan->own.read_blocks),
							explain);
}

static const CustomExecMethods execution_methods = {
	.CustomName = "Behavior Index Scan",
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = execute_scan,
	.EndCustomScan = end_scan,
	.ReScanCustomScan = restart_scan,
	.EstimateDSMCustomScan = shared_scan_size,
	.InitializeDSMCustomScan = share_scan,
	.ReInitializeDSMCustomScan = share_scan_again,
	.InitializeWorkerCustomScan = join_scan,
	.ShutdownCustomScan = leave_scan,
	.ExplainCustomScan = explain_scan,
};

static Node *
create_scan(CustomScan *plan)
{
	BehaviorScan *scan = (BehaviorScan *) newNode(sizeof(BehaviorScan), T_CustomScanState);

	scan->base.methods = &execution_methods;
	return (Node *) scan;
}

const CustomScanMethods index_scan_methods = {"Behavior Index Scan", create_scan};

void
index_scans_hand_over(PlanState *node, StringInfo packs)
{
	if (IsA(node, CustomScanState) && ((CustomScanState *) node)->methods == &execution_methods)
	{
		BehaviorScan *scan = (BehaviorScan *) node;

		scan->taker = scan->counted_columns != NIL ? packs : NULL;
	}
	else if (IsA(node, AppendState))
	{
		for (int i = 0; i < ((AppendState *) node)->as_nplans; i++)
			index_scans_hand_over(((AppendState *) node)->appendplans[i], packs);
	}
	else if (IsA(node, ResultState) && outerPlanState(node) != NULL)
		index_scans_hand_over(outerPlanState(node), packs);
}
