/* What an aggregate is asked, apart from its rows.  It can be copied to another process. */
#ifndef WAREHOUSE_QUESTION_H
#define WAREHOUSE_QUESTION_H

#include "behavior/chain.h"
#include "behavior/cohort_counter.h"

typedef enum QuestionKind
{
	ASK_NOTHING,
	ASK_FUNNEL,
	ASK_COHORTS
} QuestionKind;

typedef struct Question
{
	QuestionKind kind;
	union
	{
		FunnelRule funnel;
		CohortRule cohorts;
	};
} Question;

extern UserCounter *question_counter(const Question *question);
extern void require_same_question(const Question *a, const Question *b);

#endif
