/* Which work may go on at once, and still give what a serial run gives. */
#ifndef WAREHOUSE_PIPELINE_COMPANY_H
#define WAREHOUSE_PIPELINE_COMPANY_H

#include "pipeline/graph.h"

extern bool node_goes_alone(const Table *node);
extern bool node_can_be_shared(Graph *graph, Table *node);

#endif
