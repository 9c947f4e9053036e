/*
 * Numbers the distinct users of a portion.
 *
 * This is the largest part of counting from packs, so unlike a TokenSet it keeps each user in a key
 * of two words, which is compared with no call and no pointer to follow.  The key of an integer or
 * a uuid is its value, and that of a string of up to 15 bytes is its length and its bytes.  A
 * longer string has its hash, and a pointer to a copy.
 *
 * Integers that were given out in sequence need no table.  The packs' hash is a product with the
 * golden ratio, which keeps any two integers that differ by less than n more than 1 / (2.62 n) of
 * its range apart.  So enough of its bits tell them apart, and those bits are their number.
 *
 * Invariant: a page of new users fits without growing, so the table stays in place during a loop.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/uuid.h"

#include "behavior/user_numbers.h"

/* The table is kept sparse, since every collision costs a mispredicted branch. */
#define SLOTS_PER_USER 8
#define FIRST_BITS 12

/* Beyond this span, 64 bits of the golden ratio are too few. */
#define MAX_PLACED_SPAN (1 << 28)
#define PLACES_PER_INTEGER 2.62

#define MAX_SHORT_STRING 15
#define IS_LONG_STRING 0xFF /* in place of the length */

StaticAssertDecl((1 << FIRST_BITS) - (1 << FIRST_BITS) / SLOTS_PER_USER > MAX_PAGE_ROWS,
				 "a page of new users must leave a slot free");

struct UserKey
{
	uint64 first;
	union
	{
		uint64 second;
		const uint8 *stored; /* a long string, as a stored token */
	};
};

typedef enum KeyKind
{
	KEY_INTEGER,
	KEY_UUID,
	KEY_STRING
} KeyKind;

/* What a loop needs of the table, for it to keep in registers. */
typedef struct Probe
{
	uint32 *slots;
	UserKey *keys;
	uint64 multiplier;
	int shift;
} Probe;

static inline KeyKind
key_kind(const UserNumbers *users)
{
	if (users->format.kind == TOKEN_INTEGER)
		return KEY_INTEGER;
	return users->format.typlen == UUID_LEN ? KEY_UUID : KEY_STRING;
}

static inline uint32
user_capacity(const UserNumbers *users)
{
	return (1U << users->bits) / SLOTS_PER_USER;
}

static inline size_t
keys_size(const UserNumbers *users)
{
	return (1 + user_capacity(users) + MAX_PAGE_ROWS) * sizeof(UserKey);
}

/* Sets aside a number for each integer that the packs may have, unless too few would be used. */
static void
place_integers(UserNumbers *users, List *packs)
{
	int64 least = PG_INT64_MAX, greatest = 0;
	uint64 nrows = 0;
	ListCell *cell;

	foreach (cell, packs)
	{
		const PackReader *pack = lfirst(cell);
		const PackColumn *column = &pack->columns[0].stored;

		if (pack_rows_in(pack, 0, PACK_BUCKETS) == 0)
			continue;
		nrows += pack_rows_in(pack, 0, PACK_BUCKETS);
		least = Min(least, (int64) column->least);
		greatest = Max(greatest, (int64) number_of_code(column, column->last_code));
	}

	/* The tag of a negative integer is not its value, if its type is narrower. */
	if (least < 0 || least > greatest || greatest - least >= MAX_PLACED_SPAN)
		return;

	uint64 span = greatest - least;
	uint64 nplaces =
		pg_nextpower2_64(Max((uint64) (span * PLACES_PER_INTEGER) + 1, 2 * PACK_BUCKETS));

	/* An unused number costs about as much as a row saves. */
	if (nplaces > nrows)
		return;
	users->least = least;
	users->span = span;
	users->nplaces = nplaces;
}

