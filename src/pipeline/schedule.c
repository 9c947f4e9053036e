/*
 * The nightly job, and its entry in pg_cron.
 *
 * The job fires every quarter of an hour and works out for itself whether its
 * time has come: pg_cron knows no time zones before 1.5, and makes up no missed
 * run.  Zones differ by whole quarters, so in each one firing is right on time.
 * With "every" it fires more often if it must, to fall on each multiple of that.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "commands/dbcommands.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "catalog/access.h"
#include "partition/maintain.h"
#include "pipeline/cron.h"
#include "pipeline/run.h"
#include "table/arguments.h"
#include "table/session.h"

enum
{
	COLUMN_ROLE_NAME,
	COLUMN_LAST_DAY
};

#define NEVER DATEVAL_NOBEGIN
#define QUARTER_HOUR 15

/* Returns whether the caller's role has a row, and leaves the scan on it. */
static bool
find_night(CatalogScan *scan, Name role, bool for_write)
{
	ScanKeyData key;

	if (for_write)
		LockDatabaseObject(catalog_relid("nights"), GetUserId(), 0, ExclusiveLock);
	namestrcpy(role, GetUserNameFromId(GetUserId(), false));
	ScanKeyInit(&key, COLUMN_ROLE_NAME + 1, BTEqualStrategyNumber, F_NAMEEQ, NameGetDatum(role));
	catalog_scan_begin(scan, "nights", NULL, &key, 1, for_write);
	return catalog_scan_next(scan, ForwardScanDirection);
}

static DateADT
last_attempted(void)
{
	CatalogScan scan;
	NameData role;
	DateADT day = NEVER;

	if (find_night(&scan, &role, false))
		day = DatumGetDateADT(scan.row.values[COLUMN_LAST_DAY]);
	catalog_scan_end(&scan);
	return day;
}

static void
set_last_attempted(DateADT day)
{
	CatalogScan scan;
	NameData role;
	CatalogRow row = {.values = {NameGetDatum(&role), DateADTGetDatum(day)}};

	if (find_night(&scan, &role, true))
		catalog_scan_delete(&scan);
	if (day != NEVER)
		catalog_scan_insert(&scan, &row);
	catalog_scan_end(&scan);
}

/* The time zone that all nodes share, or else the connection's. */
static pg_tz *
default_zone(void)
{
	pg_tz *shared = NULL;
	ListCell *cell;

	foreach (cell, graph_load()->nodes)
	{
		pg_tz *zone = ((Table *) lfirst(cell))->definition.zone;

		if (shared != NULL && shared != zone)
			return session_timezone;
		shared = zone;
	}
	return shared ? shared : session_timezone;
}

static pg_tz *
argument_zone(FunctionCallInfo fcinfo, int number)
{
	char *name = argument_text(fcinfo, number);
	pg_tz *zone = name ? pg_tzset(name) : default_zone();

	if (zone == NULL || !pg_tz_acceptable(zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" is not known", name),
				errhint("Use a name from pg_timezone_names, such as 'Asia/Shanghai'."));
	return zone;
}

/* To the minute, as a cron is. */
static TimeADT
argument_time(FunctionCallInfo fcinfo, int number)
{
	TimeADT at = DatumGetTimeADT(argument_require(fcinfo, number, "at")) % USECS_PER_DAY;

	return at - at % USECS_PER_MINUTE;
}

/* In minutes; 0 if it is NULL. */
static int
argument_every(FunctionCallInfo fcinfo, int number)
{
	const Interval *every = PG_ARGISNULL(number) ? NULL : PG_GETARG_INTERVAL_P(number);

	if (every == NULL)
		return 0;
	if (every->month != 0 || every->day != 0 || every->time % USECS_PER_MINUTE != 0 ||
		every->time <= 0 || every->time > USECS_PER_DAY / 2)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"every\" must be whole minutes, from 1 minute to 12 hours"));
	return (int) (every->time / USECS_PER_MINUTE);
}

/* The most minutes that divide both a quarter of an hour and "every". */
static int
minutes_between_firings(int every)
{
	int minutes = QUARTER_HOUR;

	while (QUARTER_HOUR % minutes != 0 || every % minutes != 0)
		minutes--;
	return minutes;
}

/* A failed step is the graver news, so maintenance must not hide it. */
static void
maintain_then_raise(ErrorData *failure)
{
	MemoryContext memory = CurrentMemoryContext;

	PG_TRY();
	{
		maintain_all_tables();
	}
	PG_CATCH();
	{
		if (failure == NULL)
			PG_RE_THROW();
		MemoryContextSwitchTo(memory);
		failure->detail = psprintf("%s%sAlso %s", failure->detail ? failure->detail : "",
								   failure->detail ? "\n" : "", CopyErrorData()->message);
		FlushErrorState();
	}
	PG_END_TRY();
	if (failure != NULL)
		ThrowErrorData(failure);
}

/* The system's cron does not wait for its last call to end.  An error releases the lock too. */
static bool
try_lock_night(LOCKTAG *tag)
{
	SET_LOCKTAG_OBJECT(*tag, MyDatabaseId, catalog_relid("nights"), GetUserId(), 1);
	return LockAcquire(tag, ExclusiveLock, true, true) != LOCKACQUIRE_NOT_AVAIL;
}

