/*
 * INSERT OVERWRITE.
 *
 * The query runs to its end before an old row is touched, so it may read them.
 * Its first rows wait in a tuplestore.  If it proves to have many, and nothing
 * depends on seeing each row come and go, they are loaded into new storage that
 * is then swapped in.  Otherwise DELETE and INSERT do the work.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/definition.h"
#include "catalog/ledger.h"
#include "citus/shards.h"
#include "compat.h"
#include "partition/create.h"
#include "partition/overwrite.h"
#include "partition/rows.h"
#include "partition/shape.h"
#include "partition/sharded_rows.h"
#include "partition/staging.h"
#include "partition/old_rows.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"

/* The size of a leaf, new or old, from which a swap's work on the catalogs pays. */
#define SWAP_ROWS 2000
#define SWAP_PAGES 128

#define OVERWRITE_RIGHTS (ACL_INSERT | ACL_DELETE)

typedef struct Overwrite
{
	OldRows old;
	const char *query;
	const DateADT *day; /* NULL: the days that the query returns */
	bool allow_empty;
	List *missing; /* NewBounds */

	RowShape *shape;
	int64 row_count;
	int64 stage_at; /* the count at which to consider a swap; 0 if never */
	Tuplestorestate *rows;
	Staging *staging;

	/* The rows of a parallel query, as they came. */
	TupleDesc held_columns;
	Tuplestorestate *held;

	HTAB *day_counts;
	DayTally *last_count;
} Overwrite;

static void
count_day(Overwrite *overwrite, TupleTableSlot *row)
{
	DayColumn *column = overwrite->old.day_column;
	DateADT day = day_column_read(column, row->tts_values[column->attnum - 1],
								  row->tts_isnull[column->attnum - 1]);
	bool found;

	if (overwrite->day != NULL)
	{
		require_overwritten_day(column, day, *overwrite->day);
		return;
	}
	if (overwrite->last_count == NULL || overwrite->last_count->day != day)
	{
		overwrite->last_count = hash_search(overwrite->day_counts, &day, HASH_ENTER, &found);
		if (!found)
			overwrite->last_count->rows = 0;
	}
	overwrite->last_count->rows++;
}

static void
stage_if_allowed(Overwrite *overwrite)
{
	if (!old_rows_allow_swap(&overwrite->old))
		return;
	overwrite->staging = staging_begin(overwrite->old.table, overwrite->old.leaves, false);
	staging_put_all(overwrite->staging, overwrite->rows);
}

static void
accept_row(Overwrite *overwrite, TupleTableSlot *returned)
{
	TupleTableSlot *row = shape_row(overwrite->shape, returned);

	if (overwrite->old.day_column != NULL)
		count_day(overwrite, row);
	if (overwrite->staging != NULL)
		staging_put(overwrite->staging, row);
	else
		spool_row(overwrite->rows, row);
	if (++overwrite->row_count == overwrite->stage_at)
		stage_if_allowed(overwrite);
}

/* While workers run, no table can be made, and no default or check may write. */
static void
receive_row(void *state, TupleTableSlot *row)
{
	Overwrite *overwrite = state;

	if (!IsInParallelMode())
	{
		accept_row(overwrite, row);
		return;
	}
	if (overwrite->held == NULL)
	{
		overwrite->held_columns = CreateTupleDescCopy(row->tts_tupleDescriptor);
		overwrite->held = tuplestore_begin_heap(false, false, work_mem);
	}
	tuplestore_puttupleslot(overwrite->held, row);
}

static void
run_query(Overwrite *overwrite)
{
	QueryStream stream = {
		.sql = overwrite->query,
		.day = overwrite->day,
		.parallel = true,
		.refuse_reloads = true,
		.row = receive_row,
		.state = overwrite,
	};

	overwrite->rows = tuplestore_begin_heap(false, false, work_mem);
	query_stream(&stream);
	if (overwrite->held != NULL)
	{
		TupleTableSlot *row =
			MakeSingleTupleTableSlot(overwrite->held_columns, &TTSOpsMinimalTuple);

		while (tuplestore_gettupleslot(overwrite->held, true, false, row))
		{
			CHECK_FOR_INTERRUPTS();
			accept_row(overwrite, row);
		}
		ExecDropSingleTupleTableSlot(row);
		tuplestore_end(overwrite->held);
	}
	shape_end(overwrite->shape);
}

static void
check_query(Overwrite *overwrite)
{
	OldRows *old = &overwrite->old;
	bool uses_day;
	Query *query = query_analyze(overwrite->query, &uses_day);
	Relation table = table_open(old->table, NoLock);

	if (uses_day && overwrite->day == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
				errmsg("the query uses $1, but no day was given"), errhint("Pass \"day\"."));
	old->columns = CreateTupleDescCopyConstr(RelationGetDescr(table));
	overwrite->shape = shape_begin(table, query, old->day_column, old->layout, overwrite->day);
	table_close(table, NoLock);
}

