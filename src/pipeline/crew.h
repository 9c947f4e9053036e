/* Has every node take its turn, several at once where that changes nothing but the time. */
#ifndef WAREHOUSE_PIPELINE_CREW_H
#define WAREHOUSE_PIPELINE_CREW_H

#include "pipeline/messages.h"
#include "pipeline/request.h"

/* "planned" has the number of steps of each node.  It resets the current memory context. */
extern void crew_take_turns(Graph *graph, const Request *request, const int *planned,
							Failures *failures);

#endif
