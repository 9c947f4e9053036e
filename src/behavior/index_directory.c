/* The directory of a behavior index.  It is stored as its three counts, then its three arrays. */
#include "postgres.h"

#include "utils/rel.h"

#include "behavior/index_directory.h"

#define COUNTS_SIZE offsetof(IndexDirectory, packs)

/*
 * Names the heap's file, or is 0 if its writes leave no trace in the WAL.  The index is logged with
 * its heap and is never dumped, so unlike heap_file_identity() this outlasts a change of timeline.
 */
uint64
stampable_file(Relation heap)
{
	if (!RelationNeedsWAL(heap))
		return 0;
	return (uint64) heap->rd_rel->reltablespace << 32 | heap->rd_rel->relfilenode;
}

IndexDirectory
directory_read(Relation index, IndexExtent extent)
{
	IndexDirectory directory = {0};

	if (extent.size == 0)
		return directory;

	char *bytes = extent_read(index, extent, extent.size);

	memcpy(&directory, bytes, COUNTS_SIZE);
	if (extent.size != COUNTS_SIZE + directory.npacks * sizeof(PackEntry) +
						   directory.nranges * sizeof(PackedRange) +
						   directory.nretired * sizeof(RetiredExtent))
		report_damage(index, extent.first);
	directory.packs = (PackEntry *) (bytes + COUNTS_SIZE);
	directory.ranges = (PackedRange *) (directory.packs + directory.npacks);
	directory.retired = (RetiredExtent *) (directory.ranges + directory.nranges);
	return directory;
}

StringInfoData
directory_bytes(const IndexDirectory *directory)
{
	StringInfoData out;

	initStringInfo(&out);
	appendBinaryStringInfo(&out, (const char *) directory, COUNTS_SIZE);
	appendBinaryStringInfo(&out, (const char *) directory->packs,
						   (int) (directory->npacks * sizeof(PackEntry)));
	appendBinaryStringInfo(&out, (const char *) directory->ranges,
						   (int) Min(directory->nranges * sizeof(PackedRange), PG_INT32_MAX));
	appendBinaryStringInfo(&out, (const char *) directory->retired,
						   (int) (directory->nretired * sizeof(RetiredExtent)));
	return out;
}

/* Adds the epoch to an xid that is not frozen yet.  A special xid counts as before all others. */
FullTransactionId
recent_full_xid(TransactionId xid)
{
	uint64 next = U64FromFullTransactionId(ReadNextFullTransactionId());

	return FullTransactionIdFromU64(TransactionIdIsNormal(xid) ? next - ((uint32) next - xid) : 0);
}