/* It stays in the current memory context. */
UserNumbers
user_numbers(TokenFormat format, List *packs, MemoryContext strings)
{
	UserNumbers users = {format, strings, FIRST_MULTIPLIER, .bits = FIRST_BITS};

	Assert(format.kind != TOKEN_OPAQUE);
	users.slots = palloc0(sizeof(uint32) << users.bits);
	users.keys = palloc(keys_size(&users));
	if (format.kind == TOKEN_INTEGER)
		place_integers(&users, packs);
	return users;
}

/* Integers go by the next bits of the packs' own hash, so a pack's rows take the slots in order. */
void
user_numbers_clear(UserNumbers *users, uint32 nportions)
{
	if (users->count > 0)
		memset(users->slots, 0, sizeof(uint32) << users->bits);
	users->count = 0;
	users->nplaced = users->nplaces / nportions;
	users->multiplier = key_kind(users) == KEY_INTEGER ? FIRST_MULTIPLIER * nportions
													   : next_multiplier(FIRST_MULTIPLIER);
}

static inline Probe
probe_of(const UserNumbers *users)
{
	return (Probe){users->slots, users->keys, users->multiplier, 64 - users->bits};
}

/* A factor of 9 takes no multiplication, and keeps the digits of two words from cancelling out. */
static inline size_t
slot_of(Probe probe, uint64 first, uint64 second)
{
	return (first + 9 * second) * probe.multiplier >> probe.shift;
}

static inline size_t
slot_after(Probe probe, size_t slot)
{
	return (slot + 1) & PG_UINT64_MAX >> probe.shift;
}

static pg_noinline void
grow(UserNumbers *users)
{
	while (users->count >= user_capacity(users))
		users->bits++;
	users->slots = memset(repalloc(users->slots, sizeof(uint32) << users->bits), 0,
						  sizeof(uint32) << users->bits);
	users->keys = repalloc(users->keys, keys_size(users));

	const Probe probe = probe_of(users);

	for (uint32 number = 1; number <= users->count; number++)
	{
		UserKey key = users->keys[number];
		bool is_long = key_kind(users) == KEY_STRING && (uint8) key.first == IS_LONG_STRING;
		size_t slot = slot_of(probe, key.first, is_long ? 0 : key.second);

		while (probe.slots[slot] != NO_USER)
			slot = slot_after(probe, slot);
		probe.slots[slot] = number;
	}
}

static inline void
keep_sparse(UserNumbers *users)
{
	if (unlikely(users->count >= user_capacity(users)))
		grow(users);
}

static pg_attribute_always_inline uint32
number_key(UserNumbers *users, Probe probe, KeyKind kind, uint64 first, uint64 second)
{
	for (size_t slot = slot_of(probe, first, second);; slot = slot_after(probe, slot))
	{
		size_t number = probe.slots[slot];

		if (unlikely(number == NO_USER))
		{
			number = probe.slots[slot] = ++users->count;
			probe.keys[number].first = first;
			probe.keys[number].second = second;
			return number;
		}
		if (likely(probe.keys[number].first == first &&
				   (kind == KEY_INTEGER || probe.keys[number].second == second)))
			return number;
	}
}

static pg_attribute_always_inline uint32
number_uuid(UserNumbers *users, Probe probe, const uint8 *bytes)
{
	return number_key(users, probe, KEY_UUID, load64(bytes), load64(bytes + sizeof(uint64)));
}

/* "stored" is the string's length, and then its bytes. */
static pg_attribute_always_inline uint32
number_short_string(UserNumbers *users, Probe probe, const uint8 *stored)
{
	static const uint8 ones[2 * (MAX_SHORT_STRING + 1)] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF,
														   0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF,
														   0xFF, 0xFF, 0xFF, 0xFF};
	const uint8 *mask = ones + MAX_SHORT_STRING - *stored;

	return number_key(users, probe, KEY_STRING, load64(stored) & load64(mask),
					  load64(stored + sizeof(uint64)) & load64(mask + sizeof(uint64)));
}

