/*
 * Surveys a table with its partitions and children.
 *
 * Heaps are read directly, if the role could read all their rows with a query.
 * So are those under a view that makes each row from one of theirs.  In every
 * other case a query is run, which also raises the errors.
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
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "citus/shards.h"
#include "compat.h"
#include "slice/heap_survey.h"
#include "slice/query_survey.h"
#include "slice/slicer.h"
#include "slice/table_survey.h"
#include "table/day_pruning.h"
#include "table/relation.h"
#include "table/snapshot.h"
#include "table/subtransaction.h"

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
may_read_all_rows(Oid relid, List *columns)
{
	Oid role = GetUserId();
	ListCell *cell;

	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED ||
		object_aclcheck_schema(get_rel_namespace(relid), role, ACL_USAGE) != ACLCHECK_OK)
		return false;
	if (pg_class_aclcheck(relid, role, ACL_SELECT) == ACLCHECK_OK)
		return true;
	foreach (cell, columns)
	{
		if (pg_attribute_aclcheck(relid, get_attnum(relid, lfirst(cell)), role, ACL_SELECT) !=
			ACLCHECK_OK)
			return false;
	}
	return columns != NIL;
}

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
	const char *day_column = order->slicing.day_column;

	/* Reading the bounds of partitions costs a third as much as visiting them. */
	if (parent->rd_rel->relkind != RELKIND_PARTITIONED_TABLE ||
		(days.first == DATEVAL_NOBEGIN && days.last == DATEVAL_NOEND))
		return find_inheritance_children(RelationGetRelid(parent), NoLock);

	/* A version of any age may have been closed on one of the days. */
	if (order->slicing.end_column != NULL)
		days.first = DATEVAL_NOBEGIN;
	if (order->branch != NULL)
		day_column = view_branch_input(order->branch, day_column);
	return partitions_for_days(parent, day_column, order->slicing.zone, days);
}

static bool
was_reloaded(Oid relid)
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
		if (was_reloaded(RelationGetRelid(table)))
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

static WalkResult
walk_heaps(const SurveyOrder *order, List **slices)
{
	Relation table = relation_open(order->slicing.table, NoLock);
	Walk walk = {order, survey_inputs(order), heap_survey_begin(order, table)};
	WalkResult result = walk_table(&walk, table, InvalidTransactionId);

	*slices = heap_survey_end(walk.heaps);
	relation_close(table, NoLock);
	return result;
}

typedef struct ViewWalk
{
	const SurveyOrder *order;
	List *branches;
	SliceSums *sums;
	WalkResult result;
} ViewWalk;

static WalkResult
walk_branch(ViewWalk *walk, ViewBranch *branch)
{
	SurveyOrder order = *walk->order;
	WalkResult result;
	List *slices;
	ListCell *cell;

	order.slicing.table = branch->table;
	order.branch = branch;
	if (!OidIsValid(branch->table))
	{
		slicer_add(slicer_create(&order, CreateTemplateTupleDesc(0)), walk->sums, NULL, NULL, 0);
		return WALK_DONE;
	}
	if (is_sharded(branch->table))
		return WALK_NEEDS_QUERY;
	result = walk_heaps(&order, &slices);

	/* An equal branch must find the proofs of this one. */
	CommandCounterIncrement();

	/* A row can enter a view without being new in its table, so transaction IDs are left out. */
	foreach (cell, slices)
	{
		Slice *slice = lfirst(cell);

		slice->newest_xid = slice->horizon = slice->origin = 0;
		slice_sums_add(walk->sums, slice);
	}
	return result;
}

static bool
walk_branches(void *state)
{
	ViewWalk *walk = state;

	for (int i = 0; i < list_length(walk->branches) && walk->result == WALK_DONE; i++)
		walk->result = walk_branch(walk, list_nth(walk->branches, i));
	return true;
}

/* An expression may fail on a row that the planner would have passed over, so a query decides. */
static WalkResult
walk_view(const SurveyOrder *order, List *branches, List **slices)
{
	ViewWalk walk = {order, branches, slice_sums_create(), WALK_DONE};
	ErrorData *error = run_in_subtransaction(walk_branches, &walk);

	if (error != NULL && ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION)
		ReThrowError(error);
	*slices = slice_sums_take(walk.sums, order->days);
	return error == NULL ? walk.result : WALK_NEEDS_QUERY;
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
	Oid table = order->slicing.table;
	List *columns = survey_columns(order), *branches = NIL, *slices = NIL;
	WalkResult result;

	/* Only a query takes the predicate locks that SERIALIZABLE needs. */
	if (order->by_index || IsolationIsSerializable() || !may_read_all_rows(table, columns))
		return survey_by_query(order);
	if (get_rel_relkind(table) == RELKIND_VIEW && !IsInParallelMode())
		branches = view_branches(table, columns);
	for (;;)
	{
		result = branches ? walk_view(order, branches, &slices) : walk_heaps(order, &slices);
		if (result != WALK_NEEDS_SNAPSHOT)
			return result == WALK_DONE ? slices : survey_by_query(order);
		lock_for_reading(table);
		snapshot_replace();
	}
}