/* A night that is cut short does not count as attempted, so the next call resumes it. */
static void
run_night(DateADT yesterday)
{
	Request request = NIGHTLY_REQUEST;
	ErrorData *failure;

	request.latest = yesterday;
	failure = run_request(&request);
	set_last_attempted(yesterday);
	SPI_commit();
	maintain_then_raise(failure);
}

static void
run_today(void)
{
	Request request = {.days = {TODAY, TODAY}};
	ErrorData *failure;

	if ((failure = run_request(&request)) != NULL)
		ThrowErrorData(failure);
}

PG_FUNCTION_INFO_V1(warehouse_nightly);
Datum
warehouse_nightly(PG_FUNCTION_ARGS)
{
	TimeADT at = argument_time(fcinfo, 0);
	pg_tz *zone = argument_zone(fcinfo, 1);
	int every = argument_every(fcinfo, 2);
	Timestamp now = local_time_of(GetCurrentStatementStartTimestamp(), zone);
	DateADT today = day_of_local_time(now);
	Timestamp night = today * USECS_PER_DAY + at;
	LOCKTAG tag;

	run_connect(fcinfo, "warehouse_nightly");
	if (now >= night && try_lock_night(&tag))
	{
		if (last_attempted() < today - 1)
			run_night(today - 1);
		if (every > 0 && (now - night) / USECS_PER_MINUTE % every < minutes_between_firings(every))
			run_today();
		LockRelease(&tag, ExclusiveLock, true);
	}
	SPI_finish();
	PG_RETURN_VOID();
}

/* pg_cron tells a role's jobs apart by their first 63 bytes. */
static char *
job_name_literal(void)
{
	char *database = get_database_name(MyDatabaseId);
	char *name = psprintf("warehouse: %s", database);

	if (strlen(name) >= NAMEDATALEN)
		name = psprintf("warehouse %08x", hash_bytes((unsigned char *) name, (int) strlen(name)));
	return quote_literal_cstr(name);
}

/* The system's cron ends a command at a bare percent sign. */
static char *
crontab_word(const char *word)
{
	StringInfoData quoted;

	initStringInfo(&quoted);
	appendStringInfoChar(&quoted, '"');
	for (; *word != '\0'; word++)
	{
		if (strchr("\"\\$`%", *word) != NULL)
			appendStringInfoChar(&quoted, '\\');
		appendStringInfoChar(&quoted, *word);
	}
	appendStringInfoChar(&quoted, '"');
	return quoted.data;
}

static void
report_no_cron(const char *firings, const char *command)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("pg_cron is not available"),
			cron_database()
				? errdetail("Run CREATE EXTENSION pg_cron in database \"%s\".", cron_database())
				: errdetail("It is not in shared_preload_libraries."),
			errhint("Or add this line to the system's crontab:\n"
					"%s psql -X -q -v ON_ERROR_STOP=1 -U %s -d %s -c %s",
					firings, crontab_word(GetUserNameFromId(GetUserId(), false)),
					crontab_word(get_database_name(MyDatabaseId)), crontab_word(command)));
}

static void
require_login(void)
{
	HeapTuple role = SearchSysCache1(AUTHOID, ObjectIdGetDatum(GetUserId()));
	bool can_log_in = ((Form_pg_authid) GETSTRUCT(role))->rolcanlogin;

	ReleaseSysCache(role);
	if (!can_log_in)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("role \"%s\" cannot log in, so its job could not run",
					   GetUserNameFromId(GetUserId(), false)),
				errhint("Schedule as a role that can, and that has this one's rights."));
}

PG_FUNCTION_INFO_V1(warehouse_schedule);
Datum
warehouse_schedule(PG_FUNCTION_ARGS)
{
	TimeADT at = argument_time(fcinfo, 0);
	int every = argument_every(fcinfo, 2);
	int minutes = minutes_between_firings(every);
	char *firings = psprintf("%d-59/%d * * * *", (int) (at / USECS_PER_MINUTE % minutes), minutes);
	char *command =
		psprintf("CALL %s.warehouse_nightly('%s'::time, %s::text%s)", extension_schema(),
				 DatumGetCString(DirectFunctionCall1(time_out, TimeADTGetDatum(at))),
				 quote_literal_cstr(pg_get_timezone_name(argument_zone(fcinfo, 1))),
				 every > 0 ? psprintf(", '%d minutes'::interval", every) : "");

	PreventCommandIfReadOnly("warehouse_schedule");
	require_login();
	if (!cron_put_job(job_name_literal(), firings, command))
		report_no_cron(firings, command);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(warehouse_unschedule);
Datum
warehouse_unschedule(PG_FUNCTION_ARGS)
{
	int64 jobs;

	PreventCommandIfReadOnly("warehouse_unschedule");
	jobs = cron_execute(psprintf("SELECT cron.unschedule(jobid) FROM cron.job"
								 " WHERE jobname = %s AND username = CURRENT_USER",
								 job_name_literal()));
	set_last_attempted(NEVER);
	PG_RETURN_BOOL(jobs > 0);
}
