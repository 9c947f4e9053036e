/* The kinds of node. */
#ifndef WAREHOUSE_PIPELINE_KINDS_H
#define WAREHOUSE_PIPELINE_KINDS_H

#include "pipeline/node.h"

/* Gives the table its methods and reads its definition.  Returns false if it is not a node. */
extern bool node_load(Table *table);

#endif
