/*
 * Works out which days of its inputs a model's query reads.
 *
 * The query is planned for the day, and the conditions that the planner brings
 * down to each input's day column are read.  They are what prunes partitions,
 * but they also tell the days within a month's partition, and do not depend on
 * which partitions exist.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "common/as_owner.h"
#include "common/day_column.h"
#include "common/query.h"
#include "common/shards.h"
#include "pipeline/reach.h"

static const Reach ANY_DAY = {DATEVAL_NOBEGIN, false};
static const Reach NO_DAY = {DATEVAL_NOEND, true};

/* The reach into each of a node's inputs, for one day. */
typedef struct DayReaches
{
	DateADT day;
	Reach *inputs;
} DayReaches;

typedef struct Probe
{
	const Table *node;
	DayReaches *result;
	set_rel_pathlist_hook_type other_hook;
} Probe;

typedef struct DayScan
{
	PlannerInfo *root;
	AttrNumber attnum;
	pg_tz *zone;
} DayScan;

static Probe *current_probe;

static Reach
either(Reach a, Reach b)
{
	return (Reach){Min(a.first, b.first), a.stated && b.stated};
}

static Reach
both(Reach a, Reach b)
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
	return IsA(expression, Var) && ((Var *) expression)->varattno == scan->attnum;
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
			reach = either(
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
			reach =
				(is_andclause(clause) ? both : either)(reach, reach_of_clause(scan, lfirst(cell)));
		return reach;
	}
	if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2)
		return reach_of_comparison(scan, (OpExpr *) clause);
	if (IsA(clause, ScalarArrayOpExpr))
		return reach_of_list(scan, (ScalarArrayOpExpr *) clause);
	return ANY_DAY;
}

static Reach
reach_of_scan(const Probe *probe, const Table *input, PlannerInfo *root, RelOptInfo *rel)
{
	char *column = table_day_column(input);
	DayScan scan = {root, InvalidAttrNumber, probe->node->definition.zone};
	Reach reach = ANY_DAY;
	ListCell *cell;

	if (column == NULL)
		return (Reach){probe->result->day, false};
	if (input->definition.kind != NULL)
		scan.zone = input->definition.zone;
	scan.attnum = get_attnum(input->relid, column);
	foreach (cell, rel->baserestrictinfo)
		reach =
			both(reach, reach_of_clause(&scan, (Node *) lfirst_node(RestrictInfo, cell)->clause));

	/* A table without partitions, read without regard to days, is taken for a dimension. */
	if (!reach.stated && input->relkind != RELKIND_PARTITIONED_TABLE && input != probe->node)
		reach.first = probe->result->day;
	return reach;
}

static void
note_scan(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
	Probe *probe = current_probe;
	ListCell *cell;

	if (probe->other_hook != NULL)
		probe->other_hook(root, rel, index, entry);
	foreach (cell, probe->node->inputs)
	{
		const Table *input = lfirst(cell);
		Reach *reach = &probe->result->inputs[foreach_current_index(cell)];

		if (entry->rtekind == RTE_RELATION && entry->relid == input->relid)
			*reach = either(*reach, reach_of_scan(probe, input, root, rel));
	}
}

/* The plan is never run, so partitions can stay unopened and unlocked. */
static bool
hide_partitions(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		RangeTblEntry *entry = (RangeTblEntry *) node;

		if (entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_PARTITIONED_TABLE)
		{
			entry->relkind = RELKIND_RELATION;
			entry->inh = false;
		}
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, hide_partitions, NULL, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, hide_partitions, NULL);
}

static bool
plan_query(void *state)
{
	Probe *probe = state;
	Probe *outer_probe = current_probe;
	const char *sql = probe->node->model->query;
	Query *query = linitial(pg_rewrite_query(query_analyze(sql, NULL)));
	ParamListInfo parameters = day_parameter(probe->result->day);
	set_rel_pathlist_hook_type hook = set_rel_pathlist_hook;

	hide_partitions((Node *) query, NULL);
	shards_plan_in_full();

	probe->other_hook = outer_probe ? outer_probe->other_hook : hook;
	current_probe = probe;
	set_rel_pathlist_hook = note_scan;
	PG_TRY();
	{
		planner(query, sql, 0, parameters);
	}
	PG_FINALLY();
	{
		set_rel_pathlist_hook = hook;
		current_probe = outer_probe;
	}
	PG_END_TRY();
	return false;
}

static void
probe_day(const Table *node, DayReaches *result)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse reach", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(scratch);
	Probe probe = {node, result};
	bool failed;

	for (int i = 0; i < list_length(node->inputs); i++)
		result->inputs[i] = NO_DAY;
	failed = node->problem != NULL || run_as_owner(&node->definition, plan_query, &probe) != NULL;

	/* A query that is broken for now may read any day once it is mended. */
	for (int i = 0; failed && i < list_length(node->inputs); i++)
		result->inputs[i] = ANY_DAY;
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
}

static Reach
reach_from_query(Graph *graph, Table *node, const Table *input, DateADT day)
{
	DayReaches *reaches;
	bool found;
	int i = 0;

	if (node->reaches == NULL)
	{
		HASHCTL options = {
			.keysize = sizeof(DateADT), .entrysize = sizeof(DayReaches), .hcxt = graph->memory};

		node->reaches =
			hash_create("warehouse reaches", 8, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	}
	reaches = hash_search(node->reaches, &day, HASH_ENTER, &found);
	if (!found)
	{
		reaches->inputs =
			MemoryContextAlloc(graph->memory, sizeof(Reach) * list_length(node->inputs));
		probe_day(node, reaches);
	}
	while (list_nth(node->inputs, i) != input)
		i++;
	return reaches->inputs[i];
}

Reach
reach_of(Graph *graph, Table *node, const Table *input, DateADT day)
{
	Reach reach = {day, true};

	if (node->model != NULL && node->model->reads_days != READS_DAYS_FROM_QUERY)
		reach.first -= node->model->reads_days;
	else if (node->model != NULL && !node_merges(input))
		reach = reach_from_query(graph, node, input, day);
	reach.first = Min(reach.first, input == node ? day - 1 : day);
	return reach;
}
