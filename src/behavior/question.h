/* What an aggregate is asked, apart from its rows.  It can be copied to another process. */
#ifndef WAREHOUSE_QUESTION_H
#define WAREHOUSE_QUESTION_H

#include "behavior/cohort_counter.h"
#include "behavior/funnel_rule.h"
#include "behavior/path_counter.h"
#include "behavior/segment_counter.h"

typedef enum QuestionKind
{
	ASK_NOTHING,
	ASK_FUNNEL,
	ASK_SEGMENTS,
	ASK_COHORTS,
	ASK_PATHS
} QuestionKind;

typedef struct Question
{
	QuestionKind kind;
	union
	{
		FunnelRule funnel;
		SegmentRule segments;
		CohortRule cohorts;
		PathRule paths;
	};
} Question;

extern UserCounter *question_counter(const Question *question);
extern void require_same_question(const Question *a, const Question *b);

#endif
