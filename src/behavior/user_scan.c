/*
 * Groups the records of one bucket by user.
 *
 * One loop numbers the users and counts their records, and a second puts each event in its user's
 * place, so that nothing is sorted across users.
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

#include "behavior/token_set.h"
#include "behavior/user_scan.h"

/* What grouping needs for each record: its user's number, its Event, and a share of the users. */
#define BYTES_PER_ROW 32
#define MAX_GROUPING_BYTES ((size_t) 512 * 1024 * 1024)

#define EXPECTED_USERS 4096
#define SORTED_BATCH 1024

typedef struct BucketSplit
{
	UserRows *others;
	Token largest;
	Tuplesortstate *sort;
	TupleTableSlot *slot;
	MemoryContext scratch;
} BucketSplit;

static size_t
grouping_bytes(const UserBucket *bucket)
{
	return bucket_size(bucket) + bucket->nrows * BYTES_PER_ROW;
}

static void
group_in_memory(RowPool *pool, const UserBucket *bucket, UserCounter *counter)
{
	const RecordFormat format = pool->format;
	uint32 nrows = bucket->nrows;
	Event *events = row_pool_workspace(pool, grouping_bytes(bucket) + LOAD_SLACK);
	uint32 *numbers = (uint32 *) (events + nrows);
	const uint8 *records = bucket_load(bucket, (uint8 *) (numbers + nrows));
	const uint8 *next = records;
	TokenSet users = token_set(Min(nrows / 4, EXPECTED_USERS));
	uint32 start = 0;

	for (uint32 i = 0; i < nrows; i++)
	{
		UserRecord record = record_read(&format, next);

		numbers[i] = token_set_add(&users, &format.user, token_with_tag(&format.user, record.user));
		users.members[numbers[i]].count++;
		next = record.end;
	}
	Assert(next == records + bucket_size(bucket));

	/* From here on, a user's count is where their next event goes. */
	for (uint32 number = 1; number <= users.count; number++)
	{
		uint32 count = users.members[number].count;

		users.members[number].count = start;
		start += count;
	}
	next = records;
	for (uint32 i = 0; i < nrows; i++)
	{
		UserRecord record = record_read(&format, next);

		events[users.members[numbers[i]].count++] = record.event;
		next = record.end;
	}

	start = 0;
	for (uint32 number = 1; number <= users.count; number++)
	{
		uint32 end = users.members[number].count;

		counter->count(counter, events + start, end - start, true);
		start = end;
		CHECK_FOR_INTERRUPTS();
	}
}

/* The user who has most of these records, if there is one; else any. */
static Token
majority_user(const RecordFormat *format, const uint8 *records, size_t size)
{
	Token leader = {0};
	int64 lead = 0;

	for (const uint8 *next = records; next < records + size;)
	{
		UserRecord record = record_read(format, next);
		Token user = token_with_tag(&format->user, record.user);

		if (lead == 0)
			leader = user;
		lead += user.tag == leader.tag ? 1 : -1;
		next = record.end;
	}
	Assert(leader.bytes != NULL);
	leader.bytes = memcpy(palloc(leader.size), leader.bytes, leader.size);
	return leader;
}

/* A RecordReader that gives the largest user to the sort, and the others to new buckets. */
static void
split_records(void *arg, const uint8 *records, size_t size)
{
	BucketSplit *split = arg;
	const RecordFormat *format = &split->others->pool->format;

	if (split->largest.bytes == NULL)
		split->largest = majority_user(format, records, size);

	MemoryContext caller = MemoryContextSwitchTo(split->scratch);

	for (const uint8 *next = records; next < records + size;)
	{
		UserRecord record = record_read(format, next);
		Token user = token_with_tag(&format->user, record.user);

		next = record.end;
		if (!tokens_equal(&format->user, user, split->largest))
		{
			user_rows_put(split->others, format, &user, record.event);
			continue;
		}
		ExecClearTuple(split->slot);
		split->slot->tts_values[0] = Int64GetDatum(record.event.at);
		split->slot->tts_values[1] = Int64GetDatum(record.event.value);
		split->slot->tts_isnull[0] = split->slot->tts_isnull[1] = false;
		tuplesort_puttupleslot(split->sort, ExecStoreVirtualTuple(split->slot));
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(split->scratch);
}

static void
begin_sort(BucketSplit *split)
{
	TupleDesc columns = CreateTemplateTupleDesc(2);
	AttrNumber column = 1;
	Oid less = Int8LessOperator;
	Oid collation = InvalidOid;
	bool nulls_first = false;

	TupleDescInitBuiltinEntry(columns, 1, "at", INT8OID, -1, 0);
	TupleDescInitBuiltinEntry(columns, 2, "marks", INT8OID, -1, 0);
	split->slot = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	split->sort = tuplesort_begin_heap(columns, 1, &column, &less, &collation, &nulls_first,
									   work_mem, NULL, TUPLESORT_NONE);
}

static void
count_sorted_user(BucketSplit *split, UserCounter *counter)
{
	Event *batch = palloc(SORTED_BATCH * sizeof(Event));
	size_t count = 0;

	tuplesort_performsort(split->sort);
	while (tuplesort_gettupleslot(split->sort, true, false, split->slot, NULL))
	{
		if (count == SORTED_BATCH)
		{
			counter->count(counter, batch, count, false);
			count = 0;
			CHECK_FOR_INTERRUPTS();
		}
		slot_getallattrs(split->slot);
		batch[count++] = (Event){DatumGetInt64(split->slot->tts_values[0]),
								 DatumGetInt64(split->slot->tts_values[1])};
	}
	counter->count(counter, batch, count, true);
	ExecDropSingleTupleTableSlot(split->slot);
	tuplesort_end(split->sort);
}

static void
split_again(UserRows *rows, const UserBucket *bucket, size_t limit, UserCounter *counter)
{
	RowPool *pool = row_pool_create(rows->pool->format.shape, false);
	size_t parts = Min(4 * grouping_bytes(bucket) / limit, MAX_BUCKETS);
	BucketSplit split = {
		.others = user_rows_create(pool),
		.scratch = AllocSetContextCreate(CurrentMemoryContext, "tokens", ALLOCSET_SMALL_SIZES)};

	check_stack_depth();
	row_pool_evict(rows->pool);
	split.others->multiplier = next_multiplier(rows->multiplier);
	user_rows_split(split.others, pg_nextpower2_32(parts));

	begin_sort(&split);
	bucket_read(bucket, split_records, &split);
	count_sorted_user(&split, counter);
	for (uint32 i = 0; i < split.others->nbuckets; i++)
		scan_bucket(split.others, &split.others->buckets[i], counter);
	row_pool_close(pool, false);
}

/* Gives each user of the bucket to the counter.  The bucket stays as it is. */
void
scan_bucket(UserRows *rows, const UserBucket *bucket, UserCounter *counter)
{
	size_t limit = Min(rows->pool->budget, MAX_GROUPING_BYTES);

	if (bucket->nrows == 0)
		return;

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "bucket of users", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	if (grouping_bytes(bucket) <= limit)
		group_in_memory(rows->pool, bucket, counter);
	else
		split_again(rows, bucket, limit, counter);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
