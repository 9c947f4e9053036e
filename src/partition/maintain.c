/* Premakes and retains every defined table, in transactions small enough for the lock table. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "parser/parse_func.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "common/arguments.h"
#include "common/catalog.h"
#include "common/compat.h"
#include "common/definition.h"
#include "common/query.h"
#include "common/relation.h"
#include "partition/create.h"
#include "partition/maintain.h"
#include "partition/retain.h"

/* Does one transaction's worth of a job, and returns whether that was all. */
typedef bool (*Step)(Layout *layout);

typedef struct Failures
{
	List *tables; /* names */
	ErrorData *first;
} Failures;

static bool
premake(Layout *layout)
{
	Period period = layout_period(layout);
	DateADT today = day_today(layout->key.zone);
	DateADT last = today;
	int limit = partitions_per_transaction(layout);
	List *bounds;

	for (int i = 0; i < layout->settings.premake && last < LAST_DAY; i++)
		last = Min(period_around(period, last).last + 1, LAST_DAY);
	bounds = partitions_missing(layout, list_make1(day_range(today, last)), limit);
	partitions_create(layout, bounds);
	return list_length(bounds) < limit;
}

static void
note_needed_day(void *state, TupleTableSlot *row)
{
	bool isnull;
	Datum day = slot_getattr(row, 1, &isnull);

	if (!isnull)
		*(DateADT *) state = Min(*(DateADT *) state, DatumGetDateADT(day));
}

/* Lowers first_kept to the oldest day that something built from the table has yet to read. */
static void
keep_needed_days(Oid table, DateADT *first_kept)
{
	Oid argument = REGCLASSOID;
	QueryStream stream = {
		.sql = psprintf("SELECT " CATALOG_SCHEMA ".first_needed_day('%u'::pg_catalog.regclass)",
						table),
		.row = note_needed_day,
		.state = first_kept,
	};

	if (OidIsValid(
			LookupFuncName(list_make2(makeString(CATALOG_SCHEMA), makeString("first_needed_day")),
						   1, &argument, true)))
		query_stream(&stream);
}

static bool
retain(Layout *layout)
{
	int limit = partitions_per_transaction(layout);
	DateADT first_kept;
	List *expired;
	bool is_all;

	if (layout->settings.keep_days == KEEP_FOR_EVER)
		return true;
	first_kept = first_day_kept(day_today(layout->key.zone), layout->settings.keep_days);
	keep_needed_days(layout->parent, &first_kept);
	expired = partitions_expired(layout, first_kept, ERROR);
	is_all = list_length(expired) <= limit;
	partitions_remove(layout, list_truncate(expired, limit));
	return is_all;
}

/* InvalidOid if the table has been dropped. */
static Oid
owner_of(Oid table)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

/* The owner's constraints and defaults must not run with the rights of whoever maintains. */
static bool
run_as_owner(Step step, Oid table)
{
	int level = NewGUCNestLevel();
	Oid owner = owner_of(table);
	Oid caller;
	int security;
	Layout *layout;
	bool done;

	if (!OidIsValid(owner))
		return true;
	require_owner(table);
	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(owner,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	setting_override("search_path", "pg_catalog, pg_temp");
	limit_lock_waits(LOCK_PATIENCE_MS);
	snapshot_push_fresh();
	layout = retention_lock(table, "partition_maintain");
	done = layout->settings.period == NULL || step(layout);
	PopActiveSnapshot();
	AtEOXact_GUC(false, level);
	SetUserIdAndSecContext(caller, security);
	return done;
}

static void
note_failure(Failures *failures, const char *table, ErrorData *error)
{
	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("could not maintain \"%s\": %s", table, error->message),
			error->detail ? errdetail_internal("%s", error->detail) : 0,
			error->hint ? errhint("%s", error->hint) : 0);
	if (failures->first == NULL)
		failures->first = error;
	if (!names_contain(failures->tables, table))
		failures->tables = lappend(failures->tables, pstrdup(table));
}

/* A failure ends the job, and only this job. */
static bool
try_step(Step step, Oid table, const char *name, Failures *failures)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner resources = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	volatile bool done = true;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		done = run_as_owner(step, table);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = resources;

	if (error == NULL)
		return done;
	if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	note_failure(failures, name, error);
	return true;
}

static void
run_job(Step step, Oid table, const char *name, Failures *failures)
{
	bool done;

	do
	{
		done = try_step(step, table, name, failures);
		SPI_commit();
	} while (!done);
}

void
maintain_all_tables(void)
{
	Failures failures = {0};
	ListCell *cell;

	PreventCommandIfReadOnly("partition_maintain");
	require_read_committed("partition_maintain");
	foreach (cell, settings_tables())
	{
		Oid table = lfirst_oid(cell);
		char *name = get_rel_name(table);

		if (name == NULL)
			continue;
		if (!object_ownercheck_relation(table, GetUserId()))
		{
			ereport(NOTICE, errmsg("skipping \"%s\", which belongs to another role", name));
			continue;
		}
		run_job(premake, table, name, &failures);
		run_job(retain, table, name, &failures);
	}
	if (failures.first != NULL)
		ereport(
			ERROR, errcode(failures.first->sqlerrcode),
			errmsg("could not maintain the partitions of %s", names_to_sql(failures.tables, "")),
			errdetail("The first failure was: %s.", failures.first->message),
			errhint("The rest is done and committed.  Remove the cause, and call it again."));
}

PG_FUNCTION_INFO_V1(warehouse_partition_maintain);
Datum
warehouse_partition_maintain(PG_FUNCTION_ARGS)
{
	if (fcinfo->context == NULL || !IsA(fcinfo->context, CallContext) ||
		castNode(CallContext, fcinfo->context)->atomic)
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("partition_maintain cannot run inside a transaction block"),
				errdetail("It commits as it goes."),
				errhint("Send the CALL as a statement of its own."));
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	maintain_all_tables();
	SPI_finish();
	PG_RETURN_VOID();
}
