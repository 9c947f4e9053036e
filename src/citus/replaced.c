/*
 * Citus replaces a table with another of the same name when it takes over a local table,
 * undistributes one or changes its shards.  Catalog rows go by OID, so they have to follow.
 */
#include "postgres.h"

#include "access/relation.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/rows.h"
#include "citus/metadata.h"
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

static void
add_table(void *state, TupleTableSlot *row)
{
	slot_getallattrs(row);
	*(List **) state = lappend_oid(*(List **) state, DatumGetObjectId(row->tts_values[0]));
}

/* For every table at once, before the catalog is read as a whole. */
void
shards_reclaim_catalog_rows(void)
{
	List *undivided = NIL;
	ListCell *cell;

	if (citus_is_present())
		metadata_query("SELECT logicalrelid FROM pg_dist_partition WHERE partmethod = 'n'",
					   add_table, &undivided);
	foreach (cell, undivided)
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

/*
 * To undistribute a table or change its shards, Citus fills a new one that is numbered
 * with a hash of the old name, drops the old one, and renames the new.  For a table
 * that is being dropped, this returns that new one, or InvalidOid.
 */
Oid
shards_successor(Oid schema, const char *name)
{
	Oid successor = get_relname_relid(
		numbered_name(name, hash_bytes((const unsigned char *) name, strlen(name))), schema);
	Relation table;

	if (!OidIsValid(successor) || !citus_is_present())
		return InvalidOid;
	table = relation_open(successor, AccessShareLock);
	if (table->rd_createSubid == InvalidSubTransactionId)
		successor = InvalidOid;
	relation_close(table, AccessShareLock);
	return successor;
}

/* Nothing on a worker says that a call's shards belong together, so the caller must own each. */
Relation
shard_open_own(Oid shard, LOCKMODE lock, const char *function)
{
	Relation table = target_open_for_write(shard, 0, lock, function);

	require_lasting_table(table);
	require_all_rows_visible(shard);
	return table;
}
