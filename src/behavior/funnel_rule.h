/*
 * What makes a chain in a funnel, and what a row's marks say about it.
 *
 * Bit k of the marks is set if the row matches step k + 1, and so can extend a chain of k steps.
 * Bit 32 + k is set if the row meets an "unless" after step k, and so blocks such a chain.
 */
#ifndef WAREHOUSE_FUNNEL_RULE_H
#define WAREHOUSE_FUNNEL_RULE_H

#define MAX_STEPS 32
#define NO_LIMIT PG_UINT64_MAX

#define STEP_MARK(steps_before) (UINT64CONST(1) << (steps_before))
#define UNLESS_MARK(steps_before) (UINT64CONST(1) << (MAX_STEPS + (steps_before)))

typedef struct FunnelRule
{
	uint64 within; /* in the unit of the events' times */
	int nsteps;
	bool strict_increase;
	bool consecutive;
	bool any_order;
	bool exclusions; /* marks may have an UNLESS_MARK */
} FunnelRule;

static inline bool
in_window(const FunnelRule *rule, int64 start, int64 at)
{
	return (uint64) at - (uint64) start <= rule->within;
}

/*
 * Bit k is set if chains of k steps that ended before these marks' time cannot go on after it.
 * In mode "consecutive", every row is an exclusion between every two steps.
 */
static inline uint64
blocked_lengths(const FunnelRule *rule, uint64 marks)
{
	return rule->consecutive ? ~UINT64CONST(1) : marks >> MAX_STEPS;
}

/* A row without marks can only break a consecutive chain. */
static inline bool
row_matters(const FunnelRule *rule, uint64 marks)
{
	return (marks != 0) | rule->consecutive;
}

#endif
