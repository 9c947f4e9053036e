/*
 * The rows of many users, held in about work_mem.
 *
 * Looking up a user for every row would miss the processor's cache each time.  So rows are only
 * appended to buckets here, by a hash of the user, and user_scan.c groups one bucket at a time.
 *
 * All groups of a query share one pool, with one budget and one file.  Over budget, buffers go to
 * the file as extents, each of which points to the one before it.  A bucket's records are thus in
 * its buffer and in a list of extents for each file: the pool's own, and those of other processes
 * whose states were imported.
 *
 * Invariants: "allocated" is the size of all members' buffers.  Once a group is split, each record
 * in its buckets is in that of its user; only importing leaves records in "unsplit" beside them,
 * and user_rows_split must move those before the buckets are read.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "behavior/user_rows.h"

#define MIN_BUFFER ((size_t) 128)
#define MAX_BUFFER ((size_t) 64 * 1024 * 1024)

/* A buffer of this size is worth a write of its own. */
#define EFFICIENT_BUFFER ((size_t) 8 * 1024)

/* Records that are bound for a file anyway are best written while they are in the cache. */
#define OUTGOING_BUFFER ((size_t) 16 * 1024)

/* A group is split into buckets once its buffer is this large. */
#define SPLIT_BUFFER ((size_t) 256 * 1024)

#define UNSPLIT (-1)

/* How a serialized state refers to a Spilled. */
typedef struct ExportedSpill
{
	SpillName name;
	SpillExtent newest;
	int64 size;
	int64 nrows;
	int64 bucket; /* or UNSPLIT */
} ExportedSpill;

RowPool *
row_pool_create(RecordShape shape, bool shared)
{
	RowPool *pool = palloc0(sizeof(RowPool));

	pool->format = record_format(shape);
	pool->context = CurrentMemoryContext;
	pool->budget = (size_t) work_mem * 1024;
	pool->shared = shared;
	dlist_init(&pool->members);
	return pool;
}

/* Closes the files.  Imported ones stay if another process is still to read them. */
void
row_pool_close(RowPool *pool, bool remove_imported)
{
	ListCell *cell;

	if (pool->file != NULL)
		spill_close(pool->file, !pool->hands_over);
	foreach (cell, pool->imported)
		spill_close(lfirst(cell), remove_imported);
	pool->file = NULL;
	pool->imported = NIL;
}

/* Memory for grouping a bucket.  It is kept, since fresh pages would cost a fault each. */
void *
row_pool_workspace(RowPool *pool, size_t size)
{
	if (size > pool->workspace_size)
	{
		if (pool->workspace != NULL)
			pfree(pool->workspace);
		pool->workspace_size = size + size / 4;
		pool->workspace = MemoryContextAlloc(pool->context, pool->workspace_size);
	}
	return pool->workspace;
}

static size_t
buffer_size(const UserBucket *bucket)
{
	return bucket->buffer == NULL ? 0 : bucket->room + RECORD_SLACK;
}

static void
free_buffer(RowPool *pool, UserBucket *bucket)
{
	Assert(pool->allocated >= buffer_size(bucket));
	pool->allocated -= buffer_size(bucket);
	if (bucket->buffer != NULL)
		pfree(bucket->buffer);
	bucket->buffer = NULL;
	bucket->used = bucket->room = 0;
}

/* The group's memory is about to go, perhaps after an error: touch neither it nor any file. */
static void
leave_pool(void *arg)
{
	UserRows *rows = arg;
	RowPool *pool = rows->pool;

	for (int i = 0; i < pool->nwaiting; i++)
		if (pool->waiting[i].rows == rows)
			pool->waiting[i].rows = NULL;
	for (uint32 i = 0; i < rows->nbuckets; i++)
		pool->allocated -= buffer_size(&rows->buckets[i]);
	dlist_delete(&rows->member);
	if (dlist_is_empty(&pool->members) && pool->file != NULL && !pool->shared)
		spill_rewind(pool->file);
}

/* The rows last as long as the current memory context. */
UserRows *
user_rows_create(RowPool *pool)
{
	UserRows *rows = palloc(sizeof(UserRows));

	*rows = (UserRows){.pool = pool,
					   .buckets = &rows->unsplit,
					   .nbuckets = 1,
					   .multiplier = FIRST_MULTIPLIER,
					   .context = CurrentMemoryContext,
					   .on_reset = {.func = leave_pool, .arg = rows}};
	dlist_push_tail(&pool->members, &rows->member);
	MemoryContextRegisterResetCallback(rows->context, &rows->on_reset);
	return rows;
}

static Spilled *
add_spilled(UserRows *rows, UserBucket *bucket, SpillFile *file)
{
	Spilled *spilled = MemoryContextAlloc(rows->context, sizeof(Spilled));

	*spilled = (Spilled){.next = bucket->spilled, .file = file};
	return bucket->spilled = spilled;
}

