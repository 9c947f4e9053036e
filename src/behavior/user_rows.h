/* The rows of many users, held in about work_mem and given back user by user. */
#ifndef WAREHOUSE_USER_ROWS_H
#define WAREHOUSE_USER_ROWS_H

#include "lib/ilist.h"
#include "nodes/pg_list.h"

#include "behavior/spill_file.h"
#include "behavior/user_record.h"

#define MAX_BUCKETS 256
#define MAX_WAITING 128
#define MAX_WAITING_DETAIL 48
#define PREFETCH_DISTANCE 64

/* Records in a file.  They are preceded by the SpillExtent of the bucket's previous ones. */
typedef struct SpillExtent
{
	int64 offset;
	int64 size; /* 0 ends the list */
} SpillExtent;

/* The records of a bucket that are in one file. */
typedef struct Spilled
{
	struct Spilled *next;
	SpillFile *file;
	SpillExtent newest;
	int64 size;
} Spilled;

/* All the records of some of the users. */
typedef struct UserBucket
{
	uint8 *buffer;
	uint32 used;
	uint32 room; /* the buffer's size, less RECORD_SLACK */
	int64 nrows;
	Spilled *spilled;
} UserBucket;

typedef struct WaitingRow
{
	struct UserRows *rows; /* NULL if they are gone */
	Datum user;
	Event event;
} WaitingRow;

/* The memory and the files that all groups of one aggregate call share. */
typedef struct RowPool
{
	RecordFormat format;
	int nwaiting;
	MemoryContext context;
	size_t budget;
	size_t allocated;
	dlist_head members;
	bool shared;	 /* other processes may read its file */
	bool hands_over; /* the file is for the reader of the serialized states to remove */
	SpillFile *file;
	List *imported;
	void *workspace;
	size_t workspace_size;
	WaitingRow waiting[MAX_WAITING];
	uint8 waiting_details[MAX_WAITING][MAX_WAITING_DETAIL + DETAIL_SLACK];
} RowPool;

/* The rows of one group.  They go to one bucket until there are enough to split. */
typedef struct UserRows
{
	RowPool *pool;
	UserBucket *buckets; /* "unsplit", or an array */
	uint32 nbuckets;
	uint64 multiplier; /* the hash function that picks a bucket */
	UserBucket unsplit;
	MemoryContext context;
	MemoryContextCallback on_reset;
	dlist_node member;
} UserRows;

typedef void (*RecordReader)(void *arg, const uint8 *records, size_t size);

extern RowPool *row_pool_create(RecordShape shape, bool shared);
extern void *row_pool_workspace(RowPool *pool, size_t size);
extern void row_pool_store_waiting(RowPool *pool);
extern void row_pool_evict(RowPool *pool);
extern void row_pool_close(RowPool *pool, bool remove_imported);

extern UserRows *user_rows_create(RowPool *pool);
extern void user_rows_split(UserRows *rows, uint32 nbuckets);
extern UserBucket *user_rows_make_room(UserRows *rows, uint64 tag, size_t size);
extern void user_rows_add_now(UserRows *rows, Datum user, Event event);
extern void user_rows_export(UserRows *rows, StringInfo out);
extern RecordShape exported_shape(StringInfo in);
extern void user_rows_import(UserRows *rows, StringInfo in);

extern int64 bucket_size(const UserBucket *bucket);
extern void bucket_read(const UserBucket *bucket, RecordReader reader, void *arg);
extern uint8 *bucket_load(const UserBucket *bucket, uint8 *space);

/* What bucket_load needs beyond bucket_size. */
#define LOAD_SLACK (sizeof(SpillExtent) + RECORD_SLACK)

static inline UserBucket *
bucket_of(const UserRows *rows, uint64 tag)
{
	return &rows->buckets[tag * rows->multiplier >> 56 & (rows->nbuckets - 1)];
}

static pg_attribute_always_inline void
user_rows_put(UserRows *rows, const RecordFormat *format, const Token *user, Event event)
{
	size_t size = record_size(format, user, event);
	UserBucket *bucket = bucket_of(rows, user->tag);

	if (unlikely(bucket->used + size > bucket->room))
		bucket = user_rows_make_room(rows, user->tag, size);

	uint8 *record = bucket->buffer + bucket->used;

	bucket->used += size;
	bucket->nrows++;
	record_write(format, record, size, user, event);

	/* The hardware cannot follow hundreds of buffers at once. */
	__builtin_prefetch(record + PREFETCH_DISTANCE, 1);
}

/*
 * A row's bucket is seldom in the nearest cache.  Rows of integer users therefore wait to be
 * stored together, in a loop where those misses overlap.
 */
static inline void
user_rows_add(UserRows *rows, Datum user, Event event)
{
	RowPool *pool = rows->pool;

	if (pool->format.user.kind != TOKEN_INTEGER)
	{
		user_rows_add_now(rows, user, event);
		return;
	}

	WaitingRow *row = &pool->waiting[pool->nwaiting];

	row->rows = rows;
	row->user = user;
	event_copy(&row->event, event);
	if (unlikely(++pool->nwaiting == MAX_WAITING))
		row_pool_store_waiting(pool);
}

/* Adds a row where the shape has details.  "label" may be NULL. */
static pg_attribute_always_inline void
user_rows_add_detail(UserRows *rows, Datum user, int64 at, uint64 marks, const Token *label)
{
	size_t size = detail_size_for(marks, label);
	bool can_wait = size <= MAX_WAITING_DETAIL;
	uint8 *detail =
		can_wait ? rows->pool->waiting_details[rows->pool->nwaiting] : palloc(size + DETAIL_SLACK);

	Assert(rows->pool->format.shape.details);
	detail_write(detail, marks, label);
	if (likely(can_wait))
		user_rows_add(rows, user, (Event){at, .detail = detail});
	else
		user_rows_add_now(rows, user, (Event){at, .detail = detail});
}

#endif
