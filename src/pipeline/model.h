/* A model: a query, and how its rows fill a table. */
#ifndef WAREHOUSE_PIPELINE_MODEL_H
#define WAREHOUSE_PIPELINE_MODEL_H

#include "nodes/pg_list.h"
#include "utils/date.h"

typedef enum NodeKind
{
	NOT_A_NODE,
	NODE_ZIPPER,
	NODE_TOPIC,
	NODE_DAILY,
	NODE_TABLE,
	NODE_UPSERT
} NodeKind;

#define READS_DAYS_FROM_QUERY (-1)

/* The most days that one argument may span: a hundred years. */
#define MAX_DAYS 36525

typedef struct Model
{
	Oid target;
	char *query;
	NodeKind kind;
	char *day_column; /* NULL if its rows have no day */
	List *key;
	char *period; /* NULL if a table made for it is not partitioned */
	int lookback_days;
	int reads_days;
	DateADT first_day; /* DATEVAL_NOBEGIN if any day may be built */
} Model;

extern const char *node_kind_name(NodeKind kind);
extern NodeKind model_kind_parse(const char *name);
extern const char *model_changed_shape(const Model *old, const Model *new);
extern bool model_equals(const Model *old, const Model *new);
extern Model *model_find(Oid target);
extern void model_store(const Model *model);

#endif
