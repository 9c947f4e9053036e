/*
 * INSERT OVERWRITE.
 *
 * Every overwrite takes the same steps: lock the old rows, take a snapshot,
 * collect all the new rows, replace, and tell the ledger.  No old row is
 * touched before the last new one has come, so a query may read them.
 *
 * The first rows wait in a tuplestore.  If there prove to be many, and nothing
 * depends on seeing each row come and go, they are loaded into new storage that
 * is then swapped in.  Otherwise the old rows are deleted and the new inserted.
 * The rows of a query into a sharded table do not pass through here at all.
 *
 * When the rows decide which days are replaced, only the parent can be locked
 * beforehand: locking every leaf would cost by the number of partitions.  A
 * write made straight to a leaf in the meantime is detected instead.
 *
 * A snapshot older than the overwrite finds the old rows or the new, never
 * none, and never old rows in one leaf and new in another.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/definition.h"
#include "catalog/ledger.h"
#include "citus/shards.h"
#include "partition/create.h"
#include "partition/old_rows.h"
#include "partition/overwrite.h"
#include "partition/rows.h"
#include "partition/shape.h"
#include "partition/sharded_rows.h"
#include "partition/staging.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"

/* The size of a leaf, new or old, from which a swap's work on the catalogs pays. */
#define SWAP_ROWS 2000
#define SWAP_PAGES 512

#define OVERWRITE_RIGHTS (ACL_INSERT | ACL_DELETE)

/* It keeps out other overwrites, and whoever makes partitions. */
#define OVERWRITE_LOCK ShareUpdateExclusiveLock

struct Overwrite
{
	OldRows old;
	bool has_day; /* or else the days of the new rows are replaced */
	DateADT day;
	bool allow_empty;
	bool has_query;
	List *missing; /* NewBounds */
	bool forbids_swap;

	RowShape *shape;
	int64 row_count;
	int64 stage_at; /* the count at which to consider a swap; 0 if never */
	List *tallies;	/* of the new rows, if they decide the days */
	DayTally *last_tally;

	/* The new rows are in the last of these that is set. */
	Tuplestorestate *rows;
	Staging *staging;
	ShardedRows *sharded;

	/* The rows of a parallel query, as they came. */
	TupleDesc held_columns;
	Tuplestorestate *held;
};

/* Finds out which partitions are missing, and locks those that are there. */
static void
lock_old_rows(Overwrite *overwrite)
{
	OldRows *old = &overwrite->old;

	if (old->layout != NULL)
		overwrite->missing = partitions_plan(old->layout, old->days);
	old_rows_lock(old, overwrite->missing != NIL);

	/* A dump that is under way knows no new partition, and would lose rows that went to one. */
	overwrite->forbids_swap |= overwrite->missing != NIL && old_rows_pages(old) > 0;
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
lock_for_day(Overwrite *overwrite)
{
	OldRows *old = &overwrite->old;

	if (old->day_column != NULL)
		old->days = list_make1(day_range(overwrite->day, overwrite->day));
	lock_old_rows(overwrite);

	/* They come last if attaching would lock a default partition, or the rows decide the bounds. */
	if (old->layout != NULL && old->default_leaves == NIL && !old->layout->format_is_open)
		create_missing(overwrite);
	if (overwrite->missing == NIL)
		overwrite->stage_at = (int64) SWAP_ROWS * list_length(old->leaves);
}

/* "columns" are the TargetEntries of the rows to come.  The caller then pushes a snapshot. */
static Overwrite *
check_and_lock(OldRows old, List *columns, const DateADT *day, bool allow_empty)
{
	Overwrite *overwrite = palloc(sizeof(Overwrite));
	Relation table = table_open(old.table, NoLock);

	Assert(day != NULL || old.day_column != NULL);
	if (day != NULL)
		day_require_valid(*day, "day");
	old.columns = CreateTupleDescCopyConstr(RelationGetDescr(table));
	*overwrite = (Overwrite){
		.old = old,
		.has_day = day != NULL,
		.day = day ? *day : 0,
		.allow_empty = allow_empty,
		.shape = shape_begin(table, columns, old.day_column, old.layout, day),
		.rows = tuplestore_begin_heap(false, false, work_mem),
	};
	table_close(table, NoLock);

	shards_lock(old.table);
	if (day != NULL)
		lock_for_day(overwrite);
	else
		LockRelationOid(old.table, ShareRowExclusiveLock);
	return overwrite;
}

static void
note_day(Overwrite *overwrite, TupleTableSlot *row)
{
	DayColumn *column = overwrite->old.day_column;
	DateADT day = day_column_read(column, row->tts_values[column->attnum - 1],
								  row->tts_isnull[column->attnum - 1]);

	if (overwrite->has_day)
	{
		require_overwritten_day(column, day, overwrite->day);
		return;
	}
	if (overwrite->last_tally == NULL || overwrite->last_tally->day != day)
		overwrite->last_tally = day_tally_enter(&overwrite->tallies, day, sizeof(DayTally));
	overwrite->last_tally->rows++;
}

static void
stage_if_allowed(Overwrite *overwrite)
{
	Assert(overwrite->staging == NULL && overwrite->missing == NIL);
	if (overwrite->forbids_swap || !old_rows_allow_swap(&overwrite->old))
		return;
	overwrite->staging = staging_begin(overwrite->old.table, overwrite->old.leaves, false);
	staging_put_all(overwrite->staging, overwrite->rows);
}

void
overwrite_put(Overwrite *overwrite, TupleTableSlot *given)
{
	TupleTableSlot *row = shape_row(overwrite->shape, given);

	Assert(!IsInParallelMode());
	CHECK_FOR_INTERRUPTS();
	if (overwrite->old.day_column != NULL)
		note_day(overwrite, row);
	if (overwrite->staging != NULL)
		staging_put(overwrite->staging, row);
	else
		spool_row(overwrite->rows, row);
	if (++overwrite->row_count == overwrite->stage_at)
		stage_if_allowed(overwrite);
}

static void
refuse_emptying(const Overwrite *overwrite)
{
	const OldRows *old = &overwrite->old;
	char *table = get_rel_name(old->table);
	const char *subject = overwrite->has_query ? "the query returned" : "the new input has";

	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			old->day_column != NULL ? errmsg("%s no rows, but \"%s\" has rows for %s", subject,
											 table, day_text(overwrite->day))
									: errmsg("%s no rows, but \"%s\" has rows", subject, table),
			errhint("Check that the input has arrived, or pass force => true to remove them."));
}

