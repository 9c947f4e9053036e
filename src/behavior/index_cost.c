/*
 * What a Behavior Index Scan costs, including the counting of the packs that it hands over.
 *
 * Statistics would say nothing of the writes since the last VACUUM, which decide how much of the
 * heap is read.  So this asks the index's root and the visibility map.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/visibilitymap.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "behavior/index_cost.h"
#include "behavior/pack_term.h"

/* A block that was not all visible when it was packed shows no sign of having been written since.
 */
#define CHANGED_IF_NEVER_VISIBLE 0.25

typedef struct TermCosting
{
	PlannerInfo *root;
	uint8 code_bits[MaxHeapAttributeNumber + 1]; /* by the attributes of the query's table */
	double pack_rows;
} TermCosting;

static Cost
term_cost(const TermCosting *costing, List *expressions, bool is_condition)
{
	QualCost cost;

	if (!term_runs_for_each_row(expressions, is_condition, costing->code_bits, costing->pack_rows))
		return 0;
	cost_qual_eval_node(&cost, (Node *) expressions, costing->root);
	return cpu_operator_cost + cost.per_tuple;
}

static Cost
conditions_cost(const TermCosting *costing, List *conditions)
{
	Cost cost = 0;
	ListCell *cell;

	foreach (cell, conditions)
		cost += term_cost(costing, list_make1(lfirst(cell)), true);
	return cost;
}

/* For a row that passes the WHERE. */
static Cost
call_cost(const TermCosting *costing, const Aggref *call)
{
	const UserAggregate *aggregate = user_aggregate_called((const Node *) call);
	List *others = call_arguments(call);
	Node *time = list_nth(others, aggregate->time_arg - 1);

	Assert(aggregate->user_arg < aggregate->time_arg);
	others = list_delete_nth_cell(others, aggregate->time_arg - 1);
	others = list_delete_nth_cell(others, aggregate->user_arg - 1);
	return conditions_cost(costing, make_ands_implicit(call->aggfilter)) +
		   (IsA(time, Var) ? 0 : term_cost(costing, list_make1(time), false)) +
		   term_cost(costing, others, false);
}

/*
 * Of all the table's rows, if they were packed.  Other scans leave the cost of arguments to the
 * aggregate above them, where it is no less.  So here it counts only up to what those pay to return
 * a row, which is still enough to call for workers.
 */
static Cost
counting_cost(PlannerInfo *root, const RelOptInfo *table, const Countable *query, List *counted,
			  const IndexRoot *stored)
{
	TermCosting costing = {root, .pack_rows = table->tuples};
	Cost per_passing_row = 0;
	ListCell *column, *number, *call;

	forboth (column, query->columns, number, counted)
	{
		costing.code_bits[lfirst_node(Var, column)->varattno] =
			stored->code_bits[lfirst_int(number)];
	}
	foreach (call, query->calls)
		per_passing_row += call_cost(&costing, lfirst(call));
	return table->tuples * (cpu_operator_cost + conditions_cost(&costing, query->conditions)) +
		   table->rows * Min(per_passing_row, cpu_tuple_cost);
}

bool
cost_index_scan(PlannerInfo *root, const IndexOptInfo *index, const Countable *query, List *counted,
				IndexScanCost *cost)
{
	const RelOptInfo *table = index->rel;
	Relation opened = index_open(index->indexoid, NoLock);
	Relation heap = table_open(opened->rd_index->indrelid, NoLock);
	IndexRoot stored = root_read(opened);
	bool applies = stored.covered_blocks > 0 && stored.heap_file == stampable_file(heap);
	BlockNumber visible_blocks = 0;

	if (applies)
		visibilitymap_count(heap, &visible_blocks, NULL);
	table_close(heap, NoLock);
	index_close(opened, NoLock);
	if (!applies)
		return false;

	/* These are shares of the table. */
	double covered = Min((double) stored.covered_blocks / Max(table->pages, 1), 1);
	double unfetched = Min((double) visible_blocks / Max(table->pages, 1), covered);
	double once_visible = Min((double) stored.visible_blocks / Max(table->pages, 1), covered);
	double usable =
		unfetched + (covered - Max(once_visible, unfetched)) * (1 - CHANGED_IF_NEVER_VISIBLE);
	double handed_over = counted == NIL ? 0 : usable;

	/* Fetching a block for its LSN counts as half of reading it. */
	cost->of_pages =
		(table->pages * (1 - usable + (covered - unfetched) / 2) + index->pages * usable) *
		seq_page_cost;
	cost->of_rows =
		table->tuples * (1 - handed_over) * (cpu_tuple_cost + table->baserestrictcost.per_tuple);
	if (counted != NIL)
		cost->of_rows += handed_over * counting_cost(root, table, query, counted, &stored);
	cost->rows = table->rows * (1 - handed_over);
	return true;
}
