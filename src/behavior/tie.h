/* The rows of a user that share one time, and how far they can take a chain. */
#ifndef WAREHOUSE_TIE_H
#define WAREHOUSE_TIE_H

#include "port/pg_bitutils.h"

#include "behavior/funnel_rule.h"

#define MAX_TIE_ROWS (MAX_STEPS * MAX_STEPS)

/*
 * A step with as many candidate rows as there are steps can always be given one, so further
 * candidates are not kept.  Only rows that are kept have a number.
 */
typedef struct Tie
{
	int64 at;
	bool open;
	bool shared_rows; /* some row matches several steps */
	uint64 marks;	  /* those that some row has */
	int nrows;
	uint8 ncandidates[MAX_STEPS];
	uint16 candidates[MAX_STEPS][MAX_STEPS];
} Tie;

extern void tie_reach(const Tie *tie, const FunnelRule *rule, uint8 *reach);
extern int tie_reach_from_row(const Tie *tie, const FunnelRule *rule, int row);

static inline void
tie_open(Tie *tie, int64 at)
{
	tie->at = at;
	tie->open = true;
	tie->shared_rows = false;
	tie->marks = 0;
	tie->nrows = 0;
	memset(tie->ncandidates, 0, sizeof(tie->ncandidates));
}

/* Returns whether the row was kept.  Its number is then nrows - 1. */
static inline bool
tie_add(Tie *tie, const FunnelRule *rule, uint64 marks)
{
	uint32 steps = (uint32) marks;
	bool kept = false;

	tie->marks |= marks;
	tie->shared_rows |= (steps & (steps - 1)) != 0;
	for (; steps != 0; steps &= steps - 1)
	{
		int step = pg_rightmost_one_pos32(steps);

		if (tie->ncandidates[step] < rule->nsteps)
		{
			tie->candidates[step][tie->ncandidates[step]++] = tie->nrows;
			kept = true;
		}
	}
	tie->nrows += kept;
	return kept;
}

#endif
