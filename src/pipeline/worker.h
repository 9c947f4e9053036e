/* Background workers that take turns for a run, as the run's caller sees them. */
#ifndef WAREHOUSE_PIPELINE_WORKER_H
#define WAREHOUSE_PIPELINE_WORKER_H

#include "lib/stringinfo.h"

#include "pipeline/node.h"

typedef struct Worker Worker;

typedef enum WorkerSignal
{
	WORKER_SILENT,
	WORKER_IDLE,   /* it has connected, or has finished its turn */
	WORKER_NEWS,   /* for news_read() */
	WORKER_NOTICE, /* for worker_repeat_notice() */
	WORKER_ABSENT  /* it could not start */
} WorkerSignal;

extern Worker *worker_start(TimestampTz run_started);
extern void worker_assign(Worker *worker, const Table *node);
extern WorkerSignal worker_listen(Worker *worker, StringInfo bytes);
extern void worker_repeat_notice(StringInfo bytes);
extern void worker_stop(Worker *worker, bool is_busy);

#endif
