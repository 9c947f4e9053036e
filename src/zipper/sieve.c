/*
 * Most rows of a snapshot repeat a stored version.  They are recognised by
 * their fingerprint, with no sort, no index and no comparison of columns.
 * Whatever is not recognised goes the long way, so a miss is never wrong.
 *
 * When the fingerprints outgrow memory, they and the rows are split into
 * batches on disk, as in a hash join.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/buffile.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "zipper/row_printer.h"
#include "zipper/sieve.h"

/* Lookups miss the cache, so this many are under way at once. */
#define PREFETCH_DISTANCE 16

typedef struct Entry
{
	Fingerprint fingerprint;
	ItemPointerData tid;
	uint16 leaf : 15;
	uint16 confirmed : 1;
} Entry;

typedef struct Batch
{
	BufFile *entries;
	Tuplestorestate *rows;
} Batch;

typedef struct PendingRow
{
	Fingerprint fingerprint;
	HeapTuple tuple;
	uint32 bucket;
} PendingRow;

struct Sieve
{
	Leaves *leaves;
	Source *source;
	KeySort *rows;
	VersionSort *unconfirmed;
	MemoryContext memory;
	int64 versions;
	RowPrinter *printer;

	/*
	 * Entries stay in heap order, for fetching the unconfirmed.  An open-addressing
	 * table of their numbers, half full, takes less room than simplehash would.
	 */
	Entry *entries;
	uint32 count;
	uint32 capacity;
	uint32 *buckets;
	uint32 bucket_count;
	uint32 number_mask;

	PendingRow pending[PREFETCH_DISTANCE];
	int pending_count;
	TupleTableSlot *slot;

	Batch *batches;
	int batch_count;
};

static uint32
entries_that_fit(void)
{
	return (uint32) Min(memory_share(0.6) * 1024.0 / (sizeof(Entry) + 2 * sizeof(uint32)),
						PG_INT32_MAX / 2);
}

static inline void
append_entry(Sieve *sieve, const Entry *entry)
{
	if (sieve->count == sieve->capacity)
	{
		sieve->capacity *= 2;
		sieve->entries = repalloc_huge(sieve->entries, sizeof(Entry) * sieve->capacity);
	}
	sieve->entries[sieve->count++] = *entry;
}

static inline uint32
home_bucket(const Sieve *sieve, Fingerprint fingerprint)
{
	return (uint32) ((fingerprint.low >> 32) * sieve->bucket_count >> 32);
}

static inline uint32
next_bucket(const Sieve *sieve, uint32 bucket)
{
	return bucket + 1 < sieve->bucket_count ? bucket + 1 : 0;
}

static inline int
batch_of(const Sieve *sieve, Fingerprint fingerprint)
{
	return (int) ((fingerprint.high >> 32) * sieve->batch_count >> 32);
}

static inline uint32
tag_of(const Sieve *sieve, Fingerprint fingerprint)
{
	return (uint32) fingerprint.low & ~sieve->number_mask;
}

/* A bucket is 0, or an entry's number plus one; the bits left over repeat some of its fingerprint.
 */
