/* The longest chain of one user's rows through the steps of a funnel. */
#ifndef WAREHOUSE_CHAIN_H
#define WAREHOUSE_CHAIN_H

#include "behavior/events.h"

#define MAX_STEPS 32
#define NO_LIMIT PG_UINT64_MAX

typedef struct FunnelRule
{
	uint64 within; /* in the unit of the events' times */
	int nsteps;
	bool strict_increase;
	bool consecutive;
} FunnelRule;

/*
 * The rows that share one time.  A step with as many candidate rows as there are steps can always
 * be given one, so further candidates are not kept.
 */
typedef struct Tie
{
	int64 at;
	bool open;
	bool shared_rows; /* some row matches several steps */
	uint32 steps;	  /* those that some row matches */
	int nrows;
	uint8 ncandidates[MAX_STEPS];
	uint16 candidates[MAX_STEPS][MAX_STEPS];
} Tie;

/* In both masks, bit k stands for chains of k steps. */
typedef struct Chain
{
	FunnelRule rule;
	uint64 reached;
	uint64 extensible;
	int64 start[MAX_STEPS + 2]; /* the latest start of a chain of each length */
	Tie tie;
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
}

static inline bool
chain_is_complete(const Chain *chain)
{
	return chain->reached >> chain->rule.nsteps != 0;
}

/* A row that matches no step can only break a consecutive chain. */
static inline bool
row_matters(const FunnelRule *rule, uint32 steps)
{
	return (steps != 0) | rule->consecutive;
}

#endif
