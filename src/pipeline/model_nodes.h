/* The methods of the three kinds of model; see NodeMethods. */
#ifndef WAREHOUSE_PIPELINE_MODEL_NODES_H
#define WAREHOUSE_PIPELINE_MODEL_NODES_H

#include "pipeline/node.h"

extern void model_node_load(Table *node);
extern void model_node_compare(Table *node, Storing storing);
extern void model_node_accept(Table *node, DateADT through);
extern bool daily_node_prepare(const Step *step);
extern bool daily_node_build(Build *build);
extern bool table_node_build(Build *build);
extern bool upsert_node_build(Build *build);

#endif
