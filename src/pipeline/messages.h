/* What a run tells its caller. */
#ifndef WAREHOUSE_PIPELINE_MESSAGES_H
#define WAREHOUSE_PIPELINE_MESSAGES_H

#include "pipeline/alert.h"

/* What has gone wrong so far in a run. */
typedef struct Failures
{
	MemoryContext memory;
	int failed;
	int waiting;
	ErrorData *first;
	StringInfoData others;
	Alert alert;
} Failures;

extern void failures_begin(Failures *failures);
extern void report_news(Failures *failures, const Table *table, const News *news, int steps_left);
extern ErrorData *failures_summarize(Failures *failures);

#endif
