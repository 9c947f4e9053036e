/* window_funnel and funnel_times: the funnel of one user, whose events are held in memory. */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "utils/array.h"

#include "behavior/inputs.h"

#define TIME_ARG 2

typedef struct UserFunnel
{
	FunnelRule rule;
	EventList list;
} UserFunnel;

static const FunnelCall *
cached_call(FunctionCallInfo fcinfo)
{
	FmgrInfo *flinfo = fcinfo->flinfo;

	if (unlikely(flinfo->fn_extra == NULL))
	{
		FunnelCall call = describe_funnel_call(fcinfo, TIME_ARG);

		flinfo->fn_extra =
			memcpy(MemoryContextAlloc(flinfo->fn_mcxt, sizeof(call)), &call, sizeof(call));
	}
	return flinfo->fn_extra;
}

static UserFunnel *
new_state(FunctionCallInfo fcinfo, FunnelRule rule)
{
	MemoryContext context = aggregate_context(fcinfo);
	UserFunnel *state = MemoryContextAlloc(context, sizeof(UserFunnel));

	state->rule = rule;
	event_list_init(&state->list, context);
	return state;
}

PG_FUNCTION_INFO_V1(window_funnel_add);
Datum
window_funnel_add(PG_FUNCTION_ARGS)
{
	const FunnelCall *call = cached_call(fcinfo);
	UserFunnel *state = PG_ARGISNULL(0) ? new_state(fcinfo, read_rule(fcinfo, call))
										: (UserFunnel *) PG_GETARG_POINTER(0);

	if (unlikely(!call->constant))
		check_row_rule(fcinfo, call, &state->rule);
	if (!PG_ARGISNULL(TIME_ARG))
	{
		int64 at = read_time(PG_GETARG_DATUM(TIME_ARG), call->time_type);
		uint32 steps = read_conditions(fcinfo, call->first_step, call->nsteps);

		if (row_matters(&state->rule, steps))
			event_list_add(&state->list, at, steps);
	}
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(window_funnel_serialize);
Datum
window_funnel_serialize(PG_FUNCTION_ARGS)
{
	const UserFunnel *state = (UserFunnel *) PG_GETARG_POINTER(0);
	StringInfoData out;

	pq_begintypsend(&out);
	pq_sendbytes(&out, (const char *) &state->rule, sizeof(FunnelRule));
	event_list_export(&state->list, &out);
	PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

PG_FUNCTION_INFO_V1(window_funnel_combine);
Datum
window_funnel_combine(PG_FUNCTION_ARGS)
{
	StringInfoData in;
	FunnelRule rule;

	if (!open_partial_state(fcinfo, &in))
		return unchanged_state(fcinfo);
	pq_copymsgbytes(&in, (char *) &rule, sizeof(rule));

	UserFunnel *state =
		PG_ARGISNULL(0) ? new_state(fcinfo, rule) : (UserFunnel *) PG_GETARG_POINTER(0);

	require_same_rule(&state->rule, &rule);
	event_list_import(&state->list, &in);
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(window_funnel_final);
Datum
window_funnel_final(PG_FUNCTION_ARGS)
{
	UserFunnel *state = (UserFunnel *) PG_GETARG_POINTER(0);
	Chain chain;

	/* Bad steps are an error even without rows. */
	cached_call(fcinfo);
	if (PG_ARGISNULL(0))
		PG_RETURN_INT32(0);
	events_sort(state->list.events, state->list.count);
	chain_init(&chain, &state->rule);
	chain_feed(&chain, state->list.events, state->list.count, true);
	PG_RETURN_INT32(chain_finish(&chain));
}

PG_FUNCTION_INFO_V1(funnel_times_final);
Datum
funnel_times_final(PG_FUNCTION_ARGS)
{
	UserFunnel *state = (UserFunnel *) PG_GETARG_POINTER(0);
	Oid type = cached_call(fcinfo)->time_type;
	int64 times[MAX_STEPS];
	Datum elements[MAX_STEPS];
	int level = 0;

	if (!PG_ARGISNULL(0))
	{
		events_sort(state->list.events, state->list.count);
		level = chain_times(&state->rule, state->list.events, state->list.count, times);
	}
	for (int i = 0; i < level; i++)
		elements[i] = type == DATEOID ? DateADTGetDatum(times[i]) : Int64GetDatum(times[i]);
	if (type == DATEOID)
		PG_RETURN_ARRAYTYPE_P(
			construct_array(elements, level, type, sizeof(DateADT), true, TYPALIGN_INT));
	PG_RETURN_ARRAYTYPE_P(
		construct_array(elements, level, type, sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}
