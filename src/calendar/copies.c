/*
 * Gives Citus workers the calendars that were defined or amended on the coordinator.
 *
 * Each calendar table has a copy that becomes a reference table, so Citus commits
 * it on all nodes at once and brings it to nodes that join later.  A query's
 * connections could not see an uncommitted copy, so it is written just before commit.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"

#include "calendar/copies.h"
#include "calendar/store.h"
#include "catalog/access.h"
#include "citus/shards.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/session.h"

static const char *const tables[] = {"calendar_version", "calendar_definitions",
									 "calendar_amendments", "fiscal_definitions"};

static bool changed;

static Oid
copy_of(const char *table)
{
	return catalog_relid(psprintf("%s_copy", table));
}

Oid
copies_find(const char *table)
{
	return citus_is_worker() ? shards_local_copy(copy_of(table)) : InvalidOid;
}

/* The caller's right to each change was checked when it was made. */
static void
renew_copies(void)
{
	Caller caller = become_role(owner_of(copy_of(tables[0])));

	setting_override("search_path", "pg_catalog, pg_temp");
	snapshot_push_fresh();
	store_lock();
	for (int i = 0; i < lengthof(tables); i++)
	{
		shards_make_copies(copy_of(tables[i]));
		query_execute(psprintf("DELETE FROM %1$s.%2$s_copy; "
							   "INSERT INTO %1$s.%2$s_copy SELECT * FROM %1$s.%2$s",
							   CATALOG_SCHEMA, tables[i]),
					  NULL);
	}
	PopActiveSnapshot();
	become_caller(caller);
}

static bool
copies_exist(void)
{
	return is_sharded(copy_of(tables[0]));
}

/* Callbacks run newest first, so this is done before Citus prepares the transaction. */
static void
at_transaction_event(XactEvent event, void *unused)
{
	bool due = changed && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE);

	changed = false;
	if (due && OidIsValid(get_extension_oid("warehouse", true)) &&
		(citus_has_workers() || copies_exist()))
		renew_copies();
}

void
copies_note_change(void)
{
	static bool registered;

	if (!citus_is_present())
		return;
	if (!registered)
		RegisterXactCallback(at_transaction_event, NULL);
	registered = changed = true;
}

/* For calendars that were changed before the cluster had workers.  It changes none. */
PG_FUNCTION_INFO_V1(calendar_publish);
Datum
calendar_publish(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("calendar_publish()");
	require_read_committed("calendar_publish()");
	store_lock();
	store_renew_stamp();
	PG_RETURN_VOID();
}

void
copies_check_plan(Node *request)
{
	PlannerInfo *planner =
		IsA(request, SupportRequestSimplify) ? ((SupportRequestSimplify *) request)->root : NULL;
	bool unpublished;

	if (planner == NULL || planner->parse == NULL || !citus_has_workers() || citus_is_worker())
		return;
	unpublished = !copies_exist() && store_read_stamp(GetTransactionSnapshot()) != 0;
	for (; planner != NULL && (changed || unpublished); planner = planner->parent_root)
	{
		if (query_reads_shards(planner->parse))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the Citus workers do not have the latest calendars"),
					changed ? errhint("Commit the change of calendars first.")
							: errhint("Call calendar_publish() once."));
	}
}

/* The planner calls this for each calendar function in a query.  It simplifies nothing. */
PG_FUNCTION_INFO_V1(calendar_support);
Datum
calendar_support(PG_FUNCTION_ARGS)
{
	copies_check_plan((Node *) PG_GETARG_POINTER(0));
	PG_RETURN_POINTER(NULL);
}
