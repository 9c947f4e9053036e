/* The state of each day of a node, for the report. */
#ifndef WAREHOUSE_PIPELINE_DAY_STATES_H
#define WAREHOUSE_PIPELINE_DAY_STATES_H

#include "pipeline/node.h"

extern char *day_states_json(const Table *node);

#endif
