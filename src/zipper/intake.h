/* The first half of a pass: reading the source's rows into a sort by key. */
#ifndef WAREHOUSE_ZIPPER_INTAKE_H
#define WAREHOUSE_ZIPPER_INTAKE_H

#include "lib/bloomfilter.h"

#include "zipper/sieve.h"
#include "zipper/splice.h"

typedef struct Intake
{
	Source *source;
	const SpliceRequest *request;
	List *fresh_ranges; /* the request's, less its settled days */
	DateADT first_day;
	DateADT last_day;
	MemoryContext memory;

	KeySort *rows;
	int64 row_count;
	Moment earliest;
	Moment retracted_from; /* MOMENT_OPEN if nothing is */
	List *days;			   /* SpliceDays */
	int days_ahead;

	/* The versions that may change though their key has no row.  If sieved, the others had one. */
	VersionSort *unconfirmed;
	bool sieved;
	int64 sieved_versions;

	Sieve *sieve;
	bloom_filter *marked_keys;
	SpliceDay *recent_day;
} Intake;

extern Intake intake_read(Source *source, Leaves *leaves, const SpliceRequest *request);
extern void intake_mark_key(Intake *intake, const Row *key);
extern bool intake_read_marked_keys(Intake *intake);
extern void intake_end_sorts(Intake *intake);

#endif
