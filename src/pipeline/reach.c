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
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "citus/as_owner.h"
#include "citus/shards.h"
#include "pipeline/conditions.h"
#include "table/query.h"
#include "table/relation.h"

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
	get_relation_info_hook_type other_table_hook;
	set_rel_pathlist_hook_type other_scan_hook;
	create_upper_paths_hook_type other_level_hook;
} Probe;

static Probe *current_probe;

/* A table without partitions, read without regard to days, is taken for a dimension. */
static Reach
reach_unstated(const Probe *probe, const Table *input)
{
	if (table_day_column(input) != NULL &&
		(input->relkind == RELKIND_PARTITIONED_TABLE || input == probe->node))
		return ANY_DAY;
	return (Reach){probe->result->day, false};
}

static Reach
reach_of_scan(const Probe *probe, const Table *input, PlannerInfo *root, RelOptInfo *rel)
{
	char *column = table_day_column(input);
	pg_tz *zone = (input->definition.kind != NULL ? input : probe->node)->definition.zone;
	AttrNumber attnum = InvalidAttrNumber;
	Reach reach;

	if (column != NULL)
		attnum = get_attnum(root->simple_rte_array[rel->relid]->relid, column);
	else if (input->kind != NOT_A_NODE)
		return reach_unstated(probe, input);
	reach = reach_of_conditions(root, rel, attnum, zone);
	return reach.stated ? reach : reach_unstated(probe, input);
}

static bool
shares_rows(Oid relid, const Table *input)
{
	return relid == input->relid || relation_is_part_of(relid, input->relid) ||
		   relation_is_part_of(input->relid, relid);
}

static bool
any_shares_rows(List *relids, const Table *input)
{
	ListCell *cell;

	foreach (cell, relids)
	{
		if (shares_rows(lfirst_oid(cell), input))
			return true;
	}
	return false;
}

static void
widen(const Probe *probe, int input, Reach reach)
{
	probe->result->inputs[input] = reach_union(probe->result->inputs[input], reach);
}

static void
note_scan(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
	Probe *probe = current_probe;
	ListCell *cell;

	if (probe->other_scan_hook != NULL)
		probe->other_scan_hook(root, rel, index, entry);
	if (entry->rtekind != RTE_RELATION || IS_DUMMY_REL(rel))
		return;
	foreach (cell, probe->node->inputs)
	{
		if (shares_rows(entry->relid, lfirst(cell)))
			widen(probe, foreach_current_index(cell),
				  reach_of_scan(probe, lfirst(cell), root, rel));
	}
}

/* The conditions in a function that stays a call are out of the planner's sight. */
static void
note_level(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *below, RelOptInfo *above,
		   void *extra)
{
	Probe *probe = current_probe;
	List *called = stage == UPPERREL_FINAL ? relations_called(root) : NIL;
	ListCell *cell;

	if (probe->other_level_hook != NULL)
		probe->other_level_hook(root, stage, below, above, extra);
	foreach (cell, probe->node->inputs)
	{
		if (any_shares_rows(called, lfirst(cell)))
			widen(probe, foreach_current_index(cell), reach_unstated(probe, lfirst(cell)));
	}
}

/* A view is read as far back as any table under it. */
static void
note_views(const Probe *probe)
{
	ListCell *view, *cell;

	foreach (view, probe->node->inputs)
	{
		const Table *table = lfirst(view);
		List *under = table->relkind == RELKIND_VIEW ? relations_under(table->relid) : NIL;

		foreach (cell, probe->node->inputs)
		{
			if (any_shares_rows(under, lfirst(cell)))
				widen(probe, foreach_current_index(view),
					  probe->result->inputs[foreach_current_index(cell)]);
		}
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

/* From PostgreSQL 16 on, such a table still lists its indexes, which cannot be costed. */
static void
hide_partitioned_indexes(PlannerInfo *root, Oid relid, bool with_children, RelOptInfo *rel)
{
	if (current_probe->other_table_hook != NULL)
		current_probe->other_table_hook(root, relid, with_children, rel);
	if (!with_children && get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		rel->indexlist = NIL;
}

static bool
plan_query(void *state)
{
	Probe *probe = state;
	Probe *outer_probe = current_probe;
	const char *sql = probe->node->model->query;
	Query *query = linitial(pg_rewrite_query(query_analyze(sql, NULL)));
	ParamListInfo parameters = day_parameter(probe->result->day);
	get_relation_info_hook_type table_hook = get_relation_info_hook;
	set_rel_pathlist_hook_type scan_hook = set_rel_pathlist_hook;
	create_upper_paths_hook_type level_hook = create_upper_paths_hook;

	hide_partitions((Node *) query, NULL);
	shards_plan_in_full();

	probe->other_table_hook = outer_probe ? outer_probe->other_table_hook : table_hook;
	probe->other_scan_hook = outer_probe ? outer_probe->other_scan_hook : scan_hook;
	probe->other_level_hook = outer_probe ? outer_probe->other_level_hook : level_hook;
	current_probe = probe;
	get_relation_info_hook = hide_partitioned_indexes;
	set_rel_pathlist_hook = note_scan;
	create_upper_paths_hook = note_level;
	PG_TRY();
	{
		planner(query, sql, 0, parameters);
	}
	PG_FINALLY();
	{
		get_relation_info_hook = table_hook;
		set_rel_pathlist_hook = scan_hook;
		create_upper_paths_hook = level_hook;
		current_probe = outer_probe;
	}
	PG_END_TRY();
	note_views(probe);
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
