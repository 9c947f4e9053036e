/*
 * The rows of many users, held in about work_mem.
 *
 * Looking up a user for every row would miss the processor's cache each time.  So rows are only
 * appended to buckets here, by a hash of the user, and user_scan.c groups one bucket at a time.
 */
#include "postgres.h"

#include "executor/executor.h"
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
	Extent newest;
	int64 size;
	int64 nrows;
	int64 bucket; /* or UNSPLIT */
} ExportedSpill;

RowPool *
row_pool_create(RecordShape shape, bool shared)
{
	RowPool *pool = palloc0(sizeof(RowPool));

	record_format_init(&pool->format, shape);
	pool->context = CurrentMemoryContext;
	pool->budget = (size_t) work_mem * 1024;
	pool->shared = shared;
	dlist_init(&pool->members);
	return pool;
}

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

static void
close_at_end_of_query(Datum pool)
{
	row_pool_close((RowPool *) DatumGetPointer(pool), true);
}

/* A pool that lasts as long as the query of an aggregate's support function. */
RowPool *
row_pool_for_call(FunctionCallInfo fcinfo, RecordShape shape)
{
	PlanState *node = (PlanState *) fcinfo->context;
	AggSplit split = IsA(node, AggState) ? ((AggState *) node)->aggsplit : AGGSPLIT_SIMPLE;
	MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);
	RowPool *pool = row_pool_create(shape, split != AGGSPLIT_SIMPLE);

	pool->hands_over = DO_AGGSPLIT_SERIALIZE(split);

	/* The node's own contexts shut down after each group, and AggRegisterCallback needs an Agg. */
	RegisterExprContextCallback(CreateExprContext(node->state), close_at_end_of_query,
								PointerGetDatum(pool));
	MemoryContextSwitchTo(caller);
	return pool;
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
buffer_size(const Bucket *bucket)
{
	return bucket->buffer == NULL ? 0 : bucket->room + RECORD_SLACK;
}

static void
free_buffer(RowPool *pool, Bucket *bucket)
{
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

	for (int i = pool->nwaiting - 1; i >= 0; i--)
		if (pool->waiting[i].rows == rows)
			pool->waiting[i] = pool->waiting[--pool->nwaiting];
	for (uint32 i = 0; i < rows->nbuckets; i++)
		pool->allocated -= buffer_size(&rows->buckets[i]);
	dlist_delete(&rows->member);
	if (dlist_is_empty(&pool->members) && pool->file != NULL && !pool->shared)
		spill_rewind(pool->file);
}

/* "rows" must itself be in the context. */
void
user_rows_init(UserRows *rows, RowPool *pool, MemoryContext context)
{
	*rows = (UserRows){.pool = pool,
					   .buckets = &rows->unsplit,
					   .nbuckets = 1,
					   .multiplier = FIRST_MULTIPLIER,
					   .context = context,
					   .on_reset = {.func = leave_pool, .arg = rows}};
	dlist_push_tail(&pool->members, &rows->member);
	MemoryContextRegisterResetCallback(context, &rows->on_reset);
}

static Spilled *
add_spilled(UserRows *rows, Bucket *bucket, SpillFile *file)
{
	Spilled *spilled = MemoryContextAlloc(rows->context, sizeof(Spilled));

	*spilled = (Spilled){.next = bucket->spilled, .file = file};
	return bucket->spilled = spilled;
}

/* Moves the buffer's records to the pool's file. */
static void
write_buffer(UserRows *rows, Bucket *bucket)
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

	int64 offset = spill_append(pool->file, &spilled->newest, sizeof(Extent));

	spill_append(pool->file, bucket->buffer, bucket->used);
	spilled->newest = (Extent){offset, bucket->used};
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
Bucket *
user_rows_make_room(UserRows *rows, uint64 tag, size_t size)
{
	RowPool *pool = rows->pool;

	if (rows->nbuckets == 1 && buffer_size(&rows->unsplit) >= Min(SPLIT_BUFFER, pool->budget / 2))
		user_rows_split(rows, MAX_BUCKETS);

	Bucket *bucket = bucket_of(rows, tag);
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
	return bucket;
}

void
user_rows_add_now(UserRows *rows, Datum user, Event event)
{
	UserKey key = make_user_key(&rows->pool->format, user);

	user_rows_put(rows, &rows->pool->format, &key, event);
}

void
row_pool_store_waiting(RowPool *pool)
{
	const RecordFormat format = pool->format;
	const WaitingRow *end = pool->waiting + pool->nwaiting;

	pool->nwaiting = 0;
	for (const WaitingRow *row = pool->waiting; row < end; row++)
	{
		UserKey key = integer_key(&format, row->user);

		user_rows_put(row->rows, &format, &key, row->event);
	}
}

/* A RecordReader that adds the records to a UserRows. */
static void
add_records(void *arg, const uint8 *records, size_t size)
{
	UserRows *rows = arg;
	const RecordFormat *format = &rows->pool->format;

	for (const uint8 *record = records; record < records + size;)
	{
		UserKey key = read_key(format, record);

		user_rows_put(rows, format, &key, read_event(format, record));
		record = key.bytes + key.size;
	}
}

