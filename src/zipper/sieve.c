/*
 * Most rows of a snapshot repeat a stored version.  They are recognised by
 * their fingerprint, with no sort, no index and no comparison of columns.
 * Whatever is not recognised goes the long way, so a miss is never wrong.
 *
 * Rows that lie in plain heaps are known by their prints alone, and the few that repeat
 * nothing are fetched again.  Those of any other source come from a query.
 *
 * When the versions' prints outgrow memory, they and the rows are split into
 * parts on disk, as in a hash join.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/buffile.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "zipper/row_printer.h"
#include "zipper/sieve.h"

/* Lookups miss the cache, so this many are under way at once. */
#define PREFETCH_DISTANCE 16

typedef struct SievePart
{
	BufFile *versions;	   /* Prints */
	BufFile *printed_rows; /* Prints */
	Tuplestorestate *rows;
} SievePart;

struct Sieve
{
	RowPrinter *printer;
	KeySort *rows;
	VersionSort *unconfirmed;
	MemoryContext memory;
	int64 versions;

	/*
	 * The versions of the part at hand stay in heap order, for fetching the unconfirmed.  An
	 * open-addressing table of their numbers, half full, takes less room than simplehash would.
	 */
	Print *entries;
	bool *is_confirmed;
	uint32 count;
	uint32 capacity;
	uint32 *buckets;
	uint32 bucket_count;
	uint32 number_mask;

	BufFile *overflow; /* until the number of parts is known */
	SievePart *parts;
	int part_count;
	int part;

	/* For a snapshot in heaps. */
	List *heaps;
	TupleTableSlot *fetched;
	DateADT day;
	KeyCensus *census;
	bool has_malformed_day;
};

static uint32
entries_that_fit(void)
{
	return (uint32) Min(memory_share(0.6) * 1024.0 / (sizeof(Print) + 1 + 2 * sizeof(uint32)),
						PG_INT32_MAX / 2);
}

