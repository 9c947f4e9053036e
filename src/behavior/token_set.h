/*
 * Numbers distinct tokens from 1, in the order in which they first come.
 *
 * It is a hash table that is kept sparse, since every collision costs a mispredicted branch.
 */
#ifndef WAREHOUSE_TOKEN_SET_H
#define WAREHOUSE_TOKEN_SET_H

#include "port/pg_bitutils.h"

#include "behavior/token.h"

#define SLOTS_PER_TOKEN 4
#define SLOT_MULTIPLIER UINT64CONST(0xD6E8FEB86659FD93)

typedef struct TokenMember
{
	uint64 tag;
	const uint8 *bytes; /* not copied: they must outlive the set */
	uint32 size;
	uint32 count; /* starts at 0, and is the caller's to use */
} TokenMember;

typedef struct TokenSet
{
	TokenMember *members; /* by number */
	uint32 count;
	uint32 *slots; /* a number, or 0 */
	int bits;
} TokenSet;

static inline Token
member_token(const TokenMember *member)
{
	return (Token){member->tag, member->bytes, member->size};
}

static inline uint32
token_set_capacity(const TokenSet *set)
{
	return (1U << set->bits) / SLOTS_PER_TOKEN;
}

static inline uint32
first_slot(const TokenSet *set, uint64 tag)
{
	return tag * SLOT_MULTIPLIER >> (64 - set->bits);
}

static inline uint32
next_slot(const TokenSet *set, uint32 slot)
{
	return (slot + 1) & ((1U << set->bits) - 1);
}

/* An empty set, which stays in the current memory context. */
static inline TokenSet
token_set(uint32 expected)
{
	TokenSet set = {.bits = (int) pg_ceil_log2_32(Max(expected, 4) * SLOTS_PER_TOKEN)};

	set.slots = palloc0(sizeof(uint32) << set.bits);
	set.members = palloc((token_set_capacity(&set) + 1) * sizeof(TokenMember));
	return set;
}

static inline void
token_set_grow(TokenSet *set)
{
	set->bits++;
	set->slots =
		memset(repalloc(set->slots, sizeof(uint32) << set->bits), 0, sizeof(uint32) << set->bits);
	set->members = repalloc(set->members, (token_set_capacity(set) + 1) * sizeof(TokenMember));
	for (uint32 number = 1; number <= set->count; number++)
	{
		uint32 slot = first_slot(set, set->members[number].tag);

		while (set->slots[slot] != 0)
			slot = next_slot(set, slot);
		set->slots[slot] = number;
	}
}

/* Returns the token's number. */
static pg_attribute_always_inline uint32
token_set_add(TokenSet *set, const TokenFormat *format, Token token)
{
	uint32 slot = first_slot(set, token.tag);

	for (uint32 number; (number = set->slots[slot]) != 0; slot = next_slot(set, slot))
		if (likely(tokens_equal(format, member_token(&set->members[number]), token)))
			return number;
	set->slots[slot] = ++set->count;
	set->members[set->count] = (TokenMember){token.tag, token.bytes, token.size};
	if (unlikely(set->count == token_set_capacity(set)))
		token_set_grow(set);
	return set->count;
}

#endif
