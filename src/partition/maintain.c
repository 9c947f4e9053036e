/* Premakes and retains every defined table, in transactions small enough for the lock table. */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "catalog/access.h"
#include "catalog/definition.h"
#include "citus/as_owner.h"
#include "compat.h"
#include "partition/create.h"
#include "partition/maintain.h"
#include "partition/retain.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

/* Does one transaction's worth of a job, and returns whether that was all. */
typedef bool (*MaintenanceStep)(PartitionLayout *layout);

typedef struct MaintenanceJob
{
	MaintenanceStep step;
	Oid table;
	bool done;
} MaintenanceJob;

typedef struct MaintenanceFailures
{
	List *tables; /* names */
	int first_code;
	char *first_message;
} MaintenanceFailures;

static bool
premake(PartitionLayout *layout)
{
	PartitionPeriod period = partitions_period(layout);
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
	QueryStream stream = {
		.sql = psprintf("SELECT " CATALOG_SCHEMA ".first_needed_day('%u'::pg_catalog.regclass)",
						table),
		.row = note_needed_day,
		.state = first_kept,
	};

	query_stream(&stream);
}

static bool
retain(PartitionLayout *layout)
{
	int limit = partitions_per_transaction(layout);
	DateADT first_kept;
	List *expired;
	bool is_all;

	if (layout->settings.keep_days == KEEP_FOR_EVER)
		return true;
	first_kept = first_day_kept(day_today(layout->key.zone), layout->settings.keep_days);

	/* Asking the readers costs more than looking. */
	if (partitions_expired(layout, first_kept, NO_GUARD) == NIL)
		return true;
	keep_needed_days(layout->parent, &first_kept);
	expired = partitions_expired(layout, first_kept, ERROR);
	is_all = list_length(expired) <= limit;
	partitions_remove(layout, list_truncate(expired, limit));
	return is_all;
}

static bool
take_step(void *state)
{
	MaintenanceJob *job = state;
	PartitionLayout *layout;

	limit_lock_waits(LOCK_PATIENCE_MS);
	layout = layout_lock(job->table, 0, "partition_maintain");

	/* The table may have been forgotten since the last commit. */
	job->done = layout->settings.period == NULL || job->step(layout);
	return true;
}

static void
note_failure(MaintenanceFailures *failures, const char *table, const ErrorData *error)
{
	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("could not maintain \"%s\": %s", table, error->message),
			error->detail ? errdetail_internal("%s", error->detail) : 0,
			error->hint ? errhint("%s", error->hint) : 0);
	if (failures->tables == NIL)
	{
		failures->first_code = error->sqlerrcode;
		failures->first_message = pstrdup(error->message);
	}
	if (!names_contain(failures->tables, table))
		failures->tables = lappend(failures->tables, pstrdup(table));
}

/* A failure ends this job and no other. */
static void
run_job(MaintenanceStep step, Oid table, const char *name, MaintenanceFailures *failures)
{
	MaintenanceJob job = {.step = step, .table = table};

	while (!job.done && OidIsValid(owner_of(table)))
	{
		MemoryContext lasting = MemoryContextSwitchTo(CurTransactionContext);
		Definition definition;
		ErrorData *error;

		require_owner(table);
		definition_find(table, &definition);
		error = run_as_owner(&definition, take_step, &job);
		MemoryContextSwitchTo(lasting);
		if (error != NULL)
		{
			note_failure(failures, name, error);
			job.done = true;
		}
		SPI_commit();
	}
}

void
maintain_all_tables(void)
{
	MaintenanceFailures failures = {0};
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
	if (failures.tables != NIL)
		ereport(
			ERROR, errcode(failures.first_code),
			errmsg("could not maintain the partitions of %s", names_to_sql(failures.tables, "")),
			errdetail("The first failure was: %s.", failures.first_message),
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
