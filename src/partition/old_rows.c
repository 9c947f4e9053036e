/*
 * Locks the rows that an overwrite replaces, and removes them.
 *
 * From old_rows_lock() on, nobody else can write a leaf that may hold them.
 * There are three ways to replace them, and each is taken only if it does all
 * that the next would: swapping in new storage, writing the one heap directly,
 * and DELETE and INSERT.  Statements are the way that is always right.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "citus/shards.h"
#include "compat.h"
#include "partition/foreign_keys.h"
#include "partition/old_rows.h"
#include "table/arguments.h"
#include "table/day_filter.h"
#include "table/query.h"
#include "table/relation.h"

/* Each leaf in a swap holds a batch of rows and a dozen locks. */
#define MAX_SWAP_LEAVES 256

#define SWAP_LOCK_TRIES 200
#define SWAP_LOCK_PAUSE_MS 5

/* ANALYZE reads a sample, so for this many new rows it is cheap in any table. */
#define ROWS_WORTH_ANALYZING 10000

/* ANALYZE samples 300 rows for each unit of its target, so this makes it a tenth of a partition. */
#define ROWS_PER_STATISTICS_TARGET 3000
#define LEAST_STATISTICS_TARGET 10

/* A list does not cover the times within a day, nor any text bound the other formats. */
static bool
days_can_miss_their_partition(const PartitionLayout *layout)
{
	DayType type = layout->key.type;

	return type == DAY_TYPE_TEXT ||
		   (layout->is_list && (type == DAY_TYPE_TIMESTAMP || type == DAY_TYPE_TIMESTAMPTZ));
}

/* Keeps writers out of every leaf that may hold the rows.  Readers go on. */
void
old_rows_lock(OldRows *old, bool lacks_partitions)
{
	PartitionLayout *layout = old->layout;
	ListCell *cell;

	if (layout == NULL)
	{
		old->leaves = leaves_of(old->table, ShareRowExclusiveLock);
		return;
	}
	/* A writer that has chosen the default partition could not be sent to the new one. */
	if (lacks_partitions && OidIsValid(layout_default(layout)))
		LockRelationOid(layout->parent, ShareRowExclusiveLock);
	old->partitions = partitions_of_days(layout, old->days);
	old->leaves = old->default_leaves = NIL;
	foreach (cell, old->partitions)
		old->leaves = list_concat(
			old->leaves, leaves_of(((Partition *) lfirst(cell))->table, ShareRowExclusiveLock));
	if (lacks_partitions || days_can_miss_their_partition(layout))
		old->default_leaves = leaves_of(layout_default(layout), ShareRowExclusiveLock);
}

static bool
replaces_days(const OldRows *old, DayRange days)
{
	ListCell *cell;

	foreach (cell, old->days)
	{
		DayRange *replaced = lfirst(cell);

		if (replaced->last >= days.last)
			return replaced->first <= days.first;
	}
	return false;
}

/* An error if a row of the days is visible to only one of "seen" and the active snapshot. */
static void
compare_snapshots(OldRows *old, Oid leaf_id, Snapshot seen)
{
	Relation leaf = table_open(leaf_id, NoLock);
	AttrNumber key = get_attnum(leaf_id, old->day_column->name);
	TupleTableSlot *row = table_slot_create(leaf, NULL);
	TableScanDesc scan = table_beginscan(leaf, SnapshotAny, 0, NULL);

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		bool isnull;
		Datum value;
		DateADT day;

		CHECK_FOR_INTERRUPTS();
		if (table_tuple_satisfies_snapshot(leaf, row, seen) ==
			table_tuple_satisfies_snapshot(leaf, row, GetActiveSnapshot()))
			continue;
		value = slot_getattr(row, key, &isnull);
		if (!isnull && day_column_try_read(old->day_column, value, &day) &&
			replaces_days(old, (DayRange){day, day}))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("rows of %s were written to \"%s\" while the query ran", day_text(day),
						   RelationGetRelationName(leaf)),
					errhint("Run the overwrite again, or pass \"day\" so that writers wait."));
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	table_close(leaf, NoLock);
}

/* For leaves that were locked only after the query had taken its snapshot. */
void
old_rows_refuse_unseen_writes(OldRows *old, Snapshot seen)
{
	ListCell *cell;

	if (!snapshot_is_overtaken(seen))
		return;
	snapshot_push_fresh();
	foreach (cell, list_concat_copy(old->leaves, old->default_leaves))
	{
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION)
			compare_snapshots(old, lfirst_oid(cell), seen);
	}
	PopActiveSnapshot();
}

/* "table WHERE condition", for the old rows.  Those of an inheritance child are its own. */
static char *
rows_in(const OldRows *old, Oid table)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "%s%s",
					 get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
					 relation_sql_name(table));
	foreach (cell, old->days)
	{
		DayRange *days = lfirst(cell);

		appendStringInfo(&sql, " %s %s", foreach_current_index(cell) == 0 ? "WHERE" : "OR",
						 day_column_filter(old->day_column, days->first, days->last));
	}
	return sql.data;
}

