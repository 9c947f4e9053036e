/*
 * Takes a view apart into the tables that it reads row by row.
 *
 * What such a view makes of a block stays the same until the block is written,
 * so it can have proofs as a table does.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "slice/view_branch.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

/* Each use of a column gets a copy of its expression, so nested queries can grow without bound. */
#define MAX_EXPRESSION_NODES 20000

/* Built-in functions that we take for immutable go by these. */
static const char *const settings[] = {"TimeZone", "bytea_output", "extra_float_digits",
									   "quote_all_identifiers", "timezone_abbreviations"};

/* Until a branch is finished, its Vars are the table's own, and its outputs bare expressions. */
static List *branches_of_query(Query *query, List *outer_queries);

/* Whole rows and system columns stay as they are, and are refused if they are needed. */
static Node *
put_in_outputs(Node *node, List *outputs)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Var) && ((Var *) node)->varattno > 0 && outputs != NIL)
		return copyObject(list_nth(outputs, ((Var *) node)->varattno - 1));
	return expression_tree_mutator(node, put_in_outputs, outputs);
}

static bool
exceeds_budget(Node *node, int *nodes_left)
{
	return --*nodes_left < 0 || expression_tree_walker(node, exceeds_budget, nodes_left);
}

static ViewBranch *
branch_create(Oid table)
{
	ViewBranch *branch = palloc0(sizeof(ViewBranch));

	branch->table = table;
	return branch;
}

/* "queries" has the entry's own query first, and then those around it. */
static List *
branches_of_entry(Node *reference, List *queries)
{
	RangeTblEntry *entry;
	CommonTableExpr *cte;

	if (!IsA(reference, RangeTblRef))
		return NIL;
	entry = rt_fetch(((RangeTblRef *) reference)->rtindex, linitial_node(Query, queries)->rtable);
	if (entry->securityQuals != NIL)
		return NIL;
	if (entry->rtekind == RTE_RELATION && entry->inh && entry->tablesample == NULL)
		return list_make1(branch_create(entry->relid));
	if (entry->rtekind == RTE_SUBQUERY)
		return branches_of_query(entry->subquery, queries);
	if (entry->rtekind != RTE_CTE)
		return NIL;
	queries = list_copy_tail(queries, (int) entry->ctelevelsup);
	cte = query_cte(linitial(queries), entry->ctename);
	if (cte->ctematerialized == CTEMaterializeAlways)
		return NIL;
	return branches_of_query(castNode(Query, cte->ctequery), queries);
}

static List *
branches_of_union(Node *part, List *queries)
{
	SetOperationStmt *both = (SetOperationStmt *) part;
	List *left, *right;
	ListCell *cell, *output, *type;

	check_stack_depth();
	if (!IsA(part, SetOperationStmt))
		return branches_of_entry(part, queries);
	if (both->op != SETOP_UNION || !both->all ||
		(left = branches_of_union(both->larg, queries)) == NIL ||
		(right = branches_of_union(both->rarg, queries)) == NIL)
		return NIL;
	left = list_concat(left, right);
	foreach (cell, left)
	{
		forboth (output, ((ViewBranch *) lfirst(cell))->outputs, type, both->colTypes)
			lfirst(output) = coerce_to_common_type(NULL, lfirst(output), lfirst_oid(type), "UNION");
	}
	return left;
}

static bool
works_row_by_row(const Query *query)
{
	return !query->hasAggs && !query->hasWindowFuncs && !query->hasTargetSRFs &&
		   !query->hasSubLinks && !query->hasRecursive && query->groupClause == NIL &&
		   query->groupingSets == NIL && query->havingQual == NULL &&
		   query->distinctClause == NIL && query->limitCount == NULL &&
		   query->limitOffset == NULL && query->rowMarks == NIL &&
		   list_length(query->jointree->fromlist) <= 1;
}

static List *
branches_of_query(Query *query, List *outer_queries)
{
	List *queries = lcons(query, list_copy(outer_queries));
	List *outputs = NIL, *branches;
	int nodes_left = MAX_EXPRESSION_NODES;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!works_row_by_row(query))
		return NIL;
	if (query->setOperations != NULL)
		branches = branches_of_union(query->setOperations, queries);
	else if (query->jointree->fromlist != NIL)
		branches = branches_of_entry(linitial(query->jointree->fromlist), queries);
	else
		branches = list_make1(branch_create(InvalidOid));
	foreach (cell, query->targetList)
		outputs = lappend(outputs, lfirst_node(TargetEntry, cell)->expr);
	foreach (cell, branches)
	{
		ViewBranch *branch = lfirst(cell);

		if (query->jointree->quals != NULL)
			branch->conditions = lappend(branch->conditions,
										 put_in_outputs(query->jointree->quals, branch->outputs));
		branch->outputs = (List *) put_in_outputs((Node *) outputs, branch->outputs);
		if (exceeds_budget((Node *) list_make2(branch->conditions, branch->outputs), &nodes_left))
			return NIL;
	}
	return branches;
}

