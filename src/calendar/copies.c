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
#include "utils/snapmgr.h"

#include "calendar/copies.h"
#include "calendar/tables.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/session.h"

static const char *const tables[] = {STAMP_TABLE, CALENDAR_TABLE, AMENDMENT_TABLE, FISCAL_TABLE};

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
	Caller caller = become_role(owner_of(copy_of(STAMP_TABLE)));

	setting_override("search_path", "pg_catalog, pg_temp");
	snapshot_push_fresh();
	calendar_tables_lock();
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

bool
copies_exist(void)
{
	return is_sharded(copy_of(STAMP_TABLE));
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

bool
copies_await_commit(void)
{
	return changed;
}
