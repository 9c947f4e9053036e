/*
 * Copies runs of a heap's blocks into packs.
 *
 * A block is covered only if the fate of all its rows is settled: no running transaction has added
 * or removed one.  Any snapshot for which its writers have ended then sees just the rows that were
 * copied, for as long as the page is not written.  Each range notes its writers, so an older
 * snapshot, here or on a standby, knows to read the heap.
 *
 * Our own transaction counts as ended.  It has written rows only if it is building the index, which
 * cannot outlast them.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "commands/vacuum.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"

#include "behavior/heap_packer.h"

typedef enum BlockFate
{
	BLOCK_COPIED,
	BLOCK_UNSETTLED,
	BLOCK_UNPACKABLE /* it is blank, or has a value that is too long */
} BlockFate;

typedef struct Writers
{
	TransactionId oldest, newest; /* both invalid if there is none */
} Writers;

/* The rows of a page that count once all its writers have ended. */
typedef struct LiveRows
{
	int count;
	bool are_settled;
	Writers writers;
	OffsetNumber offsets[MaxHeapTuplesPerPage];
} LiveRows;

void
heap_packer_begin(HeapPacker *packer, Relation heap, Relation index, BufferAccessStrategy strategy)
{
	*packer = (HeapPacker){
		.index = index,
		.nblocks = RelationGetNumberOfBlocks(heap),
		.row = MakeSingleTupleTableSlot(RelationGetDescr(heap), &TTSOpsHeapTuple),
	};
	for (int i = 0; i < IndexRelationGetNumberOfAttributes(index); i++)
		packer->last_attribute = Max(packer->last_attribute, index->rd_index->indkey.values[i]);
	block_watch_begin(&packer->watch, heap, strategy);
}

void
heap_packer_end(HeapPacker *packer)
{
	block_watch_end(&packer->watch);
	ExecDropSingleTupleTableSlot(packer->row);
}

static inline HeapTupleData
tuple_at(const HeapPacker *packer, Buffer buffer, BlockNumber block, OffsetNumber offset)
{
	ItemId item = PageGetItemId(BufferGetPage(buffer), offset);
	HeapTupleData tuple = {.t_len = ItemIdGetLength(item),
						   .t_tableOid = RelationGetRelid(packer->watch.heap),
						   .t_data = (HeapTupleHeader) PageGetItem(BufferGetPage(buffer), item)};

	ItemPointerSet(&tuple.t_self, block, offset);
	return tuple;
}

static inline void
note_writer(Writers *writers, TransactionId xid)
{
	if (xid == writers->newest || !TransactionIdIsNormal(xid))
		return;
	if (!TransactionIdIsValid(writers->oldest) || TransactionIdPrecedes(xid, writers->oldest))
		writers->oldest = xid;
	if (TransactionIdFollows(xid, writers->newest))
		writers->newest = xid;
}

/* The buffer must be locked.  A dirty snapshot names any other transaction that is still at work.
 */
static void
find_live_rows(const HeapPacker *packer, Buffer buffer, BlockNumber block, LiveRows *rows)
{
	Page page = BufferGetPage(buffer);
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	SnapshotData dirty;

	InitDirtySnapshot(dirty);
	rows->count = 0;
	rows->are_settled = true;
	for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
	{
		if (!ItemIdIsNormal(PageGetItemId(page, offset)))
			continue;

		HeapTupleData tuple = tuple_at(packer, buffer, block, offset);
		bool is_live = HeapTupleSatisfiesVisibility(&tuple, &dirty, buffer);

		rows->are_settled &= !TransactionIdIsValid(dirty.xmin) && !TransactionIdIsValid(dirty.xmax);
		if (is_live)
			rows->offsets[rows->count++] = offset;
		if (HeapTupleHeaderXminInvalid(tuple.t_data))
			continue;
		note_writer(&rows->writers, HeapTupleHeaderGetXmin(tuple.t_data));
		if (!is_live && !(tuple.t_data->t_infomask & HEAP_XMAX_INVALID))
			note_writer(&rows->writers, HeapTupleHeaderGetUpdateXid(tuple.t_data));
	}
}

