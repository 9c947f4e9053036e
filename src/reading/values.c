/*
 * Works out what is known of a query's expressions, from the leaves up.
 *
 * An expression that is not understood is still walked, for the columns and
 * subqueries in it.  Its Known then says nothing of its value, which is safe.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "reading/walk.h"

/* The operands of one expression, as they are collected. */
typedef struct Operands
{
	Scope *scope;
	List *known;
	bool all_closed;
	bool starts_case; /* the next one is the x of CASE x WHEN */
} Operands;

/* Gives a value that depends on $1, and has no term yet, the best one there is. */
static Known *
known_settled(Scope *scope, Known *known)
{
	DayType type =
		known->choices == NIL && known->uses_day ? day_type_of(known->type) : DAY_TYPE_NONE;
	Notation notation = NOTATION_TIME;
	const TimeSet *times = times_of_some_day();

	if (type == DAY_TYPE_NONE)
		return known;
	if (known->closed != NULL)
		times = times_computed(known->closed, scope->walk->definition, &notation);
	else if (!day_type_is_time(type))
		return known;
	known->choices = only_choice(term_of_times(times, notation));
	return known;
}

static Known *
known_of_constant(Scope *scope, Const *constant)
{
	Known *known = (constant->constisnull ? known_never(constant->consttype)
										  : known_from(constant->consttype, NIL));
	const TimeSet *times;
	Notation notation;

	known->closed = (Expr *) constant;
	if (constant->constisnull)
		return known;
	times = times_of_constant(constant, scope->walk->definition->zone, &notation);
	known->choices = only_choice(term_of_times(times, notation));
	known->if_null = formula_false();
	if (constant->consttype == BOOLOID)
		*(DatumGetBool(constant->constvalue) ? &known->if_false : &known->if_true) =
			formula_false();
	return known;
}

static Known *
known_of_parameter(Scope *scope, Param *parameter)
{
	Known *known;

	if (parameter->paramkind == PARAM_SUBLINK)
		return list_nth(scope->sublink_outputs, parameter->paramid - 1);
	if (scope->in_function && parameter->paramid > list_length(scope->arguments))
		return known_settled(scope, known_from(parameter->paramtype, scope->arguments));
	if (scope->in_function)
		return known_settled(scope, list_nth(scope->arguments, parameter->paramid - 1));
	known = known_from(DATEOID, NIL);
	known->choices = only_choice(term_of_times(times_of_day(), NOTATION_TIME));
	known->if_null = formula_false();
	known->uses_day = true;
	known->closed = (Expr *) parameter;
	return known;
}

Sublink *
add_sublink(Scope *scope, Rowset *rows)
{
	Sublink *sublink = palloc0(sizeof(Sublink));

	sublink->rows = rows;
	*scope->sublinks = lappend(*scope->sublinks, sublink);
	return sublink;
}

/* The value of a subquery or function: the only column of one of its rows. */
Known *
known_of_single_row(Rowset *rows, Oid type)
{
	List *outputs = rows->outputs;
	Known *known;

	if (list_length(outputs) != 1 || ((Known *) linitial(outputs))->type != type)
		return known_from(type, outputs);
	known = known_never(type);
	known_add_case(known, rows->facts, linitial(outputs));
	known->is_conditional = true;
	return known;
}

static Known *
known_of_sublink(Scope *scope, SubLink *link)
{
	Rowset *rows = rows_of_subquery(scope, (Query *) link->subselect);
	Sublink *sublink = add_sublink(scope, rows);
	List *outer_outputs = scope->sublink_outputs;
	Known *known = known_from(exprType((Node *) link), NIL);
	Known *test;

	switch (link->subLinkType)
	{
		case EXISTS_SUBLINK:
			known->if_true = rows->facts;
			return known;
		case EXPR_SUBLINK:
			return known_of_single_row(rows, known->type);
		case ARRAY_SUBLINK:
			return known_from(known->type, rows->outputs);
		default:
			break;
	}
	scope->sublink_outputs = rows->outputs;
	test = known_of(scope, link->testexpr);
	scope->sublink_outputs = outer_outputs;
	known_depend_on(known, test);
	if (link->subLinkType == ANY_SUBLINK)
	{
		known->if_true = formula_and(rows->facts, test->if_true);
		known->sublinks = list_make1(sublink);
		sublink->match = test->if_true;
	}
	return known;
}

