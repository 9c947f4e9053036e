/*
 * The pages of a behavior index.
 *
 * Only the root is ever changed.  Everything else is in extents, which are written whole before a
 * root leads to them, so a crash leaves the old index or the new one.  Each page goes to the WAL
 * as an image, and needs no code of ours to be replayed.
 *
 * Each page has a checksum, whether or not the cluster has them, since a wrong bit would only show
 * as a wrong count.  It also names its extent, so a page that was given to another is never taken
 * for the old one.  Only a query on a standby can meet that, as the primary cannot wait for it.
 */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "access/xlog.h"
#include "access/xloginsert.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat.h"

#include "behavior/index_pages.h"

#define FORMAT_VERSION 1
#define ROOT_ID 0

/* A usage count that outlasts a round of the clock sweep. */
#define WELL_USED 2

/* It follows PostgreSQL's header, and precedes the page's bytes. */
typedef struct PageLabel
{
	uint64 checksum; /* of the bytes */
	uint64 extent;
	uint32 number; /* in the extent */
	uint16 version;
	uint16 size;
} PageLabel;

StaticAssertDecl(MAXALIGN(SizeOfPageHeaderData) + sizeof(PageLabel) + PAGE_ROOM + PAGE_SLACK ==
					 BLCKSZ,
				 "PAGE_ROOM must be what the headers leave");

void
report_damage(Relation index, BlockNumber block)
{
	ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
			errmsg("index \"%s\" is damaged at block %u", RelationGetRelationName(index), block),
			errhint("REINDEX it. The table has all its rows."));
}

/* The extent still needs a place. */
IndexExtent
extent_of_bytes(const void *bytes, size_t size)
{
	return (IndexExtent){XXH3_64bits(bytes, size) | 1, InvalidBlockNumber, size};
}

static inline size_t
bytes_in_page(IndexExtent extent, uint32 number)
{
	return Min(extent.size - (size_t) number * PAGE_ROOM, PAGE_ROOM);
}

/* Fills a buffer that is locked, and releases it. */
static void
write_page(Buffer buffer, bool logged, PageLabel label, const void *bytes)
{
	Page page = BufferGetPage(buffer);
	PageLabel *stored = (PageLabel *) PageGetContents(page);

	label.checksum = XXH3_64bits(bytes, label.size);
	label.version = FORMAT_VERSION;

	START_CRIT_SECTION();
	PageInit(page, BLCKSZ, 0);
	*stored = label;
	memcpy(stored + 1, bytes, label.size);
	((PageHeader) page)->pd_lower = (char *) (stored + 1) + label.size - (char *) page;
	MarkBufferDirty(buffer);
	if (logged)
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
}

/* The block may be P_NEW.  One process writes at a time, so extending needs no lock of its own. */
static Buffer
lock_for_writing(Relation index, ForkNumber fork, BlockNumber block)
{
	Buffer buffer = ReadBufferExtended(index, fork, block, RBM_NORMAL, NULL);

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	return buffer;
}

/* The extent may reach beyond the end of the index, but not start there. */
void
extent_write(Relation index, IndexExtent extent, const void *bytes)
{
	BlockNumber end = RelationGetNumberOfBlocks(index);

	Assert(extent.first > ROOT_BLOCK && extent.first <= end);
	for (uint32 number = 0; number < pages_for(extent.size); number++)
	{
		BlockNumber block = extent.first + number;

		pause_for_vacuum_cost();
		write_page(lock_for_writing(index, MAIN_FORKNUM, block < end ? block : P_NEW),
				   RelationNeedsWAL(index),
				   (PageLabel){.extent = extent.id,
							   .number = number,
							   .size = bytes_in_page(extent, number)},
				   (const char *) bytes + (size_t) number * PAGE_ROOM);
	}
}

static pg_noinline void
refuse_page(Relation index, BlockNumber block, PageLabel label, bool is_of_another_extent)
{
	if (label.version > FORMAT_VERSION && block == ROOT_BLOCK)
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("index \"%s\" has format version %d, but this library reads version %d",
					   RelationGetRelationName(index), label.version, FORMAT_VERSION),
				errhint("REINDEX it."));
	if (label.version == FORMAT_VERSION && is_of_another_extent && RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("canceling statement due to conflict with recovery"),
				errdetail("VACUUM has reused pages of index \"%s\" that the query needed.",
						  RelationGetRelationName(index)),
				errhint("Run the query again, or turn on hot_standby_feedback."));
	report_damage(index, block);
}

