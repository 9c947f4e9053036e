/* What a run is asked to do, and what that asks of each node. */
#ifndef WAREHOUSE_PIPELINE_REQUEST_H
#define WAREHOUSE_PIPELINE_REQUEST_H

#include "fmgr.h"

#include "pipeline/graph.h"

/* These stand for a day in each node's own time zone. */
#define YESTERDAY DATEVAL_NOBEGIN
#define TODAY DATEVAL_NOEND

typedef struct Request
{
	DayRange days;
	DateADT latest; /* that YESTERDAY may be */
	List *targets;	/* selectors; NIL is every node */
	List *rebuild;
	bool force;
	int workers;	 /* 0 leaves it to the run */
	bool only_looks; /* so it needs nobody's rights */
} Request;

#define NIGHTLY_REQUEST ((Request){.days = {YESTERDAY, YESTERDAY}, .latest = DATEVAL_NOEND})

extern Request request_from_arguments(FunctionCallInfo fcinfo);
extern int argument_workers(FunctionCallInfo fcinfo, int number);
extern void request_apply(const Request *request, Graph *graph);
extern void request_a_look(Graph *graph);

#endif
