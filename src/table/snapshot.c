/*
 * Takes snapshots after locks.
 *
 * TRUNCATE and a rewrite give a table new storage, in which an older snapshot
 * finds no rows.  Whoever takes a snapshot and then waits behind a reload reads
 * an empty table.  So all that a query reads is locked first.  The tables that
 * its functions read cannot be known beforehand, and are checked afterwards.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lock.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "table/snapshot.h"

static bool lock_relations_in(Node *node, List **locked);

static void
lock_relation(Oid relid, List **locked)
{
	Relation relation;

	if (!OidIsValid(relid) || list_member_oid(*locked, relid))
		return;
	*locked = lappend_oid(*locked, relid);
	relation = try_relation_open(relid, AccessShareLock);
	if (relation == NULL)
		return;
	if (relation->rd_rel->relkind == RELKIND_VIEW)
		lock_relations_in(copyObject((Node *) get_view_query(relation)), locked);
	else if (relation->rd_rel->relhassubclass)
		find_all_inheritors(relid, AccessShareLock, NULL);
	relation_close(relation, NoLock);
}

static bool
lock_relations_in(Node *node, List **locked)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, lock_relations_in, locked,
								 QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, lock_relations_in, locked);
	if (((RangeTblEntry *) node)->rtekind == RTE_RELATION)
		lock_relation(((RangeTblEntry *) node)->relid, locked);
	return false;
}

void
lock_for_reading(Oid relid)
{
	lock_relation(relid, &(List *){NIL});
}

void
snapshot_push_fresh(void)
{
	CommandCounterIncrement();
	PushCopiedSnapshot(GetTransactionSnapshot());
}

/* Whether another transaction gave the table new storage after the active snapshot was taken. */
static bool
was_reloaded(Relation classes, Oid relid)
{
	HeapTuple now = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class table = now ? (Form_pg_class) GETSTRUCT(now) : NULL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple then;
	bool reloaded;

	if (table == NULL || !RELKIND_HAS_TABLE_AM(table->relkind) ||
		TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(now->t_data)))
		return false;
	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(classes, ClassOidIndexId, true, GetActiveSnapshot(), 1, &key);
	then = systable_getnext(scan);
	reloaded = then == NULL || ((Form_pg_class) GETSTRUCT(then))->relfilenode != table->relfilenode;
	systable_endscan(scan);
	return reloaded;
}

/* For a table that is locked. */
bool
snapshot_predates_storage(Oid relid)
{
	Relation classes = relation_open(RelationRelationId, AccessShareLock);
	bool reloaded = was_reloaded(classes, relid);

	relation_close(classes, AccessShareLock);
	return reloaded;
}

/* An error if the active snapshot is too old for any table that this connection has locked. */
void
snapshot_refuse_reloads(void)
{
	Relation classes;
	LockData *locks;

	if (!snapshot_is_overtaken(GetActiveSnapshot()))
		return;
	classes = relation_open(RelationRelationId, AccessShareLock);
	locks = GetLockStatusData();
	for (LockInstanceData *lock = locks->locks; lock < locks->locks + locks->nelements; lock++)
	{
		Oid relid = lock->locktag.locktag_field2;

		if (lock->pid == MyProcPid && lock->locktag.locktag_type == LOCKTAG_RELATION &&
			was_reloaded(classes, relid))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("\"%s\" was reloaded while the query ran", get_rel_name(relid)),
					errdetail("A function that the query calls may have found it empty."),
					errhint("Run it again."));
	}
	pfree(locks->locks);
	relation_close(classes, AccessShareLock);
}

/* Whether any transaction has ended since it was taken.  A standby counts them all in subxcnt. */
bool
snapshot_is_overtaken(Snapshot snapshot)
{
	Snapshot now = GetTransactionSnapshot();

	return now->xmax != snapshot->xmax || now->xcnt != snapshot->xcnt ||
		   now->subxcnt != snapshot->subxcnt;
}
