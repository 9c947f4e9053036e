/*
 * The access method "behavior".
 *
 * The index is a packed copy of some columns (pack_format.h), with proof of which heap blocks it
 * still matches (index_directory.h).  It has no row pointers, so it needs to hear of no insert or
 * delete, and PostgreSQL's own index scans cannot read it.  index_plan.c has the scans that can.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_type_d.h"
#include "commands/defrem.h"
#include "commands/vacuum.h"
#include "nodes/execnodes.h"
#include "optimizer/cost.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "behavior/index_am.h"
#include "behavior/index_pages.h"
#include "behavior/index_update.h"

static object_access_hook_type next_access_hook;

static void
refuse_definition(const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("a behavior index %s", problem),
			errhint("Write USING behavior (user_id, at) INCLUDE (event, ...), with the other "
					"columns that your queries use."));
}

static void
check_definition(Relation index)
{
	if (IndexRelationGetNumberOfKeyAttributes(index) != TIME_KEY + 1)
		refuse_definition("must have two key columns: the user and the time");
	if (RelationGetIndexExpressions(index) != NIL)
		refuse_definition("cannot have expressions");
	if (!heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL))
		refuse_definition("cannot have a WHERE clause");

	Oid user = index->rd_opcintype[USER_KEY], time = index->rd_opcintype[TIME_KEY];

	if (user == DATEOID || user == TIMESTAMPOID || user == TIMESTAMPTZOID)
		refuse_definition(psprintf("cannot have users of type %s", format_type_be(user)));
	if (!get_typbyval(time))
		refuse_definition(psprintf("cannot have times of type %s", format_type_be(time)));
}

/* A partitioned index is never built, so its faults would show only when a partition is added. */
static void
check_partitioned_index(ObjectAccessType access, Oid catalog, Oid object, int column, void *arg)
{
	if (next_access_hook != NULL)
		next_access_hook(access, catalog, object, column, arg);
	if (access != OAT_POST_CREATE || catalog != RelationRelationId || column != 0)
		return;

	Relation created = RelationIdGetRelation(object);

	if (created == NULL)
		return;
	if (created->rd_rel->relkind == RELKIND_PARTITIONED_INDEX &&
		created->rd_rel->relam == get_index_am_oid("behavior", true))
	{
		CommandCounterIncrement();
		check_definition(created);
	}
	RelationClose(created);
}

void
index_am_init(void)
{
	next_access_hook = object_access_hook;
	object_access_hook = check_partitioned_index;
}

static IndexBuildResult *
build(Relation heap, Relation index, IndexInfo *info)
{
	IndexBuildResult *result = palloc(sizeof(IndexBuildResult));
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);

	check_definition(index);
	if (heap->rd_tableam != GetHeapamTableAmRoutine())
		refuse_definition("needs a table with the access method heap");
	if (!RelationIsPermanent(heap))
		ereport(NOTICE,
				errmsg("index \"%s\" stays empty while its table is unlogged or temporary",
					   RelationGetRelationName(index)),
				errdetail("It needs the WAL to tell which rows have changed."));
	root_create(index, MAIN_FORKNUM);
	*result = index_update(heap, index, strategy);
	FreeAccessStrategy(strategy);
	return result;
}

static void
build_empty(Relation index)
{
	root_create(index, INIT_FORKNUM);
}

static bool
ignore_insert(Relation index, Datum *values, bool *isnull, ItemPointer row, Relation heap,
			  IndexUniqueCheck check, bool unchanged, IndexInfo *info)
{
	return false;
}

static IndexBulkDeleteResult *
ignore_deletes(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
			   IndexBulkDeleteCallback callback, void *callback_state)
{
	return stats;
}

/* ANALYZE may run in a transaction that has written rows, so only VACUUM packs. */
static IndexBulkDeleteResult *
clean_up(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
	if (info->analyze_only)
		return stats;

	Relation heap = table_open(info->index->rd_index->indrelid, NoLock);

	stats = palloc0(sizeof(IndexBulkDeleteResult));
	stats->num_index_tuples = index_update(heap, info->index, info->strategy).index_tuples;
	stats->num_pages = RelationGetNumberOfBlocks(info->index);
	table_close(heap, NoLock);
	return stats;
}

static void
estimate_no_scan(PlannerInfo *root, IndexPath *path, double loops, Cost *startup, Cost *total,
				 Selectivity *selectivity, double *correlation, double *pages)
{
	*startup = *total = disable_cost;
	*selectivity = 1;
	*correlation = *pages = 0;
}

bool
is_behavior_index(const IndexOptInfo *index)
{
	return (amcostestimate_function) index->amcostestimate == estimate_no_scan &&
		   !index->hypothetical;
}

static bytea *
refuse_options(Datum options, bool validate)
{
	if (validate)
		refuse_definition("has no storage parameters");
	return NULL;
}

static bool
accept_class(Oid operator_class)
{
	return true;
}

static IndexScanDesc
refuse_scan(Relation index, int nkeys, int norderbys)
{
	elog(ERROR, "index \"%s\" has no row pointers to scan", RelationGetRelationName(index));
}

static void
ignore_rescan(IndexScanDesc scan, ScanKey keys, int nkeys, ScanKey orderbys, int norderbys)
{
}

static void
ignore_end_of_scan(IndexScanDesc scan)
{
}

PG_FUNCTION_INFO_V1(behavior_index_handler);
Datum
behavior_index_handler(PG_FUNCTION_ARGS)
{
	IndexAmRoutine *routine = makeNode(IndexAmRoutine);

	routine->amcanmulticol = true;
	routine->amcaninclude = true;
	routine->amusemaintenanceworkmem = true;
	routine->amparallelvacuumoptions = VACUUM_OPTION_NO_PARALLEL;
	routine->ambuild = build;
	routine->ambuildempty = build_empty;
	routine->aminsert = ignore_insert;
	routine->ambulkdelete = ignore_deletes;
	routine->amvacuumcleanup = clean_up;
	routine->amcostestimate = estimate_no_scan;
	routine->amoptions = refuse_options;
	routine->amvalidate = accept_class;
	routine->ambeginscan = refuse_scan;
	routine->amrescan = ignore_rescan;
	routine->amendscan = ignore_end_of_scan;
	PG_RETURN_POINTER(routine);
}
