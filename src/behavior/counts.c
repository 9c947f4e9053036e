/* The result of a funnel: adding several up, and funnel_report. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/int.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/numeric.h"
#include "utils/tuplestore.h"

#include "behavior/counts.h"

#define BAR_WIDTH 20
#define RATE_DIGITS 4

enum ReportColumn
{
	REPORT_STEP,
	REPORT_NAME,
	REPORT_USERS,
	REPORT_STEP_RATE,
	REPORT_TOTAL_RATE,
	REPORT_BAR,
	REPORT_COLUMNS
};

Datum
counts_to_array(const Counts *counts)
{
	Datum elements[MAX_STEPS];

	for (int i = 0; i < counts->nsteps; i++)
		elements[i] = Int64GetDatum(counts->users[i]);
	return PointerGetDatum(construct_array(elements, counts->nsteps, INT8OID, sizeof(int64),
										   FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static Counts
counts_from_array(ArrayType *array)
{
	Counts counts = {.nsteps = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array))};
	bool valid = ARR_NDIM(array) <= 1 && counts.nsteps <= MAX_STEPS && !array_contains_nulls(array);

	for (int i = 0; valid && i < counts.nsteps; i++)
	{
		counts.users[i] = ((const int64 *) ARR_DATA_PTR(array))[i];
		valid = counts.users[i] >= 0;
	}
	if (!valid)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"counts\" is not the result of a funnel"),
				errdetail("It must be a list of at most %d numbers, none negative or NULL.",
						  MAX_STEPS));
	return counts;
}

/* The transition and combine function of funnel_sum.  An empty array adds nothing. */
PG_FUNCTION_INFO_V1(funnel_sum_add);
Datum
funnel_sum_add(PG_FUNCTION_ARGS)
{
	Counts sum = counts_from_array(PG_GETARG_ARRAYTYPE_P(0));
	Counts part = counts_from_array(PG_GETARG_ARRAYTYPE_P(1));

	if (sum.nsteps != part.nsteps && sum.nsteps > 0 && part.nsteps > 0)
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("cannot add funnels of %d and %d steps", sum.nsteps, part.nsteps));
	sum.nsteps = Max(sum.nsteps, part.nsteps);
	for (int i = 0; i < part.nsteps; i++)
		if (pg_add_s64_overflow(sum.users[i], part.users[i], &sum.users[i]))
			ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("the users of step %d are too many for a bigint", i + 1));
	return counts_to_array(&sum);
}

/* As numeric division gives it, or NULL if there is no whole. */
Datum
share_of(int64 part, int64 whole, bool *isnull)
{
	*isnull = whole == 0;
	if (whole == 0)
		return (Datum) 0;
	return DirectFunctionCall2(numeric_div, NumericGetDatum(int64_to_numeric(part)),
							   NumericGetDatum(int64_to_numeric(whole)));
}

static Datum
rounded_rate(int64 part, int64 whole, bool *isnull)
{
	Datum rate = share_of(part, whole, isnull);

	return *isnull ? rate : DirectFunctionCall2(numeric_round, rate, Int32GetDatum(RATE_DIGITS));
}

/* A step that anyone reached shows at least one mark. */
static Datum
bar(int64 users, int64 most)
{
	char marks[BAR_WIDTH];
	int length = users == 0 ? 0 : (int) Max(1, rint((double) users / (double) most * BAR_WIDTH));

	memset(marks, '#', sizeof(marks));
	return PointerGetDatum(cstring_to_text_with_len(marks, length));
}

PG_FUNCTION_INFO_V1(funnel_report);
Datum
funnel_report(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum *names = NULL;
	bool *unnamed = NULL;
	int64 most = 0;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (PG_ARGISNULL(0))
		return (Datum) 0;

	Counts counts = counts_from_array(PG_GETARG_ARRAYTYPE_P(0));

	if (!PG_ARGISNULL(1))
	{
		int nnames;

		deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false, TYPALIGN_INT, &names,
						  &unnamed, &nnames);
		if (nnames != counts.nsteps && counts.nsteps > 0)
			ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
					errmsg("the funnel has %d steps, but \"names\" has %d", counts.nsteps, nnames));
	}
	for (int i = 0; i < counts.nsteps; i++)
		most = Max(most, counts.users[i]);

	for (int i = 0; i < counts.nsteps; i++)
	{
		int64 users = counts.users[i];
		Datum values[REPORT_COLUMNS];
		bool nulls[REPORT_COLUMNS] = {0};

		values[REPORT_STEP] = Int32GetDatum(i + 1);
		values[REPORT_NAME] = names != NULL && !unnamed[i]
								  ? names[i]
								  : CStringGetTextDatum(psprintf("step %d", i + 1));
		values[REPORT_USERS] = Int64GetDatum(users);
		values[REPORT_STEP_RATE] =
			rounded_rate(users, counts.users[Max(i - 1, 0)], &nulls[REPORT_STEP_RATE]);
		values[REPORT_TOTAL_RATE] = rounded_rate(users, counts.users[0], &nulls[REPORT_TOTAL_RATE]);
		values[REPORT_BAR] = bar(users, most);
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
