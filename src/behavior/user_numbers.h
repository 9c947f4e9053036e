/* Gives each user of a portion a small number of their own.  Some numbers may go unused. */
#ifndef WAREHOUSE_USER_NUMBERS_H
#define WAREHOUSE_USER_NUMBERS_H

#include "behavior/pack_reader.h"

#define NO_USER 0

typedef struct UserKey UserKey;

typedef struct UserNumbers
{
	TokenFormat format;
	MemoryContext strings; /* for the long ones; the caller resets it with each clearing */
	uint64 multiplier;

	/* Integers from "least" to "least + span" have the numbers up to "nplaced". */
	uint64 least;
	uint64 span;
	uint64 nplaces; /* in all portions together; 0 if the users are not such integers */
	uint32 nplaced;

	/* All others have the numbers after those, in the order in which they first come. */
	uint32 count;
	int bits;
	uint32 *slots; /* an index in "keys", or NO_USER */
	UserKey *keys;
} UserNumbers;

/* "packs" has the PackReaders that users will come from. */
extern UserNumbers user_numbers(TokenFormat format, List *packs, MemoryContext strings);

/* The users to come are those of one portion in so many, which is a power of two. */
extern void user_numbers_clear(UserNumbers *users, uint32 nportions);

/* The tokens are those of records, with their tags, and no more than a page can have. */
extern void number_tokens(UserNumbers *users, const Token *tokens, size_t count, uint32 *numbers);

/* For each selected row.  The user is the cursor's first column. */
extern void number_users(UserNumbers *users, const PackCursor *cursor, uint32 *numbers);

/* The same in any order, and perhaps with fewer repeats.  Returns how many.  A row must be
 * selected. */
extern size_t number_user_set(UserNumbers *users, const PackCursor *cursor, uint32 *numbers);

static inline size_t
last_user_number(const UserNumbers *users)
{
	return (size_t) users->nplaced + users->count;
}

/* The most that it takes for each user in "count", apart from long strings. */
#define BYTES_PER_NUMBERED_USER 96

#endif
