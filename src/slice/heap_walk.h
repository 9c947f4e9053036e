/* Surveys a table by reading the heaps that hold its rows. */
#ifndef WAREHOUSE_HEAP_WALK_H
#define WAREHOUSE_HEAP_WALK_H

#include "slice/survey_order.h"

typedef enum WalkResult
{
	WALK_DONE,
	WALK_NEEDS_QUERY,
	WALK_NEEDS_SNAPSHOT
} WalkResult;

/* One attempt to read the heaps of a locked table.  It checks no rights. */
extern WalkResult walk_heaps(const SurveyOrder *order, List **slices);

/* Whether the active snapshot is too old to find the heap's rows. */
extern bool heap_was_reloaded(Oid relid);

#endif
