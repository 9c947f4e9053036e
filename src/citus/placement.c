/*
 * Has Citus keep a new table beside the one that it is filled from, and refuses tables that
 * are not kept so.  A merge works on each shard alone, which is right only if all the rows of a
 * key, in the source and in the target, are in shards that lie side by side.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "citus/metadata.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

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

/*
 * Shards a local table as the model is, on the given column if that takes one.  In a
 * distributed schema, Citus has placed the table already.
 */
void
shards_place_like(Oid table, Oid model, const char *column)
{
	Sharding sharding = sharding_of(model);

	if (sharding != NOT_SHARDED && sharding != SHARDED_LOCALLY && !is_sharded(table))
		query_execute(psprintf("SELECT %s", distribute_sql(table, model, column)), NULL);
}

/* Makes it a reference table. */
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

/* Places the new target of a merge beside its source. */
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
