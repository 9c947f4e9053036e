/*
 * Counts all users of a group.
 *
 * The workers of a parallel plan each see only some rows of a user, and PostgreSQL finishes an
 * aggregate in the leader alone.  So for a large group the leader starts workers once more, and
 * they all take whole buckets from the shared files.  Each has a counter of its own, and sends it
 * to the leader at the end.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "port/atomics.h"
#include "storage/proc.h"
#include "storage/shm_mq.h"

#include "behavior/user_count.h"
#include "behavior/user_scan.h"

/* Starting a worker takes about as long as counting half of this many rows. */
#define ROWS_PER_WORKER 400000

#define QUEUE_SIZE ((Size) 256 * 1024)

#define KEY_JOB 1
#define KEY_QUEUES 2

typedef struct CountingJob
{
	pg_atomic_uint32 next_bucket;
	Question question;
	int size;
	char rows[FLEXIBLE_ARRAY_MEMBER]; /* as exported */
} CountingJob;

static void
take_buckets(CountingJob *job, UserRows *rows, UserCounter *counter)
{
	for (uint32 i; (i = pg_atomic_fetch_add_u32(&job->next_bucket, 1)) < rows->nbuckets;)
		scan_bucket(rows, &rows->buckets[i], counter);
}

static shm_mq *
worker_queue(shm_toc *toc, int worker)
{
	return (shm_mq *) ((char *) shm_toc_lookup(toc, KEY_QUEUES, false) + worker * QUEUE_SIZE);
}

extern PGDLLEXPORT void count_users_worker(dsm_segment *segment, shm_toc *toc);
void
count_users_worker(dsm_segment *segment, shm_toc *toc)
{
	CountingJob *job = shm_toc_lookup(toc, KEY_JOB, false);
	shm_mq *queue = worker_queue(toc, ParallelWorkerNumber);
	StringInfoData in = {.data = job->rows, .len = job->size};
	StringInfoData out;

	shm_mq_set_sender(queue, MyProc);

	shm_mq_handle *leader = shm_mq_attach(queue, segment, NULL);
	UserCounter *counter = question_counter(&job->question);
	RowPool *pool = row_pool_create(exported_shape(&in), false);
	UserRows *rows = user_rows_create(pool);

	user_rows_import(rows, &in);
	take_buckets(job, rows, counter);
	row_pool_close(pool, false);

	initStringInfo(&out);
	for (int64 part = 0, more = true; more; part++)
	{
		resetStringInfo(&out);
		more = counter->export(counter, part, &out);
		appendStringInfoChar(&out, (char) more);
		shm_mq_send(leader, out.len, out.data, false, true);
	}
	shm_mq_detach(leader);
}

static CountingJob *
publish_job(ParallelContext *parallel, const Question *question, const StringInfoData *data)
{
	Size job_size = offsetof(CountingJob, rows) + data->len;
	Size queues_size = parallel->nworkers * QUEUE_SIZE;

	shm_toc_estimate_chunk(&parallel->estimator, job_size);
	shm_toc_estimate_chunk(&parallel->estimator, queues_size);
	shm_toc_estimate_keys(&parallel->estimator, 2);
	InitializeParallelDSM(parallel);

	CountingJob *job = shm_toc_allocate(parallel->toc, job_size);

	pg_atomic_init_u32(&job->next_bucket, 0);
	job->question = *question;
	job->size = data->len;
	memcpy(job->rows, data->data, data->len);
	shm_toc_insert(parallel->toc, KEY_JOB, job);
	shm_toc_insert(parallel->toc, KEY_QUEUES, shm_toc_allocate(parallel->toc, queues_size));
	for (int i = 0; i < parallel->nworkers; i++)
		shm_mq_set_receiver(shm_mq_create(worker_queue(parallel->toc, i), QUEUE_SIZE), MyProc);
	return job;
}

/* Each message is a part, and a byte that says whether more follow.  False if the worker failed. */
static bool
receive_counter(shm_mq_handle *worker, UserCounter *counter)
{
	Size size;
	void *message;

	for (int64 part = 0; shm_mq_receive(worker, &size, &message, false) == SHM_MQ_SUCCESS; part++)
	{
		StringInfoData in = {.data = message, .len = (int) size - 1};

		counter->import(counter, part, &in);
		if (!in.data[in.len])
			return true;
	}
	return false;
}

static void
count_in_parallel(UserRows *rows, const Question *question, UserCounter *counter, int nworkers)
{
	ParallelContext *parallel =
		CreateParallelContext("$libdir/warehouse", "count_users_worker", nworkers);
	StringInfoData data;
	bool complete = true;

	initStringInfo(&data);
	user_rows_export(rows, &data);

	CountingJob *job = publish_job(parallel, question, &data);

	LaunchParallelWorkers(parallel);
	take_buckets(job, rows, counter);
	for (int i = 0; i < parallel->nworkers_launched; i++)
	{
		shm_mq_handle *worker = shm_mq_attach(worker_queue(parallel->toc, i), parallel->seg,
											  parallel->worker[i].bgwhandle);

		complete &= receive_counter(worker, counter);
		shm_mq_detach(worker);
	}

	/* This raises the worker's own error, if it had one. */
	WaitForParallelWorkersToFinish(parallel);
	if (!complete)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("lost connection to parallel worker"));
	DestroyParallelContext(parallel);
}

/* Workers are only for queries that the planner was free to make parallel, and did. */
static int
useful_workers(const UserRows *rows)
{
	int64 nrows = 0;

	if (!rows->pool->shared || rows->nbuckets == 1 || !IsInParallelMode() || IsParallelWorker())
		return 0;
	for (uint32 i = 0; i < rows->nbuckets; i++)
		nrows += rows->buckets[i].nrows;
	return (int) Min(nrows / ROWS_PER_WORKER, max_parallel_workers_per_gather);
}

/* Returns a new counter of all the users.  The rows stay usable. */
UserCounter *
count_users(UserRows *rows, const Question *question)
{
	UserCounter *counter = question_counter(question);

	row_pool_store_waiting(rows->pool);
	if (rows->nbuckets > 1)
		user_rows_split(rows, rows->nbuckets);

	int nworkers = useful_workers(rows);

	if (nworkers > 0)
		count_in_parallel(rows, question, counter, nworkers);
	else
		for (uint32 i = 0; i < rows->nbuckets; i++)
			scan_bucket(rows, &rows->buckets[i], counter);
	return counter;
}
