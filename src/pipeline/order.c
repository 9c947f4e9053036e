/* Finds cycles, and puts the nodes in the order of a run. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "pipeline/order.h"

/* Tarjan's search for strongly connected components, along the "after" edges. */
typedef struct Search
{
	int visits;
	List *stack;
	List *components; /* each after those that it leads to */
} Search;

static void
clear_visits(List *nodes)
{
	ListCell *cell;

	foreach (cell, nodes)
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
components(List *nodes)
{
	Search search = {0};
	ListCell *cell;

	clear_visits(nodes);
	foreach (cell, nodes)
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
find_path(List *nodes, Table *node, const Table *goal)
{
	clear_visits(nodes);
	return path_to(node, goal);
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((Table *) lfirst(a))->name, ((Table *) lfirst(b))->name);
}

static void
follow_inputs(List *nodes)
{
	ListCell *cell, *input_cell;

	foreach (cell, nodes)
	{
		Table *node = lfirst(cell);

		node->after = NIL;
		foreach (input_cell, node->reads)
		{
			Table *input = lfirst(input_cell);

			if (input->methods != NULL && !(input == node && node->reads_itself))
				node->after = lappend(node->after, input);
		}
		list_sort(node->after, compare_names);
	}
}

static ErrorData *
describe_cycle(List *nodes, Table *node)
{
	List *path = find_path(nodes, node, node);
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

/* A replaced view, or a zipper's new source, can close a cycle that no model_define saw. */
static void
refuse_cycles(List *nodes)
{
	ListCell *cell, *member;

	foreach (cell, components(nodes))
	{
		foreach (member, (List *) lfirst(cell))
		{
			Table *node = lfirst(member);

			if (list_length(lfirst(cell)) > 1 || list_member_ptr(node->after, node))
				node->problem = describe_cycle(nodes, node);
		}
	}
}

/* A check may compare its table with any other, which is then built first if it can be. */
static void
follow_checks(List *nodes)
{
	ListCell *cell, *other_cell;

	foreach (cell, nodes)
	{
		Table *node = lfirst(cell);

		foreach (other_cell, node->check_reads)
		{
			Table *other = lfirst(other_cell);

			if (other->methods != NULL && other != node && !list_member_ptr(node->after, other) &&
				find_path(nodes, other, node) == NIL)
				node->after = lappend(node->after, other);
		}
	}
}

/* Names break ties, so that the order is the same after a dump and restore. */
List *
nodes_in_order(List *nodes)
{
	List *ordered = NIL;
	ListCell *cell;

	list_sort(nodes, compare_names);
	follow_inputs(nodes);
	refuse_cycles(nodes);
	follow_checks(nodes);
	foreach (cell, components(nodes))
		ordered = list_concat(ordered, lfirst(cell));
	foreach (cell, ordered)
		((Table *) lfirst(cell))->position = foreach_current_index(cell);
	return ordered;
}
