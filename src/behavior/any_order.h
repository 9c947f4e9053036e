/* The most steps that distinct rows within a window can serve, in any order. */
#ifndef WAREHOUSE_ANY_ORDER_H
#define WAREHOUSE_ANY_ORDER_H

#include "behavior/funnel_rule.h"

/* The row that serves each step. */
typedef struct StepHolders
{
	uint32 held; /* the steps that have one; 0 starts afresh */
	int64 at[MAX_STEPS];
	uint32 steps[MAX_STEPS]; /* all that the row matches */
} StepHolders;

extern int any_order_add(StepHolders *holders, const FunnelRule *rule, int64 at, uint32 steps);

#endif
