/* A portion is all the events of some users, from packs and from the heap, until it is counted. */
#ifndef WAREHOUSE_USER_PORTION_H
#define WAREHOUSE_USER_PORTION_H

#include "behavior/counter.h"
#include "behavior/pack_reader.h"
#include "behavior/user_rows.h"

typedef struct UserPortion UserPortion;

/* "memory" is reset with each portion, and counts towards its size. */
extern UserPortion *portion_create(RecordShape shape, MemoryContext memory);

/* One that may not spill can overflow.  Then it takes no more, and must be begun anew. */
extern void portion_begin(UserPortion *portion, uint64 most_rows, bool may_spill);
extern bool portion_has_overflowed(const UserPortion *portion);

/* Adds the selected rows.  The user is the cursor's first column. */
extern void portion_add_page(UserPortion *portion, const PackCursor *cursor, const int64 *times,
							 const int64 *values);

/* Adds the records of the users who are in those buckets of a pack. */
extern void portion_add_records(UserPortion *portion, const UserBucket *records, int first_bucket,
								int end_bucket);

extern void portion_count(UserPortion *portion, UserCounter *counter);

#endif
