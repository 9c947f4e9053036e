/* funnel: how many of all users reach each step. */
#include "postgres.h"

#include "libpq/pqformat.h"

#include "behavior/counts.h"
#include "behavior/inputs.h"
#include "behavior/user_scan.h"

#define USER_ARG 2
#define TIME_ARG 3

/* What a transition function keeps for the whole query. */
typedef struct FunnelQuery
{
	FunnelCall call;
	RowPool *pool;
} FunnelQuery;

typedef struct FunnelState
{
	FunnelRule rule;
	UserRows rows;
} FunnelState;

typedef struct LevelTally
{
	int64 users[MAX_STEPS + 1]; /* at exactly each level */
	Chain chain;
} LevelTally;

static void *
create_tally(const void *rule)
{
	LevelTally *tally = palloc(sizeof(LevelTally));

	memset(tally->users, 0, sizeof(tally->users));
	chain_init(&tally->chain, rule);
	return tally;
}

static void
count_user(void *arg, Event *events, size_t nevents, bool last)
{
	LevelTally *tally = arg;

	events_sort(events, nevents);
	chain_feed(&tally->chain, events, nevents, last);
	if (last)
	{
		tally->users[chain_finish(&tally->chain)]++;
		chain_restart(&tally->chain);
	}
}

static void
export_tally(const void *arg, StringInfo out)
{
	const LevelTally *tally = arg;

	for (int level = 0; level <= MAX_STEPS; level++)
		pq_sendint64(out, tally->users[level]);
}

static void
import_tally(void *arg, StringInfo in)
{
	LevelTally *tally = arg;

	for (int level = 0; level <= MAX_STEPS; level++)
		tally->users[level] += pq_getmsgint64(in);
}

static const TallyMethods level_methods = {.worker_name = "funnel_worker",
										   .settings_size = sizeof(FunnelRule),
										   .create = create_tally,
										   .count = count_user,
										   .export = export_tally,
										   .import = import_tally};

extern PGDLLEXPORT void funnel_worker(dsm_segment *segment, shm_toc *toc);
void
funnel_worker(dsm_segment *segment, shm_toc *toc)
{
	user_scan_worker(segment, toc, &level_methods);
}

static FunnelState *
new_state(MemoryContext context, RowPool *pool, FunnelRule rule)
{
	FunnelState *state = MemoryContextAlloc(context, sizeof(FunnelState));

	state->rule = rule;
	user_rows_init(&state->rows, pool, context);
	return state;
}

static pg_noinline FunnelState *
begin_group(FunctionCallInfo fcinfo)
{
	MemoryContext context = aggregate_context(fcinfo);
	FunnelQuery *query = fcinfo->flinfo->fn_extra;

	if (query == NULL)
	{
		FunnelCall call = describe_funnel_call(fcinfo, TIME_ARG);
		RecordShape shape = {.user_type = get_fn_expr_argtype(fcinfo->flinfo, USER_ARG),
							 .collation = PG_GET_COLLATION(),
							 .time_size = call.time_type == DATEOID ? 4 : 8,
							 .steps_size = (call.nsteps + 7) / 8};

		query = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(FunnelQuery));
		*query = (FunnelQuery){call, row_pool_for_call(fcinfo, shape)};
		fcinfo->flinfo->fn_extra = query;
	}
	return new_state(context, query->pool, read_rule(fcinfo, &query->call));
}

PG_FUNCTION_INFO_V1(funnel_add);
Datum
funnel_add(PG_FUNCTION_ARGS)
{
	FunnelState *state =
		unlikely(PG_ARGISNULL(0)) ? begin_group(fcinfo) : (FunnelState *) PG_GETARG_POINTER(0);
	const FunnelCall *call = &((FunnelQuery *) fcinfo->flinfo->fn_extra)->call;

	if (unlikely(!call->constant))
		check_row_rule(fcinfo, call, &state->rule);
	if (likely(!PG_ARGISNULL(USER_ARG) && !PG_ARGISNULL(TIME_ARG)))
	{
		Event event = {read_time(PG_GETARG_DATUM(TIME_ARG), call->time_type),
					   read_conditions(fcinfo, call->first_step, call->nsteps)};

		if (row_matters(&state->rule, event.value))
			user_rows_add(&state->rows, PG_GETARG_DATUM(USER_ARG), event);
	}
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(funnel_serialize);
Datum
funnel_serialize(PG_FUNCTION_ARGS)
{
	FunnelState *state = (FunnelState *) PG_GETARG_POINTER(0);
	StringInfoData out;

	pq_begintypsend(&out);
	pq_sendbytes(&out, (const char *) &state->rule, sizeof(FunnelRule));
	user_rows_export(&state->rows, &out);
	PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

PG_FUNCTION_INFO_V1(funnel_combine);
Datum
funnel_combine(PG_FUNCTION_ARGS)
{
	MemoryContext context = aggregate_context(fcinfo);
	StringInfoData in;
	FunnelRule rule;

	if (!open_partial_state(fcinfo, &in))
		return unchanged_state(fcinfo);
	pq_copymsgbytes(&in, (char *) &rule, sizeof(rule));

	RowPool *pool = row_pool_for_import(fcinfo, &in);
	FunnelState *state =
		PG_ARGISNULL(0) ? new_state(context, pool, rule) : (FunnelState *) PG_GETARG_POINTER(0);

	require_same_rule(&state->rule, &rule);
	user_rows_import(&state->rows, &in);
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(funnel_final);
Datum
funnel_final(PG_FUNCTION_ARGS)
{
	FunnelState *state = (FunnelState *) PG_GETARG_POINTER(0);
	Counts counts = {0};

	if (PG_ARGISNULL(0))
	{
		counts.nsteps = describe_funnel_call(fcinfo, TIME_ARG).nsteps;
		return counts_to_array(&counts);
	}

	const LevelTally *tally = tally_users(&state->rows, &level_methods, &state->rule);
	int64 users = 0;

	counts.nsteps = state->rule.nsteps;
	for (int level = counts.nsteps; level > 0; level--)
	{
		users += tally->users[level];
		counts.users[level - 1] = users;
	}
	return counts_to_array(&counts);
}
