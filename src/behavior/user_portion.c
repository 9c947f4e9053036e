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
portion_create(RecordShape shape, bool is_for_cohorts, MemoryContext memory)
{
	UserPortion *portion = palloc(sizeof(UserPortion));

	*portion = (UserPortion){
		.format = record_format(shape),
		.memory = memory,
		.limit = Min(get_hash_memory_limit(), MAX_PORTION_BYTES),
		.form = is_for_cohorts ? FORM_BITS : FORM_LIST,
		.users = user_numbers(token_format(shape.user), memory),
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

	/* Records ask for room a batch at a time. */
	most_rows += BATCH;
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
	size_t nwords = ((size_t) portion->users.count + nrows + 1) * portion->nwords;

	if (portion->has_overflowed)
		return false;
	if (portion->users.count * (BYTES_PER_NUMBERED_USER + portion->nwords * sizeof(uint64)) +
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

/* Where an event's bits are among a user's words, and which they are. */
typedef struct EventBits
{
	size_t word;
	uint64 bits;
} EventBits;

static inline EventBits
event_bits(int64 first_period, int64 period, uint64 marks)
{
	uint64 place = period - first_period;

	return (EventBits){place / PERIODS_PER_WORD, (marks ^ (NOT_A_START | NOT_A_RETURN))
													 << place % PERIODS_PER_WORD * 2};
}

/* Sets the same bits for all those users. */
static void
add_alike_as_bits(UserPortion *portion, const uint32 *numbers, size_t count, Event event)
{
	const EventBits same = event_bits(portion->first_period, event.at, event.value);
	const size_t nwords = portion->nwords;

	if (same.word >= nwords)
	{
		widen_periods(portion, event.at);
		return;
	}

	uint64 *words = portion->words + same.word;
	size_t done = 0;

	for (size_t batch[BATCH]; done + BATCH <= count; done += BATCH)
	{
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			batch[i] = numbers[done + i] * nwords;
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			words[batch[i]] |= same.bits;
	}
	for (; done < count; done++)
		words[numbers[done] * nwords] |= same.bits;
}

static void
add_page_as_bits(UserPortion *portion, const PackCursor *cursor, const uint32 *numbers,
				 const RowValues *times, const RowValues *values)
{
	const size_t count = cursor->nselected, nwords = portion->nwords;
	const size_t time_mask = times->row_mask, value_mask = values->row_mask;
	const int64 first_period = portion->first_period;
	uint64 *words = portion->words;
	EventBits all[MAX_PAGE_ROWS + BATCH];

	for (size_t i = 0; i < count; i++)
	{
		size_t row = cursor->selected[i];
		int64 period = times->of_row[row & time_mask];
		EventBits event = event_bits(first_period, period, values->of_row[row & value_mask]);

		if (unlikely(event.word >= nwords))
		{
			widen_periods(portion, period);
			return;
		}
		all[i].word = numbers[i] * nwords + event.word;
		all[i].bits = event.bits;
	}
	memset(all + count, 0, BATCH * sizeof(EventBits));
	for (size_t first = 0, batch[BATCH]; first < count; first += BATCH)
	{
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			batch[i] = all[first + i].word;
#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
			words[batch[i]] |= all[first + i].bits;
	}
}

static void
add_page_to_list(UserPortion *portion, const PackCursor *cursor, const RowValues *times,
				 const RowValues *values)
{
	const size_t count = cursor->nselected;
	const size_t time_mask = times->row_mask, value_mask = values->row_mask;
	Event *events = portion->events + portion->nrows;

	number_users(&portion->users, cursor, portion->numbers + portion->nrows);
	for (size_t i = 0; i < count; i++)
	{
		size_t row = cursor->selected[i];

		event_copy(&events[i],
				   (Event){times->of_row[row & time_mask], {values->of_row[row & value_mask]}});
	}
	portion->nrows += count;
}

static void
add_page_to_spill(UserPortion *portion, const PackCursor *cursor, const RowValues *times,
				  const RowValues *values)
{
	const RecordFormat format = portion->format;
	const PackColumn column = cursor->pack->columns[0].stored;
	const FieldReader codes = field_reader(cursor, column.code);

	for (int i = 0; i < cursor->nselected; i++)
	{
		size_t row = cursor->selected[i];
		uint64 code = code_in_row(codes, row);
		Token user = format.user.kind == TOKEN_INTEGER
						 ? integer_token(&format.user, number_of_code(&column, code))
						 : token_with_tag(&format.user, page_string(cursor, code));

		user_rows_put(portion->spilling, &format, &user,
					  (Event){times->of_row[row & times->row_mask],
							  {values->of_row[row & values->row_mask]}});
	}
	MemoryContextReset(portion->memory);
}

void
portion_add_page(UserPortion *portion, const PackCursor *cursor, const RowValues *times,
				 const RowValues *values)
{
	uint32 numbers[MAX_PAGE_ROWS];

	if (portion->spilling != NULL)
		add_page_to_spill(portion, cursor, times, values);
	else if (cursor->nselected == 0 || !make_room(portion, cursor->nselected))
		return;
	else if (portion->form == FORM_LIST)
		add_page_to_list(portion, cursor, times, values);
	else
	{
		number_users(&portion->users, cursor, numbers);
		if (times->row_mask == 0 && values->row_mask == 0)
			add_alike_as_bits(portion, numbers, cursor->nselected,
							  (Event){times->of_row[0], {values->of_row[0]}});
		else
			add_page_as_bits(portion, cursor, numbers, times, values);
	}
}

static inline void
add_record(UserPortion *portion, Token user, Event event)
{
	uint32 number = number_user(&portion->users, user);

	if (portion->form == FORM_BITS)
	{
		add_alike_as_bits(portion, &number, 1, event);
		return;
	}
	portion->numbers[portion->nrows] = number;
	event_copy(&portion->events[portion->nrows++], event);
}

/* A RecordReader. */
static void
add_records(void *arg, const uint8 *records, size_t size)
{
	UserPortion *portion = arg;
	const RecordFormat format = portion->format;
	size_t added = 0;

	if (portion->spilling == NULL && format.shape.details && !portion->has_overflowed)
		records =
			memcpy(MemoryContextAllocHuge(portion->memory, size + RECORD_SLACK), records, size);
	for (const uint8 *next = records; next < records + size && !portion->has_overflowed;)
	{
		UserRecord record = record_read(&format, next);
		Token user = token_with_tag(&format.user, record.user);
		int bucket = (int) user_bucket(user.tag);

		next = record.end;
		if (bucket < portion->first_bucket || bucket >= portion->end_bucket)
			continue;
		if (portion->spilling != NULL)
			user_rows_put(portion->spilling, &format, &user, record.event);
		else if (added++ % BATCH != 0 || make_room(portion, BATCH))
			add_record(portion, user, record.event);
	}
}

void
portion_add_records(UserPortion *portion, const UserBucket *records)
{
	bucket_read(records, add_records, portion);
}

/* Puts each event in its user's place, and returns where each user's events end. */
static uint32 *
group_events(UserPortion *portion)
{
	const uint32 nusers = portion->users.count;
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

	for (uint32 number = 1; number <= portion->users.count; number++)
	{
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
	else if (portion->form == FORM_LIST)
		count_list(portion, counter);
	else
		for (size_t number = 1; number <= portion->users.count; number++)
			cohort_counter_add_periods(counter, (int32) portion->first_period,
									   portion->words + number * portion->nwords, portion->nwords);
}
