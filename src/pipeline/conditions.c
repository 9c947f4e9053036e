/* Reads, from the conditions that the planner has for a scan, the oldest day that it can return. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "day/day_column.h"
#include "pipeline/conditions.h"

typedef struct DayScan
{
	PlannerInfo *root;
	AttrNumber attnum;
	pg_tz *zone;
} DayScan;

static Reach
reach_overlap(Reach a, Reach b)
{
	return (Reach){Max(a.first, b.first), a.stated || b.stated};
}

static bool
is_day_column(const DayScan *scan, Node *expression)
{
	/* A cast between kinds of day, or to_day(), keeps the day. */
	if (IsA(expression, RelabelType))
		return is_day_column(scan, (Node *) ((RelabelType *) expression)->arg);
	if (IsA(expression, CoerceViaIO) && exprType(expression) == DATEOID)
		return is_day_column(scan, (Node *) ((CoerceViaIO *) expression)->arg);
	if (IsA(expression, FuncExpr) && list_length(((FuncExpr *) expression)->args) == 1)
	{
		FuncExpr *call = (FuncExpr *) expression;
		const char *name = get_func_name(call->funcid);

		return (strcmp(name, "date") == 0 || strcmp(name, "to_day") == 0 ||
				strcmp(name, "int8") == 0) &&
			   is_day_column(scan, linitial(call->args));
	}
	return IsA(expression, Var) &&
		   (scan->attnum == InvalidAttrNumber || ((Var *) expression)->varattno == scan->attnum);
}

/* The days where "column operator value" can hold. */
static Reach
reach_of_value(const DayScan *scan, const char *comparison, Oid type, Datum value)
{
	DayColumn constant = {.type = day_type_of(type), .zone = scan->zone};
	DateADT day;

	if (constant.type == DAY_TYPE_NONE || !day_column_try_read(&constant, value, &day))
		return ANY_DAY;
	if (strcmp(comparison, "<") == 0 || strcmp(comparison, "<=") == 0)
		return (Reach){DATEVAL_NOBEGIN, true};
	if (strcmp(comparison, "=") == 0 || strcmp(comparison, ">=") == 0 ||
		strcmp(comparison, ">") == 0)
		return (Reach){day, true};
	return ANY_DAY;
}

/* Folds stable functions too, such as to_char($1, 'YYYYMMDD'). */
static Const *
constant_value(const DayScan *scan, Node *expression)
{
	Node *value = estimate_expression_value(scan->root, expression);

	return IsA(value, Const) && !((Const *) value)->constisnull ? (Const *) value : NULL;
}

static Reach
reach_of_comparison(const DayScan *scan, OpExpr *clause)
{
	bool reversed = !is_day_column(scan, linitial(clause->args));
	Node *column = list_nth(clause->args, reversed);
	char *comparison = get_opname(reversed ? get_commutator(clause->opno) : clause->opno);
	DayType type = day_type_of(exprType(column));
	Const *value;
	Reach reach;

	if (comparison == NULL || !is_day_column(scan, column) ||
		(value = constant_value(scan, list_nth(clause->args, !reversed))) == NULL)
		return ANY_DAY;
	reach = reach_of_value(scan, comparison, value->consttype, value->constvalue);

	/* Only without a time of day does "after" mean from the next day on. */
	if (reach.stated && strcmp(comparison, ">") == 0 &&
		(type == DAY_TYPE_DATE || type == DAY_TYPE_INT4 || type == DAY_TYPE_INT8))
		reach.first++;
	return reach;
}

static Reach
reach_of_list(const DayScan *scan, ScalarArrayOpExpr *clause)
{
	Reach reach = NO_DAY;
	Const *list;
	ArrayType *array;
	ArrayIterator elements;
	Datum value;
	bool isnull;

	if (!clause->useOr || !is_day_column(scan, linitial(clause->args)) ||
		(list = constant_value(scan, lsecond(clause->args))) == NULL)
		return ANY_DAY;
	array = DatumGetArrayTypeP(list->constvalue);
	elements = array_create_iterator(array, 0, NULL);
	while (array_iterate(elements, &value, &isnull))
	{
		if (!isnull)
			reach = reach_union(
				reach, reach_of_value(scan, get_opname(clause->opno), ARR_ELEMTYPE(array), value));
	}
	return reach;
}

