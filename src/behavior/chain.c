/*
 * The longest chain of one user's rows through the steps of a funnel.
 *
 * Of two chains of equal length, the one that started later can be extended whenever the other
 * can.  So one loop in time order, keeping the latest start for each length, is exact.  An
 * exclusion makes the loop forget the chains of one length, and a later chain may take their place.
 *
 * Invariant: among the lengths that can still be extended, a longer chain started no later.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "behavior/chain.h"

/* The search for the times of a chain that is known to exist. */
typedef struct ChainTrace
{
	const FunnelRule *rule;
	const Event *events;
	int64 finish;
	int64 *times;
	uint64 *tried; /* by where the search went back from, a bit for each number of steps left */
	Tie tie;
} ChainTrace;

static void
close_tie(Chain *chain)
{
	const FunnelRule *rule = &chain->rule;
	uint64 ready = chain->extensible & (uint32) chain->tie.marks;
	uint64 known = chain->extensible & ~blocked_lengths(rule, chain->tie.marks);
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
 * Unless rows can block chains, a start is copied even from a chain that cannot be extended.  That
 * does no harm: the longer chain started no later, so it cannot be extended either.
 */
static pg_attribute_always_inline const Event *
take_lone_rows(Chain *chain, const Event *event, const Event *end, bool last, bool blocking)
{
	const FunnelRule rule = chain->rule;
	uint64 extensible = chain->extensible;
	uint64 reached = chain->reached;

	for (; event < end; event++)
	{
		uint64 steps = (uint32) event->value;
		int step = pg_rightmost_one_pos64(steps | UINT64CONST(1) << MAX_STEPS);

		if (unlikely((steps & (steps - 1)) != 0 ||
					 (event + 1 < end ? event[1].at == event->at : !last)))
			break;
		chain->start[0] = event->at;
		chain->start[step + 1] = chain->start[step + (blocking && (extensible & steps) == 0)];

		uint64 timely = -(uint64) in_window(&rule, chain->start[step], event->at);
		uint64 blocked = blocking ? blocked_lengths(&rule, event->value) : 0;

		extensible = (extensible & ~blocked) | (extensible & steps & timely) << 1;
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
	memset(chain->holders.at, 0, sizeof(chain->holders.at));
}

static void
feed_in_any_order(Chain *chain, const Event *event, const Event *end)
{
	for (; event < end && !chain_is_complete(chain); event++)
		chain->reached |= UINT64CONST(1) << any_order_add(&chain->holders, &chain->rule, event->at,
														  (uint32) event->value);
}

/*
 * Takes the user's next events, in time order, and only such as row_matters accepts.  "last"
 * promises that later ones are later.
 */
void
chain_feed(Chain *chain, const Event *events, size_t count, bool last)
{
	const Event *event = events;
	const Event *end = events + count;
	Tie *tie = &chain->tie;

	if (chain->rule.any_order)
	{
		feed_in_any_order(chain, event, end);
		return;
	}
	while (!chain_is_complete(chain))
	{
		if (!tie->open)
		{
			event = chain->rule.consecutive || chain->rule.exclusions
						? take_lone_rows(chain, event, end, last, true)
						: take_lone_rows(chain, event, end, last, false);
			if (event == end)
				return;
			tie_open(tie, event->at);
		}
		for (; event < end && event->at == tie->at; event++)
			tie_add(tie, &chain->rule, event->value);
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
 * a chain that can be blocked ever has to take a choice back, and no choice is tried twice.
 */
static bool
place_steps(ChainTrace *trace, size_t end, int left)
{
	const FunnelRule *rule = trace->rule;

	if (left == 0)
		return true;
	while (end > 0 && !(trace->tried[end - 1] >> left & 1))
	{
		int64 at = trace->events[end - 1].at;
		uint8 reach[MAX_STEPS] = {0};

		if (!in_window(rule, at, trace->finish))
			break;
		trace->tried[end - 1] |= UINT64CONST(1) << left;
		tie_open(&trace->tie, at);
		while (end > 0 && trace->events[end - 1].at == at)
			tie_add(&trace->tie, rule, trace->events[--end].value);
		tie_reach(&trace->tie, rule, reach);

		uint64 blocked = blocked_lengths(rule, trace->tie.marks);

		for (int k = 0; k < left; k++)
		{
			if (reach[k] < left || !place_steps(trace, end, k))
				continue;
			while (k < left)
				trace->times[k++] = at;
			return true;
		}
		if (blocked >> left & 1)
			break;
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

	Assert(!rule->any_order);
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
	trace.tried = palloc_extended(finished * sizeof(uint64), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	if (!place_steps(&trace, finished, level))
		elog(ERROR, "could not retrace a funnel chain of %d steps", level);
	pfree(trace.tried);
	return level;
}
