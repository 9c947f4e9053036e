/* Running the warehouse, a transaction for each node and day. */
#ifndef WAREHOUSE_PIPELINE_RUN_H
#define WAREHOUSE_PIPELINE_RUN_H

#include "pipeline/request.h"

extern void run_connect(FunctionCallInfo fcinfo, const char *procedure);
extern ErrorData *run_request(const Request *request);

#endif
