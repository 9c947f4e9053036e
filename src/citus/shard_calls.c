/*
 * Runs a function beside each shard of a table, in parallel, as part of the
 * coordinator's transaction.
 *
 * Citus sends an aggregate named array_agg to each shard whole, and joins the
 * arrays that come back.  Ours is given no rows, so even an empty shard answers,
 * and its final function does the work.  The row type of its first argument tells
 * it which shard it is on.  Connections, locks, recovery and two-phase commit are
 * those of any other statement.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "catalog/pg_proc.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_func.h"
#include "parser/parse_type.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/access.h"
#include "citus/shards.h"
#include "compat.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"

/* False, but not so plainly that Citus would leave the shards alone. */
#define NO_ROW "pg_catalog.pg_backend_pid() OPERATOR(pg_catalog.<) 0"

static void
take_number(void *state, TupleTableSlot *row)
{
	slot_getallattrs(row);
	*(int64 *) state = row->tts_isnull[0] ? 0 : DatumGetInt64(row->tts_values[0]);
}

static void
query_catalog(const char *sql, void (*row)(void *, TupleTableSlot *), void *state)
{
	int level = NewGUCNestLevel();

	setting_override("search_path", "pg_catalog, pg_temp");
	snapshot_push_fresh();
	query_stream(&(QueryStream){.sql = sql, .row = row, .state = state});
	PopActiveSnapshot();
	AtEOXact_GUC(true, level);
}

/* The bigint that a query returns, or 0. */
static int64
query_number(const char *sql)
{
	int64 number = 0;

	query_catalog(sql, take_number, &number);
	return number;
}

/* The most placements of the table's shards that agree in a column. */
static int64
most_placements(Oid table, const char *column)
{
	return query_number(psprintf("SELECT count(*) FROM pg_dist_shard JOIN pg_dist_placement USING "
								 "(shardid) WHERE logicalrelid = '%u'::regclass GROUP BY %s "
								 "ORDER BY 1 DESC LIMIT 1",
								 table, column));
}

int64
shards_total_bytes(Oid table)
{
	return query_number(psprintf("SELECT citus_total_relation_size('%u'::regclass)", table));
}

/* Citus cannot analyze a shard on this node once the transaction has touched one. */
bool
shards_allow_analyze(Oid table)
{
	return query_number(psprintf("SELECT count(*) FROM pg_dist_shard JOIN pg_dist_placement USING "
								 "(shardid) WHERE logicalrelid = '%u'::regclass AND groupid = 0",
								 table)) == 0;
}

static void
add_table(void *state, TupleTableSlot *row)
{
	slot_getallattrs(row);
	*(List **) state = lappend_oid(*(List **) state, DatumGetObjectId(row->tts_values[0]));
}

/* The OIDs of the tables that Citus keeps in one shard, or in copies of one. */
List *
shards_undivided_tables(void)
{
	List *tables = NIL;

	if (citus_is_present())
		query_catalog("SELECT logicalrelid FROM pg_dist_partition WHERE partmethod = 'n'",
					  add_table, &tables);
	return tables;
}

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

static void
refuse_unmergeable(Oid table)
{
	if (sharding_of(table) == SHARDED_BY_HASH && most_placements(table, "shardid") > 1)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the shards of \"%s\" are replicated", get_rel_name(table)),
				errhint("Distribute it with citus.shard_replication_factor = 1."));
	if (sharding_of(table) == SHARDED_AS_COPIES &&
		query_number(psprintf("SELECT count(*) FROM pg_constraint WHERE confrelid = '%u'", table)))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a foreign key refers to reference table \"%s\"", get_rel_name(table)),
				errdetail("A merge replaces the rows of each copy, which the key would notice."),
				errhint("Drop the foreign key."));
}

