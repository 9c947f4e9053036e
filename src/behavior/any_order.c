/*
 * The most steps that distinct rows within a window can serve, in any order.
 *
 * That is the largest bipartite matching of the window's rows with the steps.  Rows come in time
 * order, and each takes a step: a free one if the others can shift to make room, and otherwise that
 * of the earliest row that it could push out.
 *
 * Invariant: for any time, the holders from that time on are as many as any rows from then on can
 * serve.  (The sets of rows that can be matched form a matroid, and the holders are its latest
 * basis.)  So a window's level is the number of holders in it, and no other row need be kept.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "behavior/any_order.h"

#define NEW_ROW (-1)

/*
 * The step to vacate for a row that matches "steps".  "heir" leads back from it: for each step on
 * the way, the step whose holder is to move there.
 */
static int
step_to_vacate(const StepHolders *holders, uint32 steps, int *heir)
{
	uint32 seen = steps;
	int earliest = pg_rightmost_one_pos32(steps);

	for (uint32 own = steps; own != 0; own &= own - 1)
		heir[pg_rightmost_one_pos32(own)] = NEW_ROW;
	for (uint32 unvisited = steps; unvisited != 0;)
	{
		int step = pg_rightmost_one_pos32(unvisited);

		if (!(holders->held >> step & 1))
			return step;
		if (holders->at[step] < holders->at[earliest])
			earliest = step;

		uint32 others = holders->steps[step] & ~seen;

		seen |= others;
		unvisited = (unvisited & (unvisited - 1)) | others;
		for (; others != 0; others &= others - 1)
			heir[pg_rightmost_one_pos32(others)] = step;
	}
	return earliest;
}

/* Takes a row that is no earlier than any before.  Returns the level of the window that it ends. */
int
any_order_add(StepHolders *holders, const FunnelRule *rule, int64 at, uint32 steps)
{
	int heir[MAX_STEPS];
	int level = 0;

	Assert(steps != 0);

	int step = step_to_vacate(holders, steps, heir);

	holders->held |= 1U << step;
	for (; heir[step] != NEW_ROW; step = heir[step])
	{
		holders->at[step] = holders->at[heir[step]];
		holders->steps[step] = holders->steps[heir[step]];
	}
	holders->at[step] = at;
	holders->steps[step] = steps;

	for (step = 0; step < rule->nsteps; step++)
		level += (int) (holders->held >> step & in_window(rule, holders->at[step], at));
	return level;
}