/* Collects an operand's Known, and returns its closed form to build its parent's from. */
static Node *
collect_operand(Node *node, Operands *operands)
{
	Known *known;

	if (node == NULL)
		return NULL;
	if (IsA(node, List) || IsA(node, CaseWhen) || IsA(node, TargetEntry) ||
		IsA(node, SortGroupClause) || IsA(node, NamedArgExpr) || is_json_clause(node))
		return expression_tree_mutator(node, collect_operand, operands);
	known = known_of(operands->scope, node);
	if (operands->starts_case)
		operands->scope->case_value = known;
	operands->starts_case = false;
	operands->known = lappend(operands->known, known);
	operands->all_closed &= known->closed != NULL;
	return known->closed != NULL ? (Node *) known->closed : node;
}

/* Whether such a node, given closed operands, needs nothing else to be evaluated. */
static bool
can_be_closed(Node *node)
{
	switch (nodeTag(node))
	{
		case T_FuncExpr:
			return !((FuncExpr *) node)->funcretset;
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
		case T_ScalarArrayOpExpr:
		case T_BoolExpr:
		case T_RelabelType:
		case T_CoerceViaIO:
		case T_CaseExpr:
		case T_CoalesceExpr:
		case T_MinMaxExpr:
		case T_NullTest:
		case T_BooleanTest:
		case T_ArrayExpr:
		case T_FieldSelect:
		case T_SQLValueFunction:
			return true;
		default:
			return false;
	}
}

/* What holds of any expression: it depends on its operands, which become its "arguments". */
Known *
known_of_operands(Scope *scope, Node *node)
{
	Operands operands = {scope, NIL, can_be_closed(node)};
	Known *outer_case = scope->case_value;
	List **sublinks = scope->sublinks;
	Node *closed;
	Known *known;

	/* Other kinds of node have uses of their own for CaseTestExpr. */
	if (!operands.all_closed)
		scope->case_value = NULL;
	operands.starts_case = IsA(node, CaseExpr) && ((CaseExpr *) node)->arg != NULL;
	if (IsA(node, Aggref) && ((Aggref *) node)->agglevelsup == 0)
		scope->sublinks = scope->aggregate_sublinks;
	closed = expression_tree_mutator(node, collect_operand, &operands);
	scope->case_value = outer_case;
	scope->sublinks = sublinks;

	known = known_from(IsA(node, TableFunc) ? InvalidOid : exprType(node), operands.known);
	known->arguments = operands.known;
	if (operands.all_closed && !contain_volatile_functions(closed))
		known->closed = (Expr *) closed;
	return known;
}

static void
take_operator(Scope *scope, Known *known, OpExpr *operation)
{
	pg_tz *zone = scope->walk->definition->zone;

	known->function = get_opcode(operation->opno);
	if (known->function >= FirstNormalObjectId)
		take_opaque_function(scope, known, known->function);
	else if (known->type != BOOLOID)
		known_take_call(known, zone);
	else if (list_length(known->arguments) == 2)
		known_take_operator(known, operation->opno, linitial(known->arguments),
							lsecond(known->arguments), zone);
}

/* IS DISTINCT FROM is false for equal values, and for two NULLs. */
static void
take_distinct(Scope *scope, Known *known, DistinctExpr *test)
{
	const Known *a = linitial(known->arguments), *b = lsecond(known->arguments);
	Known equality = {0};

	known_take_operator(&equality, test->opno, a, b, scope->walk->definition->zone);
	known->if_false = formula_or(equality.if_true, formula_and(a->if_null, b->if_null));
}

