/* The result of a funnel: the users who reached each step. */
#ifndef WAREHOUSE_COUNTS_H
#define WAREHOUSE_COUNTS_H

#include "behavior/chain.h"

typedef struct Counts
{
	int nsteps;
	int64 users[MAX_STEPS];
} Counts;

extern Datum counts_to_array(const Counts *counts);
extern Datum share_of(int64 part, int64 whole, bool *isnull);

#endif
