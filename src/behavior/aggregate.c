/*
 * The state of an aggregate: starting it, and passing it between processes.
 *
 * An aggregate supplies its transition and final functions; the rest is here.  A serialized state
 * says what it keeps, so one combine function serves them all.  All rows and partial states of a
 * group must ask the same question, which is checked where they meet.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"

#include "behavior/aggregate.h"
#include "behavior/inputs.h"
#include "behavior/user_count.h"

#define STATE_HEADER_SIZE offsetof(AggregateState, events)
#define MAX_INLINE_PARTS (256 * 1024)
#define END_OF_PARTS (-1)

static void
close_at_end_of_query(Datum pool)
{
	row_pool_close((RowPool *) DatumGetPointer(pool), true);
}

/* A pool for all groups of a transition or combine function, which lasts as long as the query. */
static RowPool *
pool_for_call(FunctionCallInfo fcinfo, RecordShape shape)
{
	PlanState *node = (PlanState *) fcinfo->context;
	AggSplit split = IsA(node, AggState) ? ((AggState *) node)->aggsplit : AGGSPLIT_SIMPLE;
	MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);
	RowPool *pool = row_pool_create(shape, split != AGGSPLIT_SIMPLE);

	pool->hands_over = DO_AGGSPLIT_SERIALIZE(split);

	/* The node's own contexts shut down after each group, and AggRegisterCallback needs an Agg. */
	RegisterExprContextCallback(CreateExprContext(node->state), close_at_end_of_query,
								PointerGetDatum(pool));
	MemoryContextSwitchTo(caller);
	return pool;
}

/* Also for a final function that gets the arguments' types through FINALFUNC_EXTRA. */
void *
aggregate_call(FunctionCallInfo fcinfo, CallDescriber describe)
{
	if (fcinfo->flinfo->fn_extra == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		fcinfo->flinfo->fn_extra = describe(fcinfo);
		MemoryContextSwitchTo(caller);
	}
	return fcinfo->flinfo->fn_extra;
}

static AggregateState *
new_state(FunctionCallInfo fcinfo, AggregateCall *call, Question question)
{
	MemoryContext context = aggregate_context(fcinfo);
	MemoryContext caller = MemoryContextSwitchTo(context);
	AggregateState *state = palloc(sizeof(AggregateState));

	*state = (AggregateState){question, call->keeping, NO_DAY};
	if (call->keeping == KEEP_EVENTS)
		event_list_init(&state->events, context);
	else if (call->keeping == KEEP_COUNTER)
		state->counter = question_counter(&question);
	else
	{
		if (call->pool == NULL)
			call->pool = pool_for_call(fcinfo, call->shape);
		state->rows = user_rows_create(call->pool);
	}
	MemoryContextSwitchTo(caller);
	return state;
}

AggregateState *
aggregate_begin(FunctionCallInfo fcinfo, CallDescriber describe)
{
	AggregateCall *call = aggregate_call(fcinfo, describe);

	return new_state(fcinfo, call,
					 call->read_question ? call->read_question(fcinfo) : (Question){ASK_NOTHING});
}

void
aggregate_check_row(FunctionCallInfo fcinfo)
{
	Question question = ((const AggregateCall *) fcinfo->flinfo->fn_extra)->read_question(fcinfo);

	require_same_question(&((AggregateState *) PG_GETARG_POINTER(0))->question, &question);
}

/* The users so far.  The state stays usable, since a window function goes on after a result. */
UserCounter *
aggregate_count(AggregateState *state)
{
	Assert(state->keeping != KEEP_EVENTS);
	return state->keeping == KEEP_COUNTER ? state->counter
										  : count_users(state->rows, &state->question);
}