static void
take_any(Scope *scope, Known *known, ScalarArrayOpExpr *test)
{
	Known each = {0};

	known_take_operator(&each, test->opno, linitial(known->arguments),
						known_settled(scope, known_of_element(lsecond(known->arguments))),
						scope->walk->definition->zone);
	if (test->useOr)
		known->if_true = each.if_true;
	else
		known->if_false = each.if_false;
}

static void
take_logic(Known *known, BoolExprType operation)
{
	const Formula *all = NULL, *any = formula_false();
	bool is_and = operation == AND_EXPR;
	ListCell *cell;

	foreach (cell, known->arguments)
	{
		const Known *operand = lfirst(cell);

		all = formula_and(all, is_and ? operand->if_true : operand->if_false);
		any = formula_or(any, is_and ? operand->if_false : operand->if_true);
		if (operation != NOT_EXPR)
			known->sublinks = list_concat(known->sublinks, operand->sublinks);
	}
	if (is_and)
		all = formula_and(all, formula_of_same_month(known->arguments));

	/* NOT x is NOT (x OR nothing). */
	known->if_true = operation == OR_EXPR ? any : all;
	known->if_false = operation == OR_EXPR ? all : any;
}

static void
take_truth_test(Known *known, BoolTestType test)
{
	const Known *operand = linitial(known->arguments);

	if (test == IS_TRUE || test == IS_FALSE)
		known->if_true = test == IS_TRUE ? operand->if_true : operand->if_false;
	else if (test == IS_NOT_TRUE || test == IS_NOT_FALSE)
		known->if_false = test == IS_NOT_TRUE ? operand->if_true : operand->if_false;
}

/* CASE, COALESCE, GREATEST and LEAST give one of their operands. */
static Known *
known_of_conditional(Node *node, const Known *whole)
{
	Known *known = known_of_any(whole->type, IsA(node, MinMaxExpr) ? whole->arguments : NIL);
	List *operands = whole->arguments;
	ListCell *cell;

	known_depend_on(known, whole);
	if (IsA(node, CoalesceExpr))
	{
		foreach (cell, operands)
		{
			known_add_case(known, known->if_null, lfirst(cell));
			known->if_null = formula_and(known->if_null, ((Known *) lfirst(cell))->if_null);
		}
	}
	else if (IsA(node, CaseExpr))
	{
		for (int i = ((CaseExpr *) node)->arg != NULL; i + 1 < list_length(operands); i += 2)
			known_add_case(known, ((Known *) list_nth(operands, i))->if_true,
						   list_nth(operands, i + 1));
		known_add_case(known, NULL, llast(operands));
	}
	return known;
}

/*
 * The least or greatest of some times is one of them.  It may be another row's
 * than any other aggregate's, so it gets a set and not the column's variable.
 */
static void
take_aggregate(Scope *scope, Known *known, Aggref *aggregate)
{
	const char *name = aggregate->aggfnoid < FirstNormalObjectId && aggregate->agglevelsup == 0
						   ? get_func_name(aggregate->aggfnoid)
						   : NULL;
	const TimeSet *times = times_none();
	Notation notation = NOTATION_NONE;
	ListCell *cell;

	if (name == NULL || (strcmp(name, "min") != 0 && strcmp(name, "max") != 0))
		return;
	foreach (cell, strcmp(name, "min") == 0 ? known->variables : NIL)
		((Variable *) lfirst(cell))->is_minimized = true;
	foreach (cell, ((Known *) linitial(known->arguments))->choices)
	{
		const Choice *choice = lfirst(cell);

		if (choice->when == formula_false())
			continue;
		if (choice->term == NULL || choice->term->notation == NOTATION_UNTRIED ||
			(notation != NOTATION_NONE && notation != choice->term->notation))
			return;
		notation = choice->term->notation;
		times = times_union(times,
							possible_times(choice->term, formula_and(scope->facts, choice->when)));
	}
	if (!times_name_day(times))
		return;
	known->choices = only_choice(term_of_times(times, notation));
	known->uses_day = true;
}

