/* The days that a run builds though their inputs have not changed. */
#ifndef WAREHOUSE_PIPELINE_DUE_H
#define WAREHOUSE_PIPELINE_DUE_H

#include "pipeline/node.h"

/* Both need the node's comparison, and its inputs' turns. */
extern DateADT oldest_input_day(const Table *node);
extern DateADT first_day_retained(const Table *node);
extern DateADT node_first_day(const Table *node);
extern void add_due_days(Table *node);

#endif
