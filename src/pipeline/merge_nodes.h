/* The methods of zippers and topics; see NodeMethods. */
#ifndef WAREHOUSE_PIPELINE_MERGE_NODES_H
#define WAREHOUSE_PIPELINE_MERGE_NODES_H

#include "pipeline/node.h"

extern void zipper_node_load(Table *node);
extern void zipper_node_compare(Table *node, Storing storing);
extern bool zipper_node_build(Build *build);
extern void zipper_node_accept(Table *node, DateADT through);

extern void topic_node_load(Table *node);
extern void topic_node_compare(Table *node, Storing storing);
extern bool topic_node_build(Build *build);
extern void topic_node_accept(Table *node, DateADT through);

#endif