static bool
has_rows_in(const OldRows *old, Oid table)
{
	return query_execute(psprintf("SELECT FROM %s LIMIT 1", rows_in(old, table)), NULL) > 0;
}

bool
old_rows_exist(const OldRows *old)
{
	return has_rows_in(old, old->table);
}

/* The size of the largest leaf. */
BlockNumber
old_rows_pages(const OldRows *old)
{
	BlockNumber most = 0;
	ListCell *cell;

	foreach (cell, old->leaves)
	{
		Relation leaf = table_open(lfirst_oid(cell), NoLock);
		BlockNumber pages =
			leaf->rd_rel->relkind == RELKIND_RELATION ? RelationGetNumberOfBlocks(leaf) : 0;

		most = Max(most, pages);
		table_close(leaf, NoLock);
	}
	return most;
}

static bool
replaces_partition(const OldRows *old, const Partition *partition)
{
	const PartitionLayout *layout = old->layout;
	ListCell *cell;

	/* Text in the other formats sorts between one year and the next. */
	if (partition->days == NIL || (layout->key.type == DAY_TYPE_TEXT && !layout->is_list &&
								   day_to_id(partition->span.last) % 10000 == 1231))
		return false;
	foreach (cell, partition->days)
	{
		if (!replaces_days(old, *(DayRange *) lfirst(cell)))
			return false;
	}
	return true;
}

/* Whether every row that the leaves can hold is one to be replaced. */
static bool
leaves_hold_nothing_else(const OldRows *old)
{
	ListCell *cell;

	if (old->layout == NULL)
		return old->day_column == NULL && list_length(old->leaves) == 1 &&
			   linitial_oid(old->leaves) == old->table;
	foreach (cell, old->partitions)
	{
		if (!replaces_partition(old, lfirst(cell)))
			return false;
	}
	return true;
}

/* Whether only our own rights and no trigger, rule or policy govern writes to a table. */
static bool
is_ours_and_plain(Oid table_id)
{
	Relation table = table_open(table_id, NoLock);
	bool plain = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ? !table_watches_rows(table)
																	 : table_is_plain(table);

	table_close(table, NoLock);
	return plain && object_ownercheck_relation(table_id, GetUserId());
}

/* Whether their heaps may be written without a statement. */
static bool
leaves_are_plain(const OldRows *old)
{
	ListCell *cell;

	foreach (cell, list_concat_copy(old->leaves, old->default_leaves))
	{
		if (!is_ours_and_plain(lfirst_oid(cell)))
			return false;
	}
	return is_ours_and_plain(old->table) && !is_sharded(old->table);
}

/* Whether new storage for the leaves would do all that DELETE and INSERT do. */
bool
old_rows_allow_swap(const OldRows *old)
{
	ListCell *cell;

	if (old->leaves == NIL || list_length(old->leaves) > MAX_SWAP_LEAVES ||
		!leaves_hold_nothing_else(old) || !leaves_are_plain(old))
		return false;

	/* Logical decoding would miss the swap, and a slot on a standby cannot be seen from here. */
	foreach (cell, old->leaves)
	{
		if (XLogLogicalInfoActive() &&
			get_rel_persistence(lfirst_oid(cell)) == RELPERSISTENCE_PERMANENT)
			return false;
	}
	foreach (cell, old->default_leaves)
	{
		if (has_rows_in(old, lfirst_oid(cell)))
			return false;
	}
	return true;
}

static bool
try_to_lock_all(List *leaves)
{
	int locked = 0;

	while (locked < list_length(leaves) &&
		   ConditionalLockRelationOid(list_nth_oid(leaves, locked), AccessExclusiveLock))
		locked++;
	if (locked == list_length(leaves))
		return true;
	while (locked > 0)
		UnlockRelationOid(list_nth_oid(leaves, --locked), AccessExclusiveLock);
	return false;
}

/*
 * Gives up if readers do not leave soon.  It never joins the lock queue, where
 * it would hold up new readers, and deadlock with one that goes on to write.
 */
bool
old_rows_lock_for_swap(const OldRows *old)
{
	ListCell *cell;

	foreach (cell, old->leaves)
	{
		if (relation_is_in_use_here(lfirst_oid(cell)))
			return false;
	}
	for (int i = 0; i < SWAP_LOCK_TRIES; i++)
	{
		if (try_to_lock_all(old->leaves))
			return true;
		(void) WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, SWAP_LOCK_PAUSE_MS,
						 PG_WAIT_EXTENSION);
		CHECK_FOR_INTERRUPTS();
	}
	return false;
}

static char *
key_referring_to_leaves(const OldRows *old, ReferringKeyKind kind)
{
	char *key = NULL;

	for (int i = 0; key == NULL && i < list_length(old->leaves); i++)
		key = referring_key(list_nth_oid(old->leaves, i), kind);
	return key;
}

static char *
insert_statement(const OldRows *old, const char *source)
{
	List *names = NIL;
	char *columns;

	for (int i = 0; i < old->columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(old->columns, i);

		if (!column->attisdropped && !column->attgenerated)
			names = lappend(names, NameStr(column->attname));
	}
	columns = names_to_sql(names, "");
	return psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s",
					relation_sql_name(old->table), columns, columns, source);
}