static void
lock_target(Overwrite *overwrite)
{
	OldRows *old = &overwrite->old;

	if (old->layout != NULL)
		overwrite->missing = partitions_plan(old->layout, old->days);
	old_rows_lock(old, overwrite->missing != NIL);
}

static void
create_missing(Overwrite *overwrite)
{
	if (overwrite->missing == NIL)
		return;
	partitions_create(overwrite->old.layout, overwrite->missing);
	overwrite->missing = NIL;
	old_rows_lock(&overwrite->old, false);
}

static void
refuse_emptying(const Overwrite *overwrite)
{
	const OldRows *old = &overwrite->old;
	char *table = get_rel_name(old->table);

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			old->day_column != NULL
				? errmsg("the query returned no rows, but \"%s\" has rows for %s", table,
						 day_text(*overwrite->day))
				: errmsg("the query returned no rows, but \"%s\" has rows", table),
			errhint("Check that the input has arrived, or pass force => true to remove them."));
}

static bool
is_worth_a_swap(const Overwrite *overwrite)
{
	return overwrite->row_count >= (int64) SWAP_ROWS * list_length(overwrite->old.leaves) ||
		   old_rows_pages(&overwrite->old) >= SWAP_PAGES;
}

/* All leaves are swapped or none, or an older snapshot would see half of each version. */
static bool
try_swap(Overwrite *overwrite)
{
	if (overwrite->staging == NULL && is_worth_a_swap(overwrite))
		stage_if_allowed(overwrite);
	if (overwrite->staging == NULL)
		return false;
	staging_end(overwrite->staging);
	if (!old_rows_lock_for_swap(&overwrite->old))
	{
		staging_unload(overwrite->staging, overwrite->rows);
		return false;
	}
	staging_swap(overwrite->staging);
	return true;
}

static int64
replace_rows(Overwrite *overwrite)
{
	OldRows *old = &overwrite->old;
	int64 written = overwrite->row_count;
	int64 deleted;

	create_missing(overwrite);
	if (try_swap(overwrite))
		old_rows_analyze(old);
	else
	{
		written = old_rows_delete_and_insert(old, overwrite->rows, &deleted);
		if (old_rows_statistics_are_stale(old, deleted, written))
			old_rows_analyze(old);
	}
	tuplestore_end(overwrite->rows);
	return written;
}

/* Citus writes through the parent alone, so that is what is locked. */
static int64
overwrite_shards(Overwrite *overwrite)
{
	OldRows *old = &overwrite->old;
	List *days = NIL;
	ShardedRows *rows;
	int64 deleted = 0, written = 0;
	ListCell *cell;

	shards_lock(old->table);
	rows = sharded_rows_begin(old, overwrite->query, overwrite->day, &days);
	if (days != NIL)
		old->days = day_tally_ranges(days);
	if (overwrite->day != NULL || days != NIL)
	{
		lock_target(overwrite);
		create_missing(overwrite);
		written = sharded_rows_write(rows, &deleted);
	}
	sharded_rows_end(rows);
	shape_end(overwrite->shape);
	if (written == 0 && deleted > 0 && !overwrite->allow_empty)
		refuse_emptying(overwrite);
	if (old_rows_statistics_are_stale(old, deleted, written) && shards_allow_analyze(old->table))
		old_rows_analyze(old);

	if (overwrite->day != NULL && old->day_column != NULL)
		ledger_record_overwrite(old->table, *overwrite->day, written);
	foreach (cell, days)
		ledger_record_overwrite(old->table, ((DayTally *) lfirst(cell))->day,
								((DayTally *) lfirst(cell))->rows);
	return written;
}

/* For one day or the whole table: what is replaced is locked before the query starts. */
static int64
overwrite_known_rows(OldRows old, const char *query, DateADT day, bool allow_empty)
{
	Overwrite overwrite = {old, query, &day, allow_empty};
	int64 written;

	day_require_valid(day, "day");
	if (old.day_column != NULL)
		overwrite.old.days = list_make1(day_range(day, day));
	check_query(&overwrite);
	if (is_sharded(old.table))
		return overwrite_shards(&overwrite);
	lock_target(&overwrite);

	/* They come last if attaching would lock a default partition, or the rows decide the bounds. */
	if (old.layout != NULL && overwrite.old.default_leaves == NIL && !old.layout->format_is_open)
		create_missing(&overwrite);
	if (overwrite.missing == NIL)
		overwrite.stage_at = (int64) SWAP_ROWS * list_length(overwrite.old.leaves);

	snapshot_push_for_query(query, overwrite.day);
	run_query(&overwrite);
	if (overwrite.row_count == 0 && !allow_empty && old_rows_exist(&overwrite.old))
		refuse_emptying(&overwrite);
	if (overwrite.missing != NIL)
		lock_target(&overwrite);
	written = replace_rows(&overwrite);
	PopActiveSnapshot();
	if (old.day_column != NULL)
		ledger_record_overwrite(old.table, day, written);
	return written;
}

