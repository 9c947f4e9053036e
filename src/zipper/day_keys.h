/* A sample of the keys that a day of the source has. */
#ifndef WAREHOUSE_ZIPPER_SAMPLE_H
#define WAREHOUSE_ZIPPER_SAMPLE_H

#include "citus/wire.h"

#define SAMPLE_SIZE 1024

/*
 * The least SAMPLE_SIZE hashes of the rows' keys and moments.  Two samples thus choose
 * the same keys, as far as both reach, and those of shards add up to that of the whole.
 */
typedef struct KeySample
{
	DateADT day;
	int64 rows;
	uint64 sum;	  /* of the hashes of all rows */
	uint32 reach; /* no greater hash is in the sample */
	int count;
	int capacity;
	uint32 *hashes;
} KeySample;

extern KeySample *sample_enter(List **samples, DateADT day);
extern void sample_keep(KeySample *sample, uint32 hash);

static inline void
sample_add_row(KeySample *sample, uint64 hash)
{
	sample->rows++;
	sample->sum += hash;
	if ((uint32) hash <= sample->reach)
		sample_keep(sample, (uint32) hash);
}

/* Reading adds to the list. */
extern void wire_samples(Wire *wire, List **samples);

/* Stores the sample as all that the zipper has read of the day. */
extern void sample_store(Oid target, KeySample *now);

/* Adds it to the stored one instead.  The day lacks at least the number of rows returned. */
extern int64 sample_store_more(Oid target, KeySample *now);
extern void samples_delete(Oid target);

#endif
