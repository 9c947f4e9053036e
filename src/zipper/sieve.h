/* Takes the unchanged rows out of a snapshot before they are sorted. */
#ifndef WAREHOUSE_ZIPPER_SIEVE_H
#define WAREHOUSE_ZIPPER_SIEVE_H

#include "zipper/day_keys.h"
#include "zipper/source.h"
#include "zipper/version_sort.h"

typedef struct Sieve Sieve;

/*
 * Rows that repeat no version go to "rows", and versions that no row repeats
 * go to "unconfirmed".
 */
extern Sieve *sieve_begin(Leaves *leaves, Source *source, Moment moment, KeySort *rows,
						  VersionSort *unconfirmed);

/* Puts the day's rows, and adds them to the census.  False if they must come from a query. */
extern bool sieve_put_heaps(Sieve *sieve, DateADT day, KeyCensus *census);
extern void sieve_put(Sieve *sieve, TupleTableSlot *slot);

/* Returns the number of versions that held at the moment. */
extern int64 sieve_end(Sieve *sieve);

#endif
