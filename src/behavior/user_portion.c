/*
 * Groups the events of a portion by user.
 *
 * Users are numbered as their events come.  The events are held in the first of these forms that
 * has room for them, which the portion learns by overflowing:
 *
 * - For cohorts, two bits for each user and period, since repeats and order do not matter.
 * - A list, from which a later loop puts each event in its user's place.  That keeps the order of a
 *   user's events, so packs that are added in the order of time leave nothing to sort.
 * - A UserRows, which can spill.  It is for a very active user, or a very large table.
 */
#include "postgres.h"

#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "behavior/cohort_counter.h"
#include "behavior/user_numbers.h"
#include "behavior/user_portion.h"
#include "behavior/user_scan.h"

/* Two Events and a user's number. */
#define BYTES_PER_ROW (2 * sizeof(Event) + sizeof(uint32))

#define MAX_PORTION_BYTES ((size_t) 256 * 1024 * 1024)
#define MAX_PERIOD_WORDS 16
#define RECORD_BATCH 256

typedef enum PortionForm
{
	FORM_BITS,
	FORM_LIST,
	FORM_SPILLING
} PortionForm;

/* Its arrays are kept from one portion to the next, since fresh pages would cost a fault each. */
struct UserPortion
{
	RecordFormat format;
	MemoryContext memory;
	size_t limit;
	int first_bucket, end_bucket;
	PortionForm form;
	bool is_empty;
	bool has_overflowed;
	UserNumbers users;

	/* FORM_BITS.  The bits are zero beyond the users so far. */
	int64 first_period;
	int nwords; /* for each user; 0 until a period is seen */
	uint64 *words;
	size_t words_capacity;

	/* FORM_LIST. */
	uint32 nrows;
	uint32 capacity;
	Event *events;
	Event *grouped;
	uint32 *numbers;

	/* FORM_SPILLING. */
	UserRows *spilling;
	MemoryContext spilling_memory;
};

UserPortion *
portion_create(RecordShape shape, bool is_for_cohorts, List *packs, MemoryContext memory)
{
	UserPortion *portion = palloc(sizeof(UserPortion));

	*portion = (UserPortion){
		.format = record_format(shape),
		.memory = memory,
		.limit = Min(get_hash_memory_limit(), MAX_PORTION_BYTES),
		.form = is_for_cohorts ? FORM_BITS : FORM_LIST,
		.users = user_numbers(token_format(shape.user), packs, memory),
		.words = palloc(0),
		.events = palloc(0),
		.spilling_memory =
			AllocSetContextCreate(CurrentMemoryContext, "large portion", ALLOCSET_DEFAULT_SIZES),
	};
	return portion;
}

static void
reserve_rows(UserPortion *portion, uint64 most_rows)
{
	uint64 fitting = portion->limit / BYTES_PER_ROW;

	if (portion->capacity >= Min(most_rows, fitting))
		return;
	pfree(portion->events);
	portion->capacity = Min(most_rows + most_rows / 4, fitting);

	size_t padded = portion->capacity + BATCH;

	portion->events = MemoryContextAlloc(GetMemoryChunkContext(portion), padded * BYTES_PER_ROW);
	portion->grouped = portion->events + padded;
	portion->numbers = (uint32 *) (portion->grouped + padded);
}

static void
begin_spilling(UserPortion *portion)
{
	MemoryContext caller = MemoryContextSwitchTo(portion->spilling_memory);
	RowPool *pool = row_pool_create(portion->format.shape, false);

	/* The rows must go before their pool does. */
	MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "rows of a portion", ALLOCSET_DEFAULT_SIZES));
	portion->spilling = user_rows_create(pool);
	portion->spilling->multiplier = next_multiplier(FIRST_MULTIPLIER);
	MemoryContextSwitchTo(caller);
}

void
portion_begin(UserPortion *portion, int first_bucket, int end_bucket, uint64 most_rows)
{
	MemoryContextReset(portion->memory);
	portion->first_bucket = first_bucket;
	portion->end_bucket = end_bucket;
	portion->nrows = 0;
	portion->is_empty = true;
	portion->has_overflowed = false;
	user_numbers_clear(&portion->users, PACK_BUCKETS / (end_bucket - first_bucket));
	if (portion->form == FORM_BITS)
		memset(portion->words, 0, portion->words_capacity * sizeof(uint64));
	else if (portion->form == FORM_LIST)
		reserve_rows(portion, most_rows);
	else
		begin_spilling(portion);
}

bool
portion_has_overflowed(const UserPortion *portion)
{
	return portion->has_overflowed;
}

