/*
 * Surveys a table with its partitions and children.
 *
 * Heaps are read directly, if the role could read all their rows with a query.
 * In every other case a query is run, which also raises the errors.
 *
 * Each partition is locked only while it is read, since years of them would fill
 * the lock table.  The snapshot is thus older than the locks, and finds no rows
 * in a partition that was reloaded in between.  That is checked once each lock is
 * held, and the survey then starts over, with every lock and a new snapshot.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "citus/shards.h"
#include "compat.h"
#include "slice/heap_survey.h"
#include "slice/query_survey.h"
#include "slice/table_survey.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/relation.h"
#include "table/snapshot.h"

typedef enum WalkResult
{
	WALK_DONE,
	WALK_NEEDS_QUERY,
	WALK_NEEDS_SNAPSHOT
} WalkResult;

typedef struct Walk
{
	const SurveyOrder *order;
	List *columns;
	HeapSurvey *heaps;
	List *children_seen; /* a table can inherit from several others */
} Walk;

void
snapshot_replace(void)
{
	PopActiveSnapshot();
	snapshot_push_fresh();
}

static bool
may_read_all_rows(Relation table, List *columns)
{
	Oid relid = RelationGetRelid(table), role = GetUserId();
	ListCell *cell;

	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED ||
		object_aclcheck_schema(RelationGetNamespace(table), role, ACL_USAGE) != ACLCHECK_OK)
		return false;
	if (pg_class_aclcheck(relid, role, ACL_SELECT) == ACLCHECK_OK)
		return true;
	foreach (cell, columns)
	{
		if (pg_attribute_aclcheck(relid, column_require(table, lfirst(cell))->attnum, role,
								  ACL_SELECT) != ACLCHECK_OK)
			return false;
	}
	return columns != NIL;
}

/* The day of a range bound, or "open" if it is not one. */
static DateADT
day_of_bound(DayColumn *key, PartitionBoundInfo bounds, int place, DateADT open)
{
	DateADT day;

	if (bounds->kind[place][0] != PARTITION_RANGE_DATUM_VALUE ||
		!day_column_try_read(key, bounds->datums[place][0], &day))
		return open;
	return day;
}

/* Whether the partition that ends at the given bound may have rows of the days. */
static bool
range_may_hold(DayColumn *key, PartitionBoundInfo bounds, int upper, DayRange days)
{
	DateADT first = day_of_bound(key, bounds, upper - 1, DATEVAL_NOBEGIN);
	DateADT last = day_of_bound(key, bounds, upper, DATEVAL_NOEND);

	/* Where clocks go back across midnight, a later instant has an earlier day. */
	int slack = key->type == DAY_TYPE_TIMESTAMPTZ;

	/* Text sorts by day only within one year and format, which its first five bytes give. */
	if (key->type == DAY_TYPE_TEXT &&
		(DATE_NOT_FINITE(first) || DATE_NOT_FINITE(last) ||
		 strncmp(TextDatumGetCString(bounds->datums[upper - 1][0]),
				 TextDatumGetCString(bounds->datums[upper][0]), 5) != 0))
		return true;

	/* Values that are no day lie at the open ends, or anywhere among integers and texts. */
	if (days.first == NO_DAY_SLICE && (DATE_NOT_FINITE(last) || key->type == DAY_TYPE_TEXT ||
									   key->type == DAY_TYPE_INT4 || key->type == DAY_TYPE_INT8))
		return true;
	return (int64) first - slack <= days.last && (int64) last + slack >= days.first;
}

/* The OIDs of the partitions that may have rows of the days. */
static List *
partitions_for(const SurveyOrder *order, Relation parent)
{
	PartitionDesc partitions = RelationGetPartitionDesc(parent, true);
	PartitionBoundInfo bounds = partitions->boundinfo;
	const char *name = order->slicing.day_column;
	bool prunes = bounds != NULL && name != NULL && same_text(name, day_partition_key(parent));
	bool *is_wanted = palloc0(sizeof(bool) * partitions->nparts);
	DayRange days = order->days;
	List *wanted = NIL;
	DayColumn key;

	/* A version of any age may have been closed on one of the days. */
	if (order->slicing.end_column != NULL)
		days.first = DATEVAL_NOBEGIN;
	if (prunes)
		day_column_init(&key, parent, name, order->slicing.zone);
	for (int i = 0; prunes && i < bounds->ndatums; i++)
	{
		DateADT day;

		if (bounds->indexes[i] < 0)
			continue;
		if (bounds->strategy == PARTITION_STRATEGY_RANGE)
			is_wanted[bounds->indexes[i]] = range_may_hold(&key, bounds, i, days);
		else
		{
			if (!day_column_try_read(&key, bounds->datums[i][0], &day))
				day = NO_DAY_SLICE;
			is_wanted[bounds->indexes[i]] |= day >= days.first && day <= days.last;
		}
	}
	for (int i = 0; i < partitions->nparts; i++)
	{
		if (!prunes || is_wanted[i] || i == bounds->default_index || i == bounds->null_index)
			wanted = lappend_oid(wanted, partitions->oids[i]);
	}
	return wanted;
}