static bool
reads_clock(Node *node, const Known *known)
{
	return IsA(node, SQLValueFunction)
			   ? day_type_is_time(day_type_of(known->type))
			   : known->function == F_NOW || known->function == F_TRANSACTION_TIMESTAMP ||
					 known->function == F_STATEMENT_TIMESTAMP ||
					 known->function == F_CLOCK_TIMESTAMP;
}

static Known *
known_of_compound(Scope *scope, Node *node)
{
	Known *known = IsA(node, FuncExpr) ? known_of_bare_call(scope, (FuncExpr *) node)
									   : known_of_operands(scope, node);
	Known *result;

	if (reads_clock(node, known))
	{
		const TimeSet *now = times_of_clock(scope->walk->definition->zone);

		known->choices = only_choice(term_of_times(
			known->type == DATEOID ? times_image(now, TRUNCATE_TO_DAY) : now, NOTATION_TIME));
		return known;
	}
	switch (nodeTag(node))
	{
		case T_FuncExpr:
			scope->walk->day_picks |= ((FuncExpr *) node)->funcretset && known->uses_day;
			if ((result = known_of_call(scope, (FuncExpr *) node, known)) != known)
				return result;
			break;
		case T_OpExpr:
			take_operator(scope, known, (OpExpr *) node);
			break;
		case T_DistinctExpr:
			take_distinct(scope, known, (DistinctExpr *) node);
			break;
		case T_ScalarArrayOpExpr:
			take_any(scope, known, (ScalarArrayOpExpr *) node);
			break;
		case T_RowCompareExpr:
			break;

		case T_BoolExpr:
			take_logic(known, ((BoolExpr *) node)->boolop);
			return known;
		case T_BooleanTest:
			take_truth_test(known, ((BooleanTest *) node)->booltesttype);
			return known;
		case T_NullTest:
			*(((NullTest *) node)->nulltesttype == IS_NULL ? &known->if_true : &known->if_false) =
				((NullTest *) node)->argisrow ? NULL
											  : ((Known *) linitial(known->arguments))->if_null;
			return known;
		case T_RelabelType:
		case T_CoerceViaIO:
		case T_CoerceToDomain:
		case T_CollateExpr:
			known_take_cast(known, linitial(known->arguments));
			return known;
		case T_ArrayExpr:
			known->lists_elements = !((ArrayExpr *) node)->multidims;
			return known;
		case T_ArrayCoerceExpr:
			/* An IN on a varchar column makes an array of varchar, and then of text. */
			return IsA(((ArrayCoerceExpr *) node)->elemexpr, RelabelType)
					   ? linitial(known->arguments)
					   : known;
		case T_CaseExpr:
		case T_CoalesceExpr:
		case T_MinMaxExpr:
			return known->closed != NULL ? known : known_of_conditional(node, known);
		case T_Aggref:
			take_aggregate(scope, known, (Aggref *) node);
			take_opaque_function(scope, known, ((Aggref *) node)->aggfnoid);
			note_picking(scope->walk, known);
			return known;
		default:
			return known;
	}
	if (known->type == BOOLOID)
		note_test(scope->walk, known, IsA(node, OpExpr) ? ((OpExpr *) node)->opno : InvalidOid);
	return known;
}

Known *
known_of(Scope *scope, Node *expression)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	switch (nodeTag(expression))
	{
		case T_Var:
			return known_settled(scope, known_of_column(scope, (Var *) expression));
		case T_Const:
			return known_of_constant(scope, (Const *) expression);
		case T_Param:
			return known_of_parameter(scope, (Param *) expression);
		case T_CaseTestExpr:
			return scope->case_value ? scope->case_value : known_from(exprType(expression), NIL);
		case T_SubLink:
			return known_settled(scope, known_of_sublink(scope, (SubLink *) expression));
		default:
			return known_settled(scope, known_of_compound(scope, expression));
	}
}
