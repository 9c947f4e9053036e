/* What a Behavior Index Scan costs. */
#ifndef WAREHOUSE_INDEX_COST_H
#define WAREHOUSE_INDEX_COST_H

#include "behavior/countable.h"

typedef struct IndexScanCost
{
	Cost of_pages;
	Cost of_rows; /* this part is shared among processes */
	double rows;  /* that it returns */
} IndexScanCost;

/*
 * "counted" has the index's columns for the query's, or is NIL if the scan keeps its packs.  False
 * if the index has nothing for the table.
 */
extern bool cost_index_scan(PlannerInfo *root, const IndexOptInfo *index, const Countable *query,
							List *counted, IndexScanCost *cost);

#endif
