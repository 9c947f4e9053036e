/*
 * Surveys the heaps of a table, its partitions and its children.
 *
 * Each partition is locked only until it has been read, since years of them would
 * fill the lock table.  The snapshot is thus older than the locks, and finds no rows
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
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "slice/heap_survey.h"
#include "slice/heap_walk.h"
#include "table/day_pruning.h"
#include "table/snapshot.h"

typedef struct Walk
{
	const SurveyOrder *order;
	List *columns;
	HeapSurvey *heaps;
	List *children_seen; /* a table can inherit from several others */
} Walk;

/* The transaction that made a child a part of its parent, and so brought it all its rows. */
typedef struct Attachment
{
	Oid child; /* first, for oid_cmp() */
	TransactionId xid;
} Attachment;

/* Returns their number.  They are in order of child. */
static int
find_attachments(Oid parent, Attachment **attachments)
{
	Relation inherits = table_open(InheritsRelationId, AccessShareLock);
	StringInfoData found;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	initStringInfo(&found);
	ScanKeyInit(&key, Anum_pg_inherits_inhparent, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(parent));
	scan = systable_beginscan(inherits, InheritsParentIndexId, true,
							  IsolationUsesXactSnapshot() ? NULL : GetActiveSnapshot(), 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Attachment attachment = {((Form_pg_inherits) GETSTRUCT(tuple))->inhrelid,
								 HeapTupleHeaderGetRawXmin(tuple->t_data)};

		appendBinaryStringInfo(&found, (char *) &attachment, sizeof(attachment));
	}
	systable_endscan(scan);
	table_close(inherits, AccessShareLock);
	*attachments = (Attachment *) found.data;
	qsort(found.data, found.len / sizeof(Attachment), sizeof(Attachment), oid_cmp);
	return (int) (found.len / sizeof(Attachment));
}

static List *
children_to_walk(const SurveyOrder *order, Relation parent)
{
	DayRange days = order->days;

	/* Reading the bounds of partitions costs a third as much as visiting them. */
	if (parent->rd_rel->relkind != RELKIND_PARTITIONED_TABLE || order->branch != NULL ||
		(days.first == DATEVAL_NOBEGIN && days.last == DATEVAL_NOEND))
		return find_inheritance_children(RelationGetRelid(parent), NoLock);

	/* A version of any age may have been closed on one of the days. */
	if (order->slicing.end_column != NULL)
		days.first = DATEVAL_NOBEGIN;
	return partitions_for_days(parent, order->slicing.day_column, order->slicing.zone, days);
}

bool
heap_was_reloaded(Oid relid)
{
	return snapshot_is_overtaken(GetActiveSnapshot()) && snapshot_predates_storage(relid);
}

static WalkResult walk_table(Walk *walk, Relation table, TransactionId attached);

static WalkResult
walk_child(Walk *walk, Oid relid, const Attachment *attachment, TransactionId parent_attached)
{
	WalkResult result = WALK_DONE;
	Relation child;

	/* Whoever we wait for may go on to another partition, so we then hold none. */
	if (!ConditionalLockRelationOid(relid, AccessShareLock))
	{
		heap_survey_flush(walk->heaps);
		LockRelationOid(relid, AccessShareLock);
	}
	child = try_relation_open(relid, NoLock);
	if (child == NULL || attachment == NULL)
		result =
			snapshot_is_overtaken(GetActiveSnapshot()) ? WALK_NEEDS_SNAPSHOT : WALK_NEEDS_QUERY;
	else if (!RELATION_IS_OTHER_TEMP(child))
		result = walk_table(walk, child,
							heap_survey_later_xid(walk->heaps, attachment->xid, parent_attached));
	if (child != NULL)
		relation_close(child, NoLock);
	UnlockRelationOid(relid, AccessShareLock);
	return result;
}

static WalkResult
walk_table(Walk *walk, Relation table, TransactionId attached)
{
	bool is_partitioned = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
	WalkResult result = WALK_DONE;
	Attachment *attachments = NULL;
	int count = 0;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!is_partitioned)
	{
		if (!heap_can_be_surveyed(table, walk->columns))
			return WALK_NEEDS_QUERY;
		if (heap_was_reloaded(RelationGetRelid(table)))
			return WALK_NEEDS_SNAPSHOT;
		heap_survey_add(walk->heaps, table, attached);
	}
	foreach (cell, children_to_walk(walk->order, table))
	{
		if (attachments == NULL)
			count = find_attachments(RelationGetRelid(table), &attachments);
		if (!is_partitioned && list_member_oid(walk->children_seen, lfirst_oid(cell)))
			continue;
		if (!is_partitioned)
			walk->children_seen = lappend_oid(walk->children_seen, lfirst_oid(cell));
		result = walk_child(
			walk, lfirst_oid(cell),
			bsearch(&lfirst_oid(cell), attachments, count, sizeof(Attachment), oid_cmp), attached);
		if (result != WALK_DONE)
			break;
	}
	return result;
}

WalkResult
walk_heaps(const SurveyOrder *order, List **slices)
{
	Relation table = relation_open(order->slicing.table, NoLock);
	Walk walk = {order, survey_inputs(order), heap_survey_begin(order, table)};
	WalkResult result = walk_table(&walk, table, InvalidTransactionId);

	*slices = heap_survey_end(walk.heaps);
	relation_close(table, NoLock);
	return result;
}
