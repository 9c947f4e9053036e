/* Keeps rows in a tuplestore, or for a sharded table in a scratch table with shards beside its own.
 */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "citus/shards.h"
#include "table/casts.h"
#include "table/relation.h"
#include "upsert/spool.h"

typedef struct Filling
{
	Spool *spool;
	RowCasts *casts;
	MemoryContext row_memory;
} Filling;

Spool *
spool_begin(Oid table, const char *name, TupleDesc columns, const char *shard_column)
{
	Spool *spool = palloc(sizeof(Spool));

	*spool = (Spool){name, .table = table, .rows = {name, columns}};
	if (is_sharded(table))
	{
		spool->scratch = shards_create_scratch(table, columns, shard_column);
		spool->name = relation_sql_name(spool->scratch);
	}
	else
	{
		spool->rows.rows = tuplestore_begin_heap(false, false, work_mem);
		spool->named = &spool->rows;
	}
	return spool;
}

static void
prepare_casts(void *state, TupleDesc given)
{
	Filling *filling = state;
	Relation table = relation_open(filling->spool->table, NoLock);

	filling->casts = row_casts_to(given, table, filling->spool->rows.columns);
	relation_close(table, NoLock);
}

static void
keep_row(void *state, TupleTableSlot *row)
{
	Filling *filling = state;
	MemoryContext previous = MemoryContextSwitchTo(filling->row_memory);

	tuplestore_puttupleslot(filling->spool->rows.rows, row_cast(filling->casts, row));
	filling->spool->count++;
	MemoryContextSwitchTo(previous);
	MemoryContextReset(filling->row_memory);
}

static void
fill_tuplestore(Spool *spool, const char *sql, const Spool *other, const DateADT *day)
{
	Filling filling = {spool, .row_memory = AllocSetContextCreate(CurrentMemoryContext,
																  "warehouse spooled row",
																  ALLOCSET_DEFAULT_SIZES)};

	if (other == NULL)
		snapshot_push_for_query(sql, day);
	else
		snapshot_push_fresh();
	query_stream(&(QueryStream){.sql = sql,
								.day = day,
								.named = other ? other->named : NULL,
								.parallel = other == NULL,
								.refuse_reloads = other == NULL,
								.begin = prepare_casts,
								.row = keep_row,
								.state = &filling});
	PopActiveSnapshot();
	MemoryContextDelete(filling.row_memory);
}

int64
spool_add(Spool *spool, const char *sql, const Spool *other, const DateADT *day)
{
	int64 before = spool->count;

	if (spool->named != NULL)
		fill_tuplestore(spool, sql, other, day);
	else
		spool->count += (int64) query_execute_for_day(
			psprintf("INSERT INTO %s %s", spool->name, sql), NULL, day);
	return spool->count - before;
}

void
spool_end(Spool *spool)
{
	if (spool->named != NULL)
		tuplestore_end(spool->rows.rows);
	else
		shards_drop_scratch(spool->scratch);
}
