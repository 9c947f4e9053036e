/*
 * Chooses how to survey a table.
 *
 * Heaps are read directly, if the role could read all their rows with a query.
 * So are those under a view that makes each row from one of theirs.  In every
 * other case a query is run, which also raises the errors.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "citus/shards.h"
#include "compat.h"
#include "slice/heap_walk.h"
#include "slice/query_survey.h"
#include "slice/table_survey.h"
#include "slice/view_survey.h"
#include "table/snapshot.h"

void
snapshot_replace(void)
{
	PopActiveSnapshot();
	snapshot_push_fresh();
}

static bool
may_read_all_rows(Oid relid, List *columns)
{
	Oid role = GetUserId();
	ListCell *cell;

	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED ||
		object_aclcheck_schema(get_rel_namespace(relid), role, ACL_USAGE) != ACLCHECK_OK)
		return false;
	if (pg_class_aclcheck(relid, role, ACL_SELECT) == ACLCHECK_OK)
		return true;
	foreach (cell, columns)
	{
		if (pg_attribute_aclcheck(relid, get_attnum(relid, lfirst(cell)), role, ACL_SELECT) !=
			ACLCHECK_OK)
			return false;
	}
	return columns != NIL;
}

static List *
survey_by_query(const SurveyOrder *order)
{
	bool reads_shards = false, is_stale = false;
	ListCell *cell, *part;

	lock_for_reading(order->slicing.table);
	foreach (cell, source_tables(order->slicing.table))
	{
		reads_shards |= is_sharded(lfirst_oid(cell));
		foreach (part, find_all_inheritors(lfirst_oid(cell), NoLock, NULL))
			is_stale = is_stale || heap_was_reloaded(lfirst_oid(part));
	}
	if (is_stale)
		snapshot_replace();
	if (reads_shards && order->slicing.end_column == NULL)
	{
		shards_share_settings();
		return query_survey_on_workers(order);
	}
	return query_survey(order);
}

List *
table_survey(const SurveyOrder *order)
{
	Oid table = order->slicing.table;
	bool is_view = get_rel_relkind(table) == RELKIND_VIEW;

	/* Only a query takes the predicate locks that SERIALIZABLE needs. */
	if (order->by_index || IsolationIsSerializable() ||
		!may_read_all_rows(table, survey_columns(order)))
		return survey_by_query(order);
	for (;;)
	{
		List *slices = NIL;
		WalkResult result = is_view ? walk_view(order, &slices) : walk_heaps(order, &slices);

		if (result != WALK_NEEDS_SNAPSHOT)
			return result == WALK_DONE ? slices : survey_by_query(order);
		lock_for_reading(table);
		snapshot_replace();
	}
}