/* Reads of a reference table, shards_call() among them, all go to one copy. */
static int
read_first_copy(void)
{
	int level = NewGUCNestLevel();

	setting_override("citus.task_assignment_policy", "first-replica");
	return level;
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
	query_catalog(psprintf("SELECT concat(sum(hashtextextended(t.*::text, 1)), ' ', "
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

static List *
replies_in(ArrayType *array)
{
	ArrayIterator messages = array_create_iterator(array, 0, NULL);
	List *replies = NIL;
	Datum message;
	bool isnull;

	while (array_iterate(messages, &message, &isnull))
	{
		ShardReply *reply = palloc0(sizeof(ShardReply));

		wire_require(!isnull);
		reply->wire = wire_for_reading(message);
		wire_int64(reply->wire, &reply->shard);
		replies = lappend(replies, reply);
	}
	return replies;
}

/* "shards" lists those that are to answer, and is empty for all. */
static List *
call_shards(Oid table, const char *function, const Wire *request, const char *shards,
			int64 expected)
{
	char *sql =
		psprintf("SELECT " CATALOG_SCHEMA ".array_agg(t.*, %s, $1, '{%s}') FROM %s t WHERE " NO_ROW,
				 quote_literal_cstr(function), shards, relation_sql_name(table));
	MemoryContext memory = CurrentMemoryContext;
	int level = read_first_copy();
	List *replies;
	Datum array;
	bool isnull;

	/* Citus's short cut to a shard on this node would leave the shell's row type in the call. */
	shards_plan_in_full();
	SPI_connect();
	if (SPI_execute_with_args(sql, 1, &(Oid){BYTEAOID}, &(Datum){wire_message(request)}, NULL,
							  false, 0) != SPI_OK_SELECT ||
		SPI_processed != 1)
		elog(ERROR, "could not run \"%s\"", sql);
	array = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &isnull);
	MemoryContextSwitchTo(memory);
	replies = isnull ? NIL : replies_in(DatumGetArrayTypeP(array));
	SPI_finish();
	AtEOXact_GUC(true, level);
	if (list_length(replies) != expected)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("%d of %lld shards of \"%s\" answered", list_length(replies),
					   (long long) expected, get_rel_name(table)),
				errhint("If shards were being split, try again."));
	return replies;
}

/* Returns a ShardReply from every shard. */
List *
shards_call(Oid table, const char *function, const Wire *request)
{
	return call_shards(
		table, function, request, "",
		query_number(psprintf(
			"SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = '%u'::regclass", table)));
}

/* Calls only the shards that gave these replies. */
List *
shards_call_again(Oid table, const char *function, const Wire *request, List *replies)
{
	StringInfoData shards;
	ListCell *cell;

	if (replies == NIL)
		return NIL;
	initStringInfo(&shards);
	foreach (cell, replies)
		appendStringInfo(&shards, "%s%lld", shards.len > 0 ? "," : "",
						 (long long) ((ShardReply *) lfirst(cell))->shard);
	return call_shards(table, function, request, shards.data, list_length(replies));
}

/* Returns the shard's number, which its name ends in. */
int64
require_shard(Oid shard)
{
	const char *name = get_rel_name(shard);
	const char *suffix = name ? strrchr(name, '_') : NULL;
	int64 number = suffix ? strtoi64(suffix + 1, NULL, 10) : 0;

	if (number <= 0 || !citus_is_present() || is_sharded(shard))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a shard", name ? name : "record"));
	return number;
}

/* The neighbour of each shard from first through last is called stem_(its number + offset). */
typedef struct Neighbours
{
	char *stem;
	int64 first;
	int64 last;
	int64 offset;
} Neighbours;

/* Shards are numbered in runs, so the list is short however many there are. */
static void
add_neighbour(void *state, TupleTableSlot *row)
{
	List **runs = state;
	Neighbours *run = *runs != NIL ? llast(*runs) : NULL;
	Neighbours next;

	slot_getallattrs(row);
	next.stem = TextDatumGetCString(row->tts_values[0]);
	next.first = next.last = DatumGetInt64(row->tts_values[1]);
	next.offset = DatumGetInt64(row->tts_values[2]) - next.first;
	if (run != NULL && run->offset == next.offset && strcmp(run->stem, next.stem) == 0)
		run->last = next.last;
	else
		*runs = lappend(*runs, memcpy(palloc(sizeof(next)), &next, sizeof(next)));
}

static List *
list_neighbours(Oid table, Oid other)
{
	List *runs = NIL;

	query_catalog(psprintf("SELECT regexp_replace((parse_ident(shard_name(b.logicalrelid, "
						   "b.shardid, false)))[2], '_[0-9]+$', ''), a.shardid, b.shardid "
						   "FROM pg_dist_shard a JOIN pg_dist_shard b "
						   "ON coalesce(a.shardminvalue, '') = coalesce(b.shardminvalue, '') "
						   "WHERE a.logicalrelid = '%u'::regclass "
						   "AND b.logicalrelid = '%u'::regclass ORDER BY a.shardid",
						   table, other),
				  add_neighbour, &runs);
	return runs;
}

/*
 * The coordinator gives a table and another that is co-located.  A shard gives
 * itself, and gets the other's shard that holds the same keys.  It could not look
 * that up: what this transaction has created, only one of its connections sees.
 */
void
wire_neighbour(Wire *wire, Oid table, Oid *other)
{
	List *runs = wire->reading ? NIL : list_neighbours(table, *other);
	char *schema = wire->reading ? NULL : get_namespace_name(get_rel_namespace(*other));
	char *name = wire->reading ? NULL : get_rel_name(*other);
	int64 number = wire->reading ? require_shard(table) : 0;
	int count = list_length(runs);

	wire_text(wire, &schema);
	wire_text(wire, &name);
	wire_int(wire, &count);
	for (int i = 0; i < count; i++)
	{
		Neighbours run = wire->reading ? (Neighbours){0} : *(Neighbours *) list_nth(runs, i);

		wire_text(wire, &run.stem);
		wire_int64(wire, &run.first);
		wire_int64(wire, &run.last);
		wire_int64(wire, &run.offset);
		if (number >= run.first && number <= run.last)
			name = psprintf("%s_%llu", run.stem, (unsigned long long) number + run.offset);
	}
	if (!wire->reading)
		return;
	*other = RangeVarGetRelid(makeRangeVar(schema, name, -1), NoLock, false);
	if (is_sharded(*other))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" has no shard beside \"%s\"", name, get_rel_name(table)),
				errhint("Co-locate the two tables."));
}

