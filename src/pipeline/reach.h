/* How far back a day of a node reads its inputs. */
#ifndef WAREHOUSE_PIPELINE_REACH_H
#define WAREHOUSE_PIPELINE_REACH_H

#include "pipeline/graph.h"

typedef struct Reach
{
	DateADT first; /* the oldest day that may be read; DATEVAL_NOBEGIN if there is no limit */
	bool stated;   /* false: the query has no condition on the day that we understand */
} Reach;

extern Reach reach_of(Graph *graph, Table *node, const Table *input, DateADT day);

#endif
