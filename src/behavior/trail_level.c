/* Funnels over stored trails: funnel_level for one user, and the funnel aggregate for all. */
#include "postgres.h"

#include "utils/array.h"

#include "behavior/counts.h"
#include "behavior/trail.h"

#define SLOT_BITS 10
#define SMALL_CODES 512
#define BATCH 128

/* A question, prepared once for all the trails that it is asked of. */
typedef struct Question
{
	bool constant;
	uint32 small_steps[SMALL_CODES]; /* the steps that have each small code */

	/* A hash table without collisions.  Stale slots are harmless: the code is compared. */
	uint64 multiplier;
	uint8 slots[1 << SLOT_BITS];
	int64 codes[MAX_STEPS];
	uint32 steps[MAX_STEPS];

	Chain chain;
} Question;

static inline int
holder_of(const Question *question, int64 code)
{
	return question->slots[code * question->multiplier >> (64 - SLOT_BITS)];
}

static inline uint32
steps_of(const Question *question, int64 code)
{
	int holder = holder_of(question, code);

	return question->steps[holder] & -(uint32) (question->codes[holder] == code);
}

/* Succeeds for more than half of all multipliers. */
static bool
fill_slots(Question *question, int nsteps)
{
	memset(question->steps, 0, sizeof(question->steps));
	for (int step = 0; step < nsteps; step++)
		question->slots[question->codes[step] * question->multiplier >> (64 - SLOT_BITS)] = step;
	for (int step = 0; step < nsteps; step++)
	{
		int holder = holder_of(question, question->codes[step]);

		if (question->codes[holder] != question->codes[step])
			return false;
		question->steps[holder] |= 1U << step;
	}
	return true;
}

/* "args" are the trail, the window, the events and perhaps the mode. */
static void
prepare(Question *question, const NullableDatum *args, int nargs)
{
	ArrayType *codes = DatumGetArrayTypeP(args[2].value);
	FunnelRule rule =
		make_rule(args[1], TIMESTAMPOID, nargs > 3 ? args[3] : (NullableDatum){.isnull = true},
				  ArrayGetNItems(ARR_NDIM(codes), ARR_DIMS(codes)));

	if (ARR_NDIM(codes) != 1 || array_contains_nulls(codes))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"events\" must be a list of event codes without NULLs"));
	memcpy(question->codes, ARR_DATA_PTR(codes), rule.nsteps * sizeof(int64));
	while (!fill_slots(question, rule.nsteps))
		question->multiplier = next_multiplier(question->multiplier);
	memset(question->small_steps, 0, sizeof(question->small_steps));
	for (int step = 0; step < rule.nsteps; step++)
		if ((uint64) question->codes[step] < SMALL_CODES)
			question->small_steps[question->codes[step]] |= 1U << step;
	chain_init(&question->chain, &rule);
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

static inline Question *
current_question(FunctionCallInfo fcinfo, int trail_arg)
{
	Question *question = fcinfo->flinfo->fn_extra;

	if (likely(question != NULL && question->constant))
		return question;
	if (question == NULL)
	{
		question = MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(Question));
		question->multiplier = FIRST_MULTIPLIER;
		fcinfo->flinfo->fn_extra = question;
	}
	prepare(question, fcinfo->args + trail_arg, PG_NARGS() - trail_arg);
	question->constant = true;
	for (int arg = trail_arg + 1; arg < PG_NARGS(); arg++)
		question->constant &= is_constant(fcinfo, arg);
	return question;
}

/* Decodes the events that matter.  Most trails have only small codes, which need no hashing. */
static pg_attribute_always_inline size_t
decode_batch(const Question *question, const Trail *trail, size_t begin, size_t end, bool small,
			 Event *restrict batch)
{
	size_t count = 0;

	for (size_t i = begin; i < end; i++)
	{
		uint32 steps = small ? question->small_steps[trail->codes.least + trail->codes.data[i]]
							 : steps_of(question, trail_code(trail, i));

		batch[count] = (Event){trail_time(trail, i), steps};
		count += row_matters(&question->chain.rule, steps);
	}
	return count;
}

static int
level_of(Question *question, Datum value)
{
	Chain *chain = &question->chain;
	Trail opened;

	open_trail_value(value, &opened, ERRCODE_DATA_CORRUPTED);

	const Trail trail = opened;
	bool small = trail.codes.width == 1 && (uint64) trail.codes.least < SMALL_CODES - PG_UINT8_MAX;

	chain_restart(chain);
	for (size_t begin = 0; begin < trail.count && !chain_is_complete(chain); begin += BATCH)
	{
		Event batch[BATCH];
		size_t end = Min(begin + BATCH, trail.count);
		size_t count = small ? decode_batch(question, &trail, begin, end, true, batch)
							 : decode_batch(question, &trail, begin, end, false, batch);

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
	PG_RETURN_INT32(level_of(current_question(fcinfo, 0), PG_GETARG_DATUM(0)));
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
	Question *question = current_question(fcinfo, 1);
	int nsteps = question->chain.rule.nsteps;
	int level = PG_ARGISNULL(1) ? 0 : level_of(question, PG_GETARG_DATUM(1));

	if (ARR_NDIM(state) == 0)
		state = DatumGetArrayTypeP(counts_to_array(&(Counts){.nsteps = nsteps}));
	if (unlikely(ARR_DIMS(state)[0] != nsteps || ARR_HASNULL(state)))
		require_constant(false, "events");

	int64 *users = (int64 *) ARR_DATA_PTR(state);

	for (int step = 0; step < nsteps; step++)
		users[step] += step < level;
	PG_RETURN_ARRAYTYPE_P(state);
}
