/* The definition that a model's marks account for. */
#ifndef WAREHOUSE_PIPELINE_BASELINE_H
#define WAREHOUSE_PIPELINE_BASELINE_H

#include "pipeline/node.h"

typedef struct Baseline
{
	bool exists;
	char *definition;
	List *columns;			 /* that the query returned */
	TimestampTz compared_at; /* see Agenda */
} Baseline;

extern Baseline baseline_find(Oid target);
extern bool baseline_differs(const Baseline *baseline, const Table *node);
extern void baseline_update(const Baseline *baseline, Table *node, Storing storing);
extern void mark_redefined(Table *node, DateADT since);
extern void mark_since(Table *node, DateADT since);

#endif
