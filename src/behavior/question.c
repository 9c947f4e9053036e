/* All that depends on the kind of a question. */
#include "postgres.h"

#include "behavior/counts.h"
#include "behavior/inputs.h"
#include "behavior/question.h"

/* An empty counter, which lives in the current memory context. */
UserCounter *
question_counter(const Question *question)
{
	Assert(question->kind != ASK_NOTHING);
	if (question->kind == ASK_FUNNEL)
		return level_counter_create(&question->funnel);
	return cohort_counter_create(&question->cohorts);
}

void
require_same_question(const Question *a, const Question *b)
{
	Assert(a->kind == b->kind);
	if (a->kind == ASK_FUNNEL)
	{
		require_constant(a->funnel.within == b->funnel.within, "within");
		require_constant(a->funnel.strict_increase == b->funnel.strict_increase &&
							 a->funnel.consecutive == b->funnel.consecutive,
						 "mode");
	}
	else if (a->kind == ASK_COHORTS)
	{
		require_constant(a->cohorts.unit == b->cohorts.unit, "period");
		require_constant(a->cohorts.periods == b->cohorts.periods, "periods");
	}
}