static bool
overflow(UserPortion *portion, PortionForm next_form)
{
	portion->has_overflowed = true;
	portion->form = next_form;
	return false;
}

/* Whether that many more rows fit, even if each is of a new user.  If not, it overflows. */
static bool
make_room(UserPortion *portion, uint32 nrows)
{
	size_t nwords = (last_user_number(&portion->users) + nrows + 1) * portion->nwords;

	if (portion->has_overflowed)
		return false;
	portion->is_empty = false;
	if (portion->users.count * BYTES_PER_NUMBERED_USER +
				last_user_number(&portion->users) * Max(portion->nwords, 1) * sizeof(uint64) +
				MemoryContextMemAllocated(portion->memory, false) >
			portion->limit ||
		(portion->form == FORM_LIST && nrows > portion->capacity - portion->nrows))
		return overflow(portion, FORM_SPILLING);
	if (portion->form == FORM_BITS && nwords > portion->words_capacity)
	{
		size_t known = portion->words_capacity;

		portion->words_capacity = nwords + nwords / 4;
		portion->words = repalloc(portion->words, portion->words_capacity * sizeof(uint64));
		memset(portion->words + known, 0, (portion->words_capacity - known) * sizeof(uint64));
	}
	return true;
}

/* Overflows, so as to have bits for the period next time.  Each time, there are twice as many. */
static pg_noinline void
widen_periods(UserPortion *portion, int64 period)
{
	int64 span = (int64) portion->nwords * PERIODS_PER_WORD;

	if (portion->nwords == 0)
		portion->first_period = period - PERIODS_PER_WORD / 8;
	else if (period < portion->first_period)
		portion->first_period -= span;
	portion->nwords = Max(2 * portion->nwords, 1);
	if (portion->nwords <= MAX_PERIOD_WORDS)
		overflow(portion, FORM_BITS);
	else
	{
		portion->nwords = 0;
		overflow(portion, FORM_LIST);
	}
}

/* The two bits that an event with these marks sets for its period. */
static inline uint64
bits_of_marks(uint64 marks)
{
	return marks ^ (NOT_A_START | NOT_A_RETURN);
}

/* Sets the same bits for all those users. */
static void
add_alike_as_bits(UserPortion *portion, const uint32 *numbers, size_t count, Event event)
{
	const uint64 place = event.at - portion->first_period;
	const size_t nwords = portion->nwords;

	if (place >= nwords * PERIODS_PER_WORD)
	{
		widen_periods(portion, event.at);
		return;
	}

	const uint64 bits = bits_of_marks(event.value) << place % PERIODS_PER_WORD * 2;
	uint64 *words = portion->words + place / PERIODS_PER_WORD;
	size_t done = 0;

	for (size_t batch[BATCH]; done + BATCH <= count; done += BATCH)
	{
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			batch[i] = numbers[done + i] * nwords;
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			words[batch[i]] |= bits;
	}
	for (; done < count; done++)
		words[numbers[done] * nwords] |= bits;
}

/* Sets the bits at each place, which counts the periods of all users before. */
static void
set_bits(uint64 *words, const uint32 *places, const uint8 *bits, size_t count)
{
	for (size_t first = 0, batch[BATCH]; first < count; first += BATCH)
	{
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			batch[i] = places[first + i];
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			words[batch[i] / PERIODS_PER_WORD] |= (uint64) bits[first + i]
												  << batch[i] % PERIODS_PER_WORD * 2;
	}
}

/* Turns the users' numbers into places.  False if some period has no bits. */
static pg_attribute_always_inline bool
add_periods_to_places(UserPortion *portion, const PackCursor *cursor, ValueReader periods,
					  uint32 *places)
{
	const size_t nperiods = (size_t) portion->nwords * PERIODS_PER_WORD;
	const int64 first_period = portion->first_period;

	for (size_t i = 0, count = cursor->nselected; i < count; i++)
	{
		uint64 place = value_in_row(periods, cursor->selected[i]) - first_period;

		if (unlikely(place >= nperiods))
		{
			widen_periods(portion, (int64) place + first_period);
			return false;
		}
		places[i] = places[i] * nperiods + place;
	}
	return true;
}

static pg_attribute_always_inline void
find_bits(const PackCursor *cursor, ValueReader marks, uint8 *bits)
{
	for (size_t i = 0, count = cursor->nselected; i < count; i++)
		bits[i] = bits_of_marks(value_in_row(marks, cursor->selected[i]));
}

