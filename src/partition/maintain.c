/*
 * Premakes and retains every defined table.
 *
 * Each of the two jobs runs as the table's owner, in as many transactions as
 * the lock table needs.  A failure ends its job and no other, and is raised
 * when all the rest is committed.  A table comes after those that refer to it,
 * since a partition cannot go while a row refers to one of its own.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "catalog/definition.h"
#include "citus/as_owner.h"
#include "compat.h"
#include "partition/create.h"
#include "partition/foreign_keys.h"
#include "partition/maintain.h"
#include "partition/retain.h"
#include "table/arguments.h"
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

FirstNeededDay first_needed_day_hook;

/* Makes the partitions from today through the defined number of periods ahead. */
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

/* Removes the expired partitions that no reader needs. */
static bool
retain(PartitionLayout *layout)
{
	int limit = partitions_per_transaction(layout);
	DateADT first_kept, first_needed;
	List *expired, *unneeded;
	Oid reader = InvalidOid;
	bool is_all;

	if (layout->settings.keep_days == KEEP_FOR_EVER)
		return true;
	first_kept = first_day_kept(day_today(layout->key.zone), layout->settings.keep_days);

	/* Asking the readers costs more than looking. */
	expired = partitions_expired(layout, first_kept, NO_GUARD);
	if (expired == NIL)
		return true;
	first_needed = first_needed_day_hook(layout->parent, &reader);
	unneeded = partitions_expired(layout, Min(first_kept, first_needed), ERROR);
	is_all = list_length(unneeded) <= limit;
	if (is_all && list_length(unneeded) < list_length(expired))
		ereport(
			WARNING,
			errmsg("expired partitions of \"%s\" are kept, because %s still needs them",
				   layout->key.table, relation_sql_name(reader)),
			first_needed == DATEVAL_NOBEGIN
				? errdetail("It needs every day.")
				: errdetail("It needs the days from %s on.", day_text(first_needed)),
			errhint(
				"Bring it up to date, or bound what a model reads with \"reads_days\".  partition_retain removes them regardless."));
	partitions_remove(layout, list_truncate(unneeded, limit));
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

/* Moves a table from "waiting" to the end of "ordered", after those that refer to it. */
static void
add_after_referring(Oid table, List **waiting, List **ordered)
{
	ListCell *cell;

	if (!list_member_oid(*waiting, table))
		return;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	*waiting = list_delete_oid(*waiting, table);
	foreach (cell, referring_tables(table))
		add_after_referring(lfirst_oid(cell), waiting, ordered);
	*ordered = lappend_oid(*ordered, table);
}

static List *
tables_in_order(void)
{
	List *waiting = settings_tables();
	List *ordered = NIL;

	while (waiting != NIL)
		add_after_referring(linitial_oid(waiting), &waiting, &ordered);
	return ordered;
}

void
maintain_all_tables(void)
{
	MaintenanceFailures failures = {0};
	ListCell *cell;

	PreventCommandIfReadOnly("partition_maintain");
	require_read_committed("partition_maintain");
	foreach (cell, tables_in_order())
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