/* Moves the buffer's records to the pool's file. */
static void
write_buffer(UserRows *rows, UserBucket *bucket)
{
	RowPool *pool = rows->pool;
	Spilled *spilled = bucket->spilled;

	if (bucket->used == 0)
		return;
	if (pool->file == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(pool->context);

		pool->file = spill_create(pool->shared);
		MemoryContextSwitchTo(caller);
	}
	if (spilled == NULL || spilled->file != pool->file)
		spilled = add_spilled(rows, bucket, pool->file);

	int64 offset = spill_append(pool->file, &spilled->newest, sizeof(SpillExtent));

	spill_append(pool->file, bucket->buffer, bucket->used);
	spilled->newest = (SpillExtent){offset, bucket->used};
	spilled->size += bucket->used;
	bucket->used = 0;
}

static void
evict_rows(UserRows *rows)
{
	for (uint32 i = 0; i < rows->nbuckets; i++)
	{
		write_buffer(rows, &rows->buckets[i]);
		free_buffer(rows->pool, &rows->buckets[i]);
	}
}

/* Moves the records of all groups to the file. */
void
row_pool_evict(RowPool *pool)
{
	dlist_iter iter;

	dlist_foreach (iter, &pool->members)
	{
		evict_rows(dlist_container(UserRows, member, iter.cur));
		CHECK_FOR_INTERRUPTS();
	}
}

static size_t
buffer_size_for(size_t bytes)
{
	return pg_nextpower2_size_t(Max(bytes + RECORD_SLACK, MIN_BUFFER));
}

/* Returns the bucket of the tag, with room for "size" more bytes. */
UserBucket *
user_rows_make_room(UserRows *rows, uint64 tag, size_t size)
{
	RowPool *pool = rows->pool;

	if (rows->nbuckets == 1 && buffer_size(&rows->unsplit) >= Min(SPLIT_BUFFER, pool->budget / 2))
		user_rows_split(rows, MAX_BUCKETS);

	UserBucket *bucket = bucket_of(rows, tag);
	size_t wanted = buffer_size_for(bucket->used + size);
	size_t largest = pool->hands_over && rows->nbuckets > 1 ? OUTGOING_BUFFER : MAX_BUFFER;

	if (wanted > largest || pool->allocated - buffer_size(bucket) + wanted > pool->budget)
	{
		if (buffer_size(bucket) >= EFFICIENT_BUFFER)
			write_buffer(rows, bucket);
		else
			row_pool_evict(pool);
		wanted = buffer_size_for(size);
	}
	if (wanted > buffer_size(bucket))
	{
		size_t before = buffer_size(bucket);

		bucket->buffer = before == 0 ? MemoryContextAllocHuge(rows->context, wanted)
									 : repalloc_huge(bucket->buffer, wanted);
		bucket->room = wanted - RECORD_SLACK;
		pool->allocated += wanted - before;
	}
	Assert(bucket->used + size <= bucket->room);
	return bucket;
}

void
user_rows_add_now(UserRows *rows, Datum user, Event event)
{
	Token token = token_of(&rows->pool->format.user, user);

	user_rows_put(rows, &rows->pool->format, &token, event);
}

void
row_pool_store_waiting(RowPool *pool)
{
	const RecordFormat format = pool->format;
	const WaitingRow *end = pool->waiting + pool->nwaiting;

	pool->nwaiting = 0;
	for (const WaitingRow *row = pool->waiting; row < end; row++)
	{
		Token token = integer_token(&format.user, row->user);

		if (likely(row->rows != NULL))
			user_rows_put(row->rows, &format, &token, row->event);
	}
}

/* A RecordReader that adds the records to a UserRows. */
static void
add_records(void *arg, const uint8 *records, size_t size)
{
	UserRows *rows = arg;
	const RecordFormat *format = &rows->pool->format;

	for (const uint8 *next = records; next < records + size;)
	{
		UserRecord record = record_read(format, next);
		Token user = token_with_tag(&format->user, record.user);

		user_rows_put(rows, format, &user, record.event);
		next = record.end;
	}
}

/* Gives the group its buckets, if it has none yet, and moves any unsplit rows into them. */
void
user_rows_split(UserRows *rows, uint32 nbuckets)
{
	UserBucket unsplit = rows->unsplit;

	Assert(nbuckets > 1 && nbuckets <= MAX_BUCKETS && (nbuckets & (nbuckets - 1)) == 0);
	if (rows->nbuckets == 1)
	{
		rows->buckets = MemoryContextAllocZero(rows->context, nbuckets * sizeof(UserBucket));
		rows->nbuckets = nbuckets;
	}
	rows->unsplit = (UserBucket){0};
	rows->pool->allocated -= buffer_size(&unsplit);
	bucket_read(&unsplit, add_records, rows);
	if (unsplit.buffer != NULL)
		pfree(unsplit.buffer);
}

int64
bucket_size(const UserBucket *bucket)
{
	int64 size = bucket->used;

	for (const Spilled *spilled = bucket->spilled; spilled != NULL; spilled = spilled->next)
		size += spilled->size;
	return size;
}

