/* Sets up parallel workers, each with a queue to the leader. */
#include "postgres.h"

#include "access/xact.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "storage/proc.h"

#include "compat.h"
#include "table/parallel_job.h"

#define QUEUE_SIZE ((Size) 512 * 1024)

enum
{
	KEY_REQUEST,
	KEY_SHARED,
	KEY_QUEUES,
	KEY_COUNT
};

int
workers_for_scan(double blocks)
{
	RelOptInfo table = {.reloptkind = RELOPT_BASEREL, .rel_parallel_workers = -1};

	return compute_parallel_worker(&table, blocks, -1, max_parallel_workers_per_gather);
}

static shm_mq *
queue_of(shm_toc *toc, int worker)
{
	return (shm_mq *) ((char *) shm_toc_lookup(toc, KEY_QUEUES, false) + worker * QUEUE_SIZE);
}

ParallelJob
parallel_job_begin(const char *function, int workers, Datum request, Size shared_size)
{
	Size sizes[] = {VARSIZE(DatumGetPointer(request)), shared_size, workers * QUEUE_SIZE};
	ParallelContext *context;

	EnterParallelMode();
	context = CreateParallelContext("$libdir/warehouse", function, workers);
	for (int key = 0; key < KEY_COUNT; key++)
		shm_toc_estimate_chunk(&context->estimator, sizes[key]);
	shm_toc_estimate_keys(&context->estimator, KEY_COUNT);
	InitializeParallelDSM(context);
	for (int key = 0; key < KEY_COUNT; key++)
		shm_toc_insert(context->toc, key, shm_toc_allocate(context->toc, sizes[key]));
	memcpy(shm_toc_lookup(context->toc, KEY_REQUEST, false), DatumGetPointer(request),
		   sizes[KEY_REQUEST]);
	for (int i = 0; i < context->nworkers; i++)
		shm_mq_set_receiver(shm_mq_create(queue_of(context->toc, i), QUEUE_SIZE), MyProc);
	return (ParallelJob){request, shm_toc_lookup(context->toc, KEY_SHARED, false), context};
}

void
parallel_job_launch(ParallelJob *job, ResultCallback callback, void *state)
{
	ParallelContext *context = job->context;

	job->callback = callback;
	job->state = state;
	LaunchParallelWorkers(context);
	for (int i = 0; i < context->nworkers_launched; i++)
		job->workers = lappend(job->workers, shm_mq_attach(queue_of(context->toc, i), context->seg,
														   context->worker[i].bgwhandle));
}

ParallelJob
parallel_job_join(dsm_segment *segment, shm_toc *toc)
{
	shm_mq *queue = queue_of(toc, ParallelWorkerNumber);

	shm_mq_set_sender(queue, MyProc);
	return (ParallelJob){PointerGetDatum(shm_toc_lookup(toc, KEY_REQUEST, false)),
						 shm_toc_lookup(toc, KEY_SHARED, false),
						 .leader = shm_mq_attach(queue, segment, NULL)};
}

static void
receive_results(ParallelJob *job, bool nowait)
{
	ListCell *cell;

	foreach (cell, job->workers)
	{
		shm_mq_result status;
		Size size;
		void *result;

		while ((status = shm_mq_receive(lfirst(cell), &size, &result, nowait)) == SHM_MQ_SUCCESS)
			job->callback(job->state, result, size);
		if (status == SHM_MQ_DETACHED)
			job->workers = foreach_delete_current(job->workers, cell);
	}
}

void
parallel_job_deliver(ParallelJob *job, const void *result, Size size)
{
	/* A leader that has gone is about to end its workers. */
	if (job->leader != NULL)
		(void) shm_mq_send(job->leader, size, result, false, false);
	else
		job->callback(job->state, result, size);
	receive_results(job, true);
}

void
parallel_job_end(ParallelJob *job)
{
	if (job->leader != NULL)
	{
		shm_mq_detach(job->leader);
		return;
	}
	receive_results(job, false);

	/* This raises the error of any worker that did not get to its end. */
	WaitForParallelWorkersToFinish(job->context);
	DestroyParallelContext(job->context);
	ExitParallelMode();
}
