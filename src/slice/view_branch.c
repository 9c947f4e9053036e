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
#include "pgtime.h"
#include "tcop/tcopprot.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "slice/view_branch.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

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
	ListCell *cell;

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
	foreach (cell, linitial_node(Query, queries)->cteList)
	{
		CommonTableExpr *named = lfirst(cell);

		if (strcmp(named->ctename, entry->ctename) == 0)
			return branches_of_query(castNode(Query, named->ctequery), queries);
	}
	return NIL;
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
	}
	return branches;
}

/* A user's function can be replaced.  The two casts go by the time zone, which is in the text. */
static bool
function_may_vary(Oid function, void *unused)
{
	return function >= FirstGenbkiObjectId ||
		   (func_volatile(function) != PROVOLATILE_IMMUTABLE && function != F_DATE_TIMESTAMPTZ &&
			function != F_TIMESTAMP_TIMESTAMPTZ);
}

/* Whether the same row might give another value later. */
static bool
may_vary(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
			return ((Var *) node)->varattno <= 0;
		case T_ArrayCoerceExpr:
		case T_ArrayExpr:
		case T_BoolExpr:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_CoerceViaIO:
		case T_Const:
		case T_DistinctExpr:
		case T_FuncExpr:
		case T_List:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_RelabelType:
		case T_ScalarArrayOpExpr:
			return check_functions_in_node(node, function_may_vary, NULL) ||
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

	/* The executor checks each table against the rights of whichever role reads it. */
	if (branches != NIL)
		query_stream(&(QueryStream){.sql = psprintf("%s WHERE false", sql)});
	return branches;
}

TupleDesc
view_branch_columns(const ViewBranch *branch)
{
	return ExecTypeFromTL(branch->outputs);
}

const char *
view_branch_input(const ViewBranch *branch, const char *output)
{
	ListCell *cell;

	foreach (cell, branch->outputs)
	{
		TargetEntry *entry = lfirst(cell);

		if (same_text(entry->resname, output) && IsA(entry->expr, Var))
			return list_nth(branch->inputs, ((Var *) entry->expr)->varattno - 1);
	}
	return NULL;
}

char *
view_branch_text(const ViewBranch *branch)
{
	List *inputs = NIL;
	ListCell *cell;

	foreach (cell, branch->inputs)
		inputs = lappend(inputs, makeString(lfirst(cell)));
	return nodeToString(list_make4(inputs, branch->conditions, branch->outputs,
								   makeString(pstrdup(pg_get_timezone_name(session_timezone)))));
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
