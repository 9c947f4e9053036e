/*
 * Gives the planner statistics on the rows that a merge or an upsert has added.
 *
 * Their readers are built moments later, long before autovacuum comes by.  Without statistics a
 * whole day's partition is taken for a few rows, and joined by nested loops.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "pipeline/statistics.h"
#include "table/query.h"
#include "table/relation.h"

/* This needs no lock, so the partitions that a step never touched stay unopened. */
static bool
was_inserted_into(Oid leaf)
{
	return DatumGetInt64(
			   DirectFunctionCall1(pg_stat_get_xact_tuples_inserted, ObjectIdGetDatum(leaf))) > 0;
}

static bool
has_statistics(Relation table)
{
	for (AttrNumber attnum = 1; attnum <= RelationGetNumberOfAttributes(table); attnum++)
	{
		if (SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(RelationGetRelid(table)),
								  Int16GetDatum(attnum), BoolGetDatum(false)))
			return true;
	}
	return false;
}

/*
 * The planner scales its estimates by a table's size, so they hold through some growth.  A size
 * alone proves nothing, since building an index records one too.
 */
static bool
has_outgrown_statistics(Oid leaf)
{
	Relation table = try_table_open(leaf, AccessShareLock);
	bool outgrown;

	if (table == NULL)
		return false;
	outgrown = table->rd_rel->relkind == RELKIND_RELATION &&
			   (RelationGetNumberOfBlocks(table) > 1.5 * table->rd_rel->relpages ||
				!has_statistics(table));
	table_close(table, NoLock);
	return outgrown;
}

void
analyze_new_rows(Oid table)
{
	ListCell *cell;

	foreach (cell, find_all_inheritors(table, NoLock, NULL))
	{
		Oid leaf = lfirst_oid(cell);

		if (was_inserted_into(leaf) && has_outgrown_statistics(leaf) &&
			object_ownercheck_relation(leaf, GetUserId()))
			query_execute(psprintf("ANALYZE (SKIP_LOCKED) %s", relation_sql_name(leaf)), NULL);
	}
}
