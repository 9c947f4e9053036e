/* The first half of a pass: gathering the rows and versions that may matter, sorted by key. */
#ifndef WAREHOUSE_ZIPPER_GATHER_H
#define WAREHOUSE_ZIPPER_GATHER_H

#include "lib/bloomfilter.h"

#include "zipper/pass.h"
#include "zipper/sieve.h"

typedef struct Gathering
{
	Source *source;
	const PassRequest *request;
	MemoryContext memory;

	KeySort *rows;
	Moment earliest; /* nothing changes before it */
	List *days;		 /* DayCounts */
	List *spans;	 /* DaySpans */
	KeyCensus census;

	/* The versions that may change though their key has no row, or NULL. */
	VersionSort *unconfirmed;

	/* If the rows were sieved: each version that held then had a row, or is unconfirmed. */
	Moment sieved_at; /* MOMENT_OPEN if they were not */
	int64 sieved_versions;

	Sieve *sieve;
	bloom_filter *marked_keys;
	DayCounts *recent_day;
} Gathering;

extern Gathering gather(Source *source, Leaves *leaves, const PassRequest *request);
extern KeyCensus gather_census(Source *source, const PassRequest *request);
extern void gather_mark_key(Gathering *gathering, const Row *key);
extern bool gather_marked_keys(Gathering *gathering);
extern void gather_end(Gathering *gathering);

#endif
