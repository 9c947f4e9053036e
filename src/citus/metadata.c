/*
 * Reads Citus's catalog.  The questions that every call asks are answered by index scans, which
 * cost next to nothing without Citus and work in the planner and in parallel workers too.  The
 * rest, asked only of sharded tables, go through SQL.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "citus/metadata.h"
#include "table/query.h"

static Oid
citus_relid(const char *name)
{
	return get_relname_relid(name, PG_CATALOG_NAMESPACE);
}

bool
citus_is_present(void)
{
	return OidIsValid(citus_relid("pg_dist_partition"));
}

typedef struct CitusRow
{
	HeapTuple tuple; /* NULL if there was none */
	TupleDesc columns;
	Oid catalog;
} CitusRow;

/* The first row whose column passes a comparison.  It needs no SQL, so it works anywhere. */
static CitusRow
find_row(const char *catalog, const char *index, const char *column, RegProcedure comparison,
		 Datum value)
{
	CitusRow row = {.catalog = citus_relid(catalog)};
	Relation table;
	ScanKeyData key;
	SysScanDesc scan;

	if (!OidIsValid(row.catalog))
		return row;
	table = table_open(row.catalog, AccessShareLock);
	ScanKeyInit(&key, get_attnum(row.catalog, column), BTEqualStrategyNumber, comparison, value);
	scan = systable_beginscan(table, index ? citus_relid(index) : InvalidOid, index != NULL, NULL,
							  1, &key);
	row.tuple = heap_copytuple(systable_getnext(scan));
	row.columns = CreateTupleDescCopyConstr(RelationGetDescr(table));
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return row;
}

static Datum
field(const CitusRow *row, const char *column)
{
	bool isnull;

	return heap_getattr(row->tuple, get_attnum(row->catalog, column), row->columns, &isnull);
}

Placement
placement_of(Oid table)
{
	CitusRow row = find_row("pg_dist_partition", "pg_dist_partition_logical_relid_index",
							"logicalrelid", F_OIDEQ, ObjectIdGetDatum(table));
	Placement placement = {NOT_SHARDED};
	char method, replication;

	if (row.tuple == NULL)
		return placement;
	method = DatumGetChar(field(&row, "partmethod"));
	replication = DatumGetChar(field(&row, "repmodel"));
	placement.group = DatumGetInt32(field(&row, "colocationid"));
	if (method == 'h')
	{
		Var *column = stringToNode(TextDatumGetCString(field(&row, "partkey")));

		placement.sharding = SHARDED_BY_HASH;
		placement.column = get_attname(table, column->varattno, false);
	}
	else if (method != 'n')
		placement.sharding = SHARDED_OTHERWISE;
	else if (replication == 't')
		placement.sharding = SHARDED_AS_COPIES;
	else
		placement.sharding = placement.group != 0 ? SHARDED_AS_ONE : SHARDED_LOCALLY;
	return placement;
}

bool
is_sharded(Oid table)
{
	return sharding_of(table) != NOT_SHARDED;
}

/* NULL unless the table is sharded by hash. */
char *
shard_column(Oid table)
{
	return placement_of(table).column;
}

/* The coordinator is group 0. */
static bool
lists_a_worker(const char *catalog)
{
	return find_row(catalog, NULL, "groupid", F_INT4NE, Int32GetDatum(0)).tuple != NULL;
}

bool
citus_is_worker(void)
{
	return lists_a_worker("pg_dist_local_group");
}

bool
citus_has_workers(void)
{
	return lists_a_worker("pg_dist_node");
}

void
require_coordinator(void)
{
	if (citus_is_worker())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("this call cannot be made on a Citus worker"),
				errdetail("Definitions, calendars and the ledger are kept on the coordinator."),
				errhint("Connect to the coordinator."));
}

/* The name that Citus makes of a table's name and a number, as it does for shards. */
char *
numbered_name(const char *name, uint64 number)
{
	int length = strlen(name);
	char *suffix = psprintf("_%llu", (unsigned long long) number);

	if (length + strlen(suffix) >= NAMEDATALEN)
	{
		suffix = psprintf("_%08x%s", hash_bytes((const unsigned char *) name, length), suffix);
		length = pg_mbcliplen(name, length, NAMEDATALEN - 1 - strlen(suffix));
	}
	return psprintf("%.*s%s", length, name, suffix);
}

/* This node's copy of a table that has one shard, or InvalidOid. */
Oid
shards_local_copy(Oid table)
{
	CitusRow row = find_row("pg_dist_shard", "pg_dist_shard_logical_relid_index", "logicalrelid",
							F_OIDEQ, ObjectIdGetDatum(table));

	if (row.tuple == NULL)
		return InvalidOid;
	return get_relname_relid(
		numbered_name(get_rel_name(table), DatumGetInt64(field(&row, "shardid"))),
		get_rel_namespace(table));
}

static void
take_number(void *state, TupleTableSlot *row)
{
	slot_getallattrs(row);
	*(int64 *) state = row->tts_isnull[0] ? 0 : DatumGetInt64(row->tts_values[0]);
}

void
metadata_query(const char *sql, void (*row)(void *, TupleTableSlot *), void *state)
{
	int level = NewGUCNestLevel();

	setting_override("search_path", "pg_catalog, pg_temp");
	snapshot_push_fresh();
	query_stream(&(QueryStream){.sql = sql, .row = row, .state = state});
	PopActiveSnapshot();
	AtEOXact_GUC(true, level);
}

/* The bigint that a query returns, or 0. */
int64
metadata_number(const char *sql)
{
	int64 number = 0;

	metadata_query(sql, take_number, &number);
	return number;
}

/* The most placements of the table's shards that agree in a column. */
int64
most_placements(Oid table, const char *column)
{
	return metadata_number(
		psprintf("SELECT count(*) FROM pg_dist_shard JOIN pg_dist_placement USING "
				 "(shardid) WHERE logicalrelid = '%u'::regclass GROUP BY %s "
				 "ORDER BY 1 DESC LIMIT 1",
				 table, column));
}

int64
shards_total_bytes(Oid table)
{
	return metadata_number(psprintf("SELECT citus_total_relation_size('%u'::regclass)", table));
}

/* Citus cannot analyze a shard on this node once the transaction has touched one. */
bool
shards_allow_analyze(Oid table)
{
	return metadata_number(
			   psprintf("SELECT count(*) FROM pg_dist_shard JOIN pg_dist_placement USING "
						"(shardid) WHERE logicalrelid = '%u'::regclass AND groupid = 0",
						table)) == 0;
}

/*
 * Reads of a reference table, shards_call() among them, all go to one copy
 * until the returned level of settings ends.
 */
int
read_first_copy(void)
{
	int level = NewGUCNestLevel();

	setting_override("citus.task_assignment_policy", "first-replica");
	return level;
}
