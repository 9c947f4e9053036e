/*
 * Offers the planner the ways to use a behavior index.
 *
 * In a query that calls an aggregate over all users, each table whose index has the needed columns
 * gets a Behavior Index Scan.  That is right under any plan, since it returns the table's rows.
 *
 * If the query is "countable", the scans are costed for handing their packs over, and any
 * aggregation of them is replaced by a Behavior Count.  Partitions, pruning and
 * the rows of heaps are thus left to the plan that PostgreSQL made.
 *
 * No preloading is needed: the planner opens a table's indexes, which loads this library, before it
 * calls either hook.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "behavior/index_am.h"
#include "behavior/index_cost.h"
#include "behavior/index_count.h"
#include "behavior/index_plan.h"
#include "behavior/index_scan.h"
#include "behavior/pack_format.h"

static set_rel_pathlist_hook_type next_scan_hook;
static create_upper_paths_hook_type next_upper_hook;

static int
index_column(const IndexOptInfo *index, AttrNumber attribute)
{
	for (int i = 0; i < index->ncolumns; i++)
		if (index->indexkeys[i] == attribute)
			return i;
	return -1;
}

/* The index's columns that a scan of the table needs.  False if it lacks one. */
static bool
find_scanned_columns(const RelOptInfo *table, const IndexOptInfo *index, List **columns)
{
	Bitmapset *needed = NULL;

	pull_varattnos((Node *) list_make2(table->reltarget->exprs,
									   extract_actual_clauses(table->baserestrictinfo, false)),
				   table->relid, &needed);
	for (int i = -1; (i = bms_next_member(needed, i)) >= 0;)
		*columns =
			lappend_int(*columns, index_column(index, i + FirstLowInvalidHeapAttributeNumber));
	return !list_member_int(*columns, -1);
}

/* The index's columns for those of a countable query, or NIL.  A partition has them by name. */
static List *
counted_columns(PlannerInfo *root, const Countable *query, const IndexOptInfo *index)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, query->columns)
	{
		const Var *column = lfirst(cell);
		const char *name =
			get_attname(planner_rt_fetch(column->varno, root)->relid, column->varattno, false);

		columns = lappend_int(
			columns,
			index_column(index,
						 get_attnum(planner_rt_fetch(index->rel->relid, root)->relid, name)));
	}
	return columns == NIL || linitial_int(columns) != USER_KEY || list_member_int(columns, -1)
			   ? NIL
			   : columns;
}

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *table, CustomPath *path, List *targets, List *conditions,
		  List *children)
{
	CustomScan *scan = makeNode(CustomScan);

	scan->scan.plan.targetlist = targets;
	scan->scan.plan.qual = extract_actual_clauses(conditions, false);
	scan->scan.scanrelid = table->relid;
	scan->flags = path->flags;
	scan->custom_private = path->custom_private;
	scan->methods = &index_scan_methods;
	return &scan->scan.plan;
}

static const CustomPathMethods scan_path_methods = {"Behavior Index Scan", plan_scan};

static Path *
scan_path(RelOptInfo *table, List *private, IndexScanCost cost, int nworkers)
{
	CustomPath *path = makeNode(CustomPath);
	double leader = parallel_leader_participation ? Max(1 - 0.3 * nworkers, 0) : 0;
	double processes = nworkers > 0 ? nworkers + leader : 1;

	path->path = (Path){.type = T_CustomPath,
						.pathtype = T_CustomScan,
						.parent = table,
						.pathtarget = table->reltarget,
						.parallel_aware = nworkers > 0,
						.parallel_safe = table->consider_parallel,
						.parallel_workers = nworkers,
						.rows = clamp_row_est(cost.rows / processes),
						.startup_cost = table->baserestrictcost.startup,
						.total_cost = table->baserestrictcost.startup + cost.of_pages +
									  cost.of_rows / processes};
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->custom_private = private;
	path->methods = &scan_path_methods;
	return &path->path;
}

static void
offer_index(PlannerInfo *root, RelOptInfo *table, const IndexOptInfo *index)
{
	List *columns = NIL;

	if (!asks_about_users(root) || !find_scanned_columns(table, index, &columns))
		return;

	Countable query = as_countable(root);
	List *counted = counted_columns(root, &query, index);
	List *private = list_make3(list_make1_oid(index->indexoid), columns, counted);
	int nworkers =
		compute_parallel_worker(table, table->pages, -1, max_parallel_workers_per_gather);
	IndexScanCost cost;

	if (!cost_index_scan(root, index, &query, counted, &cost))
		return;
	add_path(table, scan_path(table, private, cost, 0));
	if (table->consider_parallel && nworkers > 0)
		add_partial_path(table, scan_path(table, private, cost, nworkers));
}

static void
offer_scans(PlannerInfo *root, RelOptInfo *table, Index number, RangeTblEntry *entry)
{
	ListCell *cell;

	if (next_scan_hook != NULL)
		next_scan_hook(root, table, number, entry);
	if (!enable_indexscan || entry->inh || entry->tablesample != NULL || IS_DUMMY_REL(table) ||
		!bms_is_empty(table->lateral_relids))
		return;
	foreach (cell, table->indexlist)
		if (is_behavior_index(lfirst(cell)))
			offer_index(root, table, lfirst(cell));
}

