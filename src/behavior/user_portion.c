/*
 * Groups the events of a portion by user.
 *
 * As in user_scan.c, users are numbered as their events come, and a second loop puts each event in
 * its user's place.  The order of a user's events is kept, so packs that are added in the order of
 * time leave nothing to sort.
 *
 * A portion is meant to fit in the processor's cache.  One that does not even fit in the memory for
 * a hash table, because of a very active user or a very large table, goes through a UserRows.
 */
#include "postgres.h"

#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "behavior/token_set.h"
#include "behavior/user_portion.h"
#include "behavior/user_scan.h"

/* Two Events and a user's number. */
#define BYTES_PER_ROW (2 * sizeof(Event) + sizeof(uint32))
#define MAX_PORTION_BYTES ((size_t) 512 * 1024 * 1024)
#define EXPECTED_USERS 64

struct UserPortion
{
	RecordFormat format;
	MemoryContext memory;
	size_t limit;
	bool has_overflowed;

	/* Kept from one portion to the next, since fresh pages would cost a fault each. */
	TokenSet users;
	uint32 nrows;
	uint32 capacity;
	Event *events;
	Event *grouped;
	uint32 *numbers;

	UserRows *spilled; /* NULL unless it takes their place */
	MemoryContext spilled_memory;

	int first_bucket, end_bucket; /* of the records that are being added */
};

UserPortion *
portion_create(RecordShape shape, MemoryContext memory)
{
	UserPortion *portion = palloc(sizeof(UserPortion));

	*portion = (UserPortion){
		.format = record_format(shape),
		.memory = memory,
		.limit = Min(get_hash_memory_limit(), MAX_PORTION_BYTES),
		.users = token_set(EXPECTED_USERS),
		.events = palloc(0),
		.spilled_memory =
			AllocSetContextCreate(CurrentMemoryContext, "large portion", ALLOCSET_DEFAULT_SIZES),
	};
	Assert(portion->format.user.kind != TOKEN_OPAQUE);
	return portion;
}

static void
reserve_rows(UserPortion *portion, uint32 capacity)
{
	pfree(portion->events);
	portion->capacity = capacity;
	portion->events = MemoryContextAlloc(GetMemoryChunkContext(portion), capacity * BYTES_PER_ROW);
	portion->grouped = portion->events + capacity;
	portion->numbers = (uint32 *) (portion->grouped + capacity);
}

void
portion_begin(UserPortion *portion, uint64 most_rows, bool may_spill)
{
	uint64 fitting = portion->limit / BYTES_PER_ROW;

	MemoryContextReset(portion->memory);
	if (portion->users.count > 0)
		token_set_clear(&portion->users);
	portion->nrows = 0;
	portion->has_overflowed = false;
	if (Min(most_rows, fitting) > portion->capacity)
		reserve_rows(portion, Min(most_rows + most_rows / 4, fitting));
	if (may_spill)
	{
		MemoryContext caller = MemoryContextSwitchTo(portion->spilled_memory);
		RowPool *pool = row_pool_create(portion->format.shape, false);

		/* The rows must go before their pool does. */
		MemoryContextSwitchTo(AllocSetContextCreate(CurrentMemoryContext, "rows of a portion",
													ALLOCSET_DEFAULT_SIZES));
		portion->spilled = user_rows_create(pool);
		portion->spilled->multiplier = next_multiplier(FIRST_MULTIPLIER);
		MemoryContextSwitchTo(caller);
	}
}

bool
portion_has_overflowed(const UserPortion *portion)
{
	return portion->has_overflowed;
}

static bool
has_room(UserPortion *portion, uint32 nrows)
{
	portion->has_overflowed |= nrows > portion->capacity - portion->nrows ||
							   MemoryContextMemAllocated(portion->memory, false) > portion->limit;
	return !portion->has_overflowed;
}

/* The set keeps no bytes of an integer, so all may have one size. */
static inline Token
token_of_tag(uint64 tag)
{
	return (Token){.tag = tag, .size = sizeof(uint64)};
}

/* The number of a user whose token may not last. */
static inline uint32
number_user(UserPortion *portion, Token user)
{
	TokenSet *users = &portion->users;
	uint32 known = users->count;
	uint32 number = token_set_add(users, &portion->format.user, user);

	if (number > known && user.size > sizeof(uint64))
		users->members[number].bytes =
			memcpy(MemoryContextAlloc(portion->memory, user.size), user.bytes, user.size);
	return number;
}

static inline void
add_event(UserPortion *portion, uint32 number, Event event)
{
	portion->users.members[number].count++;
	portion->numbers[portion->nrows] = number;
	event_copy(&portion->events[portion->nrows++], event);
}

