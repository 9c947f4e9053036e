/*
 * Loads the graph from the definitions.  No edge is stored: queries and views
 * are read afresh, so the graph follows every change to them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "catalog/access.h"
#include "citus/as_owner.h"
#include "pipeline/check.h"
#include "pipeline/graph.h"
#include "pipeline/kinds.h"
#include "pipeline/order.h"
#include "slice/receipt.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/relation.h"

/* The day column of slices that do not come from a survey. */
#define MADE_UP_DAYS "*"

/* What run_as_owner() needs to look at a table's query, its source or one of its checks. */
typedef struct Inspection
{
	Graph *graph;
	Table *table;
	const Check *check;
	List *readings; /* of the check */
} Inspection;

DefinedTables
defined_tables(void)
{
	DefinedTables defined = {0};
	CatalogScan scan;

	catalog_scan_begin(&scan, "definitions", NULL, NULL, 0, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		Oid relid = DatumGetObjectId(scan.row.values[0]);

		defined.all = lappend_oid(defined.all, relid);
		if (has_superclass(relid))
			defined.parts = lappend_oid(defined.parts, relid);
	}
	catalog_scan_end(&scan);
	return defined;
}

static Graph *
graph_create(DefinedTables defined)
{
	Graph *graph = palloc0(sizeof(Graph));
	HASHCTL options = {
		.keysize = sizeof(Oid), .entrysize = sizeof(Table), .hcxt = CurrentMemoryContext};

	graph->memory = CurrentMemoryContext;
	graph->loaded_at = GetCurrentTimestamp();
	graph->by_relid =
		hash_create("warehouse graph", 256, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	graph->defined = defined;
	return graph;
}

Table *
graph_find(const Graph *graph, Oid relid)
{
	return hash_search(graph->by_relid, &relid, HASH_FIND, NULL);
}

static char *
partition_day_column(const Table *table)
{
	Relation relation;
	char *column;

	if (table->relkind != RELKIND_PARTITIONED_TABLE ||
		(relation = try_relation_open(table->relid, AccessShareLock)) == NULL)
		return NULL;
	column = presumed_day_column(relation);
	relation_close(relation, AccessShareLock);
	return column;
}

/* Returns NULL for a table that was dropped meanwhile. */
static Table *
add_table(Graph *graph, Oid relid)
{
	Table *table = graph_find(graph, relid);
	MemoryContext previous;
	char relkind;

	if (table != NULL || (relkind = get_rel_relkind(relid)) == '\0')
		return table;
	previous = MemoryContextSwitchTo(graph->memory);
	table = hash_search(graph->by_relid, &relid, HASH_ENTER, NULL);
	*table = (Table){.relid = relid, .name = relation_sql_name(relid), .relkind = relkind};
	if (definition_find(relid, &table->definition))
		table->all_checks = checks_of(relid);
	table->checks = checks_that_block(table->all_checks);
	table->agenda = agenda_create(relid, table->definition.zone);
	graph->tables = lappend(graph->tables, table);
	if (node_load(table))
		graph->nodes = lappend(graph->nodes, table);
	else
		table->shape.day_column = partition_day_column(table);
	MemoryContextSwitchTo(previous);
	return table;
}

/* A partition belongs to the nearest table above it that has a definition, or else to the top. */
static Table *
add_whole_table(Graph *graph, Oid relid)
{
	while (get_rel_relispartition(relid) && !list_member_oid(graph->defined.parts, relid))
		relid = get_partition_parent(relid, true);
	return add_table(graph, relid);
}

static List *
append_table(List *tables, Table *table)
{
	return table != NULL ? list_append_unique_ptr(tables, table) : tables;
}

/* Reading a table is also reading those of its partitions that are defined on their own. */
static List *
add_tables(Graph *graph, List *tables, List *relids)
{
	ListCell *cell, *part;

	foreach (cell, relids)
	{
		tables = append_table(tables, add_whole_table(graph, lfirst_oid(cell)));
		foreach (part, graph->defined.parts)
		{
			if (relation_is_part_of(lfirst_oid(part), lfirst_oid(cell)))
				tables = append_table(tables, add_table(graph, lfirst_oid(part)));
		}
	}
	return tables;
}

static InputShape
shape_of(Oid relid, void *graph)
{
	return add_whole_table(graph, relid)->shape;
}

/* Whether a view that the node reads lies over the table. */
static bool
is_view_over(const Table *view, Oid relid)
{
	return view->relkind == RELKIND_VIEW &&
		   list_member_oid(relation_and_inputs(view->relid), relid);
}

static bool
is_checked_source(const Table *table)
{
	return table->methods == NULL && table->checks != NIL;
}

static Input *
add_input(Graph *graph, Table *node, ReadingKind kind, Slicing slicing)
{
	Input *input = palloc0(sizeof(Input));
	List *under = add_tables(graph, NIL, relation_and_inputs(slicing.table));
	ListCell *cell;

	input->table = add_whole_table(graph, slicing.table);
	input->under = under;
	input->kind = kind;
	input->slicing = slicing;
	input->slicing.zone = node->definition.zone;
	input->changed = psprintf("%s changed", input->table->name);
	input->oldest = DATEVAL_NOEND;
	input->first_watched = DATEVAL_NOBEGIN;
	foreach (cell, node->reads)
	{
		Table *table = lfirst(cell);
		bool supplies = list_member_ptr(under, table);

		if (table->relkind == RELKIND_VIEW && !OidIsValid(input->slicing.defined_view) &&
			source_is_defined(table->relid, GetUserId()) && is_view_over(table, slicing.table))
			input->slicing.defined_view = table->relid;
		if (supplies && table->methods != NULL && table != node)
			input->builders = lappend(input->builders, table);
		else if (is_checked_source(table) && (supplies || is_view_over(table, slicing.table)))
			input->checked = lappend(input->checked, table);
	}
	node->inputs = lappend(node->inputs, input);
	return input;
}

static bool
find_check_readings(void *state)
{
	Inspection *inspection = state;
	Definition settings = check_settings(inspection->table, inspection->check);

	inspection->readings =
		query_reads(inspection->check->query, &settings, shape_of, inspection->graph)->readings;
	return false;
}

/* Returns false, and no Readings, if the check cannot be read. */
bool
graph_read_check(Graph *graph, Table *table, const Check *check, List **readings)
{
	Definition settings = check_settings(table, check);
	Inspection inspection = {graph, table, check};
	bool is_readable = run_as_owner(&settings, find_check_readings, &inspection) == NULL;

	*readings = inspection.readings;
	return is_readable;
}

/* An unpartitioned source has the day column that its checks filter by $1. */
static void
find_checked_column(Graph *graph, Table *source, const Check *check)
{
	List *readings;
	ListCell *cell;

	graph_read_check(graph, source, check, &readings);
	foreach (cell, readings)
	{
		const Reading *reading = lfirst(cell);

		if (reading->table == source->relid && reading->kind == READS_DAYS)
			source->checked_column = reading->day_column;
	}
}

/* The column whose days the table is corrected and checked by, or NULL. */
static const char *
own_day_column(Graph *graph, Table *table)
{
	ListCell *cell;

	if (table->shape.day_column != NULL || !is_checked_source(table))
		return table->shape.day_column;
	foreach (cell, table->checks)
	{
		if (table->checked_column == NULL)
			find_checked_column(graph, table, lfirst(cell));
	}
	return table->checked_column;
}

/* A check must see each changed day of its own column, whichever column the node goes by. */
static void
add_checked_input(Graph *graph, Table *node, Input *input, List *columns)
{
	const char *column = own_day_column(graph, input->table);
	Slicing slicing = {input->slicing.table, column, .columns = columns, .purpose = "checks"};
	ListCell *cell;

	if (!is_checked_source(input->table) || column == NULL || input->kind != READS_DAYS ||
		same_text(column, input->slicing.day_column))
		return;
	input->checked = list_delete_ptr(input->checked, input->table);
	foreach (cell, node->inputs)
	{
		Input *other = lfirst(cell);

		if (other->only_checked && other->slicing.table == slicing.table)
		{
			other->slicing.columns = names_union(other->slicing.columns, columns);
			return;
		}
	}
	add_input(graph, node, READS_DAYS, slicing)->only_checked = true;
}

static bool
is_built_by_day(const Input *input)
{
	return input->builders != NIL && ((Table *) linitial(input->builders))->methods->has_days;
}

/* In a single slice, new rows would hide a purge from a daily model, or from an erasure's list. */
static bool
needs_days(const Table *node, const Reading *reading, const Table *table)
{
	if (node->methods->has_days)
		return reading->kind == READS_WHOLE && node_is_daily(node) && table->methods == NULL;

	/* Checks that go by no day would be run for each. */
	return table->methods == NULL ? table->checks == NIL : !table->methods->has_days;
}

static void
add_reading(Graph *graph, Table *node, Reading *reading, bool follows)
{
	Table *table = add_whole_table(graph, reading->table);
	ReadingKind kind = follows && reading->kind != READS_FOREIGN ? READS_WHOLE : reading->kind;
	Slicing slicing = kind == READS_HISTORY ? table->history : (Slicing){0};
	Input *input;

	slicing.table = reading->table;
	slicing.columns = reading->columns;
	if (kind == READS_DAYS)
		slicing.day_column = reading->day_column;
	else if (kind == READS_WHOLE)
		slicing.day_column = own_day_column(graph, table);
	else if (kind == READS_LOOKUP)
		slicing.purpose = "lookup"; /* its receipts speak only for today */
	else if (kind == READS_TOPIC)
		slicing = (Slicing){reading->table, MADE_UP_DAYS};

	if (kind == READS_WHOLE && slicing.day_column == NULL && needs_days(node, reading, table))
		slicing.day_column = column_of_age(reading->table);

	/* Receipts are kept by table and column, so two such readings are one input. */
	for (int i = 0; kind == READS_WHOLE && i < list_length(node->inputs); i++)
	{
		input = list_nth(node->inputs, i);
		if (input->slicing.table == reading->table)
		{
			input->slicing.columns = names_union(input->slicing.columns, reading->columns);
			return;
		}
	}
	input = add_input(graph, node, kind, slicing);
	input->reading = reading;
	add_checked_input(graph, node, input, reading->columns);
	if (kind == READS_LOOKUP && is_built_by_day(input))
		add_input(graph, node, kind, (Slicing){reading->table, MADE_UP_DAYS})->watches_builds =
			true;
}

/* An upsert replays its own days.  A daily model that names none of its own may read any. */
static void
add_own_reading(Graph *graph, Table *node, Reading *reading)
{
	const char *column = node->shape.day_column;

	if (node_is_daily(node))
		add_input(graph, node, READS_DAYS, (Slicing){node->relid, column})->reading =
			same_text(reading->day_column, column) ? reading : NULL;
}

static void
inspect_model(Graph *graph, Table *node)
{
	const Model *model = node->model;
	QueryReads *query = query_reads(model->query, &node->definition, shape_of, graph);
	List *followed = NIL;
	List *readings = list_copy(query->readings);
	ListCell *cell;

	node->reads = add_tables(graph, NIL, query->relations);
	foreach (cell, model->follows)
	{
		Oid relid = RangeVarGetRelid(relation_parse_name(lfirst(cell)), AccessShareLock, false);
		List *under = relation_and_inputs(relid);

		/* What lineage cannot see is read whole. */
		if (!list_member_oid(query->relations, relid))
		{
			Reading *reading = palloc0(sizeof(Reading));

			*reading = (Reading){relid, READS_WHOLE, .columns = relation_column_names(relid)};
			readings = lappend(readings, reading);
		}
		followed = list_concat(followed, under);
		node->reads = add_tables(graph, node->reads, under);
	}

	node->is_picture = node->methods->has_days && query->day_is_label && readings != NIL;
	foreach (cell, readings)
	{
		Reading *reading = lfirst(cell);
		bool follows = !node->methods->has_days || list_member_oid(followed, reading->table);

		if (reading->table == node->relid)
			add_own_reading(graph, node, reading);
		else
			add_reading(graph, node, reading, follows);
		node->is_picture &=
			reading->kind == READS_FOREIGN || (reading->kind == READS_LOOKUP && !follows);
	}
	node->reads_itself = node->methods->has_days && list_member_ptr(node->reads, node);
	node->query = query;
}

static void
inspect_source(Graph *graph, Table *node)
{
	Relation relation = source_open(node->source, node->relid);
	Oid source = RelationGetRelid(relation);
	ReadingKind kind = node->source_day_column != NULL ? READS_DAYS : READS_LOOKUP;
	ListCell *cell;

	relation_close(relation, NoLock);
	node->reads = add_tables(graph, NIL, relation_and_inputs(source));
	node->is_picture = kind == READS_LOOKUP;
	foreach (cell, node->reads)
	{
		if (((Table *) lfirst(cell))->relkind == RELKIND_FOREIGN_TABLE)
			kind = READS_FOREIGN;
	}
	add_checked_input(graph, node,
					  add_input(graph, node, kind, (Slicing){source, node->source_day_column}),
					  relation_column_names(source));
}

static bool
inspect_node(void *state)
{
	const Inspection *inspection = state;

	if (inspection->table->model != NULL)
		inspect_model(inspection->graph, inspection->table);
	else if (inspection->table->source != NULL)
		inspect_source(inspection->graph, inspection->table);
	return false;
}

static int
count_columns(List *tables)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, tables)
	{
		HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(((Table *) lfirst(cell))->relid));

		if (!HeapTupleIsValid(row))
			continue;
		count += ((Form_pg_class) GETSTRUCT(row))->relnatts;
		ReleaseSysCache(row);
	}
	return count;
}