static pg_noinline void
add_page_as_bits(UserPortion *portion, const PackCursor *cursor, const RowValues *times,
				 const RowValues *values)
{
	const size_t count = cursor->nselected;
	uint32 places[MAX_PAGE_ROWS + BATCH];
	uint8 bits[MAX_PAGE_ROWS + BATCH];

	number_users(&portion->users, cursor, places);
	if (times->kind == VALUES_BY_ROW
			? !add_periods_to_places(portion, cursor, value_reader(cursor, times, VALUES_BY_ROW),
									 places)
			: !add_periods_to_places(portion, cursor, value_reader(cursor, times, VALUES_BY_CODE),
									 places))
		return;
	if (values_are_alike(values))
		memset(bits, (int) bits_of_marks(values->of_code[0]), count);
	else if (values->kind == VALUES_BY_ROW)
		find_bits(cursor, value_reader(cursor, values, VALUES_BY_ROW), bits);
	else
		find_bits(cursor, value_reader(cursor, values, VALUES_BY_CODE), bits);
	memset(places + count, 0, BATCH * sizeof(uint32));
	memset(bits + count, 0, BATCH);
	set_bits(portion->words, places, bits, count);
}

static pg_attribute_always_inline void
copy_events(const PackCursor *cursor, ValueReader times, ValueReader values, Event *events)
{
	for (const uint16 *next = cursor->selected, *end = next + cursor->nselected; next < end; next++)
	{
		size_t row = *next;

		event_copy(events++, (Event){value_in_row(times, row), {value_in_row(values, row)}});
	}
}

/* The common kinds have loops of their own. */
static pg_noinline void
list_events(const PackCursor *cursor, const RowValues *times, const RowValues *values,
			Event *events)
{
	if (times->kind == VALUES_OF_COLUMN && values->kind == VALUES_BY_CODE)
		copy_events(cursor, value_reader(cursor, times, VALUES_OF_COLUMN),
					value_reader(cursor, values, VALUES_BY_CODE), events);
	else if (times->kind == VALUES_OF_COLUMN)
		copy_events(cursor, value_reader(cursor, times, VALUES_OF_COLUMN),
					value_reader(cursor, values, VALUES_BY_ROW), events);
	else
		copy_events(cursor, value_reader(cursor, times, times->kind),
					value_reader(cursor, values, values->kind), events);
}

static void
add_page_to_list(UserPortion *portion, const PackCursor *cursor, const RowValues *times,
				 const RowValues *values)
{
	number_users(&portion->users, cursor, portion->numbers + portion->nrows);
	list_events(cursor, times, values, portion->events + portion->nrows);
	portion->nrows += cursor->nselected;
}

static void
add_page_to_spill(UserPortion *portion, const PackCursor *cursor, const RowValues *times,
				  const RowValues *values)
{
	const RecordFormat format = portion->format;
	const PackColumn column = cursor->pack->columns[0].stored;
	const FieldReader codes = field_reader(cursor, column.code);
	Event events[MAX_PAGE_ROWS];

	list_events(cursor, times, values, events);
	for (int i = 0; i < cursor->nselected; i++)
	{
		uint64 code = code_in_row(codes, cursor->selected[i]);
		Token user = format.user.kind == TOKEN_INTEGER
						 ? integer_token(&format.user, number_of_code(&column, code))
						 : token_with_tag(&format.user, page_string(cursor, code));

		user_rows_put(portion->spilling, &format, &user, events[i]);
	}
	MemoryContextReset(portion->memory);
}

void
portion_add_page(UserPortion *portion, const PackCursor *cursor, const RowValues *times,
				 const RowValues *values)
{
	uint32 numbers[MAX_PAGE_ROWS];

	if (cursor->nselected == 0)
		return;
	if (portion->spilling != NULL)
		add_page_to_spill(portion, cursor, times, values);
	else if (!make_room(portion, cursor->nselected))
		return;
	else if (portion->form == FORM_LIST)
		add_page_to_list(portion, cursor, times, values);
	else if (values_are_alike(times) && values_are_alike(values))
		add_alike_as_bits(portion, numbers, number_user_set(&portion->users, cursor, numbers),
						  (Event){times->of_code[0], {values->of_code[0]}});
	else
		add_page_as_bits(portion, cursor, times, values);
}

static void
add_events(UserPortion *portion, const Token *users, const Event *events, uint32 count)
{
	uint32 own_numbers[RECORD_BATCH];

	if (count == 0 || !make_room(portion, count))
		return;

	uint32 *numbers = portion->form == FORM_LIST ? portion->numbers + portion->nrows : own_numbers;

	number_tokens(&portion->users, users, count, numbers);
	if (portion->form == FORM_LIST)
	{
		memcpy(portion->events + portion->nrows, events, count * sizeof(Event));
		portion->nrows += count;
		return;
	}
	for (uint32 i = 0; i < count && !portion->has_overflowed; i++)
		add_alike_as_bits(portion, &numbers[i], 1, events[i]);
}

