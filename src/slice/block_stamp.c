/*
 * Proves that blocks have not been written, without any help from the writer.
 *
 * A stamp is a position in the WAL, taken before the blocks were read.  Every
 * logged write gives its page a later LSN, so a page with no later one is as it
 * was.  Most pages need not even be fetched.  A write clears the page's bit in
 * the visibility map, and setting it again gives the map's page a later LSN.  So
 * a page is also as it was if its bit is set and the map's page is no later.
 *
 * Three things escape that rule:
 *
 * - Writes that are not logged: those to an unlogged table, and those that
 *   wal_level = minimal skips.  Such a heap gets no identity, and so no stamps.
 * - VACUUM can cut pages off, and a later extension can bring them back blank,
 *   with no LSN.  So a stamp also counts the pages that are not blank.
 * - COPY FREEZE adds rows to a page without clearing its bit.  It works only in
 *   the transaction that made the file, whose stamps do not trust the map.
 *
 * Both LSNs are the same on a standby, so the primary's stamps hold there.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "port/pg_bitutils.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "slice/block_stamp.h"
#include "slice/row_hash.h"

/* The layout of the map, for reading many bits under one lock. */
#define BLOCKS_PER_MAP_BYTE (BITS_PER_BYTE / BITS_PER_HEAPBLOCK)
#define BLOCKS_PER_MAP_PAGE                                                                        \
	((BlockNumber) (BLCKSZ - MAXALIGN(SizeOfPageHeaderData)) * BLOCKS_PER_MAP_BYTE)
#define ALL_VISIBLE_BYTE (0x55 * VISIBILITYMAP_ALL_VISIBLE)

/* In buffers.  The header of each page misses the cache. */
#define PREFETCH_DISTANCE 3

uint64
heap_file_identity(Relation heap)
{
	TimeLineID timeline;
	uint64 words[4];

	if (!RelationNeedsWAL(heap))
		return 0;
	if (RecoveryInProgress())
		GetXLogReplayRecPtr(&timeline);
	else
		timeline = GetWALInsertionTimeLine();
	words[0] = GetSystemIdentifier();
	words[1] = timeline;
	words[2] = heap->rd_rel->reltablespace;
	words[3] = heap->rd_rel->relfilenode;
	return OidIsValid(heap->rd_rel->relfilenode) ? fingerprint_bytes(words, sizeof(words)).low | 1
												 : 0;
}

void
block_watch_begin(BlockWatch *watch, Relation heap, BufferAccessStrategy strategy)
{
	HeapTuple class = SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(heap)));

	*watch = (BlockWatch){
		.heap = heap,
		.strategy = strategy,
		.map = InvalidBuffer,
		.may_be_new = TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(class->t_data)),
	};
	ReleaseSysCache(class);
	watch->began = stamp_of_now(watch);
}

void
block_watch_end(BlockWatch *watch)
{
	if (BufferIsValid(watch->map))
		ReleaseBuffer(watch->map);
}

BlockStamp
stamp_of_now(const BlockWatch *watch)
{
	return (BlockStamp){
		.lsn = RecoveryInProgress() ? GetXLogReplayRecPtr(NULL) : GetXLogInsertRecPtr(),
		.trusts_map = !watch->may_be_new,
	};
}

/* VACUUM logs an empty page before it sets its bit, so a page whose bit is set is never blank. */
static bool
page_is_blank(Page page)
{
	return PageGetLSN(page) == InvalidXLogRecPtr && PageIsEmpty(page);
}

/*
 * The caller releases it with UnlockReleaseBuffer().  Blocks that were loaded together lie in
 * neighbouring buffers, and trying the next one costs far less than looking the block up.
 */
static Buffer
lock_page(BlockWatch *watch, BlockNumber block)
{
	Buffer buffer = watch->last_buffer + 1;

	CHECK_FOR_INTERRUPTS();
	if (buffer > 1 && buffer + PREFETCH_DISTANCE <= NBuffers &&
		ReadRecentBuffer(relation_file(watch->heap), MAIN_FORKNUM, block, buffer))
	{
		__builtin_prefetch(BufferGetPage(buffer + PREFETCH_DISTANCE));
		pgstat_count_buffer_read(watch->heap);
		pgstat_count_buffer_hit(watch->heap);
	}
	else
		buffer = ReadBufferExtended(watch->heap, MAIN_FORKNUM, block, RBM_NORMAL, watch->strategy);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	return watch->last_buffer = buffer;
}

void
block_stamp_begin(BlockWatch *watch)
{
	watch->stamp = stamp_of_now(watch);
	watch->lsn_sum = 0;
	watch->is_overtaken = false;
}

/* Returns whether the page is in use, which a blank one is not. */
bool
block_stamp_add(BlockWatch *watch, Buffer buffer)
{
	XLogRecPtr lsn = BufferGetLSNAtomic(buffer);
	bool is_used = !page_is_blank(BufferGetPage(buffer));

	watch->stamp.used_pages += is_used;
	watch->lsn_sum += lsn;
	watch->is_overtaken |= lsn > watch->stamp.lsn;
	return is_used;
}

