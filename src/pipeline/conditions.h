/* What a query's conditions say about the days that it reads. */
#ifndef WAREHOUSE_PIPELINE_CONDITIONS_H
#define WAREHOUSE_PIPELINE_CONDITIONS_H

#include "pipeline/reach.h"

#define ANY_DAY ((Reach){DATEVAL_NOBEGIN, false})
#define NO_DAY ((Reach){DATEVAL_NOEND, true})

extern Reach reach_of_conditions(PlannerInfo *root, RelOptInfo *rel, AttrNumber attnum,
								 pg_tz *zone);

static inline Reach
reach_union(Reach a, Reach b)
{
	return (Reach){Min(a.first, b.first), a.stated && b.stated};
}

#endif
