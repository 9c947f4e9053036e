/* Work that a leader shares with parallel workers, which send it their results. */
#ifndef WAREHOUSE_PARALLEL_JOB_H
#define WAREHOUSE_PARALLEL_JOB_H

#include "access/parallel.h"

typedef void (*ResultCallback)(void *state, const void *result, Size size);

typedef struct ParallelJob
{
	Datum request; /* a bytea */
	char *shared;

	/* In the leader. */
	ParallelContext *context;
	List *workers; /* the queues of those that have more to send */
	ResultCallback callback;
	void *state;

	shm_mq_handle *leader; /* in a worker */
} ParallelJob;

/* As many as the planner gives a scan of so many blocks. */
extern int workers_for_scan(double blocks);

/*
 * Enters parallel mode.  The leader then fills in the shared bytes, launches the workers, which
 * may be none, and works as they do.  "function" is theirs, and must be exported.
 */
extern ParallelJob parallel_job_begin(const char *function, int workers, Datum request,
									  Size shared_size);
extern void parallel_job_launch(ParallelJob *job, ResultCallback callback, void *state);

/* For a worker's function. */
extern ParallelJob parallel_job_join(dsm_segment *segment, shm_toc *toc);

/* Hands a result to the leader's callback.  In the leader, also those that have arrived. */
extern void parallel_job_deliver(ParallelJob *job, const void *result, Size size);

/* The leader takes the remaining results, and leaves parallel mode. */
extern void parallel_job_end(ParallelJob *job);

#endif
