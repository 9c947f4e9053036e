/* Fingerprints of rows that depend on their values alone, and so outlast a dump or an upgrade. */
#ifndef WAREHOUSE_ROW_HASH_H
#define WAREHOUSE_ROW_HASH_H

#include "access/tupdesc.h"

#include "table/fingerprint.h"

typedef struct RowHasher RowHasher;

/* For rows that have these columns, of which it hashes those at "places", counted from 0. */
extern RowHasher *row_hasher_create(TupleDesc columns, const int *places, int count);

/* Leaves detoasted values in the current memory context. */
extern Fingerprint row_hash(RowHasher *hasher, const Datum *values, const bool *nulls);

/*
 * Changes whenever the same stored bytes would get another fingerprint, as they
 * do when an enum's value is renamed.  0 if that can happen unnoticed.
 */
extern uint64 row_hasher_version(const RowHasher *hasher);

extern Fingerprint fingerprint_bytes(const void *bytes, size_t length);

#endif
