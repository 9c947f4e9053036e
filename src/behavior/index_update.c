/*
 * Brings a behavior index up to date with its heap, for CREATE INDEX and for VACUUM.
 *
 * Nothing here is needed for a right answer: a query checks every stamp itself, and reads from the
 * heap what no pack covers.  So it does not matter how often VACUUM skips this, or is cancelled.
 *
 * A pack that has lost few blocks is kept, with later stamps.  All other ranges are packed anew.
 * The extents that this replaces are retired, and their pages are used again once every snapshot
 * that could read them is gone.  Free pages are simply those that the directory does not name, so a
 * crash leaks none.
 *
 * The caller's lock on the heap keeps out other writers of the index.
 */
#include "postgres.h"

#include "access/visibilitymap.h"
#include "commands/vacuum.h"
#include "port/pg_bitutils.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"

#include "behavior/heap_packer.h"
#include "behavior/index_update.h"

/* A pack is made anew once it has lost one block in this many. */
#define BLOCKS_PER_LOSS 64

typedef struct FreeRun
{
	BlockNumber first;
	BlockNumber count;
} FreeRun;

typedef struct IndexUpdate
{
	Relation index;
	HeapPacker packer;
	IndexRoot root;
	IndexDirectory old;
	IndexDirectory new;
	bool *stays;   /* for each old pack: its extent is in the new directory */
	bool has_news; /* for queries */
	FreeRun *free; /* the last has no end */
	MemoryContext pack_memory;
} IndexUpdate;

static void
retire(IndexUpdate *update, IndexExtent extent, FullTransactionId retired_at)
{
	if (extent.size > 0)
		update->new.retired[update->new.nretired++] = (RetiredExtent){extent, retired_at};
}

static int
compare_extents(const void *a, const void *b)
{
	BlockNumber first = ((const IndexExtent *) a)->first, second = ((const IndexExtent *) b)->first;

	return (first > second) - (first < second);
}

/* Also carries over the retired extents that somebody may still read. */
static void
find_free_pages(IndexUpdate *update)
{
	const IndexDirectory *old = &update->old;
	IndexExtent *used = palloc((old->npacks + old->nretired + 1) * sizeof(IndexExtent));
	BlockNumber next = ROOT_BLOCK + 1;
	int nused = 0, nfree = 0;

	for (const RetiredExtent *retired = old->retired; retired < old->retired + old->nretired;
		 retired++)
	{
		FullTransactionId at = FullTransactionIdIsValid(retired->retired_at)
								   ? retired->retired_at
								   : update->root.published_at;

		if (!GlobalVisCheckRemovableFullXid(update->packer.watch.heap, at))
		{
			retire(update, retired->extent, at);
			used[nused++] = retired->extent;
		}
	}
	for (uint64 i = 0; i < old->npacks; i++)
		used[nused++] = old->packs[i].extent;
	used[nused++] = update->root.directory;
	qsort(used, nused, sizeof(IndexExtent), compare_extents);

	update->free = palloc((nused + 1) * sizeof(FreeRun));
	for (int i = 0; i < nused; i++)
	{
		if (used[i].first > next)
			update->free[nfree++] = (FreeRun){next, used[i].first - next};
		next = Max(next, used[i].first + pages_for(used[i].size));
	}
	update->free[nfree] = (FreeRun){next, MaxBlockNumber};
}

/* Writes the extent to the first free pages that hold it. */
static IndexExtent
store_extent(IndexUpdate *update, IndexExtent extent, const void *bytes)
{
	FreeRun *run = update->free;

	while (run->count < pages_for(extent.size))
		run++;
	extent.first = run->first;
	run->first += pages_for(extent.size);
	run->count -= pages_for(extent.size);
	extent_write(update->index, extent, bytes);
	return extent;
}

/* Gives the pack's ranges the stamps of now.  Returns whether the pack is worth keeping. */
static bool
restamp_pack(IndexUpdate *update, const PackEntry *pack)
{
	BlockWatch *watch = &update->packer.watch;
	uint32 end = pack->first_range + pack->nranges;
	uint32 covered = 0;

	if (pack->end_block > update->packer.nblocks ||
		pack->end_block < Min((uint64) end * RANGE_BLOCKS, update->packer.nblocks))
		return false;
	for (uint32 number = pack->first_range; number < end; number++)
	{
		PackedRange range = update->old.ranges[number];
		BlockStamp now = stamp_of_now(watch);

		pause_for_vacuum_cost();
		range.covered = unchanged_blocks(watch, number * RANGE_BLOCKS, range.covered, &range.stamp);
		range.stamp = now;
		update->new.ranges[number] = range;
		covered += pg_popcount64(range.covered);
	}
	return (pack->packable_blocks - covered) * BLOCKS_PER_LOSS < Max(pack->packable_blocks, 1);
}