static void
add_inputs(Graph *graph, Table *node)
{
	node->problem = run_as_owner(&node->definition, inspect_node, &(Inspection){graph, node});
	node->agenda->columns_seen = count_columns(node->reads);
	if (node->problem == NULL)
		return;

	/* A node that is broken for now still needs what it read before. */
	node->inputs = NIL;
	node->is_picture = false;
	node->reads = list_delete_ptr(add_tables(graph, NIL, receipts_tables(node->relid)), node);
}

/* An earlier turn may have added a column, as a file's header does, and so changed what "*" means.
 */
void
graph_follow_columns(Graph *graph, Table *node)
{
	MemoryContext previous;

	if (node->problem != NULL || node->agenda->columns_seen == count_columns(node->reads))
		return;
	previous = MemoryContextSwitchTo(graph->memory);
	node->inputs = NIL;
	add_inputs(graph, node);
	MemoryContextSwitchTo(previous);
}

static bool
inspect_check(void *state)
{
	const Inspection *inspection = state;
	Table *node = inspection->table;

	node->check_reads =
		add_tables(inspection->graph, node->check_reads, query_relations(inspection->check->query));
	return false;
}

/* A check that cannot be read is left to fail when it runs. */
static void
add_check_reads(Graph *graph, Table *node)
{
	ListCell *cell;

	foreach (cell, node->checks)
	{
		Definition settings = check_settings(node, lfirst(cell));

		run_as_owner(&settings, inspect_check, &(Inspection){graph, node, lfirst(cell)});
	}
}

