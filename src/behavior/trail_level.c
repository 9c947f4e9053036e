/* funnel_level: the funnel of one user, from a stored trail. */
#include "postgres.h"

#include "utils/array.h"

#include "behavior/trail.h"

#define SLOT_BITS 10
#define BATCH 128

/* A question, prepared once for all the trails that it is asked of. */
typedef struct Question
{
	bool constant;

	/* A hash table without collisions.  Stale slots are harmless: the code is compared. */
	uint64 multiplier;
	uint8 slots[1 << SLOT_BITS];
	int64 codes[MAX_STEPS];
	uint32 steps[MAX_STEPS]; /* all the steps that have the code */

	Chain chain;
} Question;

static inline uint32
slot_of(uint64 multiplier, int64 code)
{
	return (uint64) code * multiplier >> (64 - SLOT_BITS);
}

/* Succeeds for more than half of all multipliers. */
static bool
fill_slots(Question *question, int nsteps)
{
	for (int step = 0; step < nsteps; step++)
	{
		question->slots[slot_of(question->multiplier, question->codes[step])] = step;
		question->steps[step] = 0;
	}
	for (int step = 0; step < nsteps; step++)
	{
		int holder = question->slots[slot_of(question->multiplier, question->codes[step])];

		if (question->codes[holder] != question->codes[step])
			return false;
		question->steps[holder] |= 1U << step;
	}
	return true;
}

static void
prepare(FunctionCallInfo fcinfo, Question *question)
{
	ArrayType *codes = PG_GETARG_ARRAYTYPE_P(2);
	FunnelRule rule = make_rule(fcinfo->args[1], TIMESTAMPOID, fcinfo->args[3],
								ArrayGetNItems(ARR_NDIM(codes), ARR_DIMS(codes)));

	if (ARR_NDIM(codes) != 1 || array_contains_nulls(codes))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"events\" must be a list of event codes without NULLs"));
	memcpy(question->codes, ARR_DATA_PTR(codes), rule.nsteps * sizeof(int64));
	memset(question->steps, 0, sizeof(question->steps));
	while (!fill_slots(question, rule.nsteps))
		question->multiplier = (question->multiplier * UINT64CONST(0xD1342543DE82EF95) + 2) | 1;
	chain_init(&question->chain, &rule);
}

/* Parameters do not count: PL/pgSQL keeps a call's state while its variables change. */
static bool
asks_constant_question(FunctionCallInfo fcinfo)
{
	const Node *call = fcinfo->flinfo->fn_expr;
	ListCell *cell;

	if (call == NULL || !IsA(call, FuncExpr))
		return false;
	for_each_from (cell, ((const FuncExpr *) call)->args, 1)
		if (!IsA(lfirst(cell), Const))
			return false;
	return true;
}

static Question *
current_question(FunctionCallInfo fcinfo)
{
	Question *question = fcinfo->flinfo->fn_extra;

	if (unlikely(question == NULL))
	{
		question = MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(Question));
		question->multiplier = UINT64CONST(0x9E3779B97F4A7C15);
		fcinfo->flinfo->fn_extra = question;
	}
	if (!question->constant)
	{
		prepare(fcinfo, question);
		question->constant = asks_constant_question(fcinfo);
	}
	return question;
}

PG_FUNCTION_INFO_V1(funnel_level);
Datum
funnel_level(PG_FUNCTION_ARGS)
{
	Trail opened;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(2))
		PG_RETURN_NULL();
	open_trail_value(PG_GETARG_DATUM(0), &opened, ERRCODE_DATA_CORRUPTED);

	Question *question = current_question(fcinfo);
	Chain *chain = &question->chain;
	const Trail trail = opened;
	const FunnelRule rule = chain->rule;
	const uint64 multiplier = question->multiplier;

	chain_restart(chain);
	for (size_t next = 0; next < trail.count && !chain_is_complete(chain);)
	{
		Event batch[BATCH];
		size_t count = 0;

		for (size_t end = Min(next + BATCH, trail.count); next < end; next++)
		{
			int64 code = trail_code(&trail, next);
			int holder = question->slots[slot_of(multiplier, code)];
			uint32 steps = question->steps[holder] & -(uint32) (question->codes[holder] == code);

			batch[count] = (Event){trail_time(&trail, next), steps};
			count += row_matters(&rule, steps);
		}
		chain_feed(chain, batch, count, next == trail.count);
	}
	PG_RETURN_INT32(chain_finish(chain));
}
