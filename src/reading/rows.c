/*
 * Finds, for each use of a table in a query, what its rows must satisfy to matter.
 *
 * The query becomes a tree of rowsets, in which views, CTEs and SQL functions
 * stand as subqueries.  On the way up each rowset gets its *facts*: a formula
 * that holds for each of its rows, whatever the tables contain.  On the way down
 * each gets its *demand*: a formula such that adding or removing a row that
 * fails it cannot change the query's result.
 *
 * A demand is made of the conditions above a rowset and the facts of the rowsets
 * beside it, never of its own.  Since none of them depends on the data, all the
 * rows that fail their demands can be removed together.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_class.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/functions.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "compat.h"
#include "reading/names.h"
#include "reading/walk.h"

/* Each mention of a CTE, view or function is walked anew, so a short query can be huge. */
#define MAX_ORIGINS 4000

typedef enum RowsetKind
{
	ROWS_TABLE,
	ROWS_JOIN,	 /* also a filter, which has no right side; or has no side at all */
	ROWS_UNION,	 /* or any other set operation */
	ROWS_BARRIER /* its rows depend on each other, as under LIMIT or in a window */
} RowsetKind;

struct Rowset
{
	RowsetKind kind;
	Origins origins;
	const Formula *facts;
	List *outputs; /* the Known of its columns, if it is a query */

	TableUse *use;

	Rowset *left; /* also what is behind a barrier */
	Rowset *right;
	bool keeps_left; /* rows without a match are kept, as by LEFT JOIN */
	bool keeps_right;
	const Formula *condition;
	List *sublinks;

	List *branches;
	List *separating_terms; /* rows that differ in one of these do not depend on each other */
};

static Rowset *rows_of_query(Scope outline);
static Rowset *rows_of_from_item(Scope *scope, Node *item);

static Rowset *
rowset_begin(QueryWalk *walk, RowsetKind kind)
{
	Rowset *rows = palloc0(sizeof(Rowset));

	rows->kind = kind;
	rows->origins = (Origins){walk->origin_count, walk->origin_count};
	return rows;
}

static Rowset *
rowset_end(QueryWalk *walk, Rowset *rows)
{
	rows->origins.end = walk->origin_count;
	return rows;
}

/* Begins a rowset over another one, which it starts out the same as. */
static Rowset *
rowset_over(QueryWalk *walk, RowsetKind kind, Rowset *left)
{
	Rowset *rows = rowset_begin(walk, kind);

	rows->origins.first = left->origins.first;
	rows->left = left;
	rows->facts = left->facts;
	return rows;
}

List *
rowset_outputs(const Rowset *rows)
{
	return rows->outputs;
}

const Formula *
rowset_facts(const Rowset *rows)
{
	return rows != NULL ? rows->facts : NULL;
}

static TableUse *
add_use(QueryWalk *walk, Oid table)
{
	TableUse *use = palloc0(sizeof(TableUse));

	use->table = table;
	use->origin = walk->origin_count++;
	walk->uses = lappend(walk->uses, use);
	return use;
}

/* Notes that the tables among these relations are read, in ways that cannot be seen. */
void
use_opaquely(QueryWalk *walk, List *relations)
{
	ListCell *cell;

	foreach (cell, relations)
	{
		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_VIEW)
			add_use(walk, lfirst_oid(cell))->is_opaque = true;
	}
}

static Variable *
make_variable(int origin, AttrNumber attnum, Oid type)
{
	Variable *variable = palloc(sizeof(Variable));

	*variable = (Variable){.origin = origin, .attnum = attnum, .type = day_type_of(type)};
	return variable;
}

static Variable *
variable_of(TableUse *use, AttrNumber attnum, Oid type)
{
	ListCell *cell;

	foreach (cell, use->variables)
	{
		if (((Variable *) lfirst(cell))->attnum == attnum)
			return lfirst(cell);
	}
	use->variables = lappend(use->variables, make_variable(use->origin, attnum, type));
	return llast(use->variables);
}

