/*
 * Funnels over stored trails: funnel_level for one user, and the funnel aggregate for all.
 *
 * A trail is in time order already, so its events go straight to the chain, a batch at a time.
 * Only the steps of each event code have to be looked up.
 */
#include "postgres.h"

#include "utils/array.h"

#include "behavior/counts.h"
#include "behavior/funnel_arguments.h"
#include "behavior/trail.h"

#define SLOT_BITS 10
#define SMALL_CODES 512
#define BATCH 128

/* A funnel, prepared once for all the trails that it is asked of. */
typedef struct TrailFunnel
{
	bool constant;
	uint32 small_steps[SMALL_CODES]; /* the steps that have each small code */

	/* A hash table without collisions.  Stale slots are harmless: the code is compared. */
	uint64 multiplier;
	uint8 slots[1 << SLOT_BITS];
	int64 codes[MAX_STEPS];
	uint32 steps[MAX_STEPS];

	Chain chain;
} TrailFunnel;

/* The only step that can have the code, if any has. */
static inline int
holder_of(const TrailFunnel *funnel, int64 code)
{
	return funnel->slots[code * funnel->multiplier >> (64 - SLOT_BITS)];
}

static inline uint32
steps_of(const TrailFunnel *funnel, int64 code)
{
	int holder = holder_of(funnel, code);

	return funnel->steps[holder] & -(uint32) (funnel->codes[holder] == code);
}

/* Succeeds for more than half of all multipliers. */
static bool
fill_slots(TrailFunnel *funnel, int nsteps)
{
	memset(funnel->steps, 0, sizeof(funnel->steps));
	for (int step = 0; step < nsteps; step++)
		funnel->slots[funnel->codes[step] * funnel->multiplier >> (64 - SLOT_BITS)] = step;
	for (int step = 0; step < nsteps; step++)
	{
		int holder = holder_of(funnel, funnel->codes[step]);

		if (funnel->codes[holder] != funnel->codes[step])
			return false;
		funnel->steps[holder] |= 1U << step;
	}
	return true;
}

/* "args" are the trail, the window, the events and perhaps the mode. */
static void
prepare(TrailFunnel *funnel, const NullableDatum *args, int nargs)
{
	ArrayType *codes = DatumGetArrayTypeP(args[2].value);
	FunnelRule rule = make_rule(args[1], TIMESTAMPOID, nargs > 3 ? args[3] : NO_MODE,
								ArrayGetNItems(ARR_NDIM(codes), ARR_DIMS(codes)));

	if (ARR_NDIM(codes) != 1 || array_contains_nulls(codes))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"events\" must be a list of event codes without NULLs"));
	memcpy(funnel->codes, ARR_DATA_PTR(codes), rule.nsteps * sizeof(int64));
	while (!fill_slots(funnel, rule.nsteps))
		funnel->multiplier = next_multiplier(funnel->multiplier);
	memset(funnel->small_steps, 0, sizeof(funnel->small_steps));
	for (int step = 0; step < rule.nsteps; step++)
		if ((uint64) funnel->codes[step] < SMALL_CODES)
			funnel->small_steps[funnel->codes[step]] |= 1U << step;
	chain_init(&funnel->chain, &rule);
}

/* Outside an aggregate, parameters may change: PL/pgSQL keeps a call's state across a loop. */
static bool
is_constant(FunctionCallInfo fcinfo, int arg)
{
	const Node *call = fcinfo->flinfo->fn_expr;

	return argument_is_constant(fcinfo, arg) ||
		   (call != NULL && IsA(call, FuncExpr) &&
			IsA(list_nth(((const FuncExpr *) call)->args, arg), Const));
}

static inline TrailFunnel *
current_funnel(FunctionCallInfo fcinfo, int trail_arg)
{
	TrailFunnel *funnel = fcinfo->flinfo->fn_extra;

	if (likely(funnel != NULL && funnel->constant))
		return funnel;
	if (funnel == NULL)
	{
		funnel = MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(TrailFunnel));
		funnel->multiplier = FIRST_MULTIPLIER;
		fcinfo->flinfo->fn_extra = funnel;
	}
	prepare(funnel, fcinfo->args + trail_arg, PG_NARGS() - trail_arg);
	funnel->constant = true;
	for (int arg = trail_arg + 1; arg < PG_NARGS(); arg++)
		funnel->constant &= is_constant(fcinfo, arg);
	return funnel;
}

/* Decodes the events that matter.  Most trails have only small codes, which need no hashing. */
static pg_attribute_always_inline size_t
decode_batch(const TrailFunnel *funnel, const Trail *trail, size_t begin, size_t end, bool small,
			 Event *restrict batch)
{
	size_t count = 0;

	for (size_t i = begin; i < end; i++)
	{
		uint32 steps = small ? funnel->small_steps[trail->codes.least + trail->codes.data[i]]
							 : steps_of(funnel, trail_code(trail, i));

		batch[count] = (Event){trail_time(trail, i), {steps}};
		count += row_matters(&funnel->chain.rule, steps);
	}
	return count;
}

static int
level_of(TrailFunnel *funnel, Datum value)
{
	Chain *chain = &funnel->chain;
	Trail opened;

	open_trail_value(value, &opened, ERRCODE_DATA_CORRUPTED);

	const Trail trail = opened;
	bool small = trail.codes.width == 1 && (uint64) trail.codes.least < SMALL_CODES - PG_UINT8_MAX;

	chain_restart(chain);
	for (size_t begin = 0; begin < trail.count && !chain_is_complete(chain); begin += BATCH)
	{
		Event batch[BATCH];
		size_t end = Min(begin + BATCH, trail.count);
		size_t count = small ? decode_batch(funnel, &trail, begin, end, true, batch)
							 : decode_batch(funnel, &trail, begin, end, false, batch);

		chain_feed(chain, batch, count, end == trail.count);
	}
	return chain_finish(chain);
}

PG_FUNCTION_INFO_V1(funnel_level);
Datum
funnel_level(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0) || PG_ARGISNULL(2))
		PG_RETURN_NULL();
	PG_RETURN_INT32(level_of(current_funnel(fcinfo, 0), PG_GETARG_DATUM(0)));
}

/* The state is the result so far, as in funnel_sum. */
PG_FUNCTION_INFO_V1(funnel_add_trail);
Datum
funnel_add_trail(PG_FUNCTION_ARGS)
{
	/* Only an aggregate's own state may be changed in place. */
	aggregate_context(fcinfo);
	if (PG_ARGISNULL(0) || PG_ARGISNULL(3))
		return unchanged_state(fcinfo);

	ArrayType *state = PG_GETARG_ARRAYTYPE_P(0);
	TrailFunnel *funnel = current_funnel(fcinfo, 1);
	int nsteps = funnel->chain.rule.nsteps;
	int level = PG_ARGISNULL(1) ? 0 : level_of(funnel, PG_GETARG_DATUM(1));

	if (ARR_NDIM(state) == 0)
		state = DatumGetArrayTypeP(counts_to_array(&(FunnelCounts){.nsteps = nsteps}));
	if (unlikely(ARR_DIMS(state)[0] != nsteps || ARR_HASNULL(state)))
		require_constant(false, "events");

	int64 *users = (int64 *) ARR_DATA_PTR(state);

	for (int step = 0; step < nsteps; step++)
		users[step] += step < level;
	PG_RETURN_ARRAYTYPE_P(state);
}
