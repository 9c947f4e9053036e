/* How each day of a node stands, without building any. */
#ifndef WAREHOUSE_PIPELINE_REVIEW_H
#define WAREHOUSE_PIPELINE_REVIEW_H

#include "pipeline/node.h"

extern void review_node(Table *node, Storing storing);
extern void review_inherit(Table *node);
extern const char *problem_describe(const Table *node);

#endif
