/*
 * Makes a tree of rowsets of a query, in which views, CTEs and functions stand as
 * subqueries.  Each rowset gets its *facts*: a formula that holds for each of its
 * rows, whatever the tables contain.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "reading/walk.h"
#include "table/arguments.h"
#include "table/query.h"

static Rowset *rows_of_from_item(Scope *scope, Node *item);

Rowset *
rowset_begin(QueryWalk *walk, RowsetKind kind)
{
	Rowset *rows = palloc0(sizeof(Rowset));

	rows->kind = kind;
	rows->origins = (Origins){walk->origin_count, walk->origin_count};
	return rows;
}

Rowset *
rowset_end(QueryWalk *walk, Rowset *rows)
{
	rows->origins.end = walk->origin_count;
	return rows;
}

/* Begins a rowset over another one, which it starts out the same as. */
Rowset *
rowset_over(QueryWalk *walk, RowsetKind kind, Rowset *left)
{
	Rowset *rows = rowset_begin(walk, kind);

	rows->origins.first = left->origins.first;
	rows->left = left;
	rows->facts = left->facts;
	return rows;
}

/* Walks expressions that decide which rows there are, or in which order. */
static void
walk_choosing(Scope *scope, List *expressions)
{
	Known *all = known_from(InvalidOid, known_of_each(scope, expressions));

	known_mark_used(all);
	scope->walk->day_picks |= all->uses_day;
}

/* What holds of the rows that pass a WHERE, ON or HAVING. */
static const Formula *
walk_condition(Scope *scope, Node *condition)
{
	Known *known;
	ListCell *cell;

	if (condition == NULL)
		return NULL;
	known = known_of(scope, condition);
	known_mark_used(known);
	scope->walk->day_picks |= known->uses_day;
	note_picking(scope->walk, known);
	note_filtering(known);
	foreach (cell, known->sublinks)
		((Sublink *) lfirst(cell))->only_matches_count = true;
	return known->if_true;
}

Rowset *
rows_of_subquery(Scope *scope, Query *query)
{
	return rows_of_query((Scope){scope->walk, query, scope, scope->in_function, scope->arguments});
}

static Rowset *
rows_of_cte(Scope *scope, RangeTblEntry *entry)
{
	CommonTableExpr *cte;

	if (entry->self_reference || is_over_budget(scope->walk))
		return rowset_begin(scope->walk, ROWS_JOIN);
	for (Index level = entry->ctelevelsup; level > 0; level--)
		scope = scope->parent;
	cte = query_cte(scope->query, entry->ctename);
	return rows_of_query((Scope){scope->walk, (Query *) cte->ctequery, scope, scope->in_function,
								 scope->arguments, cte->cterecursive});
}

static void
take_values(Scope *scope, Rowset *rows, List *lists)
{
	ListCell *list, *cell;

	foreach (list, lists)
	{
		foreach (cell, (List *) lfirst(list))
		{
			Known *value = known_of(scope, lfirst(cell));

			if (foreach_current_index(list) == 0)
				rows->outputs = lappend(rows->outputs, known_of_any(value->type, NIL));
			known_add_case(list_nth(rows->outputs, foreach_current_index(cell)), NULL, value);
		}
	}
}

/*
 * A column as it is seen from outside its rowset.  There an outer join can make
 * it NULL, which tells nothing of other origins than the rowset's own.
 */
static Known *
known_as_output(const Known *inside, Origins origins)
{
	Known *known = known_copy(inside);

	known->sublinks = NIL;
	known->if_null = formula_forgetting(known->if_null, (Origins){0, origins.first}, NIL);
	if (known->if_null == formula_false())
		known->if_null = NULL;
	return known;
}

static Rowset *
rows_of_entry(Scope *scope, int index)
{
	RangeTblEntry *entry = rt_fetch(index, scope->query->rtable);
	Rowset *rows = rowset_begin(scope->walk, ROWS_JOIN);
	ListCell *cell;

	scope->sublinks = &rows->sublinks;
	if (entry->rtekind == RTE_RELATION)
		rows = rows_of_relation(scope, index, entry);
	else if (entry->rtekind == RTE_SUBQUERY)
		rows = rows_of_subquery(scope, entry->subquery);
	else if (entry->rtekind == RTE_CTE)
		rows = rows_of_cte(scope, entry);
	else if (entry->rtekind == RTE_FUNCTION)
		take_functions(scope, rows, entry);
	else if (entry->rtekind == RTE_VALUES)
		take_values(scope, rows, entry->values_lists);
	else if (entry->rtekind == RTE_TABLEFUNC)
		known_mark_used(known_of_operands(scope, (Node *) entry->tablefunc));
	rowset_end(scope->walk, rows);

	foreach (cell, rows->outputs)
	{
		Known *known = known_as_output(lfirst(cell), rows->origins);

		if (scope->is_nullable)
			known->closed = NULL;
		scope->outputs[index] = lappend(scope->outputs[index], known);
	}
	return rows;
}

