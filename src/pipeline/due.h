/* The days that a run builds though their inputs have not changed. */
#ifndef WAREHOUSE_PIPELINE_DUE_H
#define WAREHOUSE_PIPELINE_DUE_H

#include "pipeline/node.h"

/* A model that would go further back has probably met a placeholder, such as 1970-01-01. */
#define MAX_UNASKED_DAYS 3660

extern bool input_sets_first_day(const Table *node, const Input *input);
extern bool node_is_to_be_rebuilt(const Table *node);

/* These need the node's comparison, and its inputs' turns. */
extern DateADT oldest_input_day(const Table *node);
extern DateADT first_day_retained(const Table *node);
extern DateADT node_first_day(const Table *node);
extern void add_due_days(Table *node);

#endif
