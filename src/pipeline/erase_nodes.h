/* The "erase" methods of the kinds of node. */
#ifndef WAREHOUSE_PIPELINE_ERASE_NODES_H
#define WAREHOUSE_PIPELINE_ERASE_NODES_H

#include "pipeline/erasure.h"

extern void model_node_erase(Table *node, const Erasure *erasure);
extern void upsert_node_erase(Table *node, const Erasure *erasure);
extern void zipper_node_erase(Table *node, const Erasure *erasure);
extern void topic_node_erase(Table *node, const Erasure *erasure);

#endif
