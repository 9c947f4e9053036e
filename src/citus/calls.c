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

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_func.h"
#include "parser/parse_type.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "catalog/access.h"
#include "citus/metadata.h"
#include "compat.h"
#include "table/relation.h"

/* Each message starts with the number of the shard that sent it. */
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

/* Returns a ShardReply from every shard. */
List *
shards_call(Oid table, const char *function, const Wire *request)
{
	int64 expected = metadata_number(
		psprintf("SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = '%u'::regclass", table));
	char *sql = psprintf("SELECT " CATALOG_SCHEMA ".array_agg(t.*, %s, $1) FROM %s t WHERE " NO_ROW,
						 quote_literal_cstr(function), relation_sql_name(table));
	MemoryContext memory = CurrentMemoryContext;
	int level = read_first_copy();
	List *replies;
	Datum array;
	bool isnull;

	Assert(is_sharded(table));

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

/* What follows runs beside a shard. */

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

/* Having had no row, it finds the call's arguments in the aggregate's own expression. */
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
	wire_require(list_length(aggregate->args) == 3);
	shard = typeidTypeRelid(exprType((Node *) aggregate_argument(aggregate, 0)));
	number = require_shard(shard);
	answer = wire_for_reading(call_function(TextDatumGetCString(constant_argument(aggregate, 1)),
											shard, constant_argument(aggregate, 2)));
	wire_int64(reply, &number);
	appendBinaryStringInfo(&reply->bytes, answer->bytes.data, answer->bytes.len);
	message = wire_message(reply);
	PG_RETURN_ARRAYTYPE_P(construct_array(&message, 1, BYTEAOID, -1, false, TYPALIGN_INT));
}
