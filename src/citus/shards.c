/* Finds out how Citus keeps a table, and has it keep new tables in the same way. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "citus/shards.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

typedef struct Placement
{
	Sharding sharding;
	int32 group; /* tables of one group have their shards side by side */
	char *column;
} Placement;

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

static Placement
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

Sharding
sharding_of(Oid table)
{
	return placement_of(table).sharding;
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

void
shards_refuse_buckets(Oid table)
{
	if (is_sharded(table))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("distributed table \"%s\" cannot have hash buckets", get_rel_name(table)),
				errdetail("Citus allows one level of partitions."),
				errhint("Call partition_define without them: shards already serve as buckets."));
}

static char *
table_literal(Oid table)
{
	return quote_literal_cstr(relation_sql_name(table));
}

static char *
distribute_sql(Oid table, Oid model, const char *column)
{
	if (sharding_of(model) == SHARDED_AS_COPIES)
		return psprintf("pg_catalog.create_reference_table(%s)", table_literal(table));
	return psprintf("pg_catalog.create_distributed_table(%s, %s, colocate_with => %s)",
					table_literal(table), column ? quote_literal_cstr(column) : "NULL",
					table_literal(model));
}

/* In a distributed schema, Citus has placed the table already. */
void
shards_place_like(Oid table, Oid model, const char *column)
{
	Sharding sharding = sharding_of(model);

	if (sharding != NOT_SHARDED && sharding != SHARDED_LOCALLY && !is_sharded(table))
		query_execute(psprintf("SELECT %s", distribute_sql(table, model, column)), NULL);
}

void
shards_make_copies(Oid table)
{
	if (!is_sharded(table))
		query_execute(
			psprintf("SELECT pg_catalog.create_reference_table(%s)", table_literal(table)), NULL);
}

/* A key's rows must all be in one shard. */
void
shards_require_key(Oid table, List *key)
{
	Placement placement = placement_of(table);

	if (placement.sharding == SHARDED_OTHERWISE)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("\"%s\" is distributed, but not by hash", get_rel_name(table)),
				errhint("Distribute it by hash on a key column."));
	if (placement.column != NULL && !names_contain(key, placement.column))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("\"%s\" is distributed on \"%s\", which is not a key column",
					   get_rel_name(table), placement.column),
				errdetail("The rows of one key would be in several shards."),
				errhint("Run SELECT alter_distributed_table(%s, distribution_column => %s).",
						table_literal(table), quote_literal_cstr(linitial(key))));
}

void
shards_follow_source(Oid target, Oid source, List *key)
{
	shards_require_key(source, key);
	shards_place_like(target, source, shard_column(source));
}

/* A local target can read any source through the coordinator.  A shard reads only its neighbour. */
void
shards_require_source(Oid target, Oid source, List *key)
{
	Placement to = placement_of(target);
	Placement from;

	if (to.sharding == NOT_SHARDED)
		return;
	from = placement_of(source);
	shards_require_key(source, key);
	shards_require_key(target, key);
	if (to.sharding == SHARDED_LOCALLY && from.sharding == NOT_SHARDED)
		return;
	if (to.sharding != from.sharding || to.group != from.group ||
		(to.column != NULL && strcmp(to.column, from.column) != 0))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("\"%s\" is not co-located with its source \"%s\"", get_rel_name(target),
					   get_rel_name(source)),
				errdetail("Each shard is merged from the source's shard on the same node, so the "
						  "source must be a table that is distributed in the same way."),
				errhint("Distribute both on the same key column with colocate_with, or call "
						"undistribute_table on \"%s\".",
						get_rel_name(target)));
}

/* Keeps a private table where its model is, even if that was distributed only later. */
void
shards_follow_table(Oid table, Oid model)
{
	Placement own = placement_of(table);
	Placement wanted = placement_of(model);

	if (own.sharding != NOT_SHARDED &&
		(own.sharding != wanted.sharding || own.group != wanted.group))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" is not co-located with \"%s\"", get_rel_name(table),
					   get_rel_name(model)),
				errhint("Run SELECT undistribute_table(%s), and the next merge will place it.",
						table_literal(table)));
	shards_place_like(table, model, wanted.column);
}

/* A new table goes where its query's rows are, if they keep a distribution column. */
void
shards_follow_query(Oid table, Query *query, List *key)
{
	ListCell *cell;

	foreach (cell, query->targetList)
	{
		TargetEntry *entry = lfirst(cell);
		char *column = entry->resjunk ? NULL : shard_column(entry->resorigtbl);

		if (column != NULL && get_attnum(entry->resorigtbl, column) == entry->resorigcol &&
			(key == NIL || names_contain(key, entry->resname)))
		{
			shards_place_like(table, entry->resorigtbl, entry->resname);
			return;
		}
	}
}

/* The table that Citus names after another and a number, or InvalidOid. */
static Oid
numbered_table(Oid schema, const char *name, uint64 number)
{
	int length = strlen(name);
	char *suffix = psprintf("_%llu", (unsigned long long) number);

	if (length + strlen(suffix) >= NAMEDATALEN)
	{
		suffix = psprintf("_%08x%s", hash_bytes((const unsigned char *) name, length), suffix);
		length = pg_mbcliplen(name, length, NAMEDATALEN - 1 - strlen(suffix));
	}
	return get_relname_relid(psprintf("%.*s%s", length, name, suffix), schema);
}

/* This node's copy of a table that has one shard, or InvalidOid. */
Oid
shards_local_copy(Oid table)
{
	CitusRow row = find_row("pg_dist_shard", "pg_dist_shard_logical_relid_index", "logicalrelid",
							F_OIDEQ, ObjectIdGetDatum(table));

	if (row.tuple == NULL)
		return InvalidOid;
	return numbered_table(get_rel_namespace(table), get_rel_name(table),
						  DatumGetInt64(field(&row, "shardid")));
}

/*
 * To undistribute a table or change its shards, Citus fills a new one that is numbered
 * with a hash of the old name, drops the old one, and renames the new.  For a table
 * that is being dropped, this returns that new one, or InvalidOid.
 */
Oid
shards_successor(Oid schema, const char *name)
{
	Oid successor =
		numbered_table(schema, name, hash_bytes((const unsigned char *) name, strlen(name)));
	Relation table;

	if (!OidIsValid(successor) || !citus_is_present())
		return InvalidOid;
	table = relation_open(successor, AccessShareLock);
	if (table->rd_createSubid == InvalidSubTransactionId)
		successor = InvalidOid;
	relation_close(table, AccessShareLock);
	return successor;
}
