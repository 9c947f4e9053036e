/*
 * Citus replaces a table with another of the same name when it takes over a local table,
 * undistributes one or changes its shards.  Catalog rows go by OID, so they have to follow.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/rel.h"

#include "catalog/rows.h"
#include "citus/shards.h"
#include "table/relation.h"

/*
 * When Citus takes over a local table, the table becomes a shard and a new one gets
 * its name.  No event tells of that, so whoever writes next moves the catalog rows.
 */
static void
reclaim_catalog_rows(Oid table)
{
	Oid shard = sharding_of(table) == SHARDED_LOCALLY ? shards_local_copy(table) : InvalidOid;

	if (OidIsValid(shard) && catalog_has_rows(shard))
		catalog_hand_over(shard, table);
}

void
shards_reclaim_catalog_rows(void)
{
	ListCell *cell;

	foreach (cell, shards_undivided_tables())
		reclaim_catalog_rows(lfirst_oid(cell));
}

/*
 * The opening steps of a function that writes a table.  Rights come before the
 * lock, so that a stranger cannot block the table; 0 asks for ownership.  The
 * caller takes its snapshot afterwards.
 */
Relation
target_open_for_write(Oid relid, AclMode rights, LOCKMODE lock, const char *function)
{
	Relation table;

	PreventCommandIfReadOnly(function);
	require_read_committed(function);
	if (rights == 0)
		require_owner(relid);
	else
		require_rights(relid, rights);
	table = relation_require(relid, lock);
	reclaim_catalog_rows(relid);
	return table;
}
