/* Surveys whatever a query can read. */
#ifndef WAREHOUSE_QUERY_SURVEY_H
#define WAREHOUSE_QUERY_SURVEY_H

#include "slice/slicer.h"

/* Both read with the active snapshot. */
extern List *query_survey(const Survey *survey);

/* For a view over sharded tables: the workers hash and add up the rows. */
extern List *query_survey_on_workers(const Survey *survey);

#endif
