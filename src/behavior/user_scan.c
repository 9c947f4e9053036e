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
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "compat.h"

#include "behavior/token_set.h"
#include "behavior/user_scan.h"

/* What grouping needs for each record: its user's number, its Event, and a share of the users. */
#define BYTES_PER_ROW 32
#define MAX_GROUPING_BYTES ((size_t) 512 * 1024 * 1024)

#define EXPECTED_USERS 4096
#define SORTED_BATCH 1024
#define SORTED_BATCH_BYTES ((size_t) 256 * 1024)

/* The label is a column only where the records have details. */
enum SortedColumn
{
	SORTED_TIME,
	SORTED_MARKS,
	SORTED_LABEL,
	SORTED_COLUMNS
};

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

		event_copy(&events[users.members[numbers[i]].count++], record.event);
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
	Token leader = record_read(format, records).user;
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
	leader.bytes = memcpy(palloc(leader.size), leader.bytes, leader.size);
	return leader;
}

static void
sort_event(BucketSplit *split, Event event, bool details)
{
	TupleTableSlot *slot = ExecClearTuple(split->slot);

	slot->tts_values[SORTED_TIME] = Int64GetDatum(event.at);
	slot->tts_values[SORTED_MARKS] =
		Int64GetDatum(details ? (int64) detail_marks(event.detail) : event.value);
	slot->tts_isnull[SORTED_TIME] = slot->tts_isnull[SORTED_MARKS] = false;
	if (details)
		slot->tts_isnull[SORTED_LABEL] = !detail_has_label(event.detail);
	if (details && detail_has_label(event.detail))
	{
		Token label = detail_label(event.detail);

		slot->tts_values[SORTED_LABEL] =
			PointerGetDatum(cstring_to_text_with_len((const char *) label.bytes, (int) label.size));
	}
	tuplesort_puttupleslot(split->sort, ExecStoreVirtualTuple(slot));
	if (details && !slot->tts_isnull[SORTED_LABEL])
		pfree(DatumGetPointer(slot->tts_values[SORTED_LABEL]));
}

/* The event that sort_event made the row of.  Adds the memory that it took to "bytes". */
static Event
sorted_event(TupleTableSlot *slot, size_t *bytes)
{
	slot_getallattrs(slot);

	Event event = {DatumGetInt64(slot->tts_values[SORTED_TIME]),
				   {DatumGetInt64(slot->tts_values[SORTED_MARKS])}};
	Token label;
	const Token *if_any = NULL;

	if (slot->tts_nvalid <= SORTED_LABEL)
		return event;
	if (!slot->tts_isnull[SORTED_LABEL])
	{
		const bytea *stored = DatumGetByteaPP(slot->tts_values[SORTED_LABEL]);

		label = token_of_string((const uint8 *) VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored));
		if_any = &label;
	}

	size_t size = detail_size_for(event.value, if_any) + DETAIL_SLACK;
	uint8 *detail = palloc(size);

	detail_write(detail, event.value, if_any);
	*bytes += size;
	return (Event){event.at, .detail = detail};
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
		if (tokens_equal(&format->user, user, split->largest))
			sort_event(split, record.event, format->shape.details);
		else
			user_rows_put(split->others, format, &user, record.event);
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(split->scratch);
}

static void
begin_sort(BucketSplit *split, bool details, bool latest_first)
{
	TupleDesc columns = CreateTemplateTupleDesc(details ? SORTED_COLUMNS : SORTED_LABEL);
	AttrNumber keys[] = {SORTED_TIME + 1, SORTED_LABEL + 1};
	Oid less = Int8LessOperator;
	Oid operators[] = {latest_first ? get_commutator(less) : less,
					   lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr};
	Oid collations[] = {InvalidOid, InvalidOid};
	bool nulls_first[] = {false, false};

	TupleDescInitEntry(columns, SORTED_TIME + 1, "at", INT8OID, -1, 0);
	TupleDescInitEntry(columns, SORTED_MARKS + 1, "marks", INT8OID, -1, 0);
	if (details)
		TupleDescInitEntry(columns, SORTED_LABEL + 1, "label", BYTEAOID, -1, 0);
	split->slot = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	split->sort = tuplesort_begin_heap(columns, details ? 2 : 1, keys, operators, collations,
									   nulls_first, work_mem, NULL, TUPLESORT_NONE);
}

/* Each batch is in time order, also where the batches come latest first. */
static void
count_sorted_user(BucketSplit *split, UserCounter *counter)
{
	Event *batch = palloc(SORTED_BATCH * sizeof(Event));
	const bool backward = counter->latest_first;

	tuplesort_performsort(split->sort);

	MemoryContext caller = MemoryContextSwitchTo(split->scratch);
	bool more = tuplesort_gettupleslot(split->sort, true, false, split->slot, NULL);

	Assert(more);
	while (more)
	{
		size_t count = 0;

		for (size_t bytes = 0; more && count < SORTED_BATCH && bytes < SORTED_BATCH_BYTES; count++)
		{
			batch[backward ? SORTED_BATCH - 1 - count : count] = sorted_event(split->slot, &bytes);
			more = tuplesort_gettupleslot(split->sort, true, false, split->slot, NULL);
		}
		counter->count(counter, backward ? batch + SORTED_BATCH - count : batch, count, !more);
		MemoryContextReset(split->scratch);
		CHECK_FOR_INTERRUPTS();
	}
	MemoryContextSwitchTo(caller);
	ExecDropSingleTupleTableSlot(split->slot);
	tuplesort_end(split->sort);
}

static void
split_again(UserRows *rows, const UserBucket *bucket, size_t limit, UserCounter *counter)
{
	RowPool *pool = row_pool_create(rows->pool->format.shape, false);
	size_t parts = Min(4 * grouping_bytes(bucket) / limit, MAX_BUCKETS);
	BucketSplit split = {.others = user_rows_create(pool),
						 .scratch = AllocSetContextCreate(CurrentMemoryContext, "split bucket",
														  ALLOCSET_DEFAULT_SIZES)};

	check_stack_depth();
	row_pool_evict(rows->pool);
	split.others->multiplier = next_multiplier(rows->multiplier);
	user_rows_split(split.others, pg_nextpower2_32(parts));

	begin_sort(&split, pool->format.shape.details, counter->latest_first);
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