static uint32
number_long_string(UserNumbers *users, Token user)
{
	const Probe probe = probe_of(users);
	const uint64 first = user.tag | IS_LONG_STRING;
	size_t slot = slot_of(probe, first, 0);

	for (uint32 number; (number = probe.slots[slot]) != NO_USER; slot = slot_after(probe, slot))
		if (probe.keys[number].first == first &&
			compare_token_bytes(token_locate(probe.keys[number].stored), user) == 0)
			return number;

	uint8 *stored = MemoryContextAlloc(users->strings, token_stored_size(&user));

	token_store(stored, &user);
	probe.keys[++users->count] = (UserKey){first, .stored = stored};
	return probe.slots[slot] = users->count;
}

/* What the product with the multiplier is shifted by, to give a number less 1. */
static inline int
place_shift(const UserNumbers *users)
{
	return 64 - pg_leftmost_one_pos32(users->nplaced);
}

static inline uint32
number_token(UserNumbers *users, Probe probe, KeyKind kind, Token user)
{
	if (kind == KEY_INTEGER)
		return number_key(users, probe, KEY_INTEGER, user.tag, 0);
	if (kind == KEY_UUID)
		return number_uuid(users, probe, user.bytes);
	if (user.size <= MAX_SHORT_STRING)
		return number_short_string(users, probe, user.bytes - 1);
	return number_long_string(users, user);
}

void
number_tokens(UserNumbers *users, const Token *tokens, size_t count, uint32 *numbers)
{
	keep_sparse(users);

	const Probe probe = probe_of(users);
	const KeyKind kind = key_kind(users);

	Assert(count <= MAX_PAGE_ROWS);
	for (size_t i = 0; i < count; i++)
		if (users->nplaced > 0 && tokens[i].tag - users->least <= users->span)
			numbers[i] = 1 + (tokens[i].tag * probe.multiplier >> place_shift(users));
		else
			numbers[i] = users->nplaced + number_token(users, probe, kind, tokens[i]);
}

/* The user's field is the first of its row, so it needs no shift. */
static inline FieldReader
user_field(const PackCursor *cursor)
{
	FieldReader codes = field_reader(cursor, cursor->pack->columns[0].stored.code);

	Assert(codes.shift == 0);
	codes.shift = 0;
	return codes;
}

static pg_noinline void
number_placed_integers(const UserNumbers *users, const PackCursor *cursor, uint32 *numbers)
{
	const PackColumn *column = &cursor->pack->columns[0].stored;
	const FieldReader codes = user_field(cursor);
	const uint64 least = column->least * users->multiplier, step = column->step * users->multiplier;
	const int shift = place_shift(users);

	for (size_t i = 0, count = cursor->nselected; i < count; i++)
		numbers[i] = 1 + ((least + code_in_row(codes, cursor->selected[i]) * step) >> shift);
}

/* Decoding is a loop of its own, or there would not be enough registers. */
static pg_noinline void
number_integers(UserNumbers *users, const PackCursor *cursor, uint32 *numbers)
{
	const PackColumn column = cursor->pack->columns[0].stored;
	const FieldReader codes = user_field(cursor);
	const uint64 mask = users->format.integer_mask;
	const size_t count = cursor->nselected;
	const Probe probe = probe_of(users);
	uint64 tags[MAX_PAGE_ROWS];

	for (size_t i = 0; i < count; i++)
		tags[i] = number_of_code(&column, code_in_row(codes, cursor->selected[i])) & mask;
	for (size_t i = 0; i < count; i++)
		numbers[i] = number_key(users, probe, KEY_INTEGER, tags[i], 0);
}

/* Where the selected rows' strings are.  Each starts within the page, whose slack has any key. */
static pg_noinline void
locate_users(const PackCursor *cursor, uint16 *offsets)
{
	const FieldReader codes = user_field(cursor);

	for (size_t i = 0, count = cursor->nselected; i < count; i++)
	{
		uint64 code = code_in_row(codes, cursor->selected[i]);

		offsets[i] = Min(code, PAGE_ROOM - 1);
	}
}

