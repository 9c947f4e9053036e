/* A model: a query, and how its rows fill a table. */
#ifndef WAREHOUSE_PIPELINE_MODEL_H
#define WAREHOUSE_PIPELINE_MODEL_H

#include "nodes/pg_list.h"
#include "utils/date.h"

#include "upsert/order.h"

typedef enum ModelKind
{
	MODEL_DAILY,
	MODEL_TABLE,
	MODEL_UPSERT
} ModelKind;

#define READS_DAYS_FROM_QUERY (-1)

/* The most days that one argument may span: a hundred years. */
#define MAX_DAYS 36525

typedef struct Model
{
	Oid target;
	char *query;
	ModelKind kind;
	char *day_column; /* NULL if its rows have no day */
	List *key;
	char *period; /* NULL if a table made for it is not partitioned */
	int lookback_days;
	int reads_days;
	DateADT first_day; /* DATEVAL_NOBEGIN if any day may be built */
	List *follows;	   /* the quoted and qualified names of tables that every day follows */
	char *deleted_column;
	List *deleted_values;
	DateADT since;		   /* not stored: the first day that a new definition applies to */
	bool is_being_defined; /* not stored either */
} Model;

extern ModelKind model_kind_parse(const char *name);
extern const char *model_changed_shape(const Model *old, const Model *new);
extern bool model_equals(const Model *old, const Model *new);
extern UpsertOrder model_upsert_order(const Model *model, pg_tz *zone);
extern Model *model_find(Oid target);
extern void model_store(const Model *model);

#endif
