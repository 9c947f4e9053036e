/*
 * Prepares a sharded table for writes, and finishes them.
 *
 * The order matters: connect, so that each shard has a connection of its own; lock, so that
 * no other node writes; and only then take a snapshot or call the shards.  A reference table
 * is written in one copy, which the others are made equal to before the transaction goes on.
 */
#include "postgres.h"

#include "access/relation.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "citus/metadata.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

/* On a worker, this leaves the table's partitions unopened. */
static const char *
in_no_partition(Oid table)
{
	Relation relation = relation_open(table, AccessShareLock);
	PartitionKey key = RelationGetPartitionKey(relation);
	const char *condition = "true";

	if (key != NULL && key->partattrs[0] != InvalidAttrNumber)
		condition =
			psprintf("%s IS NULL", quote_identifier(get_attname(table, key->partattrs[0], false)));
	relation_close(relation, NoLock);
	return condition;
}

/*
 * For the rest of a transaction, a shard stays with the connection that first
 * touched it, and quick statements share one.  So this comes before any of them,
 * and gives each shard its own, if the pool is large enough.
 */
void
shards_connect(Oid table)
{
	int level;

	if (sharding_of(table) != SHARDED_BY_HASH ||
		most_placements(table, "groupid") >
			pg_strtoint32(GetConfigOption("citus.max_adaptive_executor_pool_size", false, false)))
		return;
	level = NewGUCNestLevel();
	setting_override("citus.force_max_query_parallelization", "on");
	query_execute(psprintf("SELECT FROM %s WHERE " NO_ROW " AND %s", relation_sql_name(table),
						   in_no_partition(table)),
				  NULL);
	AtEOXact_GUC(true, level);
}

/* Keeps out writers, whichever node they are connected to. */
void
shards_lock(Oid table)
{
	if (!is_sharded(table))
		return;
	require_coordinator();
	shards_connect(table);
	query_execute(
		psprintf("LOCK TABLE ONLY %s IN SHARE ROW EXCLUSIVE MODE", relation_sql_name(table)), NULL);
}

/* The columns that INSERT can set, or without identities those that UPDATE can. */
static List *
settable_columns(Oid table, bool with_identities)
{
	Relation relation = relation_open(table, NoLock);
	List *names = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (!column->attisdropped && !column->attgenerated &&
			(with_identities || column->attidentity != ATTRIBUTE_IDENTITY_ALWAYS))
			names = lappend(names, pstrdup(NameStr(column->attname)));
	}
	relation_close(relation, NoLock);
	return names;
}

/* Only one placement of each shard would be written. */
static void
refuse_unmergeable(Oid table)
{
	if (sharding_of(table) == SHARDED_BY_HASH && most_placements(table, "shardid") > 1)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the shards of \"%s\" are replicated", get_rel_name(table)),
				errhint("Distribute it with citus.shard_replication_factor = 1."));
	if (sharding_of(table) == SHARDED_AS_COPIES &&
		metadata_number(
			psprintf("SELECT count(*) FROM pg_constraint WHERE confrelid = '%u'", table)))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a foreign key refers to reference table \"%s\"", get_rel_name(table)),
				errdetail("A merge replaces the rows of each copy, which the key would notice."),
				errhint("Drop the foreign key."));
}

static void
take_text(void *state, TupleTableSlot *row)
{
	slot_getallattrs(row);
	*(char **) state = TextDatumGetCString(row->tts_values[0]);
}

/* Of a reference table's rows, in any order.  NULL for any other table. */
static char *
copy_digest(Oid table)
{
	char *digest = NULL;
	int level;

	if (sharding_of(table) != SHARDED_AS_COPIES)
		return NULL;
	level = read_first_copy();
	metadata_query(psprintf("SELECT concat(sum(hashtextextended(t.*::text, 1)), ' ', "
							"sum(hashtextextended(t.*::text, 2))) FROM %s t",
							relation_sql_name(table)),
				   take_text, &digest);
	AtEOXact_GUC(true, level);
	return digest;
}

/*
 * Citus takes shards_call() for a read.  An update of no row makes it commit the
 * shards' connections in two phases, and keeps the shards from moving until then.
 * The result is for shards_end_writes().
 */
char *
shards_begin_writes(Oid table)
{
	const char *column;

	if (!is_sharded(table))
		return NULL;
	refuse_unmergeable(table);
	shards_lock(table);
	column = quote_identifier(linitial(settable_columns(table, false)));
	query_execute(
		psprintf("UPDATE %1$s SET %2$s = %2$s WHERE " NO_ROW, relation_sql_name(table), column),
		NULL);
	return copy_digest(table);
}

/* One copy of a reference table was written.  If it has changed, the others get its rows. */
void
shards_end_writes(Oid table, const char *before)
{
	int level;

	if (before == NULL || strcmp(before, copy_digest(table)) == 0)
		return;
	level = read_first_copy();
	query_execute(psprintf("WITH merged AS MATERIALIZED (SELECT %2$s FROM %1$s),"
						   " removed AS (DELETE FROM %1$s RETURNING 1)"
						   " INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT * FROM merged"
						   " WHERE (SELECT pg_catalog.count(*) FROM removed) IS NOT NULL",
						   relation_sql_name(table),
						   names_to_sql(settable_columns(table, true), "")),
				  NULL);
	AtEOXact_GUC(true, level);
}

/* Distributing a table leaves its rows in the shell, where ATTACH PARTITION would find them. */
static void
empty_shell(Oid table)
{
	Relation shell = relation_open(table, NoLock);
	bool has_pages =
		shell->rd_rel->relkind == RELKIND_RELATION && RelationGetNumberOfBlocks(shell) > 0;

	relation_close(shell, NoLock);
	if (has_pages)
		query_execute(
			psprintf("SELECT pg_catalog.truncate_local_data_after_distributing_table('%u')", table),
			NULL);
}

/* From a sharded table to a local one with the same columns, which is then sharded alike. */
void
shards_move_rows(Oid from, Oid to, const char *condition)
{
	char *rows = psprintf("FROM %s WHERE %s", relation_sql_name(from), condition);

	empty_shell(from);
	shards_place_like(to, from, shard_column(from));
	query_execute(psprintf("INSERT INTO %1$s (%2$s) SELECT %2$s %3$s; DELETE %3$s",
						   relation_sql_name(to), names_to_sql(settable_columns(to, true), ""),
						   rows),
				  NULL);
}