static Expr *
aggregate_argument(const Aggref *aggregate, int number)
{
	return list_nth_node(TargetEntry, aggregate->args, number)->expr;
}

static Datum
constant_argument(const Aggref *aggregate, int number)
{
	Const *value = (Const *) aggregate_argument(aggregate, number);

	wire_require(IsA(value, Const) && !value->constisnull);
	return value->constvalue;
}

static bool
is_asked(int64 number, Datum shards)
{
	ArrayIterator asked = array_create_iterator(DatumGetArrayTypeP(shards), 0, NULL);
	bool all = true;
	Datum shard;
	bool isnull;

	for (; array_iterate(asked, &shard, &isnull); all = false)
	{
		if (!isnull && DatumGetInt64(shard) == number)
			return true;
	}
	return all;
}

static Datum
call_function(const char *name, Oid shard, Datum request)
{
	Oid function = LookupFuncName(list_make2(makeString(CATALOG_SCHEMA), makeString((char *) name)),
								  2, (Oid[]){REGCLASSOID, BYTEAOID}, false);

	wire_require(get_func_rettype(function) == BYTEAOID);
	if (object_aclcheck_function(function, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, name);
	return OidFunctionCall2(function, ObjectIdGetDatum(shard), request);
}

PG_FUNCTION_INFO_V1(warehouse_shard_step);
Datum
warehouse_shard_step(PG_FUNCTION_ARGS)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(CATALOG_SCHEMA ".array_agg takes no rows"));
}

PG_FUNCTION_INFO_V1(warehouse_shard_final);
Datum
warehouse_shard_final(PG_FUNCTION_ARGS)
{
	Aggref *aggregate = AggGetAggref(fcinfo);
	Wire *reply = wire_for_writing();
	Oid shard;
	int64 number;
	Wire *answer;
	Datum message;

	if (aggregate == NULL)
		elog(ERROR, "must be called as a final function");
	wire_require(list_length(aggregate->args) == 4);
	shard = typeidTypeRelid(exprType((Node *) aggregate_argument(aggregate, 0)));
	number = require_shard(shard);
	if (!is_asked(number, constant_argument(aggregate, 3)))
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(BYTEAOID));

	answer = wire_for_reading(call_function(TextDatumGetCString(constant_argument(aggregate, 1)),
											shard, constant_argument(aggregate, 2)));
	wire_int64(reply, &number);
	appendBinaryStringInfo(&reply->bytes, answer->bytes.data, answer->bytes.len);
	message = wire_message(reply);
	PG_RETURN_ARRAYTYPE_P(construct_array(&message, 1, BYTEAOID, -1, false, TYPALIGN_INT));
}
