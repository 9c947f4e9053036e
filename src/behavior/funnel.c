/* The funnel aggregates over rows: funnel for all users, window_funnel and funnel_times for one. */
#include "postgres.h"

#include "utils/array.h"

#include "behavior/aggregate.h"
#include "behavior/counts.h"
#include "behavior/funnel_arguments.h"

/* The arguments are: within, perhaps the user, the time, perhaps the mode, and the steps. */
#define WITHIN_ARG 1
#define USER_ARG 2

typedef struct FunnelCall
{
	AggregateCall base;
	FunnelArguments arguments;
} FunnelCall;

static Question
read_question(FunctionCallInfo fcinfo)
{
	const FunnelCall *call = fcinfo->flinfo->fn_extra;

	return (Question){ASK_FUNNEL, .funnel = read_funnel_rule(fcinfo, &call->arguments)};
}

static FunnelCall *
describe(FunctionCallInfo fcinfo, int time_arg)
{
	FunnelCall *call = palloc0(sizeof(FunnelCall));

	call->arguments = funnel_arguments(fcinfo, WITHIN_ARG, time_arg);
	call->base.read_question = read_question;
	call->base.varies = call->arguments.varies;
	return call;
}

static AggregateCall *
describe_one_user(FunctionCallInfo fcinfo)
{
	FunnelCall *call = describe(fcinfo, WITHIN_ARG + 1);

	call->base.keeping = KEEP_EVENTS;
	return &call->base;
}

static AggregateCall *
describe_all_users(FunctionCallInfo fcinfo)
{
	FunnelCall *call = describe(fcinfo, USER_ARG + 1);

	call->base.keeping = KEEP_USER_ROWS;
	call->base.shape = (RecordShape){argument_token_type(fcinfo, USER_ARG, "user_id"),
									 stored_time_size(call->arguments.time_type),
									 funnel_marks_size(&call->arguments)};
	return &call->base;
}

static pg_attribute_always_inline bool
read_meaning(FunctionCallInfo fcinfo, const Question *question, RowMeaning *meaning)
{
	const FunnelCall *call = fcinfo->flinfo->fn_extra;

	meaning->marks = read_funnel_marks(fcinfo, &call->arguments);
	return row_matters(&question->funnel, meaning->marks);
}

/* False if the row can make no difference. */
static pg_attribute_always_inline bool
read_event(FunctionCallInfo fcinfo, const Question *question, int time_arg, Event *event)
{
	const FunnelCall *call = fcinfo->flinfo->fn_extra;
	RowMeaning meaning;

	if (unlikely(PG_ARGISNULL(time_arg)))
		return false;
	event->at = read_time(PG_GETARG_DATUM(time_arg), call->arguments.time_type);

	bool matters = read_meaning(fcinfo, question, &meaning);

	event->value = (int64) meaning.marks;
	return matters;
}

PG_FUNCTION_INFO_V1(funnel_add);
Datum
funnel_add(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe_all_users);
	Event event;

	if (likely(!PG_ARGISNULL(USER_ARG)) &&
		read_event(fcinfo, &state->question, USER_ARG + 1, &event))
		user_rows_add(state->rows, PG_GETARG_DATUM(USER_ARG), event);
	PG_RETURN_POINTER(state);
}

const UserAggregate funnel_aggregate = {funnel_add,	  describe_all_users, USER_ARG,
										USER_ARG + 1, read_meaning,		  .reads_all_times = true};

PG_FUNCTION_INFO_V1(funnel_final);
Datum
funnel_final(PG_FUNCTION_ARGS)
{
	const FunnelCall *call = aggregate_call(fcinfo, describe_all_users);

	if (PG_ARGISNULL(0))
		return counts_to_array(&(FunnelCounts){.nsteps = call->arguments.nsteps});
	return level_counter_result(aggregate_count((AggregateState *) PG_GETARG_POINTER(0)));
}

PG_FUNCTION_INFO_V1(window_funnel_add);
Datum
window_funnel_add(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe_one_user);
	Event event;

	if (read_event(fcinfo, &state->question, WITHIN_ARG + 1, &event))
		event_list_add(&state->events, event.at, event.value);
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(window_funnel_final);
Datum
window_funnel_final(PG_FUNCTION_ARGS)
{
	AggregateState *state = (AggregateState *) PG_GETARG_POINTER(0);
	Chain chain;

	/* Bad steps are an error even without rows. */
	aggregate_call(fcinfo, describe_one_user);
	if (PG_ARGISNULL(0))
		PG_RETURN_INT32(0);
	events_sort(state->events.events, state->events.count);
	chain_init(&chain, &state->question.funnel);
	chain_feed(&chain, state->events.events, state->events.count, true);
	PG_RETURN_INT32(chain_finish(&chain));
}

PG_FUNCTION_INFO_V1(funnel_times_final);
Datum
funnel_times_final(PG_FUNCTION_ARGS)
{
	AggregateState *state = (AggregateState *) PG_GETARG_POINTER(0);
	Oid type =
		((const FunnelCall *) aggregate_call(fcinfo, describe_one_user))->arguments.time_type;
	int64 times[MAX_STEPS];
	Datum elements[MAX_STEPS];
	int level = 0;

	if (!PG_ARGISNULL(0))
	{
		refuse_any_order(&state->question.funnel, "funnel_times");
		events_sort(state->events.events, state->events.count);
		level =
			chain_times(&state->question.funnel, state->events.events, state->events.count, times);
	}
	for (int i = 0; i < level; i++)
		elements[i] = type == DATEOID ? DateADTGetDatum(times[i]) : Int64GetDatum(times[i]);
	if (type == DATEOID)
		PG_RETURN_ARRAYTYPE_P(
			construct_array(elements, level, type, sizeof(DateADT), true, TYPALIGN_INT));
	PG_RETURN_ARRAYTYPE_P(
		construct_array(elements, level, type, sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}
