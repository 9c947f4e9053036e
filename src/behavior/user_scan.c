/*
 * Groups the records of one bucket by user.
 *
 * A bucket that does not fit in work_mem is split again with another hash.  No hash splits a
 * single user, so each split also takes out the user who seems the largest, and sorts that user's
 * events on disk.
 */
#include "postgres.h"

#include "access/tupdesc.h"
#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "behavior/user_scan.h"

/* What grouping needs for each record: its user's number, its Event, and a share of the users. */
#define BYTES_PER_ROW 32
#define MAX_GROUPING_BYTES ((size_t) 512 * 1024 * 1024)

#define SLOTS_PER_USER 4
#define SLOT_MULTIPLIER UINT64CONST(0xD6E8FEB86659FD93)
#define SORTED_BATCH 1024

typedef struct User
{
	uint64 tag;
	const uint8 *bytes;
	uint32 size;
	uint32 nrows; /* later, where the user's next event goes */
} User;

/* A hash table that is kept sparse, since every collision costs a mispredicted branch. */
typedef struct UserTable
{
	User *users; /* numbered from 1 */
	uint32 nusers;
	uint32 *slots; /* a user's number, or 0 */
	int bits;
} UserTable;

typedef struct Split
{
	UserRows *others;
	UserKey largest;
	Tuplesortstate *sort;
	TupleTableSlot *slot;
	MemoryContext scratch;
} Split;

static inline uint32
first_slot(const UserTable *table, uint64 tag)
{
	return tag * SLOT_MULTIPLIER >> (64 - table->bits);
}

static inline uint32
next_slot(const UserTable *table, uint32 slot)
{
	return (slot + 1) & ((1U << table->bits) - 1);
}

static void
resize_table(UserTable *table, int bits)
{
	size_t size = ((1U << bits) / SLOTS_PER_USER + 1) * sizeof(User);

	if (table->slots != NULL)
		pfree(table->slots);
	table->bits = bits;
	table->slots = palloc0(sizeof(uint32) << bits);
	table->users = table->users == NULL ? palloc(size) : repalloc(table->users, size);
	for (uint32 number = 1; number <= table->nusers; number++)
	{
		uint32 slot = first_slot(table, table->users[number].tag);

		while (table->slots[slot] != 0)
			slot = next_slot(table, slot);
		table->slots[slot] = number;
	}
}

/* Counts a row for the key's user, and returns the user's number. */
static inline uint32
count_row(UserTable *table, const RecordFormat *format, const UserKey *key)
{
	uint32 slot = first_slot(table, key->tag);

	for (uint32 number; (number = table->slots[slot]) != 0; slot = next_slot(table, slot))
	{
		User *user = &table->users[number];

		if (likely(keys_equal(format, (UserKey){user->tag, user->bytes, user->size}, *key)))
		{
			user->nrows++;
			return number;
		}
	}
	table->slots[slot] = ++table->nusers;
	table->users[table->nusers] = (User){key->tag, key->bytes, key->size, 1};
	if (table->nusers == (1U << table->bits) / SLOTS_PER_USER)
		resize_table(table, table->bits + 1);
	return table->nusers;
}

static size_t
grouping_bytes(const Bucket *bucket)
{
	return bucket_size(bucket) + bucket->nrows * BYTES_PER_ROW;
}

static void
group_in_memory(RowPool *pool, const Bucket *bucket, const TallyMethods *methods, void *tally)
{
	const RecordFormat format = pool->format;
	uint32 nrows = bucket->nrows;
	Event *events = row_pool_workspace(pool, grouping_bytes(bucket) + LOAD_SLACK);
	uint32 *numbers = (uint32 *) (events + nrows);
	const uint8 *records = bucket_load(bucket, (uint8 *) (numbers + nrows));
	const uint8 *record = records;
	UserTable table = {0};
	uint32 start = 0;

	resize_table(&table, (int) Max(4, Min(14, pg_ceil_log2_32(nrows))));
	for (uint32 i = 0; i < nrows; i++)
	{
		UserKey key = read_key(&format, record);

		numbers[i] = count_row(&table, &format, &key);
		record = key.bytes + key.size;
	}

	for (uint32 number = 1; number <= table.nusers; number++)
	{
		uint32 count = table.users[number].nrows;

		table.users[number].nrows = start;
		start += count;
	}
	record = records;
	for (uint32 i = 0; i < nrows; i++)
	{
		UserKey key = locate_key(&format, record);

		events[table.users[numbers[i]].nrows++] = read_event(&format, record);
		record = key.bytes + key.size;
	}

	start = 0;
	for (uint32 number = 1; number <= table.nusers; number++)
	{
		uint32 end = table.users[number].nrows;

		methods->count(tally, events + start, end - start, true);
		start = end;
		CHECK_FOR_INTERRUPTS();
	}
}