void
page_release(HeldPage *page)
{
	if (BufferIsValid(page->buffer))
		ReleaseBuffer(page->buffer);
	page->buffer = InvalidBuffer;
}

/*
 * Pages that were written or read one after another mostly lie in neighbouring buffers: rising
 * ones from the clock sweep, or falling ones from the free list.  A right guess spares the cache
 * misses of the buffer table.  It does not count as a use of the buffer, so one that is on its way
 * to eviction is looked up as always.
 */
static Buffer
pin_page(Relation index, BlockNumber block, Buffer known, int distance)
{
	Buffer guess = known + distance;

	if (known <= InvalidBuffer || guess <= InvalidBuffer || guess > NBuffers ||
		BUF_STATE_GET_USAGECOUNT(pg_atomic_read_u32(&GetBufferDescriptor(guess - 1)->state)) <
			WELL_USED ||
		!ReadRecentBuffer(relation_file(index), MAIN_FORKNUM, block, guess))
		return ReadBuffer(index, block);
	pgstat_count_buffer_read(index);
	pgstat_count_buffer_hit(index);
	return guess;
}

/*
 * Returns the bytes of a page, in place of the one held before.  No lock stays, so queries can run
 * any code as they read.  A page that may change under a snapshot is therefore copied.
 */
const uint8 *
page_hold(HeldPage *page, Relation index, IndexExtent extent, uint32 number, ExtentPlace *place)
{
	BlockNumber block = extent.first + number;
	bool may_change = block == ROOT_BLOCK || RecoveryInProgress();
	bool is_next = number >= place->checked_pages;

	CHECK_FOR_INTERRUPTS();
	page_release(page);
	if (number >= pages_for(extent.size))
		report_damage(index, extent.first);
	page->buffer = pin_page(index, block, place->buffer,
							(int) (number + 1 - place->checked_pages) * place->direction);
	if (is_next)
		*place = (ExtentPlace){number + 1, page->buffer, page->buffer < place->buffer ? -1 : 1};
	if (may_change)
		LockBuffer(page->buffer, BUFFER_LOCK_SHARE);

	const size_t size = bytes_in_page(extent, number);
	const PageLabel *stored = (const PageLabel *) PageGetContents(BufferGetPage(page->buffer));
	const PageLabel label = *stored;
	const uint8 *bytes = (const uint8 *) (stored + 1);
	const bool is_of_another_extent = label.extent != extent.id || label.number != number;

	if (may_change)
	{
		bytes = memcpy(page->copy, bytes, size);
		LockBuffer(page->buffer, BUFFER_LOCK_UNLOCK);
		page_release(page);
	}
	if (is_of_another_extent || label.version != FORMAT_VERSION || label.size != size ||
		(is_next && label.checksum != XXH3_64bits(bytes, size)))
		refuse_page(index, block, label, is_of_another_extent);
	return bytes;
}

/* Returns a copy of the first "size" bytes. */
void *
extent_read(Relation index, IndexExtent extent, size_t size)
{
	uint8 *bytes = palloc_extended(size, MCXT_ALLOC_HUGE);
	ExtentPlace place = {0};
	HeldPage page;

	page.buffer = InvalidBuffer;
	for (size_t offset = 0; offset < size; offset += PAGE_ROOM)
		memcpy(bytes + offset, page_hold(&page, index, extent, offset / PAGE_ROOM, &place),
			   Min(size - offset, PAGE_ROOM));
	page_release(&page);
	return bytes;
}

void
root_create(Relation index, ForkNumber fork)
{
	IndexRoot root = {0};

	write_page(lock_for_writing(index, fork, P_NEW),
			   fork == INIT_FORKNUM || RelationNeedsWAL(index),
			   (PageLabel){.extent = ROOT_ID, .size = sizeof(root)}, &root);
}

IndexRoot
root_read(Relation index)
{
	return *(IndexRoot *) extent_read(index, (IndexExtent){ROOT_ID, ROOT_BLOCK, sizeof(IndexRoot)},
									  sizeof(IndexRoot));
}

void
root_publish(Relation index, IndexRoot root)
{
	Buffer buffer = lock_for_writing(index, MAIN_FORKNUM, ROOT_BLOCK);

	/* Under the lock, so that whoever has read the old root had their snapshot by now. */
	root.published_at = ReadNextFullTransactionId();
	write_page(buffer, RelationNeedsWAL(index),
			   (PageLabel){.extent = ROOT_ID, .size = sizeof(root)}, &root);
}
