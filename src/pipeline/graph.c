/*
 * Loads the graph from the definitions.  No edge is stored: queries and views
 * are read afresh, so the graph follows every change to them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "catalog/access.h"
#include "citus/as_owner.h"
#include "day/day_column.h"
#include "pipeline/agenda.h"
#include "pipeline/check.h"
#include "pipeline/graph.h"
#include "table/day_lookup.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/merge.h"
#include "zipper/definition.h"

/* What a node's source, its query or one of its checks reads. */
typedef struct Reading
{
	Table *node;
	const char *sql; /* NULL for a source */
	bool uses_day;
	bool day_is_label; /* $1 does nothing but fill the day column */
	List *relids;
} Reading;

static Graph *
graph_create(void)
{
	Graph *graph = palloc0(sizeof(Graph));
	HASHCTL options = {
		.keysize = sizeof(Oid), .entrysize = sizeof(Table), .hcxt = CurrentMemoryContext};
	CatalogScan scan;

	graph->memory = CurrentMemoryContext;
	graph->loaded_at = GetCurrentTimestamp();
	graph->by_relid =
		hash_create("warehouse graph", 256, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	catalog_scan_begin(&scan, "definitions", NULL, NULL, 0, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		Oid relid = DatumGetObjectId(scan.row.values[0]);

		graph->defined = lappend_oid(graph->defined, relid);
		if (has_superclass(relid))
			graph->parts = lappend_oid(graph->parts, relid);
	}
	catalog_scan_end(&scan);
	return graph;
}

Table *
graph_find(const Graph *graph, Oid relid)
{
	return hash_search(graph->by_relid, &relid, HASH_FIND, NULL);
}

static bool
defined_as(const Table *table, const char *kind)
{
	return table->definition.kind != NULL && strcmp(table->definition.kind, kind) == 0;
}

static void
read_definition(Table *table)
{
	if (definition_find(table->relid, &table->definition))
		table->checks = checks_of(table->relid);

	if (defined_as(table, "zipper"))
	{
		ZipperDefinition zipper;

		zipper_definition_load(table->relid, &zipper);
		table->kind = NODE_ZIPPER;
		table->source = zipper.source;
		table->source_day_column = zipper.day_column;
		if (zipper.adopted_through != DATEVAL_NOBEGIN)
			table->first_day = zipper.adopted_through + 1;
		table->snapshots = zipper.snapshots;
	}
	else if (defined_as(table, "topic"))
	{
		TopicSource source = topic_source(table->relid);

		table->kind = NODE_TOPIC;
		table->source = source.name;
		table->source_day_column = source.day_column;
		table->redefined = source.redefined;
	}
	else if (defined_as(table, "model") && (table->model = model_find(table->relid)) != NULL)
	{
		table->kind = table->model->kind;
		table->first_day = table->model->first_day;
	}
}

/* Returns NULL for a table that was dropped meanwhile. */
static Table *
add_table(Graph *graph, Oid relid)
{
	Table *table = graph_find(graph, relid);
	char relkind;

	if (table != NULL || (relkind = get_rel_relkind(relid)) == '\0')
		return table;
	table = hash_search(graph->by_relid, &relid, HASH_ENTER, NULL);
	*table = (Table){.relid = relid,
					 .name = relation_sql_name(relid),
					 .relkind = relkind,
					 .first_day = DATEVAL_NOBEGIN};
	read_definition(table);
	graph->tables = lappend(graph->tables, table);
	if (table->kind != NOT_A_NODE)
		graph->nodes = lappend(graph->nodes, table);
	return table;
}

static bool
find_relations(void *state)
{
	Reading *reading = state;

	if (reading->sql != NULL)
	{
		const Model *model = reading->node->model;
		Query *query = query_analyze(reading->sql, &reading->uses_day);

		reading->relids = relations_read(query);
		reading->day_is_label =
			model != NULL && model->kind == NODE_DAILY && day_is_only_in(query, model->day_column);
	}
	else
	{
		Relation source = source_open(reading->node->source, reading->node->relid);

		reading->uses_day = reading->node->source_day_column != NULL;
		reading->relids = relations_under(RelationGetRelid(source));
		relation_close(source, NoLock);
	}
	return false;
}

/* A partition's days are in the ledger of the table that it belongs to. */
static Oid
ledger_owner(Oid relid)
{
	Definition definition;

	while (get_rel_relispartition(relid) && !definition_find(relid, &definition))
		relid = get_partition_parent(relid, true);
	return relid;
}

static List *
append_table(Graph *graph, List *tables, Oid relid)
{
	Table *table = add_table(graph, relid);

	return table != NULL ? list_append_unique_ptr(tables, table) : tables;
}

/* Reading a table is also reading those of its partitions that are defined on their own. */
static List *
add_tables(Graph *graph, List *tables, List *relids)
{
	ListCell *cell, *part;

	foreach (cell, relids)
	{
		tables = append_table(graph, tables, ledger_owner(lfirst_oid(cell)));
		foreach (part, graph->parts)
		{
			if (relation_is_part_of(lfirst_oid(part), lfirst_oid(cell)))
				tables = append_table(graph, tables, lfirst_oid(part));
		}
	}
	return tables;
}

/* Parse trees go to "scratch". */
static ErrorData *
read_as_owner(const Definition *definition, Reading *reading, MemoryContext scratch)
{
	MemoryContext previous = MemoryContextSwitchTo(scratch);
	ErrorData *error = run_as_owner(definition, find_relations, reading);

	MemoryContextSwitchTo(previous);
	return error;
}

/* Returns whether "scratch" now holds something that the node points to. */
static bool
add_inputs(Graph *graph, Table *node, MemoryContext scratch)
{
	Reading reading = {.node = node, .sql = node->model ? node->model->query : NULL};
	bool reads_nodes = false;
	ListCell *cell;

	node->problem = read_as_owner(&node->definition, &reading, scratch);
	node->uses_day = reading.uses_day || node->problem != NULL;

	/* A node that is broken for now still needs what it read before. */
	if (node->problem != NULL)
		reading.relids = agenda_stored_inputs(node->relid);
	node->inputs = add_tables(graph, NIL, reading.relids);
	foreach (cell, node->inputs)
	{
		Table *input = lfirst(cell);

		node->reads_itself |= input == node && node->kind != NODE_TABLE && !node_merges(node);
		node->reads_outside |= input->kind == NOT_A_NODE && input->relkind != RELKIND_VIEW;
		node->reads_foreign |= input->relkind == RELKIND_FOREIGN_TABLE;
		reads_nodes |= input->kind != NOT_A_NODE;
	}

	/* A copy of live tables shows the present, whatever day it is labelled with. */
	if (reading.day_is_label && node->reads_outside && !reads_nodes)
		node->uses_day = false;
	return node->problem != NULL;
}

/* A check that cannot be read is left to fail when it runs. */
static void
add_check_inputs(Graph *graph, Table *node, MemoryContext scratch)
{
	ListCell *cell;

	foreach (cell, node->checks)
	{
		Check *check = lfirst(cell);
		Definition settings = check_settings(node, check);
		Reading reading = {.node = node, .sql = check->query};

		read_as_owner(&settings, &reading, scratch);
		node->check_inputs = add_tables(graph, node->check_inputs, reading.relids);
	}
}

/* The list of nodes grows as their inputs are found. */
static void
add_edges(Graph *graph, bool with_checks)
{
	ListCell *cell;

	foreach (cell, graph->nodes)
	{
		MemoryContext scratch =
			AllocSetContextCreate(graph->memory, "warehouse lineage", ALLOCSET_DEFAULT_SIZES);

		CHECK_FOR_INTERRUPTS();
		if (with_checks)
			add_check_inputs(graph, lfirst(cell), scratch);
		if (!add_inputs(graph, lfirst(cell), scratch))
			MemoryContextDelete(scratch);
	}
}

/* Every node, in order.  The graph lives in the current memory context. */
Graph *
graph_load(void)
{
	Graph *graph = graph_create();
	ListCell *cell;

	foreach (cell, graph->defined)
		add_table(graph, lfirst_oid(cell));
	add_edges(graph, true);
	graph_order(graph);
	return graph;
}

/* One node and all that it depends on, in no order. */
Graph *
graph_load_upstream(Oid relid)
{
	Graph *graph = graph_create();

	add_table(graph, relid);
	add_edges(graph, false);
	return graph;
}

/* The column that the table's days in the ledger refer to, or NULL. */
char *
table_day_column(const Table *table)
{
	Relation relation;
	char *column;

	if (table->kind != NOT_A_NODE)
		return table->model ? table->model->day_column : NULL;
	relation = relation_open(table->relid, AccessShareLock);
	column = presumed_day_column(relation);
	relation_close(relation, NoLock);
	return column;
}