static List *
known_of_each(Scope *scope, List *expressions)
{
	List *result = NIL;
	ListCell *cell;

	foreach (cell, expressions)
	{
		/* A join has NULL for a column that was dropped. */
		if (lfirst(cell) != NULL)
			result = lappend(result, known_of(scope, lfirst(cell)));
	}
	return result;
}

Known *
known_of_column(Scope *scope, Var *column)
{
	List *expressions, *outputs;
	Known *known;

	for (Index level = column->varlevelsup; level > 0; level--)
		scope = scope->parent;
	if (scope->tables[column->varno] != NULL && column->varattno >= 0)
		return known_of_variable(
			variable_of(scope->tables[column->varno], column->varattno, column->vartype),
			column->vartype);

	expressions = expressions_behind(rt_fetch(column->varno, scope->query->rtable));
	if (expressions != NIL && column->varattno > 0)
		return known_of(scope, list_nth(expressions, column->varattno - 1));
	outputs =
		expressions != NIL ? known_of_each(scope, expressions) : scope->outputs[column->varno];
	if (column->varattno <= 0 || column->varattno > list_length(outputs))
		return known_from(column->vartype, outputs);
	known = known_copy(list_nth(outputs, column->varattno - 1));
	known->type = column->vartype;
	return known;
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
	foreach (cell, known->sublinks)
		((Sublink *) lfirst(cell))->only_matches_count = true;
	return known->if_true;
}

static bool
is_over_budget(QueryWalk *walk)
{
	walk->is_partial |= walk->origin_count > MAX_ORIGINS;
	return walk->is_partial;
}

