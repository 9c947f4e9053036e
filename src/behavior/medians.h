/* The exact medians of many series of numbers at once, in about work_mem. */
#ifndef WAREHOUSE_MEDIANS_H
#define WAREHOUSE_MEDIANS_H

#include "nodes/pg_list.h"

#include "behavior/spill_file.h"

#define SAMPLES_PER_BLOCK 4096

typedef struct Sample
{
	uint64 value;
	uint64 series;
} Sample;

/* The samples of all series, as they came.  Full blocks go to a file beyond work_mem. */
typedef struct SampleLog
{
	MemoryContext context;
	Sample *block; /* being filled; NULL before the first sample */
	int used;
	uint64 all_bits; /* the OR of the values */
	List *in_memory;
	SpillFile *file;
	int64 in_file;
	Sample *read_back;
} SampleLog;

/* The two middle values, which are the same one in a series of odd length. */
typedef struct Middle
{
	uint64 lower;
	uint64 upper;
} Middle;

extern SampleLog sample_log(void);
extern void sample_log_make_room(SampleLog *log);
extern int sample_log_read(SampleLog *log, int64 number, const Sample **samples);
extern void sample_log_clear(SampleLog *log);
extern Middle *find_medians(SampleLog *log, uint32 nseries);

static inline void
sample_log_add(SampleLog *log, Sample sample)
{
	if (unlikely(log->used == SAMPLES_PER_BLOCK || log->block == NULL))
		sample_log_make_room(log);
	log->block[log->used++] = sample;
	log->all_bits |= sample.value;
}

#endif