static Plan *
plan_count(PlannerInfo *root, RelOptInfo *grouped, CustomPath *path, List *targets,
		   List *conditions, List *children)
{
	CustomScan *count = makeNode(CustomScan);
	List *calls = path->path.pathtarget->exprs;
	ListCell *cell;

	count->scan.plan.targetlist = targets;
	count->custom_plans = children;
	count->custom_scan_tlist =
		add_to_flat_tlist(NIL, list_concat_copy(linitial(path->custom_private), calls));
	count->custom_exprs = list_make1(lsecond(path->custom_private));
	foreach (cell, calls)
	{
		const Aggref *call = lfirst(cell);

		count->custom_exprs = lappend(count->custom_exprs, make_ands_implicit(call->aggfilter));
		count->custom_exprs = lappend(count->custom_exprs, call_arguments(call));
	}
	count->methods = &index_count_methods;
	return &count->scan.plan;
}

static const CustomPathMethods count_path_methods = {"Behavior Count", plan_count};

/* Whether index_scans_hand_over() will find a scan in the path's plan. */
static bool
hands_over_packs(const Path *path)
{
	ListCell *cell;

	if (IsA(path, CustomPath))
		return ((const CustomPath *) path)->methods == &scan_path_methods &&
			   list_nth(((const CustomPath *) path)->custom_private, SCAN_COUNTED_COLUMNS) != NIL;
	if (IsA(path, ProjectionPath))
		return hands_over_packs(((const ProjectionPath *) path)->subpath);
	if (IsA(path, AppendPath))
		foreach (cell, ((const AppendPath *) path)->subpaths)
			if (hands_over_packs(lfirst(cell)))
				return true;
	return false;
}

/* A list of paths is in the order of their cost. */
static Path *
cheapest_that_hands_over(List *paths)
{
	ListCell *cell;

	foreach (cell, paths)
		if (hands_over_packs(lfirst(cell)))
			return lfirst(cell);
	return NULL;
}

static const Path *
scans_under(const Path *path)
{
	if (IsA(path, AggPath))
		return scans_under(((const AggPath *) path)->subpath);
	if (IsA(path, GatherPath))
		return scans_under(((const GatherPath *) path)->subpath);
	if (IsA(path, ProjectionPath))
		return scans_under(((const ProjectionPath *) path)->subpath);

	/* Partitions may be aggregated one by one. */
	if (IsA(path, AppendPath))
	{
		ListCell *cell;

		foreach (cell, ((const AppendPath *) path)->subpaths)
			if (hands_over_packs(scans_under(lfirst(cell))))
				return scans_under(lfirst(cell));
	}
	return path;
}

static Path *
aggregate_path(PlannerInfo *root, RelOptInfo *grouped, Path *input, PathTarget *target,
			   AggSplit split, List *having)
{
	AggClauseCosts costs = {0};

	get_agg_clause_costs(root, split, &costs);
	return &create_agg_path(root, grouped, input, target, AGG_PLAIN, split, NIL, having, &costs, 1)
				->path;
}

/* The whole aggregation over the scans, which already bear the cost of counting. */
static Path *
count_path(PlannerInfo *root, RelOptInfo *grouped, const Countable *query, Path *scans,
		   bool is_parallel, List *having)
{
	PathTarget *states = create_empty_pathtarget();
	CustomPath *count = makeNode(CustomPath);
	Path *top = &count->path;
	ListCell *cell;

	foreach (cell, query->calls)
	{
		Aggref *call = copyObject(lfirst_node(Aggref, cell));

		mark_partial_aggref(call, AGGSPLIT_INITIAL_SERIAL);
		add_column_to_pathtarget(states, (Expr *) call, 0);
	}

	Path *partial = aggregate_path(root, grouped, scans, set_pathtarget_cost_width(root, states),
								   AGGSPLIT_INITIAL_SERIAL, NIL);

	count->path = *partial;
	count->path.type = T_CustomPath;
	count->path.pathtype = T_CustomScan;
	count->path.parallel_aware = is_parallel;
	count->custom_paths = list_make1(partial);
	count->custom_private = list_make2(query->columns, query->conditions);
	count->methods = &count_path_methods;
	if (is_parallel)
	{
		double rows = scans->parallel_workers;

		top = &create_gather_path(root, grouped, top, states, NULL, &rows)->path;
	}
	return aggregate_path(root, grouped, top, grouped->reltarget, AGGSPLIT_FINAL_DESERIAL, having);
}

static void
offer_count(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *grouped,
			void *extra)
{
	if (next_upper_hook != NULL)
		next_upper_hook(root, stage, input, grouped, extra);
	if (stage != UPPERREL_GROUP_AGG || input->reloptkind != RELOPT_BASEREL)
		return;

	Path *serial = cheapest_that_hands_over(input->pathlist);
	Path *parallel =
		grouped->consider_parallel ? cheapest_that_hands_over(input->partial_pathlist) : NULL;
	ListCell *cell;

	if (serial == NULL && parallel == NULL)
		return;

	Countable query = as_countable(root);
	List *having = (List *) ((GroupPathExtraData *) extra)->havingQual;

	/* An ordinary aggregation would have those scans return rows, which their cost leaves out. */
	Assert(query.table == input);
	foreach (cell, grouped->pathlist)
		if (hands_over_packs(scans_under(lfirst(cell))))
			grouped->pathlist = foreach_delete_current(grouped->pathlist, cell);
	if (serial != NULL)
		add_path(grouped, count_path(root, grouped, &query, serial, false, having));
	if (parallel != NULL)
		add_path(grouped, count_path(root, grouped, &query, parallel, true, having));
}

void
index_plan_init(void)
{
	RegisterCustomScanMethods(&index_scan_methods);
	RegisterCustomScanMethods(&index_count_methods);
	next_scan_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = offer_scans;
	next_upper_hook = create_upper_paths_hook;
	create_upper_paths_hook = offer_count;
}