/* Reads an extent to "records", overwriting the bytes before.  Returns the previous extent. */
static SpillExtent
read_extent(SpillFile *file, SpillExtent extent, uint8 *records)
{
	CHECK_FOR_INTERRUPTS();
	spill_read(file, extent.offset, records - sizeof(SpillExtent),
			   sizeof(SpillExtent) + extent.size);
	memcpy(&extent, records - sizeof(SpillExtent), sizeof(SpillExtent));
	return extent;
}

/* Gives the bucket's records to the reader, a piece at a time. */
void
bucket_read(const UserBucket *bucket, RecordReader reader, void *arg)
{
	if (bucket->used > 0)
		reader(arg, bucket->buffer, bucket->used);
	for (const Spilled *spilled = bucket->spilled; spilled != NULL; spilled = spilled->next)
	{
		for (SpillExtent extent = spilled->newest; extent.size > 0;)
		{
			size_t size = extent.size;
			uint8 *space = MemoryContextAllocHuge(CurrentMemoryContext, size + LOAD_SLACK);

			extent = read_extent(spilled->file, extent, space + sizeof(SpillExtent));
			reader(arg, space + sizeof(SpillExtent), size);
			pfree(space);
		}
	}
}

/* Puts all the bucket's records in "space", each file's in their order.  Returns the first. */
uint8 *
bucket_load(const UserBucket *bucket, uint8 *space)
{
	uint8 *first = space + sizeof(SpillExtent) + bucket_size(bucket) - bucket->used;

	if (bucket->used > 0)
		memcpy(first, bucket->buffer, bucket->used);
	for (const Spilled *spilled = bucket->spilled; spilled != NULL; spilled = spilled->next)
	{
		for (SpillExtent extent = spilled->newest; extent.size > 0;)
		{
			first -= extent.size;
			extent = read_extent(spilled->file, extent, first);
		}
	}
	Assert(first == space + sizeof(SpillExtent));
	return first;
}

static void
export_spills(const UserBucket *bucket, int64 number, StringInfo out)
{
	int64 nrows = bucket->nrows;

	/* The first one accounts for the rows of all. */
	for (const Spilled *spilled = bucket->spilled; spilled != NULL; spilled = spilled->next)
	{
		ExportedSpill spill = {spilled->file->name, spilled->newest, spilled->size, nrows, number};

		spill_flush(spilled->file);
		pq_sendbyte(out, true);
		pq_sendbytes(out, (const char *) &spill, sizeof(spill));
		nrows = 0;
	}
}

/*
 * Serializes the rows, which stay usable: the shape, then references to the shared files.  A small
 * group that has nothing in a file yet gives its records instead.
 */
void
user_rows_export(UserRows *rows, StringInfo out)
{
	static const char slack[RECORD_SLACK] = {0};
	RowPool *pool = rows->pool;

	Assert(pool->shared);
	row_pool_store_waiting(pool);
	Assert(rows->nbuckets == 1 || rows->unsplit.nrows == 0);
	if (rows->nbuckets > 1 || rows->unsplit.spilled != NULL)
		evict_rows(rows);
	pq_sendbytes(out, (const char *) &pool->format.shape, sizeof(RecordShape));
	for (uint32 i = 0; i < rows->nbuckets; i++)
		export_spills(&rows->buckets[i], rows->nbuckets == 1 ? UNSPLIT : (int64) i, out);
	pq_sendbyte(out, false);
	if (rows->unsplit.used > 0)
		pq_sendbytes(out, (const char *) rows->unsplit.buffer, (int) rows->unsplit.used);
	pq_sendbytes(out, slack, sizeof(slack));
}

/* Reads the first part of a serialized UserRows.  user_rows_import reads the rest. */
RecordShape
exported_shape(StringInfo in)
{
	RecordShape shape;

	pq_copymsgbytes(in, (char *) &shape, sizeof(shape));
	return shape;
}

static SpillFile *
imported_file(RowPool *pool, const SpillName *name)
{
	for (int i = list_length(pool->imported) - 1; i >= 0; i--)
	{
		SpillFile *file = list_nth(pool->imported, i);

		if (memcmp(&file->name, name, sizeof(SpillName)) == 0)
			return file;
	}

	MemoryContext caller = MemoryContextSwitchTo(pool->context);

	pool->imported = lappend(pool->imported, spill_open(name));
	MemoryContextSwitchTo(caller);
	return llast(pool->imported);
}

/* Adds the rows of a serialized UserRows.  Those in files stay there. */
void
user_rows_import(UserRows *rows, StringInfo in)
{
	while (pq_getmsgbyte(in))
	{
		ExportedSpill spill;

		pq_copymsgbytes(in, (char *) &spill, sizeof(spill));
		if (spill.bucket != UNSPLIT && rows->nbuckets == 1)
			user_rows_split(rows, MAX_BUCKETS);

		UserBucket *bucket =
			spill.bucket == UNSPLIT ? &rows->unsplit : &rows->buckets[spill.bucket];
		Spilled *spilled = add_spilled(rows, bucket, imported_file(rows->pool, &spill.name));

		spilled->newest = spill.newest;
		spilled->size = spill.size;
		bucket->nrows += spill.nrows;
	}
	add_records(rows, (const uint8 *) in->data + in->cursor, in->len - in->cursor - RECORD_SLACK);
}
