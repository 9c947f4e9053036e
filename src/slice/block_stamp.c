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
#include "port/pg_bitutils.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "slice/block_stamp.h"
#include "slice/row_hash.h"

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

/* The caller releases it with UnlockReleaseBuffer(). */
static Buffer
lock_page(const BlockWatch *watch, BlockNumber block)
{
	Buffer buffer;

	CHECK_FOR_INTERRUPTS();
	buffer = ReadBufferExtended(watch->heap, MAIN_FORKNUM, block, RBM_NORMAL, watch->strategy);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	return buffer;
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

/* Whether the page of the map that covers the block has had no bit set since the stamp. */
static bool
map_is_as_old(BlockWatch *watch, BlockNumber block, const BlockStamp *stamp)
{
	XLogRecPtr lsn;

	visibilitymap_get_status(watch->heap, block, &watch->map);
	if (!BufferIsValid(watch->map))
		return false;
	LockBuffer(watch->map, BUFFER_LOCK_SHARE);
	lsn = BufferGetLSNAtomic(watch->map);
	LockBuffer(watch->map, BUFFER_LOCK_UNLOCK);
	return lsn <= stamp->lsn;
}

/* A page of the map covers about 4 * BLCKSZ blocks, so the range lies on two at most. */
static bool
can_use_map(BlockWatch *watch, BlockNumber first, BlockNumber count, const BlockStamp *stamp)
{
	Assert(count > 0 && count <= BLCKSZ);
	return stamp->trusts_map && map_is_as_old(watch, first, stamp) &&
		   map_is_as_old(watch, first + count - 1, stamp);
}

bool
blocks_are_unchanged(BlockWatch *watch, BlockNumber first, BlockNumber count, BlockStamp *stamp)
{
	BlockStamp now = stamp_of_now(watch);
	bool uses_map;

	if (stamp->lsn == InvalidXLogRecPtr)
		return false;
	uses_map = can_use_map(watch, first, count, stamp);
	for (BlockNumber block = first; block < first + count; block++)
	{
		Buffer buffer;
		XLogRecPtr lsn;

		if (uses_map && VM_ALL_VISIBLE(watch->heap, block, &watch->map))
		{
			now.used_pages++;
			continue;
		}
		buffer = lock_page(watch, block);
		lsn = BufferGetLSNAtomic(buffer);
		now.used_pages += !page_is_blank(BufferGetPage(buffer));
		watch->has_better_stamps |=
			!uses_map && now.trusts_map && PageIsAllVisible(BufferGetPage(buffer));
		UnlockReleaseBuffer(buffer);
		if (lsn > stamp->lsn)
			return false;
	}

	/* Bits are read with no lock, so one may have been set since the map's LSN was read. */
	if (now.used_pages != stamp->used_pages ||
		(uses_map && !can_use_map(watch, first, count, stamp)))
		return false;
	*stamp = now;
	return true;
}

/* Those of the blocks whose bits are set, if the map is no later than the stamp. */
static uint64
proved_by_map(BlockWatch *watch, BlockNumber first, uint64 blocks, const BlockStamp *stamp)
{
	BlockNumber count = pg_leftmost_one_pos64(blocks) + 1;
	uint64 visible = 0;

	for (BlockNumber i = 0; i < count; i++)
		visible |= (uint64) VM_ALL_VISIBLE(watch->heap, first + i, &watch->map) << i;
	return can_use_map(watch, first, count, stamp) ? visible & blocks : 0;
}

uint64
unchanged_blocks(BlockWatch *watch, BlockNumber first, uint64 blocks, const BlockStamp *stamp)
{
	if (blocks == 0 || stamp->lsn == InvalidXLogRecPtr)
		return 0;
	for (uint64 left = blocks & ~proved_by_map(watch, first, blocks, stamp); left != 0;
		 left &= left - 1)
	{
		Buffer buffer = lock_page(watch, first + pg_rightmost_one_pos64(left));

		if (BufferGetLSNAtomic(buffer) > stamp->lsn || page_is_blank(BufferGetPage(buffer)))
			blocks ^= left & -left;
		watch->has_better_stamps = true;
		UnlockReleaseBuffer(buffer);
	}
	return blocks;
}