static char *
delete_statement(const OldRows *old)
{
	return psprintf("DELETE FROM %s", rows_in(old, old->table));
}

/* By a statement of its own, so a foreign key cannot tell that a key is about to come back. */
int64
old_rows_delete(const OldRows *old)
{
	char *key = key_referring_to_leaves(old, KEY_WITH_DELETE_ACTION);

	if (key != NULL && old_rows_exist(old))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"cannot replace rows of \"%s\", because foreign key \"%s\" would act on all of them",
				get_rel_name(old->table), key),
			errdetail(
				"On a sharded table, it would change even the rows that refer to a key that comes back."),
			errhint(
				"Declare the key without an ON DELETE action, as DEFERRABLE INITIALLY DEFERRED."));
	return (int64) query_execute(delete_statement(old), NULL);
}

/* A child's rows are not replaced, so those that a trigger sends there would pile up. */
static void
refuse_rows_sent_to_children(Oid table, int64 rows_not_stored)
{
	if (rows_not_stored > 0 && get_rel_relkind(table) == RELKIND_RELATION &&
		find_inheritance_children(table, NoLock) != NIL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a trigger or rule kept new rows out of \"%s\", which has inheritance children",
				   get_rel_name(table)),
			errdetail(
				"An overwrite leaves the children's rows alone, so rows that go there would never be replaced."),
			errhint("Use PARTITION BY instead of inheritance."));
}

/* Where it cannot count the rows deleted, it takes them for as many as those inserted. */
RowChanges
old_rows_delete_and_insert(const OldRows *old, Tuplestorestate *rows)
{
	NamedRows new_rows = {"new_rows", CreateTupleDescCopy(old->columns), rows};
	RowChanges changes = {0};

	/* Every new row must go to this leaf, and nothing watches it arrive. */
	if (list_length(old->leaves) == 1 && old->default_leaves == NIL && leaves_are_plain(old))
	{
		bool is_whole_leaf = leaves_hold_nothing_else(old);
		int64 deleted = is_whole_leaf ? 0 : old_rows_delete(old);

		changes = replace_directly(linitial_oid(old->leaves), old->columns, rows, is_whole_leaf);
		changes.deleted += deleted;
		return changes;
	}

	/* Foreign keys act after a statement, and by then a key should be back. */
	if (key_referring_to_leaves(old, ANY_KEY) != NULL && !is_sharded(old->table))
		changes.deleted = changes.inserted = (int64) execute_keeping_references(
			psprintf("WITH old_rows AS (%s RETURNING 1) %s WHERE (SELECT pg_catalog.count(*) FROM "
					 "old_rows) IS NOT NULL",
					 delete_statement(old), insert_statement(old, new_rows.name)),
			&new_rows);
	else
	{
		changes.deleted = old_rows_delete(old);
		changes.inserted =
			(int64) shards_insert_rows(old->table, insert_statement(old, ""), &new_rows);
	}
	refuse_rows_sent_to_children(old->table, tuplestore_tuple_count(rows) - changes.inserted);
	return changes;
}

/* ANALYZE costs more than a small overwrite, so a few rows that replace as many go without. */
bool
old_rows_statistics_are_stale(const OldRows *old, RowChanges changes)
{
	double known_rows = 0;
	ListCell *cell;

	foreach (cell, old->leaves)
	{
		Relation leaf = table_open(lfirst_oid(cell), NoLock);

		known_rows += Max(leaf->rd_rel->reltuples, 0);
		table_close(leaf, NoLock);
	}
	return changes.inserted >= Min(1000 + known_rows / 10, ROWS_WORTH_ANALYZING) ||
		   fabs((double) (changes.inserted - changes.deleted)) > known_rows / 10 ||
		   (known_rows == 0 && changes.inserted + changes.unchanged > 0);
}

/* The usual sample would be most of a small day, and cost more than writing it. */
static void
analyze_leaf(const OldRows *old, Oid leaf_id, double rows_written)
{
	Relation leaf = table_open(leaf_id, NoLock);
	double target = Max(rows_written, leaf->rd_rel->reltuples) / ROWS_PER_STATISTICS_TARGET;
	int level = NewGUCNestLevel();

	table_close(leaf, NoLock);
	target = Max(target, LEAST_STATISTICS_TARGET);
	if (old->layout != NULL && target < default_statistics_target)
		setting_override("default_statistics_target", psprintf("%d", (int) target));
	query_execute(psprintf("ANALYZE %s", relation_sql_name(leaf_id)), NULL);
	AtEOXact_GUC(true, level);
}

/* Leaves of other owners are left to autovacuum. */
void
old_rows_analyze(const OldRows *old, int64 rows_written)
{
	ListCell *cell;

	if (is_sharded(old->table) && !shards_allow_analyze(old->table))
		return;
	foreach (cell, old->leaves)
	{
		Oid leaf = lfirst_oid(cell);

		if (get_rel_relkind(leaf) == RELKIND_RELATION &&
			object_ownercheck_relation(leaf, GetUserId()))
			analyze_leaf(old, leaf, (double) rows_written / list_length(old->leaves));
	}
}
