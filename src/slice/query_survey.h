/* Surveys whatever a query can read. */
#ifndef WAREHOUSE_QUERY_SURVEY_H
#define WAREHOUSE_QUERY_SURVEY_H

#include "slice/survey_order.h"

/* Both read with the active snapshot. */
extern List *query_survey(const SurveyOrder *order);

/* For a view over sharded tables: the workers hash and add up the rows. */
extern List *query_survey_on_workers(const SurveyOrder *order);

/* What the planner expects query_survey() to take. */
extern Cost query_survey_cost(const SurveyOrder *order);

#endif
