/*
 * The rows of a user that share one time, and how far they can take a chain.
 *
 * They may serve in any order but only once each, which makes them a bipartite matching with the
 * steps.  It is found by augmenting paths, and only if some row matches several steps.
 */
#include "postgres.h"

#include "behavior/tie.h"

#define NO_STEP (-1)

typedef struct StepMatching
{
	const Tie *tie;
	uint32 visited;
	int8 step_of_row[MAX_TIE_ROWS];
	uint16 row_of_step[MAX_STEPS];
} StepMatching;

/* Finds the step a row, moving other steps to other rows if need be. */
static bool
match_step(StepMatching *matching, int step)
{
	const uint16 *rows = matching->tie->candidates[step];
	int nrows = matching->tie->ncandidates[step];
	int found = 0;

	matching->visited |= 1U << step;
	while (found < nrows && matching->step_of_row[rows[found]] != NO_STEP)
		found++;
	for (int i = 0; found == nrows && i < nrows; i++)
	{
		int holder = (uint8) matching->step_of_row[rows[i]];

		if (!(matching->visited >> holder & 1) && match_step(matching, holder))
			found = i;
	}
	if (found == nrows)
		return false;
	matching->step_of_row[rows[found]] = (int8) step;
	matching->row_of_step[step] = rows[found];
	return true;
}

/* Sets reach[k] to the length that this tie's rows can give a chain of k steps. */
void
tie_reach(const Tie *tie, const FunnelRule *rule, uint8 *reach)
{
	StepMatching matching;
	int end = 0;

	if (rule->strict_increase || !tie->shared_rows)
	{
		for (int k = 0; k < rule->nsteps; k++)
		{
			int run = pg_rightmost_one_pos64(~((uint64) (uint32) tie->marks >> k));

			reach[k] = k + (rule->strict_increase ? Min(run, 1) : run);
		}
		return;
	}

	/* Steps k to end - 1 hold rows.  Letting go of step k never hurts the others. */
	matching.tie = tie;
	memset(matching.step_of_row, NO_STEP, tie->nrows);
	for (int k = 0; k < rule->nsteps; k++)
	{
		for (end = Max(end, k); end < rule->nsteps; end++)
		{
			matching.visited = 0;
			if (!match_step(&matching, end))
				break;
		}
		reach[k] = end;
		if (end > k)
			matching.step_of_row[matching.row_of_step[k]] = NO_STEP;
	}
}

/* The length that the other rows can give a chain whose first step is the given row. */
int
tie_reach_from_row(const Tie *tie, const FunnelRule *rule, int row)
{
	StepMatching matching;
	int end = 1;

	Assert(!rule->strict_increase && row < tie->nrows);
	matching.tie = tie;
	memset(matching.step_of_row, NO_STEP, tie->nrows);
	matching.step_of_row[row] = 0;
	for (; end < rule->nsteps; end++)
	{
		/* A step that counts as visited is never moved. */
		matching.visited = 1;
		if (!match_step(&matching, end))
			break;
	}
	return end;
}
