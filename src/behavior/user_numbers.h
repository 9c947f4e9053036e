/* Numbers the distinct users of a portion from 1, in the order in which they first come. */
#ifndef WAREHOUSE_USER_NUMBERS_H
#define WAREHOUSE_USER_NUMBERS_H

#include "behavior/pack_reader.h"

#define NO_USER 0

typedef struct UserKey UserKey;

typedef struct UserNumbers
{
	uint32 count;
	TokenFormat format;
	MemoryContext strings; /* for the long ones; the caller resets it with each clearing */
	uint64 multiplier;
	int bits;
	uint32 *slots; /* a number, or NO_USER */
	UserKey *keys; /* by number */
} UserNumbers;

extern UserNumbers user_numbers(TokenFormat format, MemoryContext strings);

/* The users to come are those of one portion in so many, which is a power of two. */
extern void user_numbers_clear(UserNumbers *users, uint32 nportions);

/* The token is that of a record, with its tag. */
extern uint32 number_user(UserNumbers *users, Token user);

/* For each selected row.  The user is the cursor's first column. */
extern void number_users(UserNumbers *users, const PackCursor *cursor, uint32 *numbers);

/* The most that it takes for each user, apart from long strings. */
#define BYTES_PER_NUMBERED_USER 96

#endif