static Rowset *
rows_of_side(Scope *scope, Node *item, bool is_nullable)
{
	bool was_nullable = scope->is_nullable;
	Rowset *rows;

	scope->is_nullable |= is_nullable;
	rows = rows_of_from_item(scope, item);
	scope->is_nullable = was_nullable;
	return rows;
}

/* Joins the left side with an item of FROM, or filters it if there is none. */
static Rowset *
rows_of_join(Scope *scope, Rowset *left, Node *right_item, JoinType type, Node *condition)
{
	Rowset *rows = rowset_over(scope->walk, ROWS_JOIN, left);
	const Formula *left_facts = left->facts, *right_facts;

	rows->keeps_left = type == JOIN_LEFT || type == JOIN_FULL;
	rows->keeps_right = type == JOIN_RIGHT || type == JOIN_FULL;
	if (right_item != NULL)
		rows->right = rows_of_side(scope, right_item, rows->keeps_left);
	right_facts = rowset_facts(rows->right);
	scope->sublinks = &rows->sublinks;
	rows->condition = walk_condition(scope, condition);

	if (rows->keeps_left)
		right_facts =
			formula_or(formula_absent(rows->right->origins),
					   formula_and(right_facts, rows->keeps_right ? NULL : rows->condition));
	if (rows->keeps_right)
		left_facts = formula_or(formula_absent(left->origins),
								formula_and(left_facts, rows->keeps_left ? NULL : rows->condition));
	rows->facts = formula_and(left_facts, right_facts);
	if (!rows->keeps_left && !rows->keeps_right)
		rows->facts = formula_and(rows->facts, rows->condition);
	return rowset_end(scope->walk, rows);
}

static Rowset *
rows_of_from_item(Scope *scope, Node *item)
{
	Rowset *rows;
	ListCell *cell;

	check_stack_depth();
	if (IsA(item, RangeTblRef))
		return rows_of_entry(scope, ((RangeTblRef *) item)->rtindex);
	if (IsA(item, JoinExpr))
	{
		JoinExpr *join = (JoinExpr *) item;

		rows = rows_of_side(scope, join->larg,
							join->jointype == JOIN_RIGHT || join->jointype == JOIN_FULL);
		return rows_of_join(scope, rows, join->rarg, join->jointype, join->quals);
	}
	rows = rowset_begin(scope->walk, ROWS_JOIN);
	foreach (cell, castNode(FromExpr, item)->fromlist)
		rows = rows_of_join(scope, rows, lfirst(cell), JOIN_INNER, NULL);
	return rows_of_join(scope, rows, NULL, JOIN_INNER, ((FromExpr *) item)->quals);
}

/* Adds the branches under a node, and returns whether any operation there compares rows. */
static bool
add_branches(Scope *scope, Rowset *rows, Node *node)
{
	SetOperationStmt *operation = (SetOperationStmt *) node;
	bool compares;

	check_stack_depth();
	if (IsA(node, RangeTblRef))
	{
		rows->branches =
			lappend(rows->branches, rows_of_entry(scope, ((RangeTblRef *) node)->rtindex));
		return false;
	}
	compares = add_branches(scope, rows, operation->larg);
	compares |= add_branches(scope, rows, operation->rarg);
	return compares || operation->op != SETOP_UNION || !operation->all;
}

/* Each row is taken to come from one branch, while the variables of the others are NULL. */
static Rowset *
rows_of_set_operation(Scope *scope, SetOperationStmt *operation)
{
	Rowset *rows = rowset_begin(scope->walk, ROWS_UNION);
	bool compares = add_branches(scope, rows, (Node *) operation);
	ListCell *cell, *column, *output;

	rowset_end(scope->walk, rows);
	rows->facts = formula_false();
	foreach (cell, operation->colTypes)
		rows->outputs = lappend(rows->outputs, known_never(lfirst_oid(cell)));
	foreach (cell, rows->branches)
	{
		const Rowset *branch = lfirst(cell);
		const Formula *others_absent =
			formula_and(formula_absent((Origins){rows->origins.first, branch->origins.first}),
						formula_absent((Origins){branch->origins.end, rows->origins.end}));

		rows->facts = formula_or(rows->facts, formula_and(others_absent, branch->facts));
		forboth (column, rows->outputs, output, branch->outputs)
		{
			Known *known = lfirst(column);
			const Known *value = known_as_output(lfirst(output), branch->origins);

			known_add_case(known, formula_present(branch->origins.end - 1), value);
			known->if_null = formula_and(known->if_null, value->if_null);
		}
	}
	if (compares || scope->is_recursive)
		known_mark_used(known_from(InvalidOid, rows->outputs));
	return rows;
}