static bool
any_table_is_hidden(QueryWalk *walk, Origins origins)
{
	ListCell *cell;

	foreach (cell, walk->uses)
	{
		TableUse *use = lfirst(cell);

		if (origins_include(origins, use->origin) &&
			(pg_class_aclcheck(use->table, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
			 check_enable_rls(use->table, InvalidOid, true) != RLS_NONE))
			return true;
	}
	return false;
}

/* Whether each value is a known function of one column, whatever the rest of its row holds. */
static bool
is_traceable(const Known *value)
{
	ListCell *cell;

	foreach (cell, value->choices)
	{
		if (((Choice *) lfirst(cell))->term == NULL)
			return false;
	}
	return value->choices != NIL && !value->is_conditional;
}

/*
 * A view's column as its reader sees it.  Where the view itself may have to be
 * sliced, the value is the view's own variable, which equals what is under it.
 */
static Known *
known_through_view(TableUse *view, AttrNumber attnum, const Known *inner)
{
	Variable *variable = variable_of(view, attnum, inner->type);
	Known *own = known_of_variable(variable, inner->type);
	Known *known = known_copy(inner);

	known->variables = lappend(list_copy(inner->variables), variable);
	if (own->choices != NIL && inner->variables != NIL &&
		(view->hides_tables || !is_traceable(inner)))
	{
		((Choice *) linitial(own->choices))->when = formula_of_order(own, TIME_EQUAL, inner);
		known->choices = own->choices;
		known->is_conditional = false;
		known->if_null = formula_and(inner->if_null, own->if_null);
	}
	return known;
}

static Rowset *
rows_of_relation(Scope *scope, int index, RangeTblEntry *entry)
{
	QueryWalk *walk = scope->walk;
	Rowset *table = rowset_begin(walk, ROWS_TABLE);
	TableUse *use = table->use = add_use(walk, entry->relid);
	Rowset *rows;
	ListCell *cell;

	rowset_end(walk, table);
	if (get_rel_relkind(use->table) != RELKIND_VIEW ||
		list_member_oid(walk->open_views, use->table) || is_over_budget(walk))
	{
		scope->tables[index] = use;
		return table;
	}

	rows = rowset_over(walk, ROWS_JOIN, table);
	walk->open_views = lappend_oid(walk->open_views, use->table);
	rows->right = rows_of_query((Scope){walk, view_query(use->table)});
	walk->open_views = list_delete_last(walk->open_views);
	rows->facts = rows->right->facts;

	use->is_view = true;
	use->inner = rows->right->origins;
	use->outputs = rows->right->outputs;
	use->hides_tables = any_table_is_hidden(walk, use->inner);
	foreach (cell, use->outputs)
		rows->outputs = lappend(
			rows->outputs,
			known_through_view(use, (AttrNumber) (foreach_current_index(cell) + 1), lfirst(cell)));
	return rowset_end(walk, rows);
}

Rowset *
rows_of_subquery(Scope *scope, Query *query)
{
	return rows_of_query((Scope){scope->walk, query, scope, scope->in_function, scope->arguments});
}

static Rowset *
rows_of_cte(Scope *scope, RangeTblEntry *entry)
{
	ListCell *cell;

	if (entry->self_reference || is_over_budget(scope->walk))
		return rowset_begin(scope->walk, ROWS_JOIN);
	for (Index level = entry->ctelevelsup; level > 0; level--)
		scope = scope->parent;
	foreach (cell, scope->query->cteList)
	{
		CommonTableExpr *cte = lfirst(cell);

		if (strcmp(cte->ctename, entry->ctename) == 0)
			return rows_of_query((Scope){scope->walk, (Query *) cte->ctequery, scope,
										 scope->in_function, scope->arguments, cte->cterecursive});
	}
	elog(ERROR, "could not find CTE \"%s\"", entry->ctename);
}

/* An SQL function's one SELECT, if its names and rights are the same here as when it runs. */
static Query *
function_query(FuncExpr *call)
{
	HeapTuple function = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid));
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(function);
	bool isnull;
	Datum stored = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosqlbody, &isnull);
	Node *body = NULL;

	if (form->prolang != SQLlanguageId || form->prosecdef ||
		!heap_attisnull(function, Anum_pg_proc_proconfig, NULL))
		return NULL;
	if (!isnull)
	{
		body = stringToNode(TextDatumGetCString(stored));
		while (body != NULL && IsA(body, List) && list_length((List *) body) == 1)
			body = linitial((List *) body);
	}
	else
	{
		char *sql =
			TextDatumGetCString(SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosrc, &isnull));
		List *statements = pg_parse_query(sql);

		if (list_length(statements) == 1 &&
			IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
			body = (Node *) parse_analyze_withcb(
				linitial(statements), sql, (ParserSetupHook) sql_fn_parser_setup,
				prepare_sql_fn_parse_info(function, (Node *) call, call->inputcollid), NULL);
	}
	if (body == NULL || !IsA(body, Query))
		return NULL;
	return ((Query *) body)->commandType == CMD_SELECT && !((Query *) body)->hasModifyingCTE
			   ? (Query *) body
			   : NULL;
}

/* The rows of an SQL function's body, or NULL if it cannot be followed. */
Rowset *
rows_of_function(Scope *scope, FuncExpr *call, List *arguments)
{
	QueryWalk *walk = scope->walk;
	Query *query;
	Rowset *rows;

	if (call->funcid < FirstNormalObjectId || list_member_oid(walk->open_functions, call->funcid) ||
		is_over_budget(walk) || (query = function_query(call)) == NULL)
		return NULL;
	walk->open_functions = lappend_oid(walk->open_functions, call->funcid);
	rows = rows_of_query((Scope){walk, query, NULL, true, arguments});
	walk->open_functions = list_delete_last(walk->open_functions);
	return rows;
}

/* Whether a function returns its query's columns as they are: none is cast, dropped or unpacked. */
static bool
returns_as_is(FuncExpr *call, List *outputs)
{
	TupleDesc columns = get_expr_result_tupdesc((Node *) call, true);
	bool same = list_length(outputs) == (columns != NULL ? columns->natts : 1);

	for (int i = 0; same && i < list_length(outputs); i++)
		same = ((Known *) list_nth(outputs, i))->type ==
			   (columns != NULL ? TupleDescAttr(columns, i)->atttypid : call->funcresulttype);
	return same;
}