static pg_noinline void
number_uuids(UserNumbers *users, const uint8 *page, const uint16 *offsets, size_t count,
			 uint32 *numbers)
{
	const Probe probe = probe_of(users);

	for (size_t i = 0; i < count; i++)
		numbers[i] = number_uuid(users, probe, page + offsets[i] + 1);
}

/* Stops at the first long one.  Returns how many it has numbered. */
static pg_noinline size_t
number_short_strings(UserNumbers *users, const uint8 *page, const uint16 *offsets, size_t count,
					 uint32 *numbers)
{
	const Probe probe = probe_of(users);
	size_t i = 0;

	for (; i < count && page[offsets[i]] <= MAX_SHORT_STRING; i++)
		numbers[i] = number_short_string(users, probe, page + offsets[i]);
	return i;
}

void
number_users(UserNumbers *users, const PackCursor *cursor, uint32 *numbers)
{
	const size_t count = cursor->nselected;
	uint16 offsets[MAX_PAGE_ROWS];

	if (users->nplaced > 0)
	{
		number_placed_integers(users, cursor, numbers);
		return;
	}
	keep_sparse(users);
	if (key_kind(users) == KEY_INTEGER)
	{
		number_integers(users, cursor, numbers);
		return;
	}
	locate_users(cursor, offsets);
	if (key_kind(users) == KEY_UUID)
	{
		number_uuids(users, cursor->page, offsets, count, numbers);
		return;
	}
	for (size_t i = 0; i < count;)
		if (cursor->page[offsets[i]] <= MAX_SHORT_STRING)
			i += number_short_strings(users, cursor->page, offsets + i, count - i, numbers + i);
		else
		{
			numbers[i] = number_long_string(
				users, token_with_tag(&users->format, page_string(cursor, offsets[i])));
			i++;
		}
}

/* Takes the strings from that of the last selected row to that of the first. */
static pg_attribute_always_inline size_t
number_run_of_strings(UserNumbers *users, KeyKind kind, const PackCursor *cursor, uint32 *numbers)
{
	const FieldReader codes = user_field(cursor);
	const size_t most = cursor->nselected;
	const uint8 *stored =
		cursor->page + Min(code_in_row(codes, cursor->selected[most - 1]), PAGE_ROOM);
	const uint8 *last = cursor->page + Min(code_in_row(codes, cursor->selected[0]), PAGE_ROOM - 1);
	const Probe probe = probe_of(users);
	const ptrdiff_t to_next_page =
		(ptrdiff_t) cursor->pack->place.direction * BLCKSZ; /* probably */
	size_t count = 0;

	while (stored <= last && count < most)
	{
		__builtin_prefetch(stored + to_next_page, 0, 2);
		if (kind == KEY_UUID)
		{
			numbers[count++] = number_uuid(users, probe, stored + 1);
			stored += 1 + UUID_LEN;
		}
		else if (likely(*stored <= MAX_SHORT_STRING))
		{
			numbers[count++] = number_short_string(users, probe, stored);
			stored += 1 + *stored;
		}
		else
		{
			Token user = page_string(cursor, stored - cursor->page);

			numbers[count++] = number_long_string(users, token_with_tag(&users->format, user));
			stored = user.bytes + user.size;
		}
	}
	return count;
}

size_t
number_user_set(UserNumbers *users, const PackCursor *cursor, uint32 *numbers)
{
	const int count = cursor->nselected;

	if (!cursor->pack->has_only_user_strings ||
		cursor->selected[count - 1] - cursor->selected[0] != count - 1)
	{
		number_users(users, cursor, numbers);
		return count;
	}
	keep_sparse(users);
	return key_kind(users) == KEY_UUID ? number_run_of_strings(users, KEY_UUID, cursor, numbers)
									   : number_run_of_strings(users, KEY_STRING, cursor, numbers);
}
