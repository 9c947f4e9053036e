/* How soon chains can reach each step, worked out from a user's last row back to the first. */
#ifndef WAREHOUSE_PROSPECTS_H
#define WAREHOUSE_PROSPECTS_H

#include "port/pg_bitutils.h"

#include "behavior/funnel_rule.h"

/* What can become of a chain, if the window is left aside. */
typedef struct Prospect
{
	int longest;
	int64 end[MAX_STEPS + 1]; /* by each length that it can grow to, the earliest time it does */
} Prospect;

/*
 * The prospects of chains that end just before the rows seen so far.  They depend only on the
 * chain's length, not on its start or its rows.  So every entry can look up its own, and no list
 * of open chains is needed however many start.
 */
typedef struct Prospects
{
	uint64 can_grow; /* bit k is set if by_length[k] holds anything */
	Prospect by_length[MAX_STEPS];
} Prospects;

/*
 * Adds to the prospect of a chain of "length" steps that rows at "at" can take it up to "reach".
 * It may stop at any step on the way, and go on with the later rows.
 */
static pg_attribute_always_inline void
prospect_improve(Prospect *prospect, const Prospects *later, int length, int reach, int64 at)
{
	Assert(length < reach && prospect->longest >= length);
	prospect->longest = Max(prospect->longest, reach);
	for (int stop = length + 1; stop <= reach; stop++)
	{
		prospect->end[stop] = at;
		if (!(later->can_grow >> stop & 1))
			continue;

		const Prospect *next = &later->by_length[stop];

		for (int k = reach + 1; k <= next->longest; k++)
			prospect->end[k] =
				k > prospect->longest ? next->end[k] : Min(prospect->end[k], next->end[k]);
		prospect->longest = Max(prospect->longest, next->longest);
	}
}

/*
 * Goes back over the rows of one time, which together have the marks.  "reach" is from tie_reach,
 * or NULL for a single row.
 */
static pg_attribute_always_inline void
prospects_rewind(Prospects *prospects, const FunnelRule *rule, int64 at, uint64 marks,
				 const uint8 *reach)
{
	uint32 extended = (uint32) (marks & ~STEP_MARK(0));
	uint64 unblocked = prospects->can_grow & ~blocked_lengths(rule, marks);

	/* Shortest first, so that each still sees the longer ones as they were after this time. */
	for (uint32 left = extended; left != 0; left &= left - 1)
	{
		int length = pg_rightmost_one_pos32(left);
		Prospect *prospect = &prospects->by_length[length];

		if (!(unblocked >> length & 1))
			prospect->longest = length;
		prospect_improve(prospect, prospects, length, reach ? reach[length] : length + 1, at);
	}
	prospects->can_grow = unblocked | extended;
}

#endif