/* The transaction that made the child a part of the parent, and so brought it all its rows. */
static TransactionId
attached_by(Oid child, Oid parent)
{
	Relation inherits = table_open(InheritsRelationId, AccessShareLock);
	TransactionId xid = InvalidTransactionId;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(child));
	scan = systable_beginscan(inherits, InheritsRelidSeqnoIndexId, true,
							  IsolationUsesXactSnapshot() ? NULL : GetActiveSnapshot(), 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		if (((Form_pg_inherits) GETSTRUCT(tuple))->inhparent == parent)
			xid = HeapTupleHeaderGetRawXmin(tuple->t_data);
	}
	systable_endscan(scan);
	table_close(inherits, AccessShareLock);
	return xid;
}

static bool
was_reloaded(Oid relid)
{
	return snapshot_is_overtaken(GetActiveSnapshot()) && snapshot_predates_storage(relid);
}

static WalkResult walk_table(Walk *walk, Relation table, TransactionId attached);

static WalkResult
walk_child(Walk *walk, Oid relid, Relation parent, TransactionId parent_attached)
{
	Relation child = try_relation_open(relid, AccessShareLock);
	TransactionId attached = attached_by(relid, RelationGetRelid(parent));
	WalkResult result = WALK_DONE;

	if (child == NULL || !TransactionIdIsValid(attached))
		result =
			snapshot_is_overtaken(GetActiveSnapshot()) ? WALK_NEEDS_SNAPSHOT : WALK_NEEDS_QUERY;
	else if (!RELATION_IS_OTHER_TEMP(child))
		result =
			walk_table(walk, child, heap_survey_later_xid(walk->heaps, attached, parent_attached));
	if (child != NULL)
		relation_close(child, AccessShareLock);
	return result;
}

static WalkResult
walk_table(Walk *walk, Relation table, TransactionId attached)
{
	bool is_partitioned = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
	WalkResult result = WALK_DONE;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!is_partitioned)
	{
		if (!heap_can_be_surveyed(table, walk->columns))
			return WALK_NEEDS_QUERY;
		if (was_reloaded(RelationGetRelid(table)))
			return WALK_NEEDS_SNAPSHOT;
		heap_survey_add(walk->heaps, table, attached);
	}
	foreach (cell, is_partitioned ? partitions_for(walk->order, table)
								  : find_inheritance_children(RelationGetRelid(table), NoLock))
	{
		if (!is_partitioned && list_member_oid(walk->children_seen, lfirst_oid(cell)))
			continue;
		if (!is_partitioned)
			walk->children_seen = lappend_oid(walk->children_seen, lfirst_oid(cell));
		result = walk_child(walk, lfirst_oid(cell), table, attached);
		if (result != WALK_DONE)
			break;
	}
	return result;
}

static List *
survey_by_query(const SurveyOrder *order)
{
	bool reads_shards = false, is_stale = false;
	ListCell *cell, *part;

	lock_for_reading(order->slicing.table);
	foreach (cell, source_tables(order->slicing.table))
	{
		reads_shards |= is_sharded(lfirst_oid(cell));
		foreach (part, find_all_inheritors(lfirst_oid(cell), NoLock, NULL))
			is_stale = is_stale || was_reloaded(lfirst_oid(part));
	}
	if (is_stale)
		snapshot_replace();
	if (reads_shards && order->slicing.end_column == NULL)
	{
		shards_share_settings();
		return query_survey_on_workers(order);
	}
	return query_survey(order);
}

List *
table_survey(const SurveyOrder *order)
{
	Relation table = relation_open(order->slicing.table, NoLock);
	List *columns = survey_columns(order);
	WalkResult result = WALK_NEEDS_QUERY;
	Walk walk;

	/* Only a query takes the predicate locks that SERIALIZABLE needs. */
	if (!order->by_index && !IsolationIsSerializable() && may_read_all_rows(table, columns))
		result = WALK_NEEDS_SNAPSHOT;
	while (result == WALK_NEEDS_SNAPSHOT)
	{
		walk = (Walk){order, columns, heap_survey_begin(order, table)};
		result = walk_table(&walk, table, InvalidTransactionId);
		if (result == WALK_NEEDS_SNAPSHOT)
		{
			lock_for_reading(RelationGetRelid(table));
			snapshot_replace();
		}
	}
	relation_close(table, NoLock);
	return result == WALK_DONE ? heap_survey_end(walk.heaps) : survey_by_query(order);
}