/* Storage with no rows is never swapped in: it would hide the old ones from older snapshots. */
static bool
is_worth_a_swap(const Overwrite *overwrite)
{
	return overwrite->row_count > 0 &&
		   (overwrite->row_count >= (int64) SWAP_ROWS * list_length(overwrite->old.leaves) ||
			old_rows_pages(&overwrite->old) >= SWAP_PAGES);
}

/* All leaves are swapped or none.  If none, the rows are back in the tuplestore. */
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

/* Returns the rows written. */
static int64
replace_rows(Overwrite *overwrite)
{
	OldRows *old = &overwrite->old;
	bool guarded = !overwrite->allow_empty;
	RowChanges changes = {0};

	if (overwrite->sharded != NULL)
	{
		/* How many rows there are shows only as they are written. */
		changes.inserted = sharded_rows_write(overwrite->sharded, &changes.deleted);
		if (guarded && changes.inserted == 0 && changes.deleted > 0)
			refuse_emptying(overwrite);
	}
	else if (guarded && overwrite->row_count == 0 && old_rows_exist(old))
		refuse_emptying(overwrite);
	else if (try_swap(overwrite))
	{
		old_rows_analyze(old, overwrite->row_count);
		return overwrite->row_count;
	}
	else
		changes = old_rows_delete_and_insert(old, overwrite->rows);
	if (old_rows_statistics_are_stale(old, changes))
		old_rows_analyze(old, changes.inserted + changes.unchanged);
	return changes.inserted + changes.unchanged;
}

int64
overwrite_end(Overwrite *overwrite)
{
	OldRows *old = &overwrite->old;
	int64 written = 0;
	ListCell *cell;

	shape_end(overwrite->shape);
	if (overwrite->tallies != NIL)
	{
		old->days = day_tally_ranges(overwrite->tallies);
		lock_old_rows(overwrite);
		old_rows_refuse_unseen_writes(old, GetActiveSnapshot());
	}
	else if (overwrite->missing != NIL)
		lock_old_rows(overwrite); /* the first row may have changed how bounds are written */
	create_missing(overwrite);
	if (overwrite->has_day || overwrite->tallies != NIL)
		written = replace_rows(overwrite);
	if (overwrite->sharded != NULL)
		sharded_rows_end(overwrite->sharded);
	tuplestore_end(overwrite->rows);
	PopActiveSnapshot();

	if (overwrite->has_day && old->day_column != NULL)
		ledger_record_overwrite(old->table, overwrite->day, written);
	foreach (cell, overwrite->tallies)
		ledger_record_overwrite(old->table, ((DayTally *) lfirst(cell))->day,
								((DayTally *) lfirst(cell))->rows);
	return written;
}

