/* The longest chain of one user's rows through the steps of a funnel. */
#ifndef WAREHOUSE_CHAIN_H
#define WAREHOUSE_CHAIN_H

#include "behavior/any_order.h"
#include "behavior/events.h"
#include "behavior/tie.h"

/* In both masks, bit k stands for chains of k steps. */
typedef struct Chain
{
	FunnelRule rule;
	uint64 reached;
	uint64 extensible;
	int64 start[MAX_STEPS + 2]; /* the latest start of a chain of each length */
	Tie tie;
	StepHolders holders; /* in mode any_order, which needs only this and "reached" */
} Chain;

extern void chain_init(Chain *chain, const FunnelRule *rule);
extern void chain_feed(Chain *chain, const Event *events, size_t count, bool last);
extern int chain_finish(Chain *chain);
extern int chain_times(const FunnelRule *rule, const Event *events, size_t count, int64 *times);

/* Forgets the events so far, for another user. */
static inline void
chain_restart(Chain *chain)
{
	chain->reached = chain->extensible = 1;
	chain->tie.open = false;
	chain->holders.held = 0;
}

static inline bool
chain_is_complete(const Chain *chain)
{
	return chain->reached >> chain->rule.nsteps != 0;
}

#endif
