/*
 * A worker connects as the caller did, takes on the caller's settings and role,
 * and then takes the turns that it is assigned.  Each has a segment of its own,
 * with a queue in either direction.  Its notices and errors come back by the
 * queue, as those of a parallel query do.
 *
 * Unlike such a query's workers, it has its own transactions and its own locks.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "libpq/pqformat.h"
#include "libpq/pqmq.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/shm_mq.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pipeline/assignment.h"
#include "pipeline/turn.h"
#include "pipeline/worker.h"

#define QUEUE_BYTES 65536

/* The first byte of a message from a worker.  The last two are those of the client protocol. */
#define MESSAGE_IDLE 'i'
#define MESSAGE_NEWS 'n'
#define MESSAGE_NOTICE 'N'
#define MESSAGE_ERROR 'E'

typedef struct Shared
{
	char assignments[QUEUE_BYTES];
	char messages[QUEUE_BYTES];
	Oid database;
	Oid login;
	Oid user;
	int security;
	Oid role; /* as SET ROLE left it */
	bool is_superuser;
	int caller_pid;
	TimestampTz run_started;
	Size library_bytes;
	char state[FLEXIBLE_ARRAY_MEMBER]; /* the libraries that are loaded, and then the settings */
} Shared;

struct Worker
{
	dsm_segment *segment;
	BackgroundWorkerHandle *process;
	shm_mq_handle *assignments;
	shm_mq_handle *messages;
	bool has_connected;
};

PGDLLEXPORT void warehouse_run_worker(Datum handle);

static void
become_the_caller(Shared *shared)
{
	BackgroundWorkerInitializeConnectionByOid(shared->database, shared->login, 0);
	StartTransactionCommand();
	RestoreLibraryState(shared->state);
	RestoreGUCState(shared->state + shared->library_bytes);
	CommitTransactionCommand();
	SetCurrentRoleId(shared->role, shared->is_superuser);
	SetUserIdAndSecContext(shared->user, shared->security);

	/* The caller converts messages for its client. */
	SetClientEncoding(GetDatabaseEncoding());
}

static void
send_news(void *listener, const News *news)
{
	StringInfoData bytes;

	pq_beginmessage(&bytes, MESSAGE_NEWS);
	news_write(&bytes, news);
	pq_endmessage(&bytes);
}

static void
take_assignment(const Shared *shared, DefinedTables defined, StringInfo assignment)
{
	Turn turn = {NULL, shared->run_started, shared->caller_pid, send_news};

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	PushActiveSnapshot(GetTransactionSnapshot());
	turn.node = assignment_read(assignment, defined);
	PopActiveSnapshot();
	if (turn.node != NULL)
	{
		pgstat_report_activity(STATE_RUNNING, psprintf("warehouse_run: %s", turn.node->name));
		MemoryContextSwitchTo(
			AllocSetContextCreate(CurrentMemoryContext, "warehouse step", ALLOCSET_DEFAULT_SIZES));
		take_turn(&turn);
	}
	SPI_finish();
	CommitTransactionCommand();
	pgstat_report_activity(STATE_IDLE, NULL);
	pgstat_report_stat(true);
}

/* An error ends the process, after it has gone to the caller. */
void
warehouse_run_worker(Datum handle)
{
	dsm_segment *segment;
	Shared *shared;
	shm_mq_handle *assignments, *messages;
	DefinedTables defined;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	if ((segment = dsm_attach(DatumGetUInt32(handle))) == NULL)
		return;
	shared = dsm_segment_address(segment);
	shm_mq_set_receiver((shm_mq *) shared->assignments, MyProc);
	shm_mq_set_sender((shm_mq *) shared->messages, MyProc);
	assignments = shm_mq_attach((shm_mq *) shared->assignments, segment, NULL);

	/* Only a queue that is attached tells the caller if connecting fails. */
	messages = shm_mq_attach((shm_mq *) shared->messages, segment, NULL);
	become_the_caller(shared);
	MemoryContextSwitchTo(TopMemoryContext);
	pq_redirect_to_shm_mq(segment, messages);

	/* Once for all turns, since it takes as long as there are nodes. */
	StartTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	PushActiveSnapshot(GetTransactionSnapshot());
	defined = defined_tables();
	PopActiveSnapshot();
	CommitTransactionCommand();

	for (;;)
	{
		Size size;
		void *data;

		pq_putemptymessage(MESSAGE_IDLE);
		if (shm_mq_receive(assignments, &size, &data, false) != SHM_MQ_SUCCESS)
			return;
		take_assignment(shared, defined, &(StringInfoData){.data = data, .len = (int) size});
	}
}