static Reach
reach_of_clause(const DayScan *scan, Node *clause)
{
	if (is_andclause(clause) || is_orclause(clause))
	{
		Reach reach = is_andclause(clause) ? ANY_DAY : NO_DAY;
		ListCell *cell;

		foreach (cell, ((BoolExpr *) clause)->args)
			reach = (is_andclause(clause) ? reach_overlap : reach_union)(
				reach, reach_of_clause(scan, lfirst(cell)));
		return reach;
	}
	if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2)
		return reach_of_comparison(scan, (OpExpr *) clause);
	if (IsA(clause, ScalarArrayOpExpr))
		return reach_of_list(scan, (ScalarArrayOpExpr *) clause);
	return ANY_DAY;
}

static Reach
reach_of_restrictions(const DayScan *scan, const RelOptInfo *rel)
{
	Reach reach = ANY_DAY;
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
		reach = reach_overlap(
			reach, reach_of_clause(scan, (Node *) lfirst_node(RestrictInfo, cell)->clause));
	return reach;
}

static bool
is_own_column(const DayScan *scan, const RelOptInfo *rel, const Var *column)
{
	return IsA(column, Var) && column->varno == rel->relid && column->varattno == scan->attnum;
}

/* The conditions on a column that a join makes equal to the day column hold for that too. */
static Reach
reach_of_joined(const DayScan *scan, const Var *column)
{
	RelOptInfo *rel = IsA(column, Var) ? scan->root->simple_rel_array[column->varno] : NULL;

	if (rel == NULL || rel->reloptkind != RELOPT_BASEREL)
		return ANY_DAY;
	return reach_of_restrictions(&(DayScan){scan->root, column->varattno, scan->zone}, rel);
}

static Var *
member_column(const ListCell *member)
{
	return (Var *) lfirst_node(EquivalenceMember, member)->em_expr;
}

static Reach
reach_of_inner_joins(const DayScan *scan, const RelOptInfo *rel)
{
	Reach reach = ANY_DAY;
	ListCell *cell, *own, *other;

	foreach (cell, scan->root->eq_classes)
	{
		List *members = lfirst_node(EquivalenceClass, cell)->ec_members;

		foreach (own, members)
		{
			if (!is_own_column(scan, rel, member_column(own)))
				continue;
			foreach (other, members)
				reach = reach_overlap(reach, reach_of_joined(scan, member_column(other)));
		}
	}
	return reach;
}

/* On the right of a left join, only the rows that match are read. */
static Reach
reach_of_left_joins(const DayScan *scan, const RelOptInfo *rel)
{
	Reach reach = ANY_DAY;
	ListCell *join_cell, *cell;

	foreach (join_cell, scan->root->join_info_list)
	{
		SpecialJoinInfo *join = lfirst(join_cell);

		if (join->jointype == JOIN_FULL || !bms_is_member((int) rel->relid, join->syn_righthand))
			continue;
		foreach (cell, rel->joininfo)
		{
			RestrictInfo *condition = lfirst(cell);
			List *sides;

			if (condition->is_pushed_down || condition->mergeopfamilies == NIL ||
				!bms_overlap(condition->clause_relids, join->syn_lefthand))
				continue;
			sides = castNode(OpExpr, condition->clause)->args;
			for (int i = 0; i < 2; i++)
			{
				if (is_own_column(scan, rel, list_nth(sides, i)))
					reach = reach_overlap(reach, reach_of_joined(scan, list_nth(sides, !i)));
			}
		}
	}
	return reach;
}

/* Without an attnum, any column that is compared with a day counts. */
Reach
reach_of_conditions(PlannerInfo *root, RelOptInfo *rel, AttrNumber attnum, pg_tz *zone)
{
	DayScan scan = {root, attnum, zone};
	Reach reach = reach_of_restrictions(&scan, rel);

	if (attnum == InvalidAttrNumber)
		return reach;
	reach = reach_overlap(reach, reach_of_inner_joins(&scan, rel));
	return reach_overlap(reach, reach_of_left_joins(&scan, rel));
}
