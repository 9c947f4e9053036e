/* Runs SQL through SPI, and checks that a user's query is a single SELECT. */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/query.h"
#include "table/session.h"

typedef struct StreamReceiver
{
	DestReceiver receiver;
	const QueryStream *stream;
	MemoryContext memory;
} StreamReceiver;

static void
receiver_start(DestReceiver *receiver, int operation, TupleDesc columns)
{
	StreamReceiver *self = (StreamReceiver *) receiver;
	MemoryContext previous = MemoryContextSwitchTo(self->memory);

	if (self->stream->begin != NULL)
		self->stream->begin(self->stream->state, columns);
	MemoryContextSwitchTo(previous);
}

static bool
receiver_row(TupleTableSlot *row, DestReceiver *receiver)
{
	StreamReceiver *self = (StreamReceiver *) receiver;
	MemoryContext previous = MemoryContextSwitchTo(self->memory);

	self->stream->row(self->stream->state, row);
	MemoryContextSwitchTo(previous);
	return true;
}

static void
receiver_nothing(DestReceiver *receiver)
{
}

static void
connect_with(const NamedRows *named)
{
	SPI_connect();
	if (named != NULL)
	{
		EphemeralNamedRelation table = palloc0(sizeof(EphemeralNamedRelationData));

		table->md.name = pstrdup(named->name);
		table->md.tupdesc = named->columns;
		table->md.enrtype = ENR_NAMED_TUPLESTORE;
		table->md.enrtuples = (double) tuplestore_tuple_count(named->rows);
		table->reldata = named->rows;
		SPI_register_relation(table);
	}
}

/* Error positions belong to the query's text, not to the call that passed it. */
static void
place_error(void *sql)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(sql);
	}
}

static void
require_success(int status, const char *sql)
{
	if (status < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));
}

/* The day as $1, which the planner takes for a constant. */
ParamListInfo
day_parameter(DateADT day)
{
	ParamListInfo parameters = makeParamList(1);

	parameters->params[0] = (ParamExternData){
		.value = DateADTGetDatum(day), .pflags = PARAM_FLAG_CONST, .ptype = DATEOID};
	return parameters;
}

/*
 * Sends the rows of a query to a callback.  It reads with the active snapshot,
 * so that several queries can see the same rows.
 */
void
query_stream(const QueryStream *stream)
{
	StreamReceiver receiver = {
		{receiver_row, receiver_start, receiver_nothing, receiver_nothing, DestTuplestore},
		stream,
		CurrentMemoryContext,
	};
	SPIExecuteOptions options = {.read_only = true, .dest = &receiver.receiver};
	int level = NewGUCNestLevel();

	if (stream->refuse_row_security)
		setting_override("row_security", "off");
	connect_with(stream->named);
	if (stream->day != NULL)
		options.params = day_parameter(*stream->day);
	if (stream->parallel)
		require_success(SPI_execute_extended(stream->sql, &options), stream->sql);
	else
	{
		Oid day_type = DATEOID;
		SPIPlanPtr plan =
			SPI_prepare_cursor(stream->sql, stream->day != NULL, &day_type, CURSOR_OPT_CUSTOM_PLAN);

		require_success(plan ? SPI_execute_plan_extended(plan, &options) : SPI_result, stream->sql);
	}
	SPI_finish();
	AtEOXact_GUC(true, level);
	if (stream->refuse_reloads)
		snapshot_refuse_reloads();
}

/*
 * Runs one of our own statements with a new snapshot, and returns the rows it processed.
 * The day, if there is one, is $1.
 */
uint64
query_execute_for_day(const char *sql, const NamedRows *named, const DateADT *day)
{
	SPIExecuteOptions options = {.params = day ? day_parameter(*day) : NULL};
	uint64 processed;

	connect_with(named);
	require_success(SPI_execute_extended(sql, &options), sql);
	processed = SPI_processed;
	SPI_finish();
	return processed;
}

