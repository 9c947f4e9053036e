/* The tables of the warehouse, and which reads which. */
#ifndef WAREHOUSE_PIPELINE_GRAPH_H
#define WAREHOUSE_PIPELINE_GRAPH_H

#include "utils/hsearch.h"

#include "pipeline/check.h"

/* The OIDs of the tables that have a definition. */
typedef struct DefinedTables
{
	List *all;
	List *parts; /* those that are a partition or a child of another table */
} DefinedTables;

typedef struct Graph
{
	MemoryContext memory;
	TimestampTz loaded_at;
	HTAB *by_relid;
	DefinedTables defined;
	List *tables;
	List *nodes; /* each after its inputs */
} Graph;

extern DefinedTables defined_tables(void);

/* A graph lives in the current memory context. */
extern Graph *graph_load(void);
extern Graph *graph_load_upstream(Oid relid);
extern Graph *graph_load_around(Oid relid, DefinedTables defined);
extern void graph_follow_columns(Graph *graph, Table *node);
extern Table *graph_find(const Graph *graph, Oid relid);
extern bool graph_read_check(Graph *graph, Table *table, const Check *check, List **readings);

#endif