/* The user who has most of these records, if there is one; else any. */
static UserKey
majority_key(const RecordFormat *format, const uint8 *records, size_t size)
{
	UserKey leader = read_key(format, records);
	int64 lead = 0;

	for (const uint8 *record = records; record < records + size;)
	{
		UserKey key = read_key(format, record);

		if (lead == 0)
			leader = key;
		lead += key.tag == leader.tag ? 1 : -1;
		record = key.bytes + key.size;
	}
	leader.bytes = memcpy(palloc(leader.size), leader.bytes, leader.size);
	return leader;
}

static void
split_records(void *arg, const uint8 *records, size_t size)
{
	Split *split = arg;
	const RecordFormat *format = &split->others->pool->format;

	if (split->largest.bytes == NULL)
		split->largest = majority_key(format, records, size);

	MemoryContext caller = MemoryContextSwitchTo(split->scratch);

	for (const uint8 *record = records; record < records + size;)
	{
		UserKey key = read_key(format, record);
		Event event = read_event(format, record);

		record = key.bytes + key.size;
		if (!keys_equal(format, key, split->largest))
		{
			user_rows_put(split->others, format, &key, event);
			continue;
		}
		ExecClearTuple(split->slot);
		split->slot->tts_values[0] = Int64GetDatum(event.at);
		split->slot->tts_values[1] = UInt32GetDatum(event.value);
		split->slot->tts_isnull[0] = split->slot->tts_isnull[1] = false;
		tuplesort_puttupleslot(split->sort, ExecStoreVirtualTuple(split->slot));
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(split->scratch);
}

static void
begin_sort(Split *split)
{
	TupleDesc columns = CreateTemplateTupleDesc(2);
	AttrNumber column = 1;
	Oid less = Int8LessOperator;
	Oid collation = InvalidOid;
	bool nulls_first = false;

	TupleDescInitBuiltinEntry(columns, 1, "at", INT8OID, -1, 0);
	TupleDescInitBuiltinEntry(columns, 2, "steps", INT4OID, -1, 0);
	split->slot = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	split->sort = tuplesort_begin_heap(columns, 1, &column, &less, &collation, &nulls_first,
									   work_mem, NULL, TUPLESORT_NONE);
}

static void
count_sorted_user(Split *split, const TallyMethods *methods, void *tally)
{
	Event *batch = palloc(SORTED_BATCH * sizeof(Event));
	size_t count = 0;

	tuplesort_performsort(split->sort);
	while (tuplesort_gettupleslot(split->sort, true, false, split->slot, NULL))
	{
		if (count == SORTED_BATCH)
		{
			methods->count(tally, batch, count, false);
			count = 0;
			CHECK_FOR_INTERRUPTS();
		}
		slot_getallattrs(split->slot);
		batch[count++] = (Event){DatumGetInt64(split->slot->tts_values[0]),
								 DatumGetUInt32(split->slot->tts_values[1])};
	}
	methods->count(tally, batch, count, true);
	ExecDropSingleTupleTableSlot(split->slot);
	tuplesort_end(split->sort);
}

static void
split_again(UserRows *rows, const Bucket *bucket, size_t limit, const TallyMethods *methods,
			void *tally)
{
	RowPool *pool = row_pool_create(rows->pool->format.shape, false);
	size_t parts = Min(4 * grouping_bytes(bucket) / limit, MAX_BUCKETS);
	Split split = {.others = palloc(sizeof(UserRows)),
				   .scratch =
					   AllocSetContextCreate(CurrentMemoryContext, "keys", ALLOCSET_SMALL_SIZES)};

	check_stack_depth();
	row_pool_evict(rows->pool);
	user_rows_init(split.others, pool, CurrentMemoryContext);
	split.others->multiplier = next_multiplier(rows->multiplier);
	user_rows_split(split.others, pg_nextpower2_32(parts));

	begin_sort(&split);
	bucket_read(bucket, split_records, &split);
	count_sorted_user(&split, methods, tally);
	for (uint32 i = 0; i < split.others->nbuckets; i++)
		scan_bucket(split.others, &split.others->buckets[i], methods, tally);
	row_pool_close(pool, false);
}

/* The tally must not allocate what it keeps in the current memory context. */
void
scan_bucket(UserRows *rows, const Bucket *bucket, const TallyMethods *methods, void *tally)
{
	size_t limit = Min(rows->pool->budget, MAX_GROUPING_BYTES);

	if (bucket->nrows == 0)
		return;

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "bucket of users", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	if (grouping_bytes(bucket) <= limit)
		group_in_memory(rows->pool, bucket, methods, tally);
	else
		split_again(rows, bucket, limit, methods, tally);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
