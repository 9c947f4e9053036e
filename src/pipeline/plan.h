/* The planner: which step of a node comes next, and why. */
#ifndef WAREHOUSE_PIPELINE_PLAN_H
#define WAREHOUSE_PIPELINE_PLAN_H

#include "pipeline/node.h"

extern void turn_compare(Table *node, Storing storing);
extern void turn_begin(Table *node, Storing storing);
extern bool turn_next_step(Table *node, Step *step);
extern bool turn_split_step(const Step *step);
extern void turn_settle(const Build *build);
extern int turn_steps_left(const Table *node);
extern void turn_end(Table *node);
extern void turn_recall(Table *node);

/* A whole turn in which every build is supposed to succeed.  Returns its Steps. */
extern List *turn_suppose(Table *node, Storing storing);

#endif
