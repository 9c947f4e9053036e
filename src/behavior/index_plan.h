/* Offers the planner the ways to use a behavior index. */
#ifndef WAREHOUSE_INDEX_PLAN_H
#define WAREHOUSE_INDEX_PLAN_H

extern void index_plan_init(void);

#endif
