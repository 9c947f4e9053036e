/* The order of a run. */
#ifndef WAREHOUSE_PIPELINE_ORDER_H
#define WAREHOUSE_PIPELINE_ORDER_H

#include "pipeline/node.h"

/* Also gives each node in a cycle its problem. */
extern List *nodes_in_order(List *nodes);

#endif
