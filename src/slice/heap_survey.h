/* Surveys heaps by reading their pages, and only those that lack a proof. */
#ifndef WAREHOUSE_HEAP_SURVEY_H
#define WAREHOUSE_HEAP_SURVEY_H

#include "utils/relcache.h"

#include "slice/survey_order.h"

typedef struct HeapSurvey HeapSurvey;

/* Whether reading the table's pages gives what a query would, rights aside. */
extern bool heap_can_be_surveyed(Relation heap, List *columns);

/* Reads with the active snapshot.  "table" is the one that the slicing names. */
extern HeapSurvey *heap_survey_begin(const SurveyOrder *order, Relation table);

/*
 * Adds the table or one of its partitions, which "attached_by" made a part of it.  It may
 * put off the reading, and keep the heap locked, until the next flush or the end.
 */
extern void heap_survey_add(HeapSurvey *survey, Relation heap, TransactionId attached_by);
extern void heap_survey_flush(HeapSurvey *survey);

extern TransactionId heap_survey_later_xid(const HeapSurvey *survey, TransactionId a,
										   TransactionId b);

extern List *heap_survey_end(HeapSurvey *survey);

#endif