/* The list of nodes grows as their inputs are found. */
static void
add_edges(Graph *graph, bool with_checks)
{
	ListCell *cell;

	foreach (cell, graph->nodes)
	{
		CHECK_FOR_INTERRUPTS();
		if (with_checks)
			add_check_reads(graph, lfirst(cell));
		add_inputs(graph, lfirst(cell));
	}
}

/* Every node, in order. */
Graph *
graph_load(void)
{
	Graph *graph = graph_create(defined_tables());
	ListCell *cell;

	foreach (cell, graph->defined.all)
		add_table(graph, lfirst_oid(cell));
	add_edges(graph, true);
	graph->nodes = nodes_in_order(graph->nodes);
	return graph;
}

/* One node and all that it depends on, in order. */
Graph *
graph_load_upstream(Oid relid)
{
	Graph *graph = graph_create(defined_tables());

	add_table(graph, relid);
	add_edges(graph, false);
	graph->nodes = nodes_in_order(graph->nodes);
	return graph;
}

/* One node and the nodes that it reads, in no order. */
Graph *
graph_load_around(Oid relid, DefinedTables defined)
{
	Graph *graph = graph_create(defined);
	Table *node = add_table(graph, relid);
	ListCell *cell;

	if (graph->nodes == NIL)
		return graph;
	add_inputs(graph, node);
	foreach (cell, list_copy_tail(graph->nodes, 1))
		add_inputs(graph, lfirst(cell));
	return graph;
}
