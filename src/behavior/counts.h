/* The result of a funnel: the users who reached each step. */
#ifndef WAREHOUSE_COUNTS_H
#define WAREHOUSE_COUNTS_H

#include "behavior/chain.h"
#include "behavior/counter.h"

typedef struct FunnelCounts
{
	int nsteps;
	int64 users[MAX_STEPS];
} FunnelCounts;

extern Datum counts_to_array(const FunnelCounts *counts);
extern UserCounter *level_counter_create(const FunnelRule *rule);
extern Datum level_counter_result(const UserCounter *counter);

#endif
