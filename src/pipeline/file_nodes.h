/* The methods of nodes that files fill. */
#ifndef WAREHOUSE_PIPELINE_FILE_NODES_H
#define WAREHOUSE_PIPELINE_FILE_NODES_H

#include "pipeline/node.h"

extern void file_node_load(Table *node);
extern void file_node_compare(Table *node, Storing storing);
extern bool file_node_build(Build *build);
extern void file_node_accept(Table *node, DateADT through);

#endif