/* Each part follows its size.  Once they grow large, the rest go to a file, which is named last. */
static void
export_counter(UserCounter *counter, StringInfo out)
{
	SpillFile *file = NULL;
	StringInfoData part;

	initStringInfo(&part);
	for (int64 number = 0, more = true; more; number++)
	{
		resetStringInfo(&part);
		more = counter->export(counter, number, &part);
		if (file == NULL && number > 0 && out->len > MAX_INLINE_PARTS)
			file = spill_create(true);
		if (file != NULL)
		{
			spill_append(file, &part.len, sizeof(part.len));
			spill_append(file, part.data, part.len);
			continue;
		}
		pq_sendint32(out, part.len);
		pq_sendbytes(out, part.data, part.len);
	}
	pq_sendint32(out, END_OF_PARTS);
	if (file == NULL)
		return;
	spill_flush(file);
	pq_sendbytes(out, (const char *) &file->name, sizeof(SpillName));
	pq_sendint64(out, file->written);
	spill_close(file, false);
}

static void
import_counter(UserCounter *counter, StringInfo in)
{
	StringInfoData part = {0};
	int64 number = 0;
	SpillName name;

	while ((part.len = (int) pq_getmsgint(in, sizeof(int32))) != END_OF_PARTS)
	{
		part.data = unconstify(char *, pq_getmsgbytes(in, part.len));
		part.cursor = 0;
		counter->import(counter, number++, &part);
	}
	if (in->cursor == in->len)
		return;
	pq_copymsgbytes(in, (char *) &name, sizeof(name));

	SpillFile *file = spill_open(&name);

	initStringInfo(&part);
	for (int64 offset = 0, end = pq_getmsgint64(in); offset < end; offset += sizeof(int) + part.len)
	{
		int size;

		CHECK_FOR_INTERRUPTS();
		spill_read(file, offset, &size, sizeof(size));
		resetStringInfo(&part);
		enlargeStringInfo(&part, size);
		spill_read(file, offset + (int64) sizeof(size), part.data, part.len = size);
		counter->import(counter, number++, &part);
	}
	spill_close(file, true);
}

bytea *
aggregate_serialize(AggregateState *state)
{
	StringInfoData out;

	pq_begintypsend(&out);
	pq_sendbytes(&out, (const char *) state, STATE_HEADER_SIZE);
	if (state->keeping == KEEP_EVENTS)
		event_list_export(&state->events, &out);
	else if (state->keeping == KEEP_COUNTER)
		export_counter(state->counter, &out);
	else
		user_rows_export(state->rows, &out);
	return pq_endtypsend(&out);
}

/* Reads the start of a serialized state.  What the state keeps is still to be read. */
AggregateState
serialized_header(StringInfo in)
{
	AggregateState header = {0};

	pq_copymsgbytes(in, (char *) &header, STATE_HEADER_SIZE);
	return header;
}

PG_FUNCTION_INFO_V1(behavior_serialize);
Datum
behavior_serialize(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(aggregate_serialize((AggregateState *) PG_GETARG_POINTER(0)));
}

/* Combining reads a serialized state straight into its own, so this only passes the bytes on. */
PG_FUNCTION_INFO_V1(behavior_deserialize);
Datum
behavior_deserialize(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(PG_GETARG_BYTEA_PP(0));
}

PG_FUNCTION_INFO_V1(behavior_combine);
Datum
behavior_combine(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(1))
		return unchanged_state(fcinfo);
	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(AggregateCall));

	AggregateCall *call = fcinfo->flinfo->fn_extra;
	bytea *bytes = (bytea *) PG_GETARG_POINTER(1);
	StringInfoData in = {.data = VARDATA_ANY(bytes), .len = VARSIZE_ANY_EXHDR(bytes)};
	AggregateState part = serialized_header(&in);

	call->keeping = part.keeping;
	if (part.keeping == KEEP_USER_ROWS)
		call->shape = exported_shape(&in);

	AggregateState *state = PG_ARGISNULL(0) ? new_state(fcinfo, call, part.question)
											: (AggregateState *) PG_GETARG_POINTER(0);

	require_same_question(&state->question, &part.question);
	state->last_day = Max(state->last_day, part.last_day);
	if (state->keeping == KEEP_EVENTS)
		event_list_import(&state->events, &in);
	else if (state->keeping == KEEP_COUNTER)
		import_counter(state->counter, &in);
	else
		user_rows_import(state->rows, &in);
	PG_RETURN_POINTER(state);
}