static int
compare_day_counts(const ListCell *a, const ListCell *b)
{
	return ((DayTally *) lfirst(a))->day - ((DayTally *) lfirst(b))->day;
}

static List *
sorted_counts(HTAB *day_counts)
{
	List *counts = NIL;
	HASH_SEQ_STATUS scan;
	DayTally *count;

	hash_seq_init(&scan, day_counts);
	while ((count = hash_seq_search(&scan)) != NULL)
		counts = lappend(counts, count);
	list_sort(counts, compare_day_counts);
	return counts;
}

/*
 * The days are known only after the query, so writers are kept out of the
 * parent.  Locking every leaf too would cost by the number of partitions:
 * those who write straight to a leaf are detected instead.
 */
static int64
overwrite_returned_days(OldRows old, const char *query)
{
	HASHCTL table = {
		.keysize = sizeof(DateADT), .entrysize = sizeof(DayTally), .hcxt = CurrentMemoryContext};
	Overwrite overwrite = {old, query};
	int64 written = 0;
	List *counts;
	ListCell *cell;

	overwrite.day_counts =
		hash_create("warehouse days", 32, &table, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	check_query(&overwrite);
	if (is_sharded(old.table))
		return overwrite_shards(&overwrite);
	LockRelationOid(old.table, ShareRowExclusiveLock);
	snapshot_push_for_query(query, overwrite.day);
	run_query(&overwrite);
	counts = sorted_counts(overwrite.day_counts);
	if (counts == NIL)
		tuplestore_end(overwrite.rows);
	else
	{
		overwrite.old.days = day_tally_ranges(counts);
		lock_target(&overwrite);
		old_rows_refuse_unseen_writes(&overwrite.old, GetActiveSnapshot());
		written = replace_rows(&overwrite);
	}
	PopActiveSnapshot();
	foreach (cell, counts)
		ledger_record_overwrite(old.table, ((DayTally *) lfirst(cell))->day,
								((DayTally *) lfirst(cell))->rows);
	return written;
}

static OldRows
old_rows_by_day(PartitionLayout *layout)
{
	return (OldRows){.table = layout->parent, .day_column = &layout->key, .layout = layout};
}

PG_FUNCTION_INFO_V1(warehouse_partition_overwrite);
Datum
warehouse_partition_overwrite(PG_FUNCTION_ARGS)
{
	Oid table = DatumGetObjectId(argument_require(fcinfo, 0, "parent"));
	char *query = argument_require_text(fcinfo, 1, "query");
	PartitionLayout *layout = layout_lock(table, OVERWRITE_RIGHTS, "partition_overwrite");
	int level = layout_enter(layout);
	int64 written;

	shards_share_settings();
	written = PG_ARGISNULL(2) ? overwrite_returned_days(old_rows_by_day(layout), query)
							  : overwrite_known_rows(old_rows_by_day(layout), query,
													 PG_GETARG_DATEADT(2), argument_flag(3));
	definition_leave(level);
	shards_share_settings();
	PG_RETURN_INT64(written);
}

static Relation
open_table(Oid table)
{
	Relation relation =
		target_open_for_write(table, OVERWRITE_RIGHTS, ShareUpdateExclusiveLock, "an overwrite");

	require_lasting_table(relation);
	return relation;
}

/* A day column that is no partition key is written as in the rows that are there. */
static DayColumn *
plain_day_column(Relation table, const char *name)
{
	DayColumn *column = palloc(sizeof(DayColumn));

	day_column_init(column, table, name, session_timezone);
	if (column->type == DAY_TYPE_TEXT)
		take_format_from_rows(column, RelationGetRelid(table));
	return column;
}

int64
overwrite_day(Oid table, const char *day_column, const char *query, DateADT day, bool allow_empty)
{
	Relation relation = open_table(table);
	char *key = day_partition_key(relation);
	OldRows old = {.table = table};

	if (key != NULL && strcmp(key, day_column) == 0)
		old = old_rows_by_day(layout_of(relation));
	else
		old.day_column = plain_day_column(relation, day_column);
	table_close(relation, NoLock);
	return overwrite_known_rows(old, query, day, allow_empty);
}

int64
overwrite_table(Oid table, const char *query, DateADT day, bool allow_empty)
{
	table_close(open_table(table), NoLock);
	return overwrite_known_rows((OldRows){.table = table}, query, day, allow_empty);
}