/* While workers run, no table can be made, and no default or check may write. */
static void
receive_row(void *state, TupleTableSlot *row)
{
	Overwrite *overwrite = state;

	if (!IsInParallelMode())
	{
		overwrite_put(overwrite, row);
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
put_query_rows(Overwrite *overwrite, const char *sql, const DateADT *day)
{
	TupleTableSlot *row;

	query_stream(&(QueryStream){
		.sql = sql,
		.day = day,
		.parallel = true,
		.refuse_reloads = true,
		.row = receive_row,
		.state = overwrite,
	});
	if (overwrite->held == NULL)
		return;
	row = MakeSingleTupleTableSlot(overwrite->held_columns, &TTSOpsMinimalTuple);
	while (tuplestore_gettupleslot(overwrite->held, true, false, row))
		overwrite_put(overwrite, row);
	ExecDropSingleTupleTableSlot(row);
	tuplestore_end(overwrite->held);
}

static int64
overwrite_with_query(OldRows old, const char *sql, const DateADT *day, bool allow_empty)
{
	bool uses_day;
	Query *query = query_analyze(sql, &uses_day);
	Overwrite *overwrite;

	if (uses_day && day == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
				errmsg("the query uses $1, but no day was given"), errhint("Pass \"day\"."));
	overwrite = check_and_lock(old, query->targetList, day, allow_empty);
	overwrite->has_query = true;
	if (is_sharded(old.table))
	{
		snapshot_push_fresh();
		overwrite->sharded =
			sharded_rows_begin(&overwrite->old, sql, query, day, &overwrite->tallies);
	}
	else
	{
		snapshot_push_for_query(sql, day);
		put_query_rows(overwrite, sql, day);
	}
	return overwrite_end(overwrite);
}

static OldRows
old_rows_by_key(PartitionLayout *layout)
{
	return (OldRows){.table = layout->parent, .day_column = &layout->key, .layout = layout};
}

/* Checks rights.  With no day column, all rows are old. */
static OldRows
old_rows_by_column(Oid table_id, const char *day_column, LOCKMODE lock)
{
	Relation table = target_open_for_write(table_id, OVERWRITE_RIGHTS, lock, "an overwrite");
	OldRows old = {.table = table_id};

	require_lasting_table(table);
	if (day_column != NULL && same_text(day_partition_key(table), day_column))
		old = old_rows_by_key(layout_of(table));
	else if (day_column != NULL)
	{
		/* It is written as in the rows that are there. */
		old.day_column = palloc(sizeof(DayColumn));
		day_column_init(old.day_column, table, day_column, session_timezone);
		if (old.day_column->type == DAY_TYPE_TEXT)
			take_format_from_rows(old.day_column, table_id);
	}
	table_close(table, NoLock);
	return old;
}

Overwrite *
overwrite_begin(Oid table, const char *day_column, TupleDesc columns, const DateADT *day,
				bool allow_empty)
{
	List *entries = NIL;
	Overwrite *overwrite;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		Var *value = makeVar(1, column->attnum, column->atttypid, column->atttypmod,
							 column->attcollation, 0);

		entries = lappend(entries, makeTargetEntry((Expr *) value, column->attnum,
												   NameStr(column->attname), column->attisdropped));
	}
	overwrite = check_and_lock(old_rows_by_column(table, day_column, OVERWRITE_LOCK), entries, day,
							   allow_empty);
	snapshot_push_fresh();
	return overwrite;
}

int64
overwrite_day(Oid table, const char *day_column, const char *query, DateADT day, bool allow_empty)
{
	return overwrite_with_query(old_rows_by_column(table, day_column, OVERWRITE_LOCK), query, &day,
								allow_empty);
}

bool
overwrite_prepare_partition(Oid table, const char *day_column, DateADT day)
{
	PartitionLayout *layout = old_rows_by_column(table, day_column, OVERWRITE_LOCK).layout;
	List *days = list_make1(day_range(day, day));
	List *missing, *partitions;
	const Partition *partition;

	if (layout == NULL || layout->format_is_open || OidIsValid(layout_default(layout)))
		return false;
	if ((missing = partitions_plan(layout, days)) != NIL)
		partitions_create(layout, missing);
	partitions = partitions_of_days(layout, days);
	partition = list_length(partitions) == 1 ? linitial(partitions) : NULL;
	return partition != NULL && partition->span.first == day && partition->span.last == day;
}

int64
overwrite_partition(Oid table, const char *day_column, const char *query, DateADT day,
					bool allow_empty)
{
	return overwrite_with_query(old_rows_by_column(table, day_column, RowExclusiveLock), query,
								&day, allow_empty);
}

PG_FUNCTION_INFO_V1(warehouse_partition_overwrite);
Datum
warehouse_partition_overwrite(PG_FUNCTION_ARGS)
{
	Oid table = DatumGetObjectId(argument_require(fcinfo, 0, "parent"));
	char *query = argument_require_text(fcinfo, 1, "query");
	DateADT day = PG_ARGISNULL(2) ? 0 : PG_GETARG_DATEADT(2);
	PartitionLayout *layout = layout_lock(table, OVERWRITE_RIGHTS, "partition_overwrite");
	int level = layout_enter(layout);
	int64 written;

	shards_share_settings();
	written = overwrite_with_query(old_rows_by_key(layout), query, PG_ARGISNULL(2) ? NULL : &day,
								   argument_flag(3));
	definition_leave(level);
	shards_share_settings();
	PG_RETURN_INT64(written);
}