/* Freezing writes every page of a heap and changes no row, so a new pack is often an old one. */
static IndexExtent
store_pack(IndexUpdate *update, const PackEntry *pack, const PackImage *image)
{
	for (uint64 i = 0; i < update->old.npacks; i++)
	{
		const PackEntry *old = &update->old.packs[i];

		if (old->first_range == pack->first_range && old->extent.id == pack->extent.id &&
			old->extent.size == pack->extent.size)
		{
			update->stays[i] = true;
			return old->extent;
		}
	}
	return store_extent(update, pack->extent, image->bytes.data);
}

static void
pack_gap(IndexUpdate *update, uint32 first, uint32 end)
{
	while (first < end)
	{
		MemoryContext caller = MemoryContextSwitchTo(update->pack_memory);
		PackImage image;
		PackEntry pack = pack_ranges(&update->packer, first, end, update->new.ranges, &image);

		if (pack.nrows > 0)
			pack.extent = store_pack(update, &pack, &image);
		update->new.packs[update->new.npacks++] = pack;
		update->has_news = true;
		first += pack.nranges;
		MemoryContextSwitchTo(caller);
		MemoryContextReset(update->pack_memory);
	}
}

static void
update_packs(IndexUpdate *update)
{
	const IndexDirectory *old = &update->old;
	bool same_file = update->root.heap_file == stampable_file(update->packer.watch.heap);
	bool next_is_kept = old->nranges >= update->new.nranges;
	uint32 packed_up_to = 0;

	/* A pack that is not full joins the gap after it, or a growing heap would get many such. */
	for (uint64 i = old->npacks; i-- > 0;)
	{
		bool is_good = same_file && restamp_pack(update, &old->packs[i]);

		update->stays[i] = is_good && (old->packs[i].is_full || next_is_kept);
		next_is_kept = is_good;
	}
	for (uint64 i = 0; i < old->npacks; i++)
	{
		if (!update->stays[i])
			continue;
		pack_gap(update, packed_up_to, old->packs[i].first_range);
		update->new.packs[update->new.npacks++] = old->packs[i];
		packed_up_to = old->packs[i].first_range + old->packs[i].nranges;
	}
	pack_gap(update, packed_up_to, update->new.nranges);
}

static void
publish(IndexUpdate *update)
{
	IndexRoot root = {.heap_file = stampable_file(update->packer.watch.heap)};

	for (uint64 i = 0; i < update->old.npacks; i++)
		if (!update->stays[i])
			retire(update, update->old.packs[i].extent, InvalidFullTransactionId);
	retire(update, update->root.directory, InvalidFullTransactionId);
	for (uint64 i = 0; i < update->new.nranges; i++)
		root.covered_blocks += pg_popcount64(update->new.ranges[i].covered);
	visibilitymap_count(update->packer.watch.heap, &root.visible_blocks, NULL);

	for (uint64 i = 0, most_rows = 0; i < update->new.npacks; i++)
		if (update->new.packs[i].nrows > most_rows)
		{
			most_rows = update->new.packs[i].nrows;
			memcpy(root.code_bits, update->new.packs[i].code_bits, sizeof(root.code_bits));
		}

	StringInfoData bytes = directory_bytes(&update->new);

	root.directory = store_extent(update, extent_of_bytes(bytes.data, bytes.len), bytes.data);
	root_publish(update->index, root);
}

IndexBuildResult
index_update(Relation heap, Relation index, BufferAccessStrategy strategy)
{
	IndexBuildResult result = {.heap_tuples = -1};

	if (stampable_file(heap) == 0)
		return result;

	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "behavior index", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	IndexUpdate update = {.index = index, .root = root_read(index)};
	IndexDirectory *new = &update.new;

	heap_packer_begin(&update.packer, heap, index, strategy);
	update.old = directory_read(index, update.root.directory);
	update.stays = palloc0(update.old.npacks * sizeof(bool));
	update.pack_memory = AllocSetContextCreate(memory, "pack", ALLOCSET_DEFAULT_SIZES);
	new->nranges = ranges_for(update.packer.nblocks);
	new->ranges = palloc(new->nranges * sizeof(PackedRange));
	new->packs = palloc(new->nranges * sizeof(PackEntry));
	new->retired = palloc((update.old.nretired + update.old.npacks + 1) * sizeof(RetiredExtent));

	find_free_pages(&update);
	update_packs(&update);
	if (update.has_news || update.packer.watch.has_better_stamps ||
		new->npacks != update.old.npacks)
		publish(&update);

	result.heap_tuples = update.packer.live_rows;
	for (uint64 i = 0; i < new->npacks; i++)
		result.index_tuples += new->packs[i].nrows;
	heap_packer_end(&update.packer);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	return result;
}
