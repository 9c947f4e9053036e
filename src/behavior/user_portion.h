/* A portion is all the events of some users, from packs and from the heap, until it is counted. */
#ifndef WAREHOUSE_USER_PORTION_H
#define WAREHOUSE_USER_PORTION_H

#include "behavior/counter.h"
#include "behavior/pack_reader.h"
#include "behavior/user_rows.h"

typedef struct UserPortion UserPortion;

/* "memory" is reset with each portion, and counts towards its size. */
extern UserPortion *portion_create(RecordShape shape, bool is_for_cohorts, List *packs,
								   MemoryContext memory);

/* The buckets are those of a pack.  Their number is a power of two that divides the first. */
extern void portion_begin(UserPortion *portion, int first_bucket, int end_bucket, uint64 most_rows);

/* Then it takes no more, and must be begun anew.  It will have more room. */
extern bool portion_has_overflowed(const UserPortion *portion);

/* Adds the selected rows.  The user is the cursor's first column. */
extern void portion_add_page(UserPortion *portion, const PackCursor *cursor, const RowValues *times,
							 const RowValues *values);

/* Adds those of the records that are in its buckets. */
extern void portion_add_records(UserPortion *portion, const UserBucket *records);

extern void portion_count(UserPortion *portion, UserCounter *counter);

#endif
