/*
 * The longest chain of one user's rows through the steps of a funnel.
 *
 * Of two chains of equal length, the one that started later can be extended whenever the other
 * can.  So one pass in time order, keeping the latest start for each length, is exact.  Rows of
 * one time may serve in any order but only once each, which makes them a bipartite matching.
 *
 * Invariant: among the lengths that can still be extended, a longer chain started no later.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "behavior/chain.h"

#define NO_STEP (-1)

typedef struct StepMatching
{
	const Tie *tie;
	uint32 visited;
	int8 step_of_row[MAX_STEPS * MAX_STEPS];
	uint16 row_of_step[MAX_STEPS];
} StepMatching;

/* The search for the times of a chain that is known to exist. */
typedef struct ChainTrace
{
	const FunnelRule *rule;
	const Event *events;
	int64 finish;
	int64 *times;
	uint64 dead_ends[MAX_STEPS]; /* by ties used, a bit for each number of steps left */
	Tie tie;
} ChainTrace;

static inline bool
in_window(const FunnelRule *rule, int64 start, int64 at)
{
	return (uint64) at - (uint64) start <= rule->within;
}

static inline void
tie_open(Tie *tie, int64 at)
{
	tie->at = at;
	tie->open = true;
	tie->shared_rows = false;
	tie->steps = 0;
	tie->nrows = 0;
	memset(tie->ncandidates, 0, sizeof(tie->ncandidates));
}

static inline void
tie_add(Tie *tie, const FunnelRule *rule, uint32 steps)
{
	bool kept = false;

	tie->steps |= steps;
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
}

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
static void
tie_reach(const Tie *tie, const FunnelRule *rule, uint8 *reach)
{
	StepMatching matching;
	int end = 0;

	if (rule->strict_increase || !tie->shared_rows)
	{
		for (int k = 0; k < rule->nsteps; k++)
		{
			int run = pg_rightmost_one_pos64(~((uint64) tie->steps >> k));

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

static void
close_tie(Chain *chain)
{
	const FunnelRule *rule = &chain->rule;
	uint64 ready = chain->extensible & chain->tie.steps;
	uint64 known = rule->consecutive ? 1 : chain->extensible;
	uint8 reach[MAX_STEPS];

	chain->tie.open = false;
	chain->start[0] = chain->tie.at;
	if (ready != 0)
		tie_reach(&chain->tie, rule, reach);

	/* Longest first, so that no chain is extended twice. */
	while (ready != 0)
	{
		int k = pg_leftmost_one_pos64(ready);

		ready ^= UINT64CONST(1) << k;
		if (!in_window(rule, chain->start[k], chain->tie.at))
			continue;
		for (int length = k + 1; length <= reach[k]; length++)
		{
			if (!(known >> length & 1) || chain->start[length] < chain->start[k])
				chain->start[length] = chain->start[k];
			known |= UINT64CONST(1) << length;
		}
	}
	chain->extensible = known;
	chain->reached |= known;
}

/*
 * The common case of close_tie, without a branch on the data: takes rows for as long as each
 * is alone at its time and matches one step at most.  Returns the first row that it left.
 *
 * A start is copied even from a chain that cannot be extended.  That does no harm: the longer
 * chain started no later, so it cannot be extended either.
 */
static pg_attribute_always_inline const Event *
take_lone_rows(Chain *chain, const Event *event, const Event *end, bool last, bool consecutive)
{
	const FunnelRule rule = chain->rule;
	uint64 extensible = chain->extensible;
	uint64 reached = chain->reached;

	for (; event < end; event++)
	{
		uint64 steps = event->value;
		int step = pg_rightmost_one_pos64(steps | UINT64CONST(1) << MAX_STEPS);

		if (unlikely((steps & (steps - 1)) != 0 ||
					 (event + 1 < end ? event[1].at == event->at : !last)))
			break;
		chain->start[0] = event->at;
		chain->start[step + 1] = chain->start[step];

		uint64 timely = -(uint64) in_window(&rule, chain->start[step], event->at);

		extensible = (consecutive ? 1 : extensible) | (extensible & steps & timely) << 1;
		reached |= extensible;
	}
	chain->extensible = extensible;
	chain->reached = reached;
	return event;
}

void
chain_init(Chain *chain, const FunnelRule *rule)
{
	Assert(rule->nsteps >= 1 && rule->nsteps <= MAX_STEPS);
	chain->rule = *rule;
	chain_restart(chain);
	memset(chain->start, 0, sizeof(chain->start));
}

/* Takes the user's next events, in time order.  "last" promises that later ones are later. */
void
chain_feed(Chain *chain, const Event *events, size_t count, bool last)
{
	const Event *event = events;
	const Event *end = events + count;
	Tie *tie = &chain->tie;

	while (!chain_is_complete(chain))
	{
		if (!tie->open)
		{
			event = chain->rule.consecutive ? take_lone_rows(chain, event, end, last, true)
											: take_lone_rows(chain, event, end, last, false);
			if (event == end)
				return;
			tie_open(tie, event->at);
		}
		for (; event < end && event->at == tie->at; event++)
			tie_add(tie, &chain->rule, (uint32) event->value);
		if (event == end && !last)
			return;
		close_tie(chain);
		CHECK_FOR_INTERRUPTS();
	}
}

/* Returns the level. */
int
chain_finish(Chain *chain)
{
	if (chain->tie.open)
		close_tie(chain);
	return pg_leftmost_one_pos64(chain->reached);
}

/*
 * Places the first "left" steps among the events before "end", each as late as it can be.  Only
 * a consecutive chain ever has to take a choice back.
 */
static bool
place_steps(ChainTrace *trace, size_t end, int left, int ties_used)
{
	const FunnelRule *rule = trace->rule;

	if (left == 0)
		return true;
	while (end > 0 && !(trace->dead_ends[ties_used] >> left & 1))
	{
		int64 at = trace->events[end - 1].at;
		uint8 reach[MAX_STEPS] = {0};

		if (!in_window(rule, at, trace->finish))
			break;
		tie_open(&trace->tie, at);
		while (end > 0 && trace->events[end - 1].at == at)
			tie_add(&trace->tie, rule, (uint32) trace->events[--end].value);
		tie_reach(&trace->tie, rule, reach);

		for (int k = 0; k < left; k++)
		{
			if (reach[k] < left || !place_steps(trace, end, k, ties_used + 1))
				continue;
			while (k < left)
				trace->times[k++] = at;
			return true;
		}
		if (rule->consecutive)
			trace->dead_ends[ties_used] |= UINT64CONST(1) << left;
		CHECK_FOR_INTERRUPTS();
	}
	return false;
}

/* Gives the times of the longest chain that finishes first, and returns its length. */
int
chain_times(const FunnelRule *rule, const Event *events, size_t count, int64 *times)
{
	Chain chain;
	ChainTrace trace;
	size_t finished = 0;

	chain_init(&chain, rule);
	for (size_t begin = 0, end = 0; begin < count; begin = end)
	{
		uint64 reached = chain.reached;

		while (end < count && events[end].at == events[begin].at)
			end++;
		chain_feed(&chain, events + begin, end - begin, true);
		if (chain.reached != reached)
			finished = end;
	}
	if (finished == 0)
		return 0;

	int level = chain_finish(&chain);

	trace.rule = rule;
	trace.events = events;
	trace.finish = events[finished - 1].at;
	trace.times = times;
	memset(trace.dead_ends, 0, sizeof(trace.dead_ends));
	if (!place_steps(&trace, finished, level, 0))
		elog(ERROR, "could not retrace a funnel chain of %d steps", level);
	return level;
}
