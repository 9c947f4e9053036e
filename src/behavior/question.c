/* All that depends on the kind of a question. */
#include "postgres.h"

#include "behavior/counts.h"
#include "behavior/inputs.h"
#include "behavior/question.h"

/* An empty counter, which lives in the current memory context. */
UserCounter *
question_counter(const Question *question)
{
	switch (question->kind)
	{
		case ASK_FUNNEL:
			return level_counter_create(&question->funnel);
		case ASK_SEGMENTS:
			return segment_counter_create(&question->segments);
		case ASK_COHORTS:
			return cohort_counter_create(&question->cohorts);
		case ASK_PATHS:
			return path_counter_create(&question->paths);
		case ASK_NOTHING:
			break;
	}
	elog(ERROR, "no question to count users for");
}

static void
require_same_funnel(const FunnelRule *a, const FunnelRule *b)
{
	require_constant(a->within == b->within, "within");
	require_constant(a->strict_increase == b->strict_increase && a->consecutive == b->consecutive &&
						 a->any_order == b->any_order,
					 "mode");
}

/* Compares what comes from the values of arguments.  What comes from their types cannot differ. */
void
require_same_question(const Question *a, const Question *b)
{
	Assert(a->kind == b->kind);
	switch (a->kind)
	{
		case ASK_FUNNEL:
			require_same_funnel(&a->funnel, &b->funnel);
			break;
		case ASK_SEGMENTS:
			require_same_funnel(&a->segments.funnel, &b->segments.funnel);
			break;
		case ASK_COHORTS:
			require_constant(a->cohorts.unit == b->cohorts.unit, "period");
			require_constant(a->cohorts.periods == b->cohorts.periods, "periods");
			require_constant(a->cohorts.unbounded == b->cohorts.unbounded, "mode");
			break;
		case ASK_PATHS:
			require_constant(a->paths.depth == b->paths.depth, "depth");
			require_constant(a->paths.gap == b->paths.gap, "gap");
			break;
		case ASK_NOTHING:
			break;
	}
}