/* A RecordReader. */
static void
add_records(void *arg, const uint8 *records, size_t size)
{
	UserPortion *portion = arg;
	const RecordFormat format = portion->format;
	const uint32 first_bucket = portion->first_bucket,
				 nbuckets = portion->end_bucket - first_bucket;
	Token users[RECORD_BATCH];
	Event events[RECORD_BATCH];

	for (const uint8 *next = records; next < records + size && !portion->has_overflowed;)
	{
		uint32 count = 0;

		while (next < records + size && count < RECORD_BATCH)
		{
			UserRecord record = record_read(&format, next);
			Token user = token_with_tag(&format.user, record.user);

			next = record.end;
			if (user_bucket(user.tag) - first_bucket >= nbuckets)
				continue;
			users[count].tag = user.tag;
			users[count].bytes = user.bytes;
			users[count].size = user.size;
			event_copy(&events[count++], record.event);
		}
		if (portion->spilling == NULL)
			add_events(portion, users, events, count);
		else
			for (uint32 i = 0; i < count; i++)
				user_rows_put(portion->spilling, &format, &users[i], events[i]);
	}
}

void
portion_add_records(UserPortion *portion, const UserBucket *records)
{
	const size_t size = bucket_size(records);

	if (portion->has_overflowed || size == 0)
		return;

	/* A list wants them in their order, so as to need no sorting, and may point to their details.
	 */
	if (portion->form != FORM_LIST)
		bucket_read(records, add_records, portion);
	else if (size > portion->limit)
		overflow(portion, FORM_SPILLING);
	else
		add_records(portion,
					bucket_load(records, MemoryContextAlloc(portion->memory, size + LOAD_SLACK)),
					size);
}

/* Puts each event in its user's place, and returns where each user's events end. */
static uint32 *
group_events(UserPortion *portion)
{
	const uint32 nusers = last_user_number(&portion->users);
	const size_t nrows = portion->nrows;
	const Event *events = portion->events;
	Event *grouped = portion->grouped;
	uint32 *numbers = portion->numbers;
	uint32 *next = MemoryContextAllocZero(portion->memory, (nusers + 1) * sizeof(uint32));
	size_t batch[BATCH];

	memset(numbers + nrows, NO_USER, BATCH * sizeof(uint32));
	for (size_t first = 0; first < nrows; first += BATCH)
	{
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			batch[i] = numbers[first + i];
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			next[batch[i]]++;
	}
	next[NO_USER] = nrows;
	for (uint32 number = 1, start = 0; number <= nusers; number++)
	{
		uint32 count = next[number];

		next[number] = start;
		start += count;
	}
	for (size_t first = 0; first < nrows; first += BATCH)
	{
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			batch[i] = numbers[first + i];
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			batch[i] = next[batch[i]]++;
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			grouped[batch[i]] = events[first + i];
	}
	next[NO_USER] = 0;
	return next;
}

static void
count_list(UserPortion *portion, UserCounter *counter)
{
	const uint32 *ends = group_events(portion);

	for (size_t number = 1, last = last_user_number(&portion->users); number <= last; number++)
	{
		if (ends[number] == ends[number - 1])
			continue;
		counter->count(counter, portion->grouped + ends[number - 1],
					   ends[number] - ends[number - 1], true);
		CHECK_FOR_INTERRUPTS();
	}
}

static void
count_spilling(UserPortion *portion, UserCounter *counter)
{
	UserRows *rows = portion->spilling;

	for (uint32 i = 0; i < rows->nbuckets; i++)
		scan_bucket(rows, &rows->buckets[i], counter);
	row_pool_close(rows->pool, false);
	MemoryContextReset(portion->spilling_memory);

	/* The next portion may well lack the user who made this one large. */
	portion->spilling = NULL;
	portion->form = portion->nwords > 0 ? FORM_BITS : FORM_LIST;
}

void
portion_count(UserPortion *portion, UserCounter *counter)
{
	Assert(!portion->has_overflowed);
	if (portion->form == FORM_SPILLING)
		count_spilling(portion, counter);
	else if (portion->is_empty)
		return;
	else if (portion->form == FORM_LIST)
		count_list(portion, counter);
	else
		cohort_counter_add_periods(counter, (int32) portion->first_period,
								   portion->words + portion->nwords, portion->nwords,
								   last_user_number(&portion->users));
}
