/* What the planner needs to know of a query, to use a behavior index for it. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "behavior/countable.h"
#include "behavior/packed_call.h"

static List *
aggregate_calls(PlannerInfo *root)
{
	if (!root->parse->hasAggs)
		return NIL;
	return list_concat_unique(
		NIL, pull_var_clause((Node *) list_make2(root->processed_tlist, root->parse->havingQual),
							 PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS |
								 PVC_INCLUDE_PLACEHOLDERS));
}

const UserAggregate *
user_aggregate_called(const Node *call)
{
	Oid transition;

	return IsA(call, Aggref) ? user_aggregate_of(((const Aggref *) call)->aggfnoid, &transition)
							 : NULL;
}

bool
asks_about_users(PlannerInfo *root)
{
	List *calls = aggregate_calls(root);
	ListCell *cell;

	foreach (cell, calls)
		if (user_aggregate_called(lfirst(cell)) != NULL)
			return true;
	return false;
}

List *
call_arguments(const Aggref *call)
{
	return get_tlist_exprs(call->args, false);
}

/* The column that a call has for its users, if their bytes tell them apart, as a pack's do. */
static Var *
user_column(const Node *node)
{
	const UserAggregate *aggregate = user_aggregate_called(node);
	const Aggref *call = (const Aggref *) node;

	if (aggregate == NULL || call->aggdistinct != NIL || call->aggorder != NIL)
		return NULL;

	Node *user = list_nth(call_arguments(call), aggregate->user_arg - 1);
	TokenType type = {exprType(user), exprCollation(user)};

	while (IsA(user, RelabelType))
		user = (Node *) ((RelabelType *) user)->arg;
	if (!IsA(user, Var) || !has_tokens(type.oid) || token_format(type).kind == TOKEN_OPAQUE)
		return NULL;
	return (Var *) user;
}

static Index
safety_rank(const RestrictInfo *condition)
{
	return condition->leakproof && condition->eval_cost.per_tuple < 10 * cpu_operator_cost
			   ? 0
			   : condition->security_level;
}

static bool
runs_before(const RestrictInfo *a, const RestrictInfo *b)
{
	if (safety_rank(a) != safety_rank(b))
		return safety_rank(a) < safety_rank(b);
	return a->eval_cost.per_tuple < b->eval_cost.per_tuple;
}

/* In the order that a scan would have, on which row security and guards against errors rely. */
static List *
ordered_conditions(PlannerInfo *root, const RelOptInfo *table)
{
	List *ordered = NIL;
	ListCell *cell;

	foreach (cell, table->baserestrictinfo)
	{
		int place = list_length(ordered);
		QualCost cost;

		/* This leaves the cost in the RestrictInfo. */
		cost_qual_eval_node(&cost, lfirst(cell), root);
		while (place > 0 && runs_before(lfirst(cell), list_nth(ordered, place - 1)))
			place--;
		ordered = list_insert_nth(ordered, place, lfirst(cell));
	}
	return extract_actual_clauses(ordered, false);
}

/* False if the node is not a plain column. */
static bool
add_column(List **columns, Var *column)
{
	ListCell *cell;

	if (!IsA(column, Var) || column->varattno <= 0)
		return false;
	foreach (cell, *columns)
		if (lfirst_node(Var, cell)->varattno == column->varattno)
			return true;
	*columns = lappend(*columns, column);
	return true;
}

Countable
as_countable(PlannerInfo *root)
{
	const Countable none = {0};
	Countable query = {.calls = aggregate_calls(root)};
	ListCell *cell;
	int table;

	if (query.calls == NIL || root->parse->groupClause != NIL || root->parse->groupingSets != NIL ||
		!bms_get_singleton_member(root->all_baserels, &table) ||
		planner_rt_fetch(table, root)->rtekind != RTE_RELATION)
		return none;
	foreach (cell, query.calls)
	{
		Var *user = user_column(lfirst(cell));

		if (user == NULL || !add_column(&query.columns, user) || list_length(query.columns) > 1)
			return none;
	}
	query.table = find_base_rel(root, table);
	query.conditions = ordered_conditions(root, query.table);

	Node *all = (Node *) list_make2(query.calls, query.conditions);
	List *columns = pull_var_clause(all, PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS);

	if (contain_volatile_functions(all) || contain_subplans(all))
		return none;
	foreach (cell, columns)
		if (!add_column(&query.columns, lfirst(cell)))
			return none;
	return query;
}