static void
add_integer_users(UserPortion *portion, const PackCursor *cursor, const int64 *times,
				  const int64 *values)
{
	static const TokenFormat integers = {TOKEN_INTEGER};
	const PackColumn column = cursor->pack->columns[0].stored;
	const FieldReader codes = field_reader(cursor, column.code);
	const uint64 mask = portion->format.user.integer_mask;
	const int count = cursor->nselected;
	uint32 *numbers = portion->numbers + portion->nrows;
	Event *events = portion->events + portion->nrows;
	TokenSet users = portion->users;

	for (int i = 0; i < count; i++)
	{
		size_t row = cursor->selected[i];
		uint64 tag = number_of_code(&column, code_in_row(codes, row)) & mask;
		uint32 number = token_set_add(&users, &integers, token_of_tag(tag));

		users.members[number].count++;
		numbers[i] = number;
		event_copy(&events[i], (Event){times[row], {values[row]}});
	}
	portion->users = users;
	portion->nrows += count;
}

static inline Token
user_of_code(const UserPortion *portion, const PackCursor *cursor, uint64 code)
{
	const TokenFormat *format = &portion->format.user;

	if (format->kind == TOKEN_INTEGER)
		return integer_token(format, number_of_code(&cursor->pack->columns[0].stored, code));
	return token_with_tag(format, page_string(cursor, code));
}

void
portion_add_page(UserPortion *portion, const PackCursor *cursor, const int64 *times,
				 const int64 *values)
{
	const FieldReader codes = field_reader(cursor, cursor->pack->columns[0].stored.code);

	if (portion->spilled == NULL && !has_room(portion, cursor->nselected))
		return;
	if (portion->spilled == NULL && portion->format.user.kind == TOKEN_INTEGER)
	{
		add_integer_users(portion, cursor, times, values);
		return;
	}
	for (int i = 0; i < cursor->nselected; i++)
	{
		size_t row = cursor->selected[i];
		Token user = user_of_code(portion, cursor, code_in_row(codes, row));
		Event event = {times[row], {values[row]}};

		if (portion->spilled != NULL)
			user_rows_put(portion->spilled, &portion->format, &user, event);
		else
			add_event(portion, number_user(portion, user), event);
	}
	if (portion->spilled != NULL)
		MemoryContextReset(portion->memory);
}

/* A RecordReader. */
static void
add_records(void *arg, const uint8 *records, size_t size)
{
	UserPortion *portion = arg;
	const RecordFormat format = portion->format;

	if (portion->spilled == NULL && !has_room(portion, 0))
		return;
	if (portion->spilled == NULL && format.shape.details)
		records =
			memcpy(MemoryContextAllocHuge(portion->memory, size + RECORD_SLACK), records, size);
	for (const uint8 *next = records; next < records + size;)
	{
		UserRecord record = record_read(&format, next);
		Token user = token_with_tag(&format.user, record.user);
		int bucket = (int) user_bucket(user.tag);

		next = record.end;
		if (bucket < portion->first_bucket || bucket >= portion->end_bucket)
			continue;
		if (portion->spilled != NULL)
			user_rows_put(portion->spilled, &format, &user, record.event);
		else if (portion->nrows == portion->capacity)
			portion->has_overflowed = true;
		else
			add_event(portion,
					  number_user(portion, format.user.kind == TOKEN_INTEGER
											   ? token_of_tag(user.tag)
											   : user),
					  record.event);
	}
}

void
portion_add_records(UserPortion *portion, const UserBucket *records, int first_bucket,
					int end_bucket)
{
	portion->first_bucket = first_bucket;
	portion->end_bucket = end_bucket;
	bucket_read(records, add_records, portion);
}

static void
count_spilled(UserPortion *portion, UserCounter *counter)
{
	UserRows *rows = portion->spilled;

	for (uint32 i = 0; i < rows->nbuckets; i++)
		scan_bucket(rows, &rows->buckets[i], counter);
	row_pool_close(rows->pool, false);
	portion->spilled = NULL;
	MemoryContextReset(portion->spilled_memory);
}

void
portion_count(UserPortion *portion, UserCounter *counter)
{
	TokenMember *members = portion->users.members;
	const Event *events = portion->events;
	const uint32 *numbers = portion->numbers;
	Event *grouped = portion->grouped;

	Assert(!portion->has_overflowed);
	if (portion->spilled != NULL)
	{
		count_spilled(portion, counter);
		return;
	}
	start_users(&portion->users);
	for (uint32 i = 0, nrows = portion->nrows; i < nrows; i++)
		grouped[members[numbers[i]].count++] = events[i];
	count_grouped_users(&portion->users, grouped, counter);
}
