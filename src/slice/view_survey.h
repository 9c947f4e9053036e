/* Surveys a view through the heaps under it. */
#ifndef WAREHOUSE_VIEW_SURVEY_H
#define WAREHOUSE_VIEW_SURVEY_H

#include "slice/heap_walk.h"

/* As walk_heaps().  It asks for a query wherever that would be quick, or might differ. */
extern WalkResult walk_view(const SurveyOrder *order, List **slices);

#endif
