/* Adds up the slices of a view's branches. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "optimizer/optimizer.h"
#include "utils/syscache.h"

#include "citus/shards.h"
#include "slice/query_survey.h"
#include "slice/slicer.h"
#include "slice/view_survey.h"
#include "table/subtransaction.h"

/* Proofs make an idle look cheaper still, but writes to rows outside the view spoil them. */
#define QUICK_QUERY_SCANS 0.1

typedef struct ViewWalk
{
	const SurveyOrder *order;
	SliceSums *sums;
	WalkResult result;
} ViewWalk;

/* By the last ANALYZE, so that no partition has to be locked. */
static Cost
scan_cost(Oid table)
{
	Cost cost = 0;
	ListCell *cell;

	foreach (cell, find_all_inheritors(table, NoLock, NULL))
	{
		HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_class part = tuple ? (Form_pg_class) GETSTRUCT(tuple) : NULL;

		if (part == NULL)
			continue;
		if (part->relpages > 0)
			cost += part->relpages * seq_page_cost + part->reltuples * cpu_tuple_cost;
		ReleaseSysCache(tuple);
	}
	return cost;
}

/* Planning locks every partition that it cannot prune, so it is done only if there is a filter. */
static bool
query_is_better(const SurveyOrder *order, List *branches)
{
	bool filters = order->days.first > FIRST_DAY;
	List *tables = NIL;
	Cost scan = 0;
	ListCell *cell;

	foreach (cell, branches)
	{
		ViewBranch *branch = lfirst(cell);

		if (!OidIsValid(branch->table))
			continue;
		if (is_sharded(branch->table))
			return true;
		filters |= branch->conditions != NIL;
		tables = lappend_oid(tables, branch->table);
	}
	if (!filters)
		return false;
	foreach (cell, tables)
		scan += scan_cost(lfirst_oid(cell));
	return query_survey_cost(order) < scan * QUICK_QUERY_SCANS;
}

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
	result = walk_heaps(&order, &slices);

	/* Or else an equal branch would insert the same proofs again. */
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
	List *branches = view_branches(walk->order->slicing.table, survey_columns(walk->order));

	if (branches == NIL || query_is_better(walk->order, branches))
		walk->result = WALK_NEEDS_QUERY;
	for (int i = 0; i < list_length(branches) && walk->result == WALK_DONE; i++)
		walk->result = walk_branch(walk, list_nth(branches, i));
	return true;
}

/* A query would wait for the same locks again. */
static bool
is_lock_failure(int code)
{
	return code == ERRCODE_LOCK_NOT_AVAILABLE ||
		   ERRCODE_TO_CATEGORY(code) == ERRCODE_TRANSACTION_ROLLBACK;
}

/* An expression may fail on a row that the planner would have passed over, so a query decides. */
WalkResult
walk_view(const SurveyOrder *order, List **slices)
{
	ViewWalk walk = {order, slice_sums_create(), WALK_DONE};
	ErrorData *error;

	if (IsInParallelMode())
		return WALK_NEEDS_QUERY;
	error = run_in_subtransaction(walk_branches, &walk);
	if (error != NULL && is_lock_failure(error->sqlerrcode))
		ReThrowError(error);
	*slices = slice_sums_take(walk.sums, order->days);
	return error == NULL ? walk.result : WALK_NEEDS_QUERY;
}
