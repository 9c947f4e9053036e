/* Finds cycles, and puts the nodes in the order of a run. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "pipeline/graph.h"

/* Tarjan's search for strongly connected components, along the "after" edges. */
typedef struct Search
{
	int visits;
	List *stack;
	List *components; /* each after those that it leads to */
} Search;

static void
clear_visits(Graph *graph)
{
	ListCell *cell;

	foreach (cell, graph->tables)
		((Table *) lfirst(cell))->visit = 0;
}

static void
search_from(Search *search, Table *node)
{
	int depth = list_length(search->stack);
	ListCell *cell;

	check_stack_depth();
	node->visit = node->lowest_visit = ++search->visits;
	node->on_stack = true;
	search->stack = lappend(search->stack, node);
	foreach (cell, node->after)
	{
		Table *next = lfirst(cell);

		if (next->visit == 0)
			search_from(search, next);
		if (next->on_stack)
			node->lowest_visit = Min(node->lowest_visit, next->lowest_visit);
	}
	if (node->lowest_visit == node->visit)
	{
		for_each_from (cell, search->stack, depth)
			((Table *) lfirst(cell))->on_stack = false;
		search->components = lappend(search->components, list_copy_tail(search->stack, depth));
		search->stack = list_truncate(search->stack, depth);
	}
}

static List *
components(Graph *graph)
{
	Search search = {0};
	ListCell *cell;

	clear_visits(graph);
	foreach (cell, graph->nodes)
	{
		if (((Table *) lfirst(cell))->visit == 0)
			search_from(&search, lfirst(cell));
	}
	return search.components;
}

/* The nodes from "goal" back to the one after "node", if there is a way. */
static List *
path_to(Table *node, const Table *goal)
{
	ListCell *cell;

	check_stack_depth();
	node->visit = 1;
	foreach (cell, node->after)
	{
		Table *next = lfirst(cell);
		List *path = next != goal && next->visit == 0 ? path_to(next, goal) : NIL;

		if (next == goal || path != NIL)
			return lappend(path, next);
	}
	return NIL;
}

static List *
find_path(Graph *graph, Table *node, const Table *goal)
{
	clear_visits(graph);
	return path_to(node, goal);
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((Table *) lfirst(a))->name, ((Table *) lfirst(b))->name);
}

static int
compare_positions(const ListCell *a, const ListCell *b)
{
	return ((Table *) lfirst(a))->position - ((Table *) lfirst(b))->position;
}

static void
follow_inputs(Graph *graph)
{
	ListCell *cell, *input_cell;

	foreach (cell, graph->nodes)
	{
		Table *node = lfirst(cell);

		node->after = NIL;
		foreach (input_cell, node->inputs)
		{
			Table *input = lfirst(input_cell);

			if (input->kind != NOT_A_NODE && !(input == node && node->reads_itself))
				node->after = lappend(node->after, input);
		}
		list_sort(node->after, compare_names);
	}
}

static ErrorData *
describe_cycle(Graph *graph, Table *node)
{
	List *path = find_path(graph, node, node);
	ErrorData *error;
	StringInfoData shown;

	if (path == NIL)
		return NULL;
	initStringInfo(&shown);
	appendStringInfoString(&shown, node->name);
	for (int i = list_length(path) - 1; i >= 0; i--)
		appendStringInfo(&shown, "%s reads %s", i < list_length(path) - 1 ? ", which" : "",
						 ((Table *) list_nth(path, i))->name);

	error = palloc0(sizeof(ErrorData));
	error->elevel = ERROR;
	error->sqlerrcode = ERRCODE_INVALID_RECURSION;
	error->message = psprintf("%s depends on itself", node->name);
	error->detail = psprintf("%s.", shown.data);
	error->hint = "Only a daily or upsert model may read its own table, and only directly.";
	return error;
}

/* An error that shows a cycle through the node, or NULL if there is none. */
ErrorData *
cycle_through(Graph *graph, Table *node)
{
	follow_inputs(graph);
	return describe_cycle(graph, node);
}

/* A replaced view, or a zipper's new source, can close a cycle that no model_define saw. */
static void
refuse_cycles(Graph *graph)
{
	ListCell *cell, *member;

	foreach (cell, components(graph))
	{
		foreach (member, (List *) lfirst(cell))
		{
			Table *node = lfirst(member);

			if (list_length(lfirst(cell)) > 1 || list_member_ptr(node->after, node))
				node->problem = describe_cycle(graph, node);
		}
	}
}

/* A check may compare its table with any other, which is then built first if it can be. */
static void
follow_checks(Graph *graph)
{
	ListCell *cell, *other_cell;

	foreach (cell, graph->nodes)
	{
		Table *node = lfirst(cell);

		foreach (other_cell, node->check_inputs)
		{
			Table *other = lfirst(other_cell);

			if (other->kind != NOT_A_NODE && other != node &&
				!list_member_ptr(node->after, other) && find_path(graph, other, node) == NIL)
				node->after = lappend(node->after, other);
		}
	}
}

/* A topic holds one day at a time, so it waits for its readers as they do for it. */
static void
tie_topics_to_readers(Graph *graph)
{
	ListCell *cell, *input_cell;

	foreach (cell, graph->nodes)
	{
		Table *node = lfirst(cell);

		foreach (input_cell, node->inputs)
		{
			Table *input = lfirst(input_cell);

			if (input->kind == NODE_TOPIC && node->kind != NODE_TABLE)
				input->after = lappend(input->after, node);
		}
	}
}

static void
number_nodes(Graph *graph, List *groups)
{
	ListCell *cell;

	graph->nodes = NIL;
	foreach (cell, groups)
		graph->nodes = list_concat(graph->nodes, lfirst(cell));
	foreach (cell, graph->nodes)
		((Table *) lfirst(cell))->position = foreach_current_index(cell);
}

/* Names break ties, so that the order is the same after a dump and restore. */
void
graph_order(Graph *graph)
{
	ListCell *cell;

	list_sort(graph->nodes, compare_names);
	follow_inputs(graph);
	refuse_cycles(graph);
	follow_checks(graph);
	number_nodes(graph, components(graph));

	tie_topics_to_readers(graph);
	graph->groups = components(graph);
	foreach (cell, graph->groups)
		list_sort(lfirst(cell), compare_positions);
	number_nodes(graph, graph->groups);
}
