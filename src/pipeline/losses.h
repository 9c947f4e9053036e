/* How a table model tells its readers of the rows that its inputs have lost. */
#ifndef WAREHOUSE_PIPELINE_LOSSES_H
#define WAREHOUSE_PIPELINE_LOSSES_H

#include "pipeline/node.h"
#include "slice/receipt.h"

/* For each change that is news, in order of day. */
extern void losses_mark(Table *node, const Input *input, const SliceChange *change);

/* In the transaction of the build that follows the marked losses. */
extern void losses_pass_on(const Table *node);

#endif