static bool
lists_entry(List *clauses, const TargetEntry *entry)
{
	return entry->ressortgroupref != 0 &&
		   get_sortgroupref_clause_noerr(entry->ressortgroupref, clauses) != NULL;
}

/* Whether the first of the sort keys, after those that only group, is the entry, ascending. */
static bool
sorts_by(List *keys, int grouping_count, const TargetEntry *entry)
{
	const SortGroupClause *key =
		grouping_count < list_length(keys) ? list_nth(keys, grouping_count) : NULL;

	return key != NULL && key->tleSortGroupRef == entry->ressortgroupref &&
		   same_text(get_opname(key->sortop), "<");
}

static bool
has_function_of_later_rows(Node *node, void *unused)
{
	if (node != NULL && IsA(node, WindowFunc) &&
		strstr(" lead ntile percent_rank cume_dist ",
			   psprintf(" %s ", get_func_name(((WindowFunc *) node)->winfnoid))) != NULL)
		return true;
	return node != NULL && expression_tree_walker(node, has_function_of_later_rows, NULL);
}

/* Which rows a row depends on, under a query's windows, DISTINCT ON and LIMIT. */
typedef enum Dependence
{
	ON_EQUAL_ROWS, /* only on those with the same value in some entry */
	ON_EARLIER_ROWS,
	ON_ANY_ROWS
} Dependence;

static Dependence
dependence_by(const Query *query, const TargetEntry *entry)
{
	const int looks_ahead = FRAMEOPTION_END_UNBOUNDED_FOLLOWING | FRAMEOPTION_END_OFFSET_FOLLOWING;
	Dependence most = ON_EQUAL_ROWS;
	ListCell *cell;

	if (query->limitCount != NULL || query->limitOffset != NULL)
		most = sorts_by(query->sortClause, 0, entry) ? ON_EARLIER_ROWS : ON_ANY_ROWS;
	if (query->hasDistinctOn && !lists_entry(query->distinctClause, entry))
		most = sorts_by(query->sortClause, list_length(query->distinctClause), entry)
				   ? Max(most, ON_EARLIER_ROWS)
				   : ON_ANY_ROWS;
	foreach (cell, query->windowClause)
	{
		const WindowClause *window = lfirst(cell);

		if (!lists_entry(window->partitionClause, entry))
			most = sorts_by(window->orderClause, 0, entry) &&
						   !(window->frameOptions & looks_ahead) &&
						   !has_function_of_later_rows((Node *) query->targetList, NULL)
					   ? Max(most, ON_EARLIER_ROWS)
					   : ON_ANY_ROWS;
	}
	return most;
}

static List *
append_terms(List *terms, const Known *value)
{
	ListCell *cell;

	foreach (cell, value->choices)
		terms = lappend(terms, unconstify(Term *, ((Choice *) lfirst(cell))->term));
	return terms;
}

