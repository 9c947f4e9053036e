/* What is known to have changed in an input for which a node's built days have no receipts. */
#ifndef WAREHOUSE_PIPELINE_FIRST_RECEIPTS_H
#define WAREHOUSE_PIPELINE_FIRST_RECEIPTS_H

#include "pipeline/node.h"

extern List *changes_before_receipts(const Table *node, const Input *input);
extern void cursors_drop(Oid node);

#endif
