/* Shows the graph, as rows and as a Mermaid chart. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pipeline/graph.h"
#include "pipeline/input.h"
#include "table/arguments.h"

/* Views are looked through. */
static List *
sources_of(const Table *node)
{
	List *sources = NIL;
	ListCell *cell;

	foreach (cell, node->reads)
	{
		if (((Table *) lfirst(cell))->relkind != RELKIND_VIEW)
			sources = lappend(sources, lfirst(cell));
	}
	return sources;
}

PG_FUNCTION_INFO_V1(warehouse_lineage);
Datum
warehouse_lineage(PG_FUNCTION_ARGS)
{
	ListCell *node, *source;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach (node, graph_load()->nodes)
	{
		foreach (source, sources_of(lfirst(node)))
		{
			char *reads = node_describe_reading(lfirst(node), lfirst(source));
			Datum values[] = {ObjectIdGetDatum(((Table *) lfirst(node))->relid),
							  ObjectIdGetDatum(((Table *) lfirst(source))->relid),
							  CStringGetTextDatum(reads ? reads : "")};

			result_put_row(fcinfo, values, (bool[]){false, false, reads == NULL});
		}
	}
	return (Datum) 0;
}

/* Mermaid reads "#35;" as the character with that code. */
static void
append_label(StringInfo chart, const char *name)
{
	for (const char *c = name; *c != '\0'; c++)
	{
		if (IS_HIGHBIT_SET(*c) || isalnum((unsigned char) *c) || strchr("_. ", *c) != NULL)
			appendStringInfoChar(chart, *c);
		else
			appendStringInfo(chart, "#%d;", *c);
	}
}

/* Draws the table unless it is drawn, and returns its number. */
static int
draw_table(StringInfo chart, List **drawn, Table *table)
{
	bool is_node = table->methods != NULL;
	ListCell *cell;

	foreach (cell, *drawn)
	{
		if (lfirst(cell) == table)
			return foreach_current_index(cell) + 1;
	}
	*drawn = lappend(*drawn, table);
	appendStringInfo(chart, "\n    t%d%s\"", list_length(*drawn), is_node ? "[" : "[(");
	append_label(chart, psprintf("%s.%s", get_namespace_name(get_rel_namespace(table->relid)),
								 get_rel_name(table->relid)));
	if (is_node)
		appendStringInfo(chart, " (%s)\"]", table->methods->name);
	else
		appendStringInfoString(chart, "\")]");
	return list_length(*drawn);
}

PG_FUNCTION_INFO_V1(warehouse_graph);
Datum
warehouse_graph(PG_FUNCTION_ARGS)
{
	StringInfoData boxes, arrows;
	List *drawn = NIL;
	ListCell *node, *source;

	initStringInfo(&boxes);
	initStringInfo(&arrows);
	foreach (node, graph_load()->nodes)
	{
		foreach (source, sources_of(lfirst(node)))
		{
			int from = draw_table(&boxes, &drawn, lfirst(source));

			appendStringInfo(&arrows, "\n    t%d --> t%d", from,
							 draw_table(&boxes, &drawn, lfirst(node)));
		}
		draw_table(&boxes, &drawn, lfirst(node));
	}
	PG_RETURN_TEXT_P(cstring_to_text(psprintf("flowchart LR%s%s", boxes.data, arrows.data)));
}