/* Whether the call's first column runs upwards, from its first argument to its second. */
static bool
is_series_of_times(const Known *call)
{
	Const *step;

	if (call->function != F_GENERATE_SERIES_TIMESTAMP_TIMESTAMP_INTERVAL &&
		call->function != F_GENERATE_SERIES_TIMESTAMPTZ_TIMESTAMPTZ_INTERVAL)
		return function_is_ours(call->function, "calendar_days");
	step = known_constant(lthird(call->arguments));
	return step != NULL && DatumGetIntervalP(step->constvalue)->month >= 0 &&
		   DatumGetIntervalP(step->constvalue)->day >= 0 &&
		   DatumGetIntervalP(step->constvalue)->time >= 0;
}

/* Fills in the rows of a call in FROM that stands alone.  Returns what it depends on. */
static Known *
take_set_function(Scope *scope, Rowset *rows, FuncExpr *expression)
{
	Known *call = known_of_bare_call(scope, expression);
	Rowset *body;

	if (is_series_of_times(call))
	{
		const Known *first = linitial(call->arguments), *last = lsecond(call->arguments);
		Known *time = known_of_variable(make_variable(scope->walk->origin_count++, 1, first->type),
										first->type);

		rows->condition = formula_and(formula_of_order(time, TIME_AT_LEAST, first),
									  formula_of_order(time, TIME_AT_MOST, last));
		rows->facts = rows->condition;
		time->uses_day = call->uses_day;
		rows->outputs = list_make1(time);
	}
	else if (call->function == F_UNNEST_ANYARRAY && !type_is_rowtype(call->type))
		rows->outputs = list_make1(known_of_element(linitial(call->arguments)));
	else if (call->function == F_GENERATE_SERIES_INT4_INT4)
		rows->outputs = list_make1(call);
	else if ((body = rows_of_function(scope, expression, call->arguments)) == NULL)
		return known_of_call(scope, expression, call);
	else
	{
		rows->left = body;
		rows->facts = body->facts;
		if (returns_as_is(expression, body->outputs))
			rows->outputs = body->outputs;
		else
			known_mark_used(known_from(InvalidOid, body->outputs));
	}
	return call;
}

/* The columns of a function that returns one value, as fiscal_period($1) does. */
static List *
columns_of_value(Known *value)
{
	TupleDesc columns;
	List *result = NIL;

	if (!type_is_rowtype(value->type))
		return list_make1(value);
	columns = value->closed != NULL ? get_expr_result_tupdesc((Node *) value->closed, true) : NULL;
	for (int i = 0; columns != NULL && i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		Known *known = known_from(column->atttypid, list_make1(value));
		FieldSelect *field = makeNode(FieldSelect);

		field->arg = value->closed;
		field->fieldnum = column->attnum;
		field->resulttype = column->atttypid;
		field->resulttypmod = column->atttypmod;
		field->resultcollid = column->attcollation;
		known->closed = (Expr *) field;
		result = lappend(result, known);
	}
	return result;
}

