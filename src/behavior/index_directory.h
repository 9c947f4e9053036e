/* The directory of a behavior index: which heap blocks each pack copies, and the proof for them. */
#ifndef WAREHOUSE_INDEX_DIRECTORY_H
#define WAREHOUSE_INDEX_DIRECTORY_H

#include "lib/stringinfo.h"

#include "slice/block_stamp.h"

#include "behavior/index_pages.h"

/* Range i of a heap starts at block i * RANGE_BLOCKS.  A set of its blocks is a uint64. */
#define RANGE_BLOCKS 64
#define MAX_PACK_RANGES ((1 << MAX_BLOCK_BITS) / RANGE_BLOCKS)

typedef struct PackedRange
{
	BlockStamp stamp;
	uint64 covered; /* the blocks whose rows were in the pack, all of them, at the stamp */

	/* Of the transactions that added or removed a row in these blocks, unless it is frozen. */
	FullTransactionId oldest_writer;
	FullTransactionId newest_writer;
} PackedRange;

typedef struct PackEntry
{
	IndexExtent extent; /* empty if it has no rows */
	uint32 header_size;
	uint32 nrows;
	uint32 first_range;
	uint32 nranges;
	uint32 copied_blocks;	/* those that it has the rows of, covered or not */
	uint32 packable_blocks; /* those, and the ones that a later VACUUM could add */
	uint32 is_full;			/* a boolean */
	uint32 end_block;
	uint8 code_bits[INDEX_MAX_KEYS];
} PackEntry;

/* An extent that only older roots lead to. */
typedef struct RetiredExtent
{
	IndexExtent extent;
	FullTransactionId retired_at; /* invalid if it is the root's published_at */
} RetiredExtent;

/* The packs are in the order of the heap, and share out all the ranges. */
typedef struct IndexDirectory
{
	uint64 npacks, nranges, nretired;
	PackEntry *packs;
	PackedRange *ranges;
	RetiredExtent *retired;
} IndexDirectory;

extern uint64 stampable_file(Relation heap);
extern IndexDirectory directory_read(Relation index, IndexExtent extent);
extern StringInfoData directory_bytes(const IndexDirectory *directory);
extern FullTransactionId recent_full_xid(TransactionId xid);

/* The blocks of the range that are before "end". */
static inline uint64
blocks_before(uint32 range, BlockNumber end)
{
	int64 count = (int64) end - (int64) range * RANGE_BLOCKS;

	return count >= RANGE_BLOCKS ? PG_UINT64_MAX : (UINT64CONST(1) << Max(count, 0)) - 1;
}

static inline uint32
ranges_for(BlockNumber nblocks)
{
	return ((uint64) nblocks + RANGE_BLOCKS - 1) / RANGE_BLOCKS;
}

#endif
