/* Finds the tables that a request names. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "pipeline/selector.h"
#include "table/relation.h"

/* A quoted name ends with its quote, so it never has such a suffix. */
static bool
cut_suffix(char *selector, const char *suffix)
{
	int stem = (int) strlen(selector) - (int) strlen(suffix);

	if (stem <= 0 || strcmp(selector + stem, suffix) != 0)
		return false;
	selector[stem] = '\0';
	return true;
}

static bool
reads_any(const Table *node, List *tables)
{
	ListCell *cell;

	foreach (cell, node->reads)
	{
		if (list_member_ptr(tables, lfirst(cell)))
			return true;
	}
	return false;
}

/* Those that are not among the tables themselves. */
static List *
nodes_below(const Graph *graph, List *tables)
{
	List *reached = list_copy(tables);
	ListCell *cell;

	foreach (cell, graph->nodes)
	{
		if (reads_any(lfirst(cell), reached))
			reached = list_append_unique_ptr(reached, lfirst(cell));
	}
	return list_copy_tail(reached, list_length(tables));
}

static bool
is_in_lineage(const Graph *graph, Table *table)
{
	return table != NULL &&
		   (table->methods != NULL || nodes_below(graph, list_make1(table)) != NIL);
}

static List *
tables_of_schema(const Graph *graph, const char *name, bool with_sources)
{
	List *names = textToQualifiedNameList(cstring_to_text(name));
	Oid schema = get_namespace_oid(NameListToString(names), false);
	List *tables = NIL;
	ListCell *cell;

	foreach (cell, with_sources ? graph->tables : graph->nodes)
	{
		Table *table = lfirst(cell);

		if (get_rel_namespace(table->relid) == schema && is_in_lineage(graph, table))
			tables = lappend(tables, table);
	}
	if (tables == NIL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				with_sources
					? errmsg("schema %s has no node, and no table that one reads", name)
					: errmsg("schema %s has no model, zipper, topic or table of files", name),
				errhint("warehouse_lineage() lists the tables of the warehouse."));
	return tables;
}

static Table *
table_named(const Graph *graph, const char *name, bool with_sources)
{
	Oid relid = RangeVarGetRelid(relation_parse_name(name), NoLock, false);
	Table *table = graph_find(graph, relid);

	if (!with_sources && (table == NULL || table->methods == NULL))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("%s is not a model, zipper, topic or table of files", relation_sql_name(relid)),
			errhint("A run finds the changes to a source by itself."));
	if (!is_in_lineage(graph, table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a node, and no node reads it", relation_sql_name(relid)),
				errhint("warehouse_lineage() lists the tables of the warehouse."));
	return table;
}

/* Returns Tables, none twice.  Even without sources, one may stand for the nodes below it. */
List *
selectors_resolve(const Graph *graph, List *selectors, bool with_sources)
{
	List *selected = NIL;
	ListCell *cell, *table;

	foreach (cell, selectors)
	{
		char *name = pstrdup(lfirst(cell));
		bool descends = cut_suffix(name, "+");
		List *named = cut_suffix(name, ".*")
						  ? tables_of_schema(graph, name, with_sources || descends)
						  : list_make1(table_named(graph, name, with_sources || descends));

		foreach (table, descends ? list_concat(named, nodes_below(graph, named)) : named)
		{
			if (with_sources || ((Table *) lfirst(table))->methods != NULL)
				selected = list_append_unique_ptr(selected, lfirst(table));
		}
	}
	return selected;
}