bool
query_days(const char *sql, DateADT *days)
{
	bool found;

	SPI_connect();
	require_success(SPI_execute(sql, true, 1), sql);
	found = SPI_processed > 0;
	for (int i = 0; found && i < SPI_tuptable->tupdesc->natts; i++)
	{
		bool isnull;
		Datum day = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, i + 1, &isnull);

		if (!isnull)
			days[i] = DatumGetDateADT(day);
	}
	SPI_finish();
	return found;
}

/* Both arguments are SQL. */
bool
any_rows(const char *table, const char *condition)
{
	return query_execute(psprintf("SELECT FROM %s WHERE %s LIMIT 1", table, condition), NULL) > 0;
}

static Node *
resolve_day(ParseState *parser, ParamRef *reference)
{
	Param *day = makeNode(Param);

	if (reference->number != 1)
		return NULL;
	*(bool *) parser->p_ref_hook_state = true;
	day->paramkind = PARAM_EXTERN;
	day->paramid = 1;
	day->paramtype = DATEOID;
	day->paramtypmod = -1;
	day->location = reference->location;
	return (Node *) day;
}

static void
offer_day(ParseState *parser, void *uses_day)
{
	parser->p_paramref_hook = resolve_day;
	parser->p_ref_hook_state = uses_day;
}

static void
refuse_query(const char *reason)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("the query must be a single SELECT"), errdetail_internal("%s", reason));
}

/* Analyzes a user's query, without rewriting it.  uses_day may be NULL. */
Query *
query_analyze(const char *sql, bool *uses_day)
{
	ErrorContextCallback callback = {error_context_stack, place_error, (void *) sql};
	bool found_day = false;
	List *statements;
	Query *query;

	error_context_stack = &callback;
	statements = pg_parse_query(sql);
	if (list_length(statements) != 1)
		refuse_query(psprintf("It has %d statements.", list_length(statements)));
	if (!IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		refuse_query("It is another kind of statement.");
	query = parse_analyze_withcb(linitial(statements), sql, offer_day, &found_day, NULL);
	if (query->commandType != CMD_SELECT || query->hasModifyingCTE || query->hasForUpdate)
		refuse_query("It writes or locks rows.");
	error_context_stack = callback.previous;

	if (uses_day != NULL)
		*uses_day = found_day;
	return query;
}

/* A user's query as a subquery.  It may end in a semicolon or a comment. */
char *
query_in_parentheses(const char *sql, const Query *query)
{
	const char *start = sql + Max(query->stmt_location, 0);

	return psprintf("(%.*s\n)", query->stmt_len > 0 ? query->stmt_len : (int) strlen(start), start);
}

/* A copy.  The view, which may be materialized, stays locked. */
Query *
view_query(Oid view)
{
	Relation relation = relation_open(view, AccessShareLock);
	Query *query = copyObject(relation->rd_rel->relkind == RELKIND_MATVIEW
								  ? linitial(relation->rd_rules->rules[0]->actions)
								  : get_view_query(relation));

	relation_close(relation, NoLock);
	return query;
}

CommonTableExpr *
query_cte(const Query *query, const char *name)
{
	ListCell *cell;

	foreach (cell, query->cteList)
	{
		if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, name) == 0)
			return lfirst(cell);
	}
	elog(ERROR, "could not find CTE \"%s\"", name);
}

/* Plans a single SELECT, with the day as $1 if there is one. */
PlannedStmt *
query_plan(const char *sql, const DateADT *day)
{
	return pg_plan_query(linitial(pg_rewrite_query(query_analyze(sql, NULL))), sql, 0,
						 day ? day_parameter(*day) : NULL);
}

/*
 * A fresh snapshot for a user's query.  Planning it first locks what it reads,
 * and spares the partitions of other days, which may be many or being loaded.
 */
void
snapshot_push_for_query(const char *sql, const DateADT *day)
{
	snapshot_push_fresh();
	query_plan(sql, day);
	PopActiveSnapshot();
	snapshot_push_fresh();
}
