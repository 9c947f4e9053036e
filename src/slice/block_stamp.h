/* Proof that a range of a heap's blocks has not been written since it was read. */
#ifndef WAREHOUSE_BLOCK_STAMP_H
#define WAREHOUSE_BLOCK_STAMP_H

#include "access/xlogdefs.h"
#include "storage/buf.h"
#include "storage/block.h"
#include "utils/relcache.h"

/* It speaks of pages, not of rows: a row's fate can change with no write to its page. */
typedef struct BlockStamp
{
	XLogRecPtr lsn;	   /* every later write is beyond it; 0 proves nothing */
	uint32 used_pages; /* those that were not blank */
	uint32 trusts_map; /* a boolean */
} BlockStamp;

/* Blocks whose bits in the visibility map were all set, while its page had this LSN. */
typedef struct VisibleRun
{
	BlockNumber first;
	BlockNumber end;
	XLogRecPtr lsn;
} VisibleRun;

/* One backend's look at a heap that it has locked. */
typedef struct BlockWatch
{
	Relation heap;
	BufferAccessStrategy strategy;
	Buffer last_buffer; /* of the heap, and no longer pinned */
	Buffer map;
	VisibleRun run;
	BlockStamp began;
	bool may_be_new;		/* this transaction may have made its file */
	bool has_better_stamps; /* storing the advanced stamps would spare reading pages next time */

	/* The stamp that is being made. */
	BlockStamp stamp;
	uint64 lsn_sum;
	bool is_overtaken;
} BlockWatch;

/* Stamps hold only while this is the same.  0 if the heap's writes leave no trace to go by. */
extern uint64 heap_file_identity(Relation heap);

extern void block_watch_begin(BlockWatch *watch, Relation heap, BufferAccessStrategy strategy);
extern void block_watch_end(BlockWatch *watch);

/* In between, add each page of the range once, under the lock in which it is read. */
extern void block_stamp_begin(BlockWatch *watch);
extern bool block_stamp_add(BlockWatch *watch, Buffer buffer);
extern BlockStamp block_stamp_end(BlockWatch *watch, BlockNumber first, BlockNumber count);

/* If they are, the stamp is advanced to when the watch began.  The blocks must exist. */
extern bool blocks_are_unchanged(BlockWatch *watch, BlockNumber first, BlockNumber count,
								 BlockStamp *stamp);

/*
 * The same block by block.  Bit i stands for block first + i, which must exist, and must
 * have been in use when it was stamped.  A stamp_of_now() from before the call holds for the
 * result.
 */
extern uint64 unchanged_blocks(BlockWatch *watch, BlockNumber first, uint64 blocks,
							   const BlockStamp *stamp);
extern BlockStamp stamp_of_now(const BlockWatch *watch);

#endif