static inline void
append_entry(Sieve *sieve, const Print *entry)
{
	if (sieve->count == sieve->capacity)
	{
		sieve->capacity *= 2;
		sieve->entries = repalloc_huge(sieve->entries, sizeof(Print) * sieve->capacity);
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
part_of(const Sieve *sieve, Fingerprint fingerprint)
{
	return (int) ((fingerprint.high >> 32) * sieve->part_count >> 32);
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
	sieve->is_confirmed = palloc_extended(sieve->count, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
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

/* Reads the file from its start, and closes it. */
static void
read_prints(Sieve *sieve, BufFile *file, ResultCallback callback)
{
	PrintBatch batch;

	if (BufFileSeek(file, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind a temporary file"));
	while ((batch.count = BufFileRead(file, batch.prints, sizeof(batch.prints)) / sizeof(Print)) >
		   0)
	{
		CHECK_FOR_INTERRUPTS();
		callback(sieve, &batch, sizeof(batch));
	}
	BufFileClose(file);
}

static void
collect_versions(void *state, const void *result, Size size)
{
	Sieve *sieve = state;
	const PrintBatch *batch = result;

	sieve->versions += batch->count;
	if (sieve->overflow == NULL && sieve->versions > entries_that_fit())
	{
		sieve->overflow = BufFileCreateTemp(false);
		BufFileWrite(sieve->overflow, sieve->entries, sizeof(Print) * sieve->count);
		sieve->count = 0;
	}
	if (sieve->overflow != NULL)
		BufFileWrite(sieve->overflow, (void *) batch->prints, sizeof(Print) * batch->count);
	for (int i = 0; sieve->overflow == NULL && i < batch->count; i++)
		append_entry(sieve, &batch->prints[i]);
}

static void
deal_versions(void *state, const void *result, Size size)
{
	Sieve *sieve = state;
	const PrintBatch *batch = result;

	for (const Print *print = batch->prints; print < batch->prints + batch->count; print++)
	{
		int part = part_of(sieve, print->fingerprint);

		if (part == sieve->part)
			append_entry(sieve, print);
		else
			BufFileWrite(sieve->parts[part].versions, (void *) print, sizeof(Print));
	}
}

Sieve *
sieve_begin(Leaves *leaves, Source *source, Moment moment, KeySort *rows, VersionSort *unconfirmed)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zipper sieve", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	Sieve *sieve = palloc(sizeof(Sieve));

	*sieve = (Sieve){
		row_printer(leaves, source), rows, unconfirmed, memory, .capacity = 64, .part_count = 1};
	sieve->entries = palloc(sizeof(Print) * sieve->capacity);
	print_versions(sieve->printer, moment, collect_versions, sieve);
	if (sieve->overflow != NULL)
	{
		sieve->part_count = (int) (sieve->versions * 11 / 10 / entries_that_fit()) + 1;
		sieve->parts = palloc0(sizeof(SievePart) * sieve->part_count);
		for (int i = 1; i < sieve->part_count; i++)
			sieve->parts[i].versions = BufFileCreateTemp(false);
		read_prints(sieve, sieve->overflow, deal_versions);
	}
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

/* Returns whether a version has the fingerprint.  The search begins at the given bucket. */
static inline bool
confirm(Sieve *sieve, Fingerprint fingerprint, uint32 bucket)
{
	for (; sieve->buckets[bucket = candidate_from(sieve, bucket, fingerprint)] != 0;
		 bucket = next_bucket(sieve, bucket))
	{
		uint32 number = (sieve->buckets[bucket] & sieve->number_mask) - 1;

		if (fingerprints_equal(sieve->entries[number].fingerprint, fingerprint))
			return sieve->is_confirmed[number] = true;
	}
	return false;
}

void
sieve_put(Sieve *sieve, TupleTableSlot *slot)
{
	Row row = row_in_slot(slot, NULL);
	Fingerprint fingerprint = print_source_row(sieve->printer, slot);
	int part = part_of(sieve, fingerprint);

	if (part != sieve->part)
	{
		MemoryContext previous = MemoryContextSwitchTo(sieve->memory);

		if (sieve->parts[part].rows == NULL)
			sieve->parts[part].rows = tuplestore_begin_heap(false, false, 16);
		MemoryContextSwitchTo(previous);
		tuplestore_puttupleslot(sieve->parts[part].rows, slot);
	}
	else if (source_row_is_deletion(sieve->printer->source, &row) ||
			 !confirm(sieve, fingerprint, home_bucket(sieve, fingerprint)))
		key_sort_put(sieve->rows, slot);
}

static void
keep_printed_row(Sieve *sieve, Print print)
{
	if (!table_tuple_fetch_row_version(list_nth(sieve->heaps, print.heap), &print.tid,
									   GetActiveSnapshot(), sieve->fetched))
		elog(ERROR, "a row of \"%s\" went missing during the call", sieve->printer->source->name);
	key_sort_put(sieve->rows, sieve->fetched);
}

/* Each step of a lookup misses the cache, so it is begun for the whole batch before the next. */
static void
sift_prints(void *state, const void *result, Size size)
{
	Sieve *sieve = state;
	const PrintBatch *batch = result;
	uint32 buckets[PRINTS_PER_BATCH];

	for (int i = 0; i < batch->count; i++)
		__builtin_prefetch(
			&sieve->buckets[buckets[i] = home_bucket(sieve, batch->prints[i].fingerprint)]);
	for (int i = 0; i < batch->count; i++)
	{
		buckets[i] = candidate_from(sieve, buckets[i], batch->prints[i].fingerprint);
		if (sieve->buckets[buckets[i]] != 0)
			__builtin_prefetch(
				&sieve->entries[(sieve->buckets[buckets[i]] & sieve->number_mask) - 1]);
	}
	for (int i = 0; i < batch->count; i++)
	{
		const Print *print = &batch->prints[i];
		int part = part_of(sieve, print->fingerprint);

		if (part != sieve->part)
			BufFileWrite(sieve->parts[part].printed_rows, (void *) print, sizeof(Print));
		else if (print->is_deletion || !confirm(sieve, print->fingerprint, buckets[i]))
			keep_printed_row(sieve, *print);
	}
}

static void
count_and_sift_prints(void *state, const void *result, Size size)
{
	Sieve *sieve = state;
	const PrintBatch *batch = result;

	sieve->has_malformed_day |= batch->has_malformed_day;
	for (int i = 0; i < batch->count; i++)
		census_add(sieve->census, sieve->day, batch->row_hashes[i]);
	sift_prints(sieve, batch, size);
}

bool
sieve_put_heaps(Sieve *sieve, DateADT day, KeyCensus *census)
{
	MemoryContext previous = MemoryContextSwitchTo(sieve->memory);
	DayReader *reader = sieve->printer->source->reader;
	List *days = list_make1(day_range(day, day));

	sieve->heaps = day_reader_open_heaps(reader, days);
	if (sieve->heaps != NIL && list_length(sieve->heaps) <= MAX_LEAVES)
	{
		for (int i = 1; i < sieve->part_count; i++)
			sieve->parts[i].printed_rows = BufFileCreateTemp(false);
		sieve->fetched = table_slot_create(linitial(sieve->heaps), NULL);
		sieve->day = day;
		sieve->census = census;
		print_snapshot(sieve->printer, sieve->heaps, day, count_and_sift_prints, sieve);
	}
	if (sieve->has_malformed_day)
		day_reader_refuse_malformed(reader, days);
	MemoryContextSwitchTo(previous);
	return sieve->census != NULL;
}

static void
finish_part(Sieve *sieve)
{
	Leaves *leaves = sieve->printer->leaves;

	for (uint32 i = 0; i < sieve->count; i++)
	{
		Leaf *leaf;
		Version version;

		if (sieve->is_confirmed[i])
			continue;
		CHECK_FOR_INTERRUPTS();
		leaf = &leaves->items[sieve->entries[i].heap];
		leaf_fetch(leaf, &sieve->entries[i].tid);
		version = leaf_version(leaves->zipper, leaf);
		version_sort_add(sieve->unconfirmed, &version);
	}
	pfree(sieve->buckets);
	pfree(sieve->is_confirmed);
	sieve->count = 0;
}

static void
sift_stored_rows(Sieve *sieve, Tuplestorestate *rows)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(sieve->printer->source->columns, &TTSOpsMinimalTuple);
	MemoryContext row_memory =
		AllocSetContextCreate(sieve->memory, "zipper row", ALLOCSET_DEFAULT_SIZES);

	while (tuplestore_gettupleslot(rows, true, false, slot))
	{
		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(row_memory);
		sieve_put(sieve, slot);
		MemoryContextSwitchTo(sieve->memory);
		MemoryContextReset(row_memory);
	}
	ExecDropSingleTupleTableSlot(slot);
	tuplestore_end(rows);
}

int64
sieve_end(Sieve *sieve)
{
	MemoryContext previous = MemoryContextSwitchTo(sieve->memory);
	int64 versions = sieve->versions;

	for (finish_part(sieve); ++sieve->part < sieve->part_count; finish_part(sieve))
	{
		SievePart *part = &sieve->parts[sieve->part];

		read_prints(sieve, part->versions, deal_versions);
		index_entries(sieve);
		if (part->printed_rows != NULL)
			read_prints(sieve, part->printed_rows, sift_prints);
		if (part->rows != NULL)
			sift_stored_rows(sieve, part->rows);
	}
	if (sieve->fetched != NULL)
		ExecDropSingleTupleTableSlot(sieve->fetched);
	heaps_close(sieve->heaps);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(sieve->memory);
	return versions;
}
