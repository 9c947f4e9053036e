/* Which partitions may have rows of some days, without asking the planner. */
#ifndef WAREHOUSE_DAY_PRUNING_H
#define WAREHOUSE_DAY_PRUNING_H

#include "utils/relcache.h"

#include "day/day.h"

/*
 * The OIDs of the parent's own partitions: all, unless its key is the named column, which may
 * be NULL.  Days that are open at the start take in the values that are no day.
 */
extern List *partitions_for_days(Relation parent, const char *name, pg_tz *zone, DayRange days);

#endif