/* Gives the group its buckets, if it has none yet, and moves any unsplit rows into them. */
void
user_rows_split(UserRows *rows, uint32 nbuckets)
{
	Bucket unsplit = rows->unsplit;

	if (rows->nbuckets == 1)
	{
		rows->buckets = MemoryContextAllocZero(rows->context, nbuckets * sizeof(Bucket));
		rows->nbuckets = nbuckets;
	}
	rows->unsplit = (Bucket){0};
	rows->pool->allocated -= buffer_size(&unsplit);
	bucket_read(&unsplit, add_records, rows);
	if (unsplit.buffer != NULL)
		pfree(unsplit.buffer);
}

int64
bucket_size(const Bucket *bucket)
{
	int64 size = bucket->used;

	for (const Spilled *spilled = bucket->spilled; spilled != NULL; spilled = spilled->next)
		size += spilled->size;
	return size;
}

/* Reads an extent to "records", overwriting the bytes before.  Returns the previous extent. */
static Extent
read_extent(SpillFile *file, Extent extent, uint8 *records)
{
	CHECK_FOR_INTERRUPTS();
	spill_read(file, extent.offset, records - sizeof(Extent), sizeof(Extent) + extent.size);
	memcpy(&extent, records - sizeof(Extent), sizeof(Extent));
	return extent;
}

/* Passes the bucket's records to the reader, a piece at a time. */
void
bucket_read(const Bucket *bucket, RecordReader reader, void *arg)
{
	if (bucket->used > 0)
		reader(arg, bucket->buffer, bucket->used);
	for (const Spilled *spilled = bucket->spilled; spilled != NULL; spilled = spilled->next)
	{
		for (Extent extent = spilled->newest; extent.size > 0;)
		{
			size_t size = extent.size;
			uint8 *space = MemoryContextAllocHuge(CurrentMemoryContext, size + LOAD_SLACK);

			extent = read_extent(spilled->file, extent, space + sizeof(Extent));
			reader(arg, space + sizeof(Extent), size);
			pfree(space);
		}
	}
}

/* Puts all the bucket's records in "space", each file's in their order.  Returns the first. */
uint8 *
bucket_load(const Bucket *bucket, uint8 *space)
{
	uint8 *first = space + sizeof(Extent) + bucket_size(bucket) - bucket->used;

	if (bucket->used > 0)
		memcpy(first, bucket->buffer, bucket->used);
	for (const Spilled *spilled = bucket->spilled; spilled != NULL; spilled = spilled->next)
	{
		for (Extent extent = spilled->newest; extent.size > 0;)
		{
			first -= extent.size;
			extent = read_extent(spilled->file, extent, first);
		}
	}
	return first;
}

static void
export_records(void *out, const uint8 *records, size_t size)
{
	pq_sendbytes(out, (const char *) records, (int) size);
}

static void
export_spills(const Bucket *bucket, int64 number, StringInfo out)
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

static int64
count_records(const RecordFormat *format, const Bucket *bucket)
{
	int64 count = 0;

	for (const uint8 *record = bucket->buffer; record < bucket->buffer + bucket->used; count++)
	{
		UserKey key = locate_key(format, record);

		record = key.bytes + key.size;
	}
	return count;
}

/*
 * Serializes the rows: the shape, references to what is in shared files, then any other records.
 * The rows stay usable.
 */
void
user_rows_export(UserRows *rows, StringInfo out)
{
	static const char slack[RECORD_SLACK] = {0};
	RowPool *pool = rows->pool;

	row_pool_store_waiting(pool);
	pq_sendbytes(out, (const char *) &pool->format.shape, sizeof(RecordShape));
	if (pool->shared)
	{
		if (rows->nbuckets > 1)
			evict_rows(rows);
		for (uint32 i = 0; rows->nbuckets > 1 && i < rows->nbuckets; i++)
			export_spills(&rows->buckets[i], i, out);

		Bucket in_files = rows->unsplit;

		if (in_files.spilled != NULL)
			in_files.nrows -= count_records(&pool->format, &in_files);
		export_spills(&in_files, UNSPLIT, out);
	}
	pq_sendbyte(out, false);
	for (uint32 i = 0; i < rows->nbuckets; i++)
	{
		Bucket rest = rows->buckets[i];

		if (pool->shared)
			rest.spilled = NULL;
		bucket_read(&rest, export_records, out);
	}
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

/* The pool of a combine function, which it keeps in fn_extra.  Reads the exported shape. */
RowPool *
row_pool_for_import(FunctionCallInfo fcinfo, StringInfo in)
{
	RecordShape shape = exported_shape(in);

	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra = row_pool_for_call(fcinfo, shape);
	return fcinfo->flinfo->fn_extra;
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

void
user_rows_import(UserRows *rows, StringInfo in)
{
	while (pq_getmsgbyte(in))
	{
		ExportedSpill spill;

		pq_copymsgbytes(in, (char *) &spill, sizeof(spill));
		if (spill.bucket != UNSPLIT && rows->nbuckets == 1)
			user_rows_split(rows, MAX_BUCKETS);

		Bucket *bucket = spill.bucket == UNSPLIT ? &rows->unsplit : &rows->buckets[spill.bucket];
		Spilled *spilled = add_spilled(rows, bucket, imported_file(rows->pool, &spill.name));

		spilled->newest = spill.newest;
		spilled->size = spill.size;
		bucket->nrows += spill.nrows;
	}
	add_records(rows, (const uint8 *) in->data + in->cursor, in->len - in->cursor - RECORD_SLACK);
}
