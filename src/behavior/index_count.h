/* The plan node "Behavior Count". */
#ifndef WAREHOUSE_INDEX_COUNT_H
#define WAREHOUSE_INDEX_COUNT_H

#include "nodes/extensible.h"

/*
 * Its child is a partial aggregation of the same calls.  Its custom_scan_tlist has the columns that
 * it reads, the user first, and then the calls.  Its custom_exprs has a list of the conditions, and
 * then two lists for each call: the FILTER, if there is one, and the arguments.
 */
extern const CustomScanMethods index_count_methods;

#endif