/*
 * Reading a page can write it: by pruning, or by setting hints where there are
 * checksums.  That would spoil the stamp at once, so a later one is taken if the
 * pages are still as they were read.  LSNs only rise, so their sum tells.
 */
BlockStamp
block_stamp_end(BlockWatch *watch, BlockNumber first, BlockNumber count)
{
	BlockStamp before = watch->stamp;
	uint64 sum_as_read = watch->lsn_sum;

	if (!watch->is_overtaken)
		return before;
	block_stamp_begin(watch);
	for (BlockNumber block = first; block < first + count; block++)
	{
		Buffer buffer = lock_page(watch, block);

		block_stamp_add(watch, buffer);
		UnlockReleaseBuffer(buffer);
	}
	return watch->lsn_sum == sum_as_read ? watch->stamp : (BlockStamp){0};
}

/* Finds the blocks from this one on whose bits are set.  It may stop after "wanted" of them. */
static void
read_visible_run(BlockWatch *watch, BlockNumber first, BlockNumber wanted)
{
	BlockNumber place = first % BLOCKS_PER_MAP_PAGE;
	BlockNumber end = Min(place + wanted, BLOCKS_PER_MAP_PAGE);
	const uint8 *bits;

	watch->run = (VisibleRun){first, first};
	if (!VM_ALL_VISIBLE(watch->heap, first, &watch->map))
		return;
	bits = (const uint8 *) PageGetContents(BufferGetPage(watch->map));
	LockBuffer(watch->map, BUFFER_LOCK_SHARE);
	watch->run.lsn = BufferGetLSNAtomic(watch->map);
	while (place < end)
	{
		uint8 byte = bits[place / BLOCKS_PER_MAP_BYTE];
		BlockNumber within = place % BLOCKS_PER_MAP_BYTE;

		if (within == 0 && (byte & ALL_VISIBLE_BYTE) == ALL_VISIBLE_BYTE)
			place += BLOCKS_PER_MAP_BYTE;
		else if (byte >> within * BITS_PER_HEAPBLOCK & VISIBILITYMAP_ALL_VISIBLE)
			place++;
		else
			break;
	}
	LockBuffer(watch->map, BUFFER_LOCK_UNLOCK);
	watch->run.end += place - first % BLOCKS_PER_MAP_PAGE;
}

/* How many blocks from this one on the map shows to be unchanged. */
static inline BlockNumber
proved_by_map(BlockWatch *watch, BlockNumber block, BlockNumber wanted, const BlockStamp *stamp)
{
	VisibleRun *run = &watch->run;

	if (block < run->first || block >= run->end)
		read_visible_run(watch, block, wanted);
	return stamp->trusts_map && run->lsn <= stamp->lsn ? run->end - block : 0;
}

bool
blocks_are_unchanged(BlockWatch *watch, BlockNumber first, BlockNumber count, BlockStamp *stamp)
{
	BlockStamp now = watch->began;

	if (stamp->lsn == InvalidXLogRecPtr)
		return false;
	for (BlockNumber block = first; block < first + count;)
	{
		BlockNumber proved = proved_by_map(watch, block, BLOCKS_PER_MAP_PAGE, stamp);
		Buffer buffer;
		XLogRecPtr lsn;

		if (proved > 0)
		{
			now.used_pages += Min(proved, first + count - block);
			block += proved;
			continue;
		}
		watch->has_better_stamps |= now.trusts_map && block < watch->run.end;
		buffer = lock_page(watch, block++);
		lsn = BufferGetLSNAtomic(buffer);
		now.used_pages += !page_is_blank(BufferGetPage(buffer));
		UnlockReleaseBuffer(buffer);
		if (lsn > stamp->lsn)
			return false;
	}
	if (now.used_pages != stamp->used_pages)
		return false;
	*stamp = now;
	return true;
}

uint64
unchanged_blocks(BlockWatch *watch, BlockNumber first, uint64 blocks, const BlockStamp *stamp)
{
	if (blocks == 0 || stamp->lsn == InvalidXLogRecPtr)
		return 0;

	/* The caller's stamp of now may be later than the last look at the map. */
	watch->run = (VisibleRun){0};
	for (uint64 left = blocks, done; left != 0; left &= ~done)
	{
		int place = pg_rightmost_one_pos64(left);
		BlockNumber proved = proved_by_map(watch, first + place, 64 - place, stamp);
		Buffer buffer;

		done = PG_UINT64_MAX >> (64 - Min(place + Max(proved, 1), 64));
		if (proved > 0)
			continue;
		buffer = lock_page(watch, first + place);
		if (BufferGetLSNAtomic(buffer) > stamp->lsn || page_is_blank(BufferGetPage(buffer)))
			blocks ^= left & -left;
		watch->has_better_stamps = true;
		UnlockReleaseBuffer(buffer);
	}
	return blocks;
}
