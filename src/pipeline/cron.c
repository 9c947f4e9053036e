/*
 * Runs a statement in pg_cron's database.  Where that is not ours, a background
 * worker connects to it as the caller, and commits on its own.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/postmaster.h"
#include "storage/dsm.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/definition.h"
#include "pipeline/cron.h"
#include "table/query.h"

/* Shared with the worker. */
typedef struct Errand
{
	Oid database;
	Oid role;
	int encoding;
	bool done;
	int64 rows;
	int sqlerrcode;
	char message[512];
	char sql[FLEXIBLE_ARRAY_MEMBER];
} Errand;

PGDLLEXPORT void warehouse_cron_worker(Datum handle);

/* NULL if the server has not loaded pg_cron. */
const char *
cron_database(void)
{
	if (GetConfigOptionFlags("cron.database_name", true) & GUC_CUSTOM_PLACEHOLDER)
		return NULL;
	return GetConfigOption("cron.database_name", true, false);
}

static Oid
cron_database_oid(void)
{
	return cron_database() ? get_database_oid(cron_database(), true) : InvalidOid;
}

static bool
cron_is_here(void)
{
	return cron_database_oid() == MyDatabaseId;
}

/* Without the extension, a schema called "cron" could be anyone's. */
static int64
execute_here(const char *sql)
{
	int level;
	int64 rows;

	if (!OidIsValid(get_extension_oid("pg_cron", true)))
		return CRON_MISSING;
	level = NewGUCNestLevel();
	setting_override("search_path", "pg_catalog, pg_temp");
	rows = (int64) query_execute(sql, NULL);
	AtEOXact_GUC(true, level);
	return rows;
}

static Errand *worker_errand;

/* A refused connection is FATAL, which no PG_CATCH sees. */
static void
hand_back_error(ErrorData *error)
{
	if (error->elevel < ERROR || error->message == NULL)
		return;
	worker_errand->sqlerrcode = error->sqlerrcode;
	strlcpy(worker_errand->message, error->message, sizeof(worker_errand->message));
}

void
warehouse_cron_worker(Datum handle)
{
	dsm_segment *segment = dsm_attach(DatumGetUInt32(handle));
	Errand *errand;

	if (segment == NULL)
		return;
	errand = worker_errand = dsm_segment_address(segment);
	emit_log_hook = hand_back_error;
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(errand->database, errand->role, 0);

	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	errand->rows =
		execute_here(pg_any_to_server(errand->sql, (int) strlen(errand->sql), errand->encoding));
	PopActiveSnapshot();
	CommitTransactionCommand();
	errand->done = true;
	emit_log_hook = NULL;
}

static void
run_worker(dsm_segment *segment)
{
	BackgroundWorker worker = {
		.bgw_name = "warehouse scheduler",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "warehouse",
		.bgw_function_name = "warehouse_cron_worker",
		.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment)),
		.bgw_notify_pid = MyProcPid,
	};
	BackgroundWorkerHandle *handle;

	if (!RegisterDynamicBackgroundWorker(&worker, &handle))
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("no background worker is free to reach pg_cron in database \"%s\"",
					   cron_database()),
				errhint("Try again, or raise max_worker_processes."));
	WaitForBackgroundWorkerShutdown(handle);
}

static int64
execute_there(Oid database, const char *sql)
{
	dsm_segment *segment = dsm_create(sizeof(Errand) + strlen(sql) + 1, 0);
	Errand *errand = dsm_segment_address(segment);
	int64 rows;

	*errand = (Errand){.database = database,
					   .role = GetUserId(),
					   .encoding = GetDatabaseEncoding(),
					   .sqlerrcode = ERRCODE_CONNECTION_FAILURE,
					   .message = "the worker ended early"};
	memcpy(errand->sql, sql, strlen(sql) + 1);
	run_worker(segment);
	if (!errand->done)
		ereport(ERROR, errcode(errand->sqlerrcode),
				errmsg("could not use pg_cron in database \"%s\": %.*s", cron_database(),
					   pg_encoding_verifymbstr(GetDatabaseEncoding(), errand->message,
											   (int) strlen(errand->message)),
					   errand->message),
				errhint("The role needs CONNECT on that database, USAGE on schema cron, and "
						"EXECUTE on cron.schedule_in_database."));
	rows = errand->rows;
	dsm_detach(segment);
	return rows;
}

/* Returns the statement's number of rows, or CRON_MISSING. */
int64
cron_execute(const char *sql)
{
	Oid database = cron_database_oid();

	if (!OidIsValid(database))
		return CRON_MISSING;
	return database == MyDatabaseId ? execute_here(sql) : execute_there(database, sql);
}

/*
 * Adds the caller's job or changes it, and returns false if there is no pg_cron.  The name is an
 * SQL literal.  pg_cron changes only the times and command of a job that exists, so one that is
 * switched off or connects elsewhere is removed first.  Removing any other would cancel its run.
 */
bool
cron_put_job(const char *name, const char *firings, const char *command)
{
	const char *host = GetConfigOption("cron.host", true, false);
	char *database = quote_literal_cstr(get_database_name(MyDatabaseId));
	char *job =
		psprintf("%s, %s, %s", name, quote_literal_cstr(firings), quote_literal_cstr(command));
	char *remove =
		psprintf("SELECT cron.unschedule(jobid) FROM cron.job"
				 " WHERE jobname = %s AND username = CURRENT_USER"
				 " AND NOT (active AND nodename = %s AND nodeport = %d AND database = %s)",
				 name, quote_literal_cstr(host ? host : "localhost"), PostPortNumber, database);

	return cron_execute(cron_is_here() ? psprintf("%s; SELECT cron.schedule(%s)", remove, job)
									   : psprintf("%s; SELECT cron.schedule_in_database(%s, %s)",
												  remove, job, database)) != CRON_MISSING;
}