static void
index_entries(Sieve *sieve)
{
	sieve->number_mask = pg_nextpower2_32(sieve->count + 1) - 1;
	sieve->bucket_count = 2 * sieve->count + 1;
	sieve->buckets =
		palloc_extended(sizeof(uint32) * sieve->bucket_count, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	for (uint32 i = 0; i < sieve->count; i++)
	{
		uint32 bucket = home_bucket(sieve, sieve->entries[i].fingerprint);

		CHECK_FOR_INTERRUPTS();
		if (i + PREFETCH_DISTANCE < sieve->count)
			__builtin_prefetch(&sieve->buckets[home_bucket(
				sieve, sieve->entries[i + PREFETCH_DISTANCE].fingerprint)]);
		while (sieve->buckets[bucket] != 0)
			bucket = next_bucket(sieve, bucket);
		sieve->buckets[bucket] = tag_of(sieve, sieve->entries[i].fingerprint) | (i + 1);
	}
}

static bool
read_entry(BufFile *file, Entry *entry)
{
	CHECK_FOR_INTERRUPTS();
	return BufFileRead(file, entry, sizeof(Entry)) == sizeof(Entry);
}

static void
rewind_file(BufFile *file)
{
	if (BufFileSeek(file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind a temporary file"));
}

static void
spill_entries(Sieve *sieve, BufFile *file)
{
	BufFileWrite(file, sieve->entries, sizeof(Entry) * sieve->count);
	sieve->count = 0;
}

/* The first batch stays in memory. */
static void
split_into_batches(Sieve *sieve, BufFile *spilled)
{
	Entry entry;

	spill_entries(sieve, spilled);
	sieve->batch_count = (int) (sieve->versions * 11 / 10 / entries_that_fit()) + 1;
	sieve->batches = palloc0(sizeof(Batch) * sieve->batch_count);
	for (int i = 1; i < sieve->batch_count; i++)
		sieve->batches[i] =
			(Batch){BufFileCreateTemp(false), tuplestore_begin_heap(false, false, 16)};

	rewind_file(spilled);
	while (read_entry(spilled, &entry))
	{
		int batch = batch_of(sieve, entry.fingerprint);

		if (batch == 0)
			append_entry(sieve, &entry);
		else
			BufFileWrite(sieve->batches[batch].entries, &entry, sizeof(entry));
	}
	BufFileClose(spilled);
}

static void
collect_versions(Sieve *sieve, Moment moment)
{
	Zipper *zipper = sieve->leaves->zipper;
	LeafScan scan = leaf_scan_begin(sieve->leaves->items, sieve->leaves->count);
	uint32 limit = entries_that_fit();
	BufFile *spilled = NULL;

	while (leaf_scan_next(&scan))
	{
		Leaf *leaf = scan.leaf;
		Version version = leaf_version(zipper, leaf);

		if (version.period.start > moment || version.period.end <= moment)
			continue;
		if (sieve->count == limit)
		{
			spilled = spilled ? spilled : BufFileCreateTemp(false);
			spill_entries(sieve, spilled);
		}
		append_entry(sieve,
					 &(Entry){print_version(sieve->printer, leaf), version.tid, leaf->number});
		sieve->versions++;
	}
	if (spilled != NULL)
		split_into_batches(sieve, spilled);
}

Sieve *
sieve_begin(Leaves *leaves, Source *source, Moment moment, KeySort *rows, VersionSort *unconfirmed)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zipper sieve", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	Sieve *sieve = palloc(sizeof(Sieve));

	*sieve = (Sieve){leaves, source, rows, unconfirmed, memory, .capacity = 64, .batch_count = 1};
	sieve->entries = palloc(sizeof(Entry) * sieve->capacity);
	sieve->printer = row_printer(leaves, source);
	sieve->slot = MakeSingleTupleTableSlot(source->columns, &TTSOpsHeapTuple);
	collect_versions(sieve, moment);
	index_entries(sieve);
	MemoryContextSwitchTo(previous);
	return sieve;
}

/* The next bucket, from this one on, that is empty or has the fingerprint's tag. */
static inline uint32
candidate_from(const Sieve *sieve, uint32 bucket, Fingerprint fingerprint)
{
	while (sieve->buckets[bucket] != 0 &&
		   (sieve->buckets[bucket] & ~sieve->number_mask) != tag_of(sieve, fingerprint))
		bucket = next_bucket(sieve, bucket);
	return bucket;
}

static inline Entry *
entry_in(const Sieve *sieve, uint32 bucket)
{
	uint32 number = sieve->buckets[bucket] & sieve->number_mask;

	return number > 0 ? &sieve->entries[number - 1] : NULL;
}

static inline bool
confirm(Sieve *sieve, const PendingRow *row)
{
	Entry *entry;

	for (uint32 bucket = row->bucket; (entry = entry_in(sieve, bucket)) != NULL;
		 bucket = candidate_from(sieve, next_bucket(sieve, bucket), row->fingerprint))
	{
		if (fingerprints_equal(entry->fingerprint, row->fingerprint))
		{
			entry->confirmed = true;
			return true;
		}
	}
	return false;
}

static void
settle_pending_rows(Sieve *sieve)
{
	PendingRow *end = sieve->pending + sieve->pending_count;

	for (PendingRow *row = sieve->pending; row < end; row++)
	{
		row->bucket = candidate_from(sieve, home_bucket(sieve, row->fingerprint), row->fingerprint);
		__builtin_prefetch(entry_in(sieve, row->bucket));
	}
	for (PendingRow *row = sieve->pending; row < end; row++)
	{
		if (!confirm(sieve, row))
			key_sort_put(sieve->rows, ExecStoreHeapTuple(row->tuple, sieve->slot, false));
		pfree(row->tuple);
	}
	sieve->pending_count = 0;
}

static void
sift(Sieve *sieve, TupleTableSlot *slot, int current_batch)
{
	PendingRow *row = &sieve->pending[sieve->pending_count];
	MemoryContext previous = MemoryContextSwitchTo(sieve->memory);
	int batch;

	row->tuple = ExecCopySlotHeapTuple(slot);
	MemoryContextSwitchTo(previous);
	row->fingerprint = print_source_row(sieve->printer, slot, row->tuple);
	batch = batch_of(sieve, row->fingerprint);
	if (batch != current_batch)
	{
		tuplestore_puttupleslot(sieve->batches[batch].rows,
								ExecStoreHeapTuple(row->tuple, sieve->slot, false));
		pfree(row->tuple);
		return;
	}
	__builtin_prefetch(&sieve->buckets[home_bucket(sieve, row->fingerprint)]);
	if (++sieve->pending_count == PREFETCH_DISTANCE)
		settle_pending_rows(sieve);
}

void
sieve_put(Sieve *sieve, TupleTableSlot *slot)
{
	Row row = row_in_slot(slot, NULL);

	if (source_row_is_deletion(sieve->source, &row))
		key_sort_put(sieve->rows, slot);
	else
		sift(sieve, slot, 0);
}

static void
finish_batch(Sieve *sieve)
{
	settle_pending_rows(sieve);
	for (uint32 i = 0; i < sieve->count; i++)
	{
		Entry *entry = &sieve->entries[i];
		Leaf *leaf = &sieve->leaves->items[entry->leaf];
		Version version;

		CHECK_FOR_INTERRUPTS();
		if (entry->confirmed)
			continue;
		leaf_fetch(leaf, &entry->tid);
		version = leaf_version(sieve->leaves->zipper, leaf);
		version_sort_add(sieve->unconfirmed, &version);
	}
	pfree(sieve->buckets);
	sieve->count = 0;
}

static void
sift_batch(Sieve *sieve, int number)
{
	Batch *batch = &sieve->batches[number];
	TupleTableSlot *slot = MakeSingleTupleTableSlot(sieve->source->columns, &TTSOpsMinimalTuple);
	Entry entry;

	rewind_file(batch->entries);
	while (read_entry(batch->entries, &entry))
		append_entry(sieve, &entry);
	BufFileClose(batch->entries);
	index_entries(sieve);

	while (tuplestore_gettupleslot(batch->rows, true, false, slot))
	{
		CHECK_FOR_INTERRUPTS();
		sift(sieve, slot, number);
	}
	ExecDropSingleTupleTableSlot(slot);
	tuplestore_end(batch->rows);
}

int64
sieve_end(Sieve *sieve)
{
	MemoryContext previous = MemoryContextSwitchTo(sieve->memory);
	int64 versions = sieve->versions;

	finish_batch(sieve);
	for (int i = 1; i < sieve->batch_count; i++)
	{
		sift_batch(sieve, i);
		finish_batch(sieve);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(sieve->memory);
	return versions;
}