static void
take_functions(Scope *scope, Rowset *rows, RangeTblEntry *entry)
{
	bool stands_alone = list_length(entry->functions) == 1 && !entry->funcordinality;
	List *calls = NIL;
	Known *other_column;
	ListCell *cell;

	foreach (cell, entry->functions)
	{
		Node *expression = lfirst_node(RangeTblFunction, cell)->funcexpr;

		if (stands_alone && IsA(expression, FuncExpr) && ((FuncExpr *) expression)->funcretset)
		{
			calls = list_make1(take_set_function(scope, rows, (FuncExpr *) expression));
			scope->walk->day_picks |= ((Known *) linitial(calls))->uses_day;
		}
		else
		{
			calls = lappend(calls, known_of(scope, expression));
			if (stands_alone)
				rows->outputs = columns_of_value(linitial(calls));
		}
	}
	other_column = known_from(InvalidOid, calls);
	known_mark_used(other_column);
	while (list_length(rows->outputs) < list_length(entry->eref->colnames))
		rows->outputs = lappend(rows->outputs, other_column);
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

/* Whether rows that differ in this entry are in different windows and DISTINCT ON groups. */
static bool
separates_rows(const Query *query, const TargetEntry *entry)
{
	ListCell *cell;

	if (query->limitCount != NULL || query->limitOffset != NULL ||
		(query->hasDistinctOn && !lists_entry(query->distinctClause, entry)))
		return false;
	foreach (cell, query->windowClause)
	{
		if (!lists_entry(lfirst_node(WindowClause, cell)->partitionClause, entry))
			return false;
	}
	return true;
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
	List *outputs = NIL, *separating_terms = NIL;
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
		if (is_traceable(value) && separates_rows(query, entry) && !scope->is_recursive)
			separating_terms = append_terms(separating_terms, value);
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
	}
	rows->outputs = outputs;
	return rows;
}

/* The outline has the scope's first fields, up to "is_recursive". */
static Rowset *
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

static void pass_demand(Rowset *rows, const Formula *demand);

/*
 * A row on one side of a join matters if it is in a match that matters, or if
 * its match takes away a row of the other side that stood alone and mattered,
 * or if it stands alone itself and matters.
 */
static void
pass_demand_to_side(const Rowset *join, Rowset *side, bool is_kept, const Rowset *other,
					bool other_is_kept, const Formula *demand)
{
	const Formula *alone, *other_alone, *matched;

	if (side == NULL)
		return;
	alone = is_kept ? formula_if_absent(demand, other->origins) : formula_false();
	other_alone = other_is_kept ? formula_if_absent(demand, side->origins) : formula_false();
	matched = formula_and(formula_or(other_alone, demand),
						  formula_and(join->condition, rowset_facts(other)));
	if (alone == demand && other_alone == formula_false())
		matched = formula_false();
	pass_demand(side, formula_or(alone, matched));
}

static void
pass_demand_through_join(Rowset *join, const Formula *demand)
{
	const Formula *context = formula_and(rowset_facts(join->left), rowset_facts(join->right));
	ListCell *cell;

	pass_demand_to_side(join, join->left, join->keeps_left, join->right, join->keeps_right, demand);
	pass_demand_to_side(join, join->right, join->keeps_right, join->left, join->keeps_left, demand);

	context = formula_and(context, join->condition);
	if (!join->keeps_left && !join->keeps_right)
		context = formula_and(context, demand);
	foreach (cell, join->sublinks)
	{
		Sublink *sublink = lfirst(cell);

		pass_demand(sublink->rows,
					formula_and(formula_forgetting(context, sublink->rows->origins, NIL),
								sublink->only_matches_count ? sublink->match : NULL));
	}
}

static void
pass_demand(Rowset *rows, const Formula *demand)
{
	ListCell *cell;

	check_stack_depth();
	switch (rows->kind)
	{
		case ROWS_TABLE:
			rows->use->demand = demand;
			break;
		case ROWS_JOIN:
			pass_demand_through_join(rows, demand);
			break;
		case ROWS_UNION:
			foreach (cell, rows->branches)
			{
				Rowset *branch = lfirst(cell);
				Origins before = {rows->origins.first, branch->origins.first};
				Origins after = {branch->origins.end, rows->origins.end};

				pass_demand(branch, formula_if_absent(formula_if_absent(demand, before), after));
			}
			break;
		case ROWS_BARRIER:
			pass_demand(rows->left,
						formula_forgetting(demand, rows->left->origins, rows->separating_terms));
			break;
	}
}

/* Fills in the walk's uses, with their demands. */
void
walk_query(QueryWalk *walk, Query *query)
{
	Rowset *rows = rows_of_query((Scope){walk, query});

	known_mark_used(known_from(InvalidOid, rows->outputs));
	pass_demand(rows, NULL);
}