/* A user's function can be replaced.  The two casts go by the time zone alone. */
static bool
function_may_vary(Oid function, void *unused)
{
	return function >= FirstGenbkiObjectId ||
		   (func_volatile(function) != PROVOLATILE_IMMUTABLE && function != F_DATE_TIMESTAMPTZ &&
			function != F_TIMESTAMP_TIMESTAMPTZ);
}

/* What such a value means can be altered without writing it. */
static bool
type_may_vary(Oid type)
{
	return type_is_rowtype(type) || type == REGCONFIGOID || type == REGDICTIONARYOID;
}

/* Whether the same row might give another value later. */
static bool
may_vary(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_List:
			return expression_tree_walker(node, may_vary, NULL);
		case T_Var:
			return ((Var *) node)->varattno <= 0 || type_may_vary(exprType(node));
		case T_ArrayCoerceExpr:
		case T_ArrayExpr:
		case T_BoolExpr:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_CoerceViaIO:
		case T_CollateExpr:
		case T_Const:
		case T_DistinctExpr:
		case T_FuncExpr:
		case T_MinMaxExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_RelabelType:
		case T_ScalarArrayOpExpr:
		case T_SubscriptingRef:
			return type_may_vary(exprType(node)) ||
				   check_functions_in_node(node, function_may_vary, NULL) ||
				   expression_tree_walker(node, may_vary, NULL);
		default:
			return true;
	}
}

/* Partitions have their columns in other places, so inputs go by name. */
static Node *
number_inputs(Node *node, ViewBranch *branch)
{
	Var *column = (Var *) node;
	char *name;
	int place = 0;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, number_inputs, branch);
	name = get_attname(branch->table, column->varattno, false);
	branch->inputs = names_union(branch->inputs, list_make1(name));
	while (strcmp(list_nth(branch->inputs, place), name) != 0)
		place++;
	return (Node *) makeVar(1, (AttrNumber) (place + 1), column->vartype, column->vartypmod,
							column->varcollid, 0);
}

static bool
finish_branch(ViewBranch *branch, List *columns)
{
	List *both = list_make2(branch->conditions, branch->outputs);
	ListCell *output, *name;

	if (may_vary((Node *) both, NULL))
		return false;
	both = (List *) expression_planner((Expr *) number_inputs((Node *) both, branch));
	convert_saop_to_hashed_saop((Node *) both);
	branch->conditions = linitial(both);
	branch->outputs = lsecond(both);
	forboth (output, branch->outputs, name, columns)
		lfirst(output) = makeTargetEntry(
			lfirst(output), (AttrNumber) (foreach_current_index(output) + 1), lfirst(name), false);
	return true;
}

List *
view_branches(Oid view, List *columns)
{
	char *sql = psprintf("SELECT %s FROM %s", names_to_sql(columns, ""), relation_sql_name(view));
	List *branches = branches_of_query(linitial(pg_rewrite_query(query_analyze(sql, NULL))), NIL);
	ListCell *cell;

	foreach (cell, branches)
	{
		if (!finish_branch(lfirst(cell), columns))
			return NIL;
	}

	/* This runs only to raise the errors of missing rights, on the view or under it. */
	if (branches != NIL)
		query_stream(&(QueryStream){.sql = psprintf("%s WHERE false", sql)});
	return branches;
}

TupleDesc
view_branch_columns(const ViewBranch *branch)
{
	return ExecTypeFromTL(branch->outputs);
}

char *
view_branch_text(const ViewBranch *branch)
{
	List *inputs = NIL, *values = NIL;
	ListCell *cell;

	foreach (cell, branch->inputs)
		inputs = lappend(inputs, makeString(lfirst(cell)));
	for (int i = 0; i < lengthof(settings); i++)
		values = lappend(values, makeString(pstrdup(GetConfigOption(settings[i], false, false))));
	return nodeToString(list_make4(inputs, branch->conditions, branch->outputs, values));
}

ViewBranch *
view_branch_from_text(Oid table, const char *text)
{
	List *parts = stringToNode(text);
	ViewBranch *branch = branch_create(table);
	ListCell *cell;

	foreach (cell, linitial(parts))
		branch->inputs = lappend(branch->inputs, strVal(lfirst(cell)));
	branch->conditions = lsecond(parts);
	branch->outputs = lthird(parts);
	return branch;
}