/* Walks the select list, and what follows it, over the rows that pass WHERE and HAVING. */
static Rowset *
rows_selected(Scope *scope, Rowset *input)
{
	Query *query = scope->query;
	Rowset *rows = rowset_over(scope->walk, ROWS_JOIN, input);
	List *outputs = NIL, *separating_terms = NIL, *backward_variables = NIL;
	ListCell *cell;

	scope->sublinks = &rows->sublinks;
	foreach (cell, query->targetList)
	{
		TargetEntry *entry = lfirst(cell);
		Known *value = query->setOperations != NULL ? list_nth(input->outputs, entry->resno - 1)
													: known_of(scope, (Node *) entry->expr);

		if (entry->ressortgroupref != 0 || expression_returns_set((Node *) entry->expr))
			known_mark_used(value);

		/* A grouping set may put NULL in place of any column. */
		if (query->groupingSets != NIL && (value->variables != NIL || entry->ressortgroupref != 0))
			value = known_from(value->type, list_make1(value));
		if (!entry->resjunk)
			outputs = lappend(outputs, value);
		if (is_traceable(value) && dependence_by(query, entry) == ON_EQUAL_ROWS &&
			!scope->is_recursive)
			separating_terms = append_terms(separating_terms, value);
		if (dependence_by(query, entry) != ON_ANY_ROWS)
			backward_variables = list_concat(backward_variables, value->variables);
	}
	walk_choosing(scope, list_make2(query->limitOffset, query->limitCount));
	foreach (cell, query->windowClause)
		walk_choosing(scope, list_make2(lfirst_node(WindowClause, cell)->startOffset,
										lfirst_node(WindowClause, cell)->endOffset));
	rowset_end(scope->walk, rows);

	if (query->limitCount != NULL || query->limitOffset != NULL || query->hasDistinctOn ||
		query->windowClause != NIL || scope->is_recursive)
	{
		rows = rowset_over(scope->walk, ROWS_BARRIER, rows);
		rows->separating_terms = separating_terms;
		rows->backward_variables = backward_variables;
	}
	rows->outputs = outputs;
	return rows;
}

static bool
has_window_aggregate(Node *node, void *unused)
{
	return node != NULL && ((IsA(node, WindowFunc) && ((WindowFunc *) node)->winagg) ||
							expression_tree_walker(node, has_window_aggregate, NULL));
}

/* As expressions over the query's own tables, not over its joins. */
static List *
grouping_columns(Query *query)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, query->groupingSets == NIL ? query->groupClause : NIL)
	{
		Var *column = (Var *) get_sortgroupclause_expr(lfirst(cell), query->targetList);
		List *behind;

		while (IsA(column, Var) && column->varlevelsup == 0 && column->varattno > 0 &&
			   (behind = expressions_behind(rt_fetch(column->varno, query->rtable))) != NIL)
			column = list_nth(behind, column->varattno - 1);
		columns = lappend(columns, column);
	}
	return columns;
}

/* Whether the query groups by the table's primary key, so that no sum spans two of its rows. */
static bool
keeps_rows_apart(Scope *scope, const TableUse *use)
{
	for (int index = 1; index <= list_length(scope->query->rtable); index++)
	{
		if (scope->tables[index] == use)
			return check_functional_grouping(use->table, index, 0, grouping_columns(scope->query),
											 &(List *){NIL});
	}
	return false;
}

static void
note_summing(Scope *scope, Origins origins)
{
	bool has_window = has_window_aggregate((Node *) scope->query->targetList, NULL);
	ListCell *cell;

	foreach (cell, has_window || scope->query->hasAggs ? scope->walk->uses : NIL)
	{
		TableUse *use = lfirst(cell);

		use->is_summed |=
			origins_include(origins, use->origin) && (has_window || !keeps_rows_apart(scope, use));
	}
}

/* The outline has the scope's first fields, up to "is_recursive". */
Rowset *
rows_of_query(Scope outline)
{
	Scope *scope = &outline;
	Query *query = scope->query;
	Rowset *rows;

	check_stack_depth();
	scope->tables = palloc0((list_length(query->rtable) + 1) * sizeof(TableUse *));
	scope->outputs = palloc0((list_length(query->rtable) + 1) * sizeof(List *));
	if (query->setOperations != NULL)
		rows = rows_of_set_operation(scope, castNode(SetOperationStmt, query->setOperations));
	else
		rows = rows_of_from_item(scope, (Node *) query->jointree);
	scope->facts = rows->facts;
	scope->aggregate_sublinks = &rows->sublinks;
	note_summing(scope, rows->origins);

	/* A total has its row even if no row went into it. */
	if (query->groupingSets != NIL ||
		(query->groupClause == NIL && (query->hasAggs || query->havingQual != NULL)))
	{
		rows = rowset_over(scope->walk, ROWS_BARRIER, rows);
		rows->facts = NULL;
		rows = rowset_over(scope->walk, ROWS_JOIN, rowset_end(scope->walk, rows));
		scope->sublinks = &rows->sublinks;
		walk_condition(scope, query->havingQual);
		rowset_end(scope->walk, rows);
	}
	else if (query->havingQual != NULL)
		rows = rows_of_join(scope, rows, NULL, JOIN_INNER, query->havingQual);
	rows = rows_selected(scope, rows);

	/* The query's last origin is its own, so that even one without tables can be absent. */
	scope->walk->origin_count++;
	return rowset_end(scope->walk, rows);
}
