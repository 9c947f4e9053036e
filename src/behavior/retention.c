/* retention: which conditions a user met, given the first.  The state is a bit for each. */
#include "postgres.h"

#include "utils/array.h"

#include "behavior/inputs.h"

static int
cached_count(FunctionCallInfo fcinfo)
{
	/* The count follows from the call, so fn_extra only has to say that it was checked. */
	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
	{
		count_conditions(fcinfo, 1, "condition");
		fcinfo->flinfo->fn_extra = fcinfo->flinfo;
	}
	return PG_NARGS() - 1;
}

PG_FUNCTION_INFO_V1(retention_add);
Datum
retention_add(PG_FUNCTION_ARGS)
{
	int64 met = PG_ARGISNULL(0) ? 0 : PG_GETARG_INT64(0);

	PG_RETURN_INT64(met | read_conditions(fcinfo, 1, cached_count(fcinfo)));
}

PG_FUNCTION_INFO_V1(retention_final);
Datum
retention_final(PG_FUNCTION_ARGS)
{
	int64 met = PG_ARGISNULL(0) ? 0 : PG_GETARG_INT64(0);
	int count = cached_count(fcinfo);
	Datum elements[MAX_STEPS];

	for (int i = 0; i < count; i++)
		elements[i] = BoolGetDatum(met & met >> i & 1);
	PG_RETURN_ARRAYTYPE_P(
		construct_array(elements, count, BOOLOID, sizeof(bool), true, TYPALIGN_CHAR));
}