static dsm_segment *
describe_the_caller(TimestampTz run_started)
{
	Size library_bytes = MAXALIGN(EstimateLibraryStateSpace());
	Size setting_bytes = EstimateGUCStateSpace();
	dsm_segment *segment =
		dsm_create(sizeof(Shared) + library_bytes + setting_bytes, DSM_CREATE_NULL_IF_MAXSEGMENTS);
	Shared *shared;

	if (segment == NULL)
		return NULL;
	shared = dsm_segment_address(segment);
	shared->database = MyDatabaseId;
	shared->login = GetAuthenticatedUserId();
	GetUserIdAndSecContext(&shared->user, &shared->security);
	shared->role = GetCurrentRoleId();
	shared->is_superuser = superuser();
	shared->caller_pid = MyProcPid;
	shared->run_started = run_started;
	shared->library_bytes = library_bytes;
	SerializeLibraryState(library_bytes, shared->state);
	SerializeGUCState(setting_bytes, shared->state + library_bytes);
	shm_mq_set_sender(shm_mq_create(shared->assignments, QUEUE_BYTES), MyProc);
	shm_mq_set_receiver(shm_mq_create(shared->messages, QUEUE_BYTES), MyProc);
	return segment;
}

/* NULL if the server has no room for one.  It lives in the current memory context. */
Worker *
worker_start(TimestampTz run_started)
{
	BackgroundWorker process = {
		.bgw_name = "warehouse worker",
		.bgw_type = "warehouse worker",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "warehouse",
		.bgw_function_name = "warehouse_run_worker",
		.bgw_notify_pid = MyProcPid,
	};
	Worker *worker = palloc0(sizeof(Worker));
	Shared *shared;

	if ((worker->segment = describe_the_caller(run_started)) == NULL)
		return NULL;
	process.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(worker->segment));
	if (!RegisterDynamicBackgroundWorker(&process, &worker->process))
	{
		dsm_detach(worker->segment);
		return NULL;
	}
	dsm_pin_mapping(worker->segment);
	shared = dsm_segment_address(worker->segment);
	worker->assignments =
		shm_mq_attach((shm_mq *) shared->assignments, worker->segment, worker->process);
	worker->messages = shm_mq_attach((shm_mq *) shared->messages, worker->segment, worker->process);
	return worker;
}

/* The worker is idle.  If it has died, worker_listen() will say so. */
void
worker_assign(Worker *worker, const Table *node)
{
	StringInfoData bytes;

	initStringInfo(&bytes);
	assignment_write(&bytes, node);
	(void) shm_mq_send(worker->assignments, bytes.len, bytes.data, false, true);
	pfree(bytes.data);
}

/* What ends a worker is only an error to the caller. */
void
worker_repeat_notice(StringInfo bytes)
{
	ErrorData notice;

	pq_parse_errornotice(bytes, &notice);
	notice.elevel = Min(notice.elevel, ERROR);
	ThrowErrorData(&notice);
}

/* Does not wait, and raises the worker's error.  The bytes last until the next call. */
WorkerSignal
worker_listen(Worker *worker, StringInfo bytes)
{
	Size size;
	void *data;
	shm_mq_result result = shm_mq_receive(worker->messages, &size, &data, true);

	if (result == SHM_MQ_WOULD_BLOCK)
		return WORKER_SILENT;
	if (result == SHM_MQ_DETACHED && !worker->has_connected)
		return WORKER_ABSENT;
	if (result == SHM_MQ_DETACHED)
		ereport(ERROR, errcode(ERRCODE_ADMIN_SHUTDOWN), errmsg("a worker of the run has ended"),
				errhint("What was built is committed. The next run does the rest."));

	worker->has_connected = true;
	*bytes = (StringInfoData){.data = (char *) data + 1, .len = (int) size - 1};
	switch (*(char *) data)
	{
		case MESSAGE_IDLE:
			return WORKER_IDLE;
		case MESSAGE_NEWS:
			return WORKER_NEWS;
		case MESSAGE_ERROR:
			worker_repeat_notice(bytes);
			pg_unreachable();
		default:
			Assert(*(char *) data == MESSAGE_NOTICE);
			return WORKER_NOTICE;
	}
}

/* Lets an idle worker go.  One that has a step in hand is stopped, and waited for. */
void
worker_stop(Worker *worker, bool is_busy)
{
	if (is_busy)
		TerminateBackgroundWorker(worker->process);
	dsm_detach(worker->segment);
	if (!is_busy)
		return;
	HOLD_INTERRUPTS();
	WaitForBackgroundWorkerShutdown(worker->process);
	RESUME_INTERRUPTS();
}
