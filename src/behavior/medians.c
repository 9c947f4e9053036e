/*
 * The exact medians of many series of numbers at once, in about work_mem.
 *
 * Nothing is sorted.  A median is found digit by digit from the top: counting a series' values by
 * their next digit shows which digit the middle one has.  Only the samples with that digit are
 * copied for the next round, so the first round is nearly all of the work.
 *
 * Invariant: the candidates of a series are its values that start with its prefix, and the lower
 * middle value has "rank" of them before it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "behavior/medians.h"

#define BLOCK_SIZE (SAMPLES_PER_BLOCK * sizeof(Sample))

/* Digits are as wide as they can be while the counts of all series stay in the cache. */
#define CACHED_COUNTS 131072
#define MIN_DIGIT_BITS 3
#define MAX_DIGIT_BITS 12

typedef struct MedianSearch
{
	uint64 prefix;
	uint64 above; /* the least value that is greater than all candidates */
	int64 rank;
	int64 ncandidates;
	bool even; /* the series has two middle values */
} MedianSearch;

/* An empty log, which stays in the current memory context. */
SampleLog
sample_log(void)
{
	return (SampleLog){.context = CurrentMemoryContext};
}

void
sample_log_make_room(SampleLog *log)
{
	MemoryContext caller = MemoryContextSwitchTo(log->context);

	if (log->block == NULL)
		log->block = palloc(BLOCK_SIZE);
	else if ((list_length(log->in_memory) + 2) * BLOCK_SIZE <= (size_t) work_mem * 1024 / 2)
	{
		log->in_memory = lappend(log->in_memory, log->block);
		log->block = palloc(BLOCK_SIZE);
	}
	else
	{
		if (log->file == NULL)
		{
			log->file = spill_create(false);
			log->read_back = palloc(BLOCK_SIZE);
		}
		spill_append(log->file, log->block, BLOCK_SIZE);
		log->in_file++;
	}
	log->used = 0;
	MemoryContextSwitchTo(caller);
}

/* Gives a block, numbered from 0, until the next call.  Returns its length: 0 after the last. */
int
sample_log_read(SampleLog *log, int64 number, const Sample **samples)
{
	int64 nfull = log->in_file + list_length(log->in_memory);

	CHECK_FOR_INTERRUPTS();
	if (number >= nfull)
	{
		*samples = log->block;
		return number == nfull ? log->used : 0;
	}
	if (number >= log->in_file)
		*samples = list_nth(log->in_memory, (int) (number - log->in_file));
	else
	{
		spill_read(log->file, number * (int64) BLOCK_SIZE, log->read_back, BLOCK_SIZE);
		*samples = log->read_back;
	}
	return SAMPLES_PER_BLOCK;
}

/* Gives up the samples, with their memory and their file. */
void
sample_log_clear(SampleLog *log)
{
	if (log->file != NULL)
	{
		spill_close(log->file, true);
		pfree(log->read_back);
	}
	if (log->block != NULL)
		pfree(log->block);
	list_free_deep(log->in_memory);
	*log = (SampleLog){.context = log->context};
}

/* Counts each series' values by the "bits" that are above the lowest "shift". */
static void
count_digits(SampleLog *log, int shift, int bits, int64 *counts)
{
	const Sample *samples;
	int length;

	for (int64 block = 0; (length = sample_log_read(log, block, &samples)) > 0; block++)
		for (const Sample *sample = samples; sample < samples + length; sample++)
			counts[sample->series << bits | (sample->value >> shift & ((1U << bits) - 1))]++;
}

static void
choose_digit(MedianSearch *search, const int64 *counts, int bits, bool first)
{
	int digit = 0;

	if (first)
	{
		int64 total = 0;

		for (int i = 0; i < 1 << bits; i++)
			total += counts[i];
		*search = (MedianSearch){0, PG_UINT64_MAX, (total - 1) / 2, total, total % 2 == 0};
	}
	if (search->ncandidates == 0)
		return;
	while (search->rank >= counts[digit])
		search->rank -= counts[digit++];
	Assert(digit < 1 << bits);
	search->prefix = search->prefix << bits | digit;
	search->ncandidates = counts[digit];
}

/* Replaces the log by the samples that are still candidates. */
static void
keep_candidates(SampleLog *log, int shift, MedianSearch *searches)
{
	SampleLog kept = sample_log();
	const Sample *samples;
	int length;

	for (int64 block = 0; (length = sample_log_read(log, block, &samples)) > 0; block++)
	{
		for (const Sample *sample = samples; sample < samples + length; sample++)
		{
			MedianSearch *search = &searches[sample->series];
			uint64 prefix = sample->value >> shift;
			uint64 if_above = sample->value | -(uint64) (prefix <= search->prefix);

			search->above = Min(search->above, if_above);
			if (prefix == search->prefix && shift > 0)
				sample_log_add(&kept, *sample);
		}
	}
	sample_log_clear(log);
	*log = kept;
}

/* Returns the middle of each series, which means nothing for an empty one.  Empties the log. */
Middle *
find_medians(SampleLog *log, uint32 nseries)
{
	uint64 nsamples = (log->in_file + list_length(log->in_memory)) * SAMPLES_PER_BLOCK + log->used;
	int room = pg_leftmost_one_pos64(Min(nsamples, CACHED_COUNTS) / nseries | 1);
	int digit_bits = Max(MIN_DIGIT_BITS, Min(room, MAX_DIGIT_BITS));
	int width = pg_leftmost_one_pos64(log->all_bits | 1) + 1;
	int64 *counts = palloc(nseries * sizeof(int64) << digit_bits);
	MedianSearch *searches = palloc0(nseries * sizeof(MedianSearch));

	for (int shift = width; shift > 0;)
	{
		int bits = Min(digit_bits, shift);
		bool first = shift == width;

		shift -= bits;
		memset(counts, 0, nseries * sizeof(int64) << bits);
		count_digits(log, shift, bits, counts);
		for (size_t i = 0; i < nseries; i++)
			choose_digit(&searches[i], counts + (i << bits), bits, first);
		keep_candidates(log, shift, searches);
	}
	pfree(counts);

	Middle *middles = palloc(nseries * sizeof(Middle));

	for (uint32 i = 0; i < nseries; i++)
	{
		const MedianSearch *search = &searches[i];
		bool differ = search->even && search->rank + 1 == search->ncandidates;

		middles[i] = (Middle){search->prefix, differ ? search->above : search->prefix};
	}
	pfree(searches);
	return middles;
}
