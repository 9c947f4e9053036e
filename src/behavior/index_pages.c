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
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "compat.h"

#include "behavior/index_pages.h"

#define FORMAT_VERSION 1
#define ROOT_ID 0

/* It follows PostgreSQL's header, and precedes the page's bytes. */
typedef struct PageLabel
{
	uint64 checksum; /* of the bytes */
	uint64 extent;
	uint32 number; /* in the extent */
	uint16 version;
	uint16 size;
} PageLabel;

StaticAssertDecl(MAXALIGN(SizeOfPageHeaderData) + sizeof(PageLabel) + PAGE_ROOM == BLCKSZ,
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
		size_t offset = (size_t) number * PAGE_ROOM;
		BlockNumber block = extent.first + number;

		pause_for_vacuum_cost();
		write_page(lock_for_writing(index, MAIN_FORKNUM, block < end ? block : P_NEW),
				   RelationNeedsWAL(index),
				   (PageLabel){.extent = extent.id,
							   .number = number,
							   .size = Min(extent.size - offset, PAGE_ROOM)},
				   (const char *) bytes + offset);
	}
}

/* Copies the bytes of one page.  The copy needs no lock, so queries can run code as they read it.
 */
void
extent_read_page(Relation index, IndexExtent extent, uint32 number, uint8 *copy)
{
	BlockNumber block = extent.first + number;

	CHECK_FOR_INTERRUPTS();
	if (number >= pages_for(extent.size))
		report_damage(index, extent.first);

	size_t size = Min(extent.size - (size_t) number * PAGE_ROOM, PAGE_ROOM);
	Buffer buffer = ReadBuffer(index, block);
	const PageLabel *stored = (const PageLabel *) PageGetContents(BufferGetPage(buffer));

	LockBuffer(buffer, BUFFER_LOCK_SHARE);

	PageLabel label = *stored;

	memcpy(copy, stored + 1, size);
	UnlockReleaseBuffer(buffer);

	if (label.version > FORMAT_VERSION && block == ROOT_BLOCK)
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("index \"%s\" has format version %d, but this library reads version %d",
					   RelationGetRelationName(index), label.version, FORMAT_VERSION),
				errhint("REINDEX it."));
	if (label.version == FORMAT_VERSION && (label.extent != extent.id || label.number != number) &&
		RecoveryInProgress())
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("canceling statement due to conflict with recovery"),
				errdetail("VACUUM has reused pages of index \"%s\" that the query needed.",
						  RelationGetRelationName(index)),
				errhint("Run the query again, or turn on hot_standby_feedback."));
	if (label.version != FORMAT_VERSION || label.extent != extent.id || label.number != number ||
		label.size != size || label.checksum != XXH3_64bits(copy, size))
		report_damage(index, block);
}

/* Returns at least the first "size" bytes. */
void *
extent_read(Relation index, IndexExtent extent, size_t size)
{
	uint8 *bytes =
		palloc_extended((size_t) pages_for(size) * PAGE_ROOM + PAGE_SLACK, MCXT_ALLOC_HUGE);

	for (uint32 number = 0; number < pages_for(size); number++)
		extent_read_page(index, extent, number, bytes + (size_t) number * PAGE_ROOM);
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
	IndexRoot root;

	extent_read_page(index, (IndexExtent){ROOT_ID, ROOT_BLOCK, sizeof(root)}, 0, (uint8 *) &root);
	return root;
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
