/* Follows a query's calls into the bodies of functions, in expressions and in FROM. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "reading/body.h"
#include "reading/names.h"
#include "reading/walk.h"

/* A call's arguments in the order of its parameters, with the defaults. */
static List *
arguments_in_order(FuncExpr *call)
{
	HeapTuple function = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid));

	if (!HeapTupleIsValid(function))
		elog(ERROR, "cache lookup failed for function %u", call->funcid);
	return expand_function_arguments(call->args, false, call->funcresulttype, function);
}

/* A call with its arguments, before the function itself is looked at. */
Known *
known_of_bare_call(Scope *scope, FuncExpr *call)
{
	FuncExpr ordered = *call;
	Known *known;

	ordered.args = arguments_in_order(call);
	known = known_of_operands(scope, (Node *) &ordered);
	known->function = call->funcid;
	return known;
}

/* A call that reads tables has no value that could be worked out beforehand. */
static void
note_reads_tables(Scope *scope, Known *call)
{
	scope->walk->day_picks |= call->uses_day;
	call->closed = NULL;
}

/* For the function of an operator or aggregate, and for any whose body is not followed. */
void
take_opaque_function(Scope *scope, Known *call, Oid function)
{
	List *relations = function_relations(function);

	use_opaquely(scope->walk, relations, call->arguments);
	if (relations != NIL)
		note_reads_tables(scope, call);
}

/* Like a local variable, an argument that is assigned to may come to hold anything from the call.
 */
static List *
arguments_in_body(const Known *call, const Bitmapset *assigned)
{
	List *arguments = list_copy(call->arguments);
	ListCell *cell;

	foreach (cell, arguments)
	{
		if (bms_is_member(foreach_current_index(cell), assigned))
			lfirst(cell) = known_from(((Known *) lfirst(cell))->type, call->arguments);
	}
	return arguments;
}

/* Returns the function's rows if they are those of one query.  Other queries become sublinks. */
static Rowset *
walk_function(Scope *scope, FuncExpr *expression, Known *call)
{
	QueryWalk *walk = scope->walk;
	HeapTuple function = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->function));
	FunctionBody body;
	Rowset *rows = NULL;
	ListCell *cell;
	int level;

	if (list_member_oid(walk->open_functions, call->function) || is_over_budget(walk))
	{
		take_opaque_function(scope, call, call->function);
		return NULL;
	}
	level = function_enter(function);
	body = function_body(function, expression, walk->definition);
	walk->open_functions = lappend_oid(walk->open_functions, call->function);
	foreach (cell, body.queries)
	{
		rows = rows_of_query(
			(Scope){walk, lfirst(cell), NULL, true, arguments_in_body(call, body.assigned)});
		if (body.is_one_query)
			break;
		add_sublink(scope, rows);
		known_mark_used(known_from(InvalidOid, rows->outputs));
	}
	use_opaquely(walk, body.opaque, call->arguments);
	walk->open_functions = list_delete_last(walk->open_functions);
	AtEOXact_GUC(false, level);

	if (!body.is_one_query && (body.queries != NIL || body.opaque != NIL))
		note_reads_tables(scope, call);
	return body.is_one_query ? rows : NULL;
}

/* Returns the result of the function's query if it has just one, and otherwise "call". */
Known *
known_of_call(Scope *scope, FuncExpr *expression, Known *call)
{
	Rowset *body;
	Known *result;

	if (known_take_call(call, scope->walk->definition->zone) ||
		call->function < FirstNormalObjectId ||
		(call->closed != NULL && function_relations(call->function) == NIL) ||
		(body = walk_function(scope, expression, call)) == NULL)
		return call;
	add_sublink(scope, body);
	result = known_of_single_row(body, call->type);
	known_mark_used(call);
	result->uses_day |= call->uses_day;
	return result;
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
	else if ((body = walk_function(scope, expression, call)) != NULL)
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

void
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