/* Adds all the rows, or none.  The pin keeps them in place. */
static bool
copy_rows(HeapPacker *packer, PackBuilder *builder, Buffer buffer, BlockNumber first_block,
		  const LiveRows *rows)
{
	const int2vector *keys = &packer->index->rd_index->indkey;
	const BlockNumber block = BufferGetBlockNumber(buffer);
	const uint32 before = pack_builder_rows(builder);
	bool fits = true;

	for (int i = 0; fits && i < rows->count; i++)
	{
		HeapTupleData tuple = tuple_at(packer, buffer, block, rows->offsets[i]);
		Datum values[INDEX_MAX_KEYS];
		bool nulls[INDEX_MAX_KEYS];

		slot_getsomeattrs(ExecStoreHeapTuple(&tuple, packer->row, false), packer->last_attribute);
		for (int column = 0; column < keys->dim1; column++)
		{
			values[column] = packer->row->tts_values[keys->values[column] - 1];
			nulls[column] = packer->row->tts_isnull[keys->values[column] - 1];
		}
		fits = pack_builder_add(builder, block - first_block, values, nulls);
	}
	ExecClearTuple(packer->row);
	if (!fits)
		pack_builder_truncate(builder, before);
	return fits;
}

static BlockFate
pack_block(HeapPacker *packer, PackBuilder *builder, BlockNumber first_block, BlockNumber block,
		   LiveRows *rows)
{
	BlockWatch *watch = &packer->watch;
	BlockFate fate = BLOCK_UNPACKABLE;

	pause_for_vacuum_cost();

	Buffer buffer =
		ReadBufferExtended(watch->heap, MAIN_FORKNUM, block, RBM_NORMAL, watch->strategy);

	/* If it were left to the next query, it would spoil the stamp. */
	heap_page_prune_opt(watch->heap, buffer);

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	find_live_rows(packer, buffer, block, rows);

	bool is_used = block_stamp_add(watch, buffer);

	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	packer->live_rows += rows->count;
	if (!rows->are_settled)
		fate = BLOCK_UNSETTLED;
	else if (is_used && copy_rows(packer, builder, buffer, first_block, rows))
		fate = BLOCK_COPIED;
	ReleaseBuffer(buffer);
	return fate;
}

/* Adds the next range to the pack. */
static PackedRange
pack_range(HeapPacker *packer, PackBuilder *builder, PackEntry *pack)
{
	BlockNumber first = (pack->first_range + pack->nranges++) * RANGE_BLOCKS;
	BlockNumber count = Min(packer->nblocks - first, RANGE_BLOCKS);
	Writers writers = {0};
	PackedRange range = {0};
	LiveRows rows;

	block_stamp_begin(&packer->watch);
	for (BlockNumber i = 0; i < count; i++)
	{
		rows.writers = writers;

		BlockFate fate =
			pack_block(packer, builder, pack->first_range * RANGE_BLOCKS, first + i, &rows);

		pack->packable_blocks += fate != BLOCK_UNPACKABLE;
		if (fate == BLOCK_COPIED)
		{
			pack->copied_blocks++;
			range.covered |= UINT64CONST(1) << i;
			writers = rows.writers;
		}
	}
	pack->end_block = first + count;
	range.stamp = block_stamp_end(&packer->watch, first, count);
	range.oldest_writer = recent_full_xid(writers.oldest);
	range.newest_writer = recent_full_xid(writers.newest);
	return range;
}

/*
 * Packs ranges from "first" until the pack is full, or "limit" is reached, and sets their entries
 * in the heap's "ranges".  The image is in the current memory context, and is not written yet.
 */
PackEntry
pack_ranges(HeapPacker *packer, uint32 first, uint32 limit, PackedRange *ranges, PackImage *image)
{
	PackBuilder *builder = pack_builder_create(RelationGetDescr(packer->index));
	PackEntry pack = {.first_range = first};

	Assert(first < limit && limit <= ranges_for(packer->nblocks));
	for (uint32 range = first; range < limit && !pack.is_full; range++)
	{
		ranges[range] = pack_range(packer, builder, &pack);
		pack.is_full = pack_builder_is_full(builder) || pack.nranges == MAX_PACK_RANGES;
	}
	pack.nrows = pack_builder_rows(builder);
	if (pack.nrows > 0)
	{
		*image = pack_builder_finish(builder);
		pack.extent = extent_of_bytes(image->bytes.data, image->bytes.len);
		pack.header_size = image->header_size;
		memcpy(pack.code_bits, image->code_bits, sizeof(pack.code_bits));
	}
	return pack;
}
