/*
 * retention: which conditions a user met, given the first.
 *
 * The state is a bit for each condition, held in the Datum itself.  It is declared as "internal"
 * all the same, because the transition function cannot be called without its arguments' types, as
 * planners that distribute a query do with a state of a plain type.
 */
#include "postgres.h"

#include "utils/array.h"

#include "behavior/inputs.h"

static int
cached_count(FunctionCallInfo fcinfo)
{
	/* The count follows from the call, so fn_extra only has to say that it was checked. */
	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
	{
		for (int arg = 1; arg < PG_NARGS(); arg++)
			require_condition(fcinfo, arg, "condition", arg);
		check_condition_count(PG_NARGS() - 1, "condition");
		fcinfo->flinfo->fn_extra = fcinfo->flinfo;
	}
	return PG_NARGS() - 1;
}

static uint32
met_so_far(FunctionCallInfo fcinfo)
{
	return PG_ARGISNULL(0) ? 0 : PG_GETARG_UINT32(0);
}

PG_FUNCTION_INFO_V1(retention_add);
Datum
retention_add(PG_FUNCTION_ARGS)
{
	PG_RETURN_UINT32(met_so_far(fcinfo) | read_conditions(fcinfo, 1, cached_count(fcinfo)));
}

/* The other state is what int4send made of it. */
PG_FUNCTION_INFO_V1(retention_combine);
Datum
retention_combine(PG_FUNCTION_ARGS)
{
	uint32 other = 0;

	if (!PG_ARGISNULL(1))
		memcpy(&other, VARDATA_ANY(PG_GETARG_BYTEA_PP(1)), sizeof(other));
	PG_RETURN_UINT32(met_so_far(fcinfo) | pg_ntoh32(other));
}

PG_FUNCTION_INFO_V1(retention_final);
Datum
retention_final(PG_FUNCTION_ARGS)
{
	uint32 met = met_so_far(fcinfo);
	int count = cached_count(fcinfo);
	Datum elements[MAX_STEPS];

	for (int i = 0; i < count; i++)
		elements[i] = BoolGetDatum(met & met >> i & 1);
	PG_RETURN_ARRAYTYPE_P(
		construct_array(elements, count, BOOLOID, sizeof(bool), true, TYPALIGN_CHAR));
}
