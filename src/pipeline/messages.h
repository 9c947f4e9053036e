/* What a run tells its caller. */
#ifndef WAREHOUSE_PIPELINE_MESSAGES_H
#define WAREHOUSE_PIPELINE_MESSAGES_H

#include "lib/stringinfo.h"

#include "pipeline/node.h"

/* The steps of a run that came to nothing. */
typedef struct Failures
{
	MemoryContext memory;
	int failed;
	int waiting;
	ErrorData *first;
	StringInfoData others;
} Failures;

extern void failures_begin(Failures *failures);
extern void report_step(Failures *failures, const Build *build, TimestampTz started,
						int steps_left);
extern ErrorData *failures_summarize(Failures *failures);

#endif
