/* Surveys a table whose rows are on this server, in the fastest way that gives a query's answer. */
#ifndef WAREHOUSE_TABLE_SURVEY_H
#define WAREHOUSE_TABLE_SURVEY_H

#include "slice/survey_order.h"

/* As slices_survey(), for a table that is locked. */
extern List *table_survey(const SurveyOrder *order);

extern void snapshot_replace(void);

#endif
