/* The tables of the warehouse, and which reads which. */
#ifndef WAREHOUSE_PIPELINE_GRAPH_H
#define WAREHOUSE_PIPELINE_GRAPH_H

#include "nodes/pathnodes.h"
#include "utils/hsearch.h"

#include "catalog/definition.h"
#include "day/day.h"
#include "pipeline/model.h"

/* A node, or a table or view that one reads. */
typedef struct Table
{
	Oid relid;
	char *name; /* quoted and qualified */
	char relkind;
	Definition definition;
	List *checks;

	NodeKind kind;
	Model *model;
	DateADT first_day; /* earlier days count as done: a model's first day, or an adopted history */
	char *source;	   /* of a zipper or topic */
	char *source_day_column;
	bool snapshots;
	bool redefined;

	List *inputs;		/* with the views on the way, and itself if it reads itself */
	List *check_inputs; /* what its checks read */
	ErrorData *problem; /* why it cannot be built */
	bool uses_day;		/* its rows depend on the day being built */
	bool reads_itself;
	bool reads_outside; /* a table that is not a node */
	bool reads_foreign;

	struct Agenda *agenda; /* the planner's */
	HTAB *reaches;		   /* reach.c's */

	/* order.c's */
	List *after;
	int position;
	int visit;
	int lowest_visit;
	bool on_stack;
} Table;

typedef struct Graph
{
	MemoryContext memory;
	TimestampTz loaded_at;
	HTAB *by_relid;
	List *defined; /* the OIDs of all tables with a definition */
	List *parts;   /* of those that are a partition or a child of another table */
	List *tables;
	List *nodes;  /* each after its inputs */
	List *groups; /* lists of nodes that advance together, in order */
} Graph;

extern Graph *graph_load(void);
extern Graph *graph_load_upstream(Oid relid);
extern Table *graph_find(const Graph *graph, Oid relid);
extern char *table_day_column(const Table *table);

extern List *relations_read(Query *query);
extern List *relations_called(PlannerInfo *root);
extern List *relations_under(Oid relid);
extern bool day_is_only_in(Query *query, const char *column);

extern void graph_order(Graph *graph);
extern ErrorData *cycle_through(Graph *graph, Table *node);

static inline bool
node_merges(const Table *node)
{
	return node->kind == NODE_ZIPPER || node->kind == NODE_TOPIC;
}

/* Each of its days starts from what the day before left. */
static inline bool
node_is_sequential(const Table *node)
{
	return node_merges(node) || node->kind == NODE_UPSERT || node->reads_itself;
}

/* Whether its checks are run for its readers, since no run builds it. */
static inline bool
table_holds_back(const Table *table)
{
	return table->kind == NOT_A_NODE && table->checks != NIL;
}

/* Whether a step of the group can make another of its days stale. */
static inline bool
group_feeds_back(List *group)
{
	return list_length(group) > 1 || ((Table *) linitial(group))->reads_itself;
}

#endif
