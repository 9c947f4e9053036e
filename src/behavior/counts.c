/* The result of a funnel: counting it, adding several up, and funnel_report. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/int.h"
#include "funcapi.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "behavior/cells.h"
#include "behavior/counts.h"

#define BAR_WIDTH 20

typedef struct LevelCounter
{
	UserCounter base;
	int64 users[MAX_STEPS + 1]; /* at exactly each level */
	Chain chain;
} LevelCounter;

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
counts_to_array(const FunnelCounts *counts)
{
	Datum elements[MAX_STEPS];

	for (int i = 0; i < counts->nsteps; i++)
		elements[i] = Int64GetDatum(counts->users[i]);
	return PointerGetDatum(construct_array(elements, counts->nsteps, INT8OID, sizeof(int64),
										   FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static void
count_level(UserCounter *base, Event *events, size_t nevents, bool last)
{
	LevelCounter *counter = (LevelCounter *) base;

	events_sort(events, nevents);
	chain_feed(&counter->chain, events, nevents, last);
	if (last)
	{
		counter->users[chain_finish(&counter->chain)]++;
		chain_restart(&counter->chain);
	}
}

static bool
export_levels(UserCounter *counter, int64 part, StringInfo out)
{
	for (int level = 0; level <= MAX_STEPS; level++)
		pq_sendint64(out, ((LevelCounter *) counter)->users[level]);
	return false;
}

static void
import_levels(UserCounter *counter, int64 part, StringInfo in)
{
	for (int level = 0; level <= MAX_STEPS; level++)
		((LevelCounter *) counter)->users[level] += pq_getmsgint64(in);
}

UserCounter *
level_counter_create(const FunnelRule *rule)
{
	LevelCounter *counter = palloc(sizeof(LevelCounter));

	counter->base = (UserCounter){count_level, export_levels, import_levels};
	memset(counter->users, 0, sizeof(counter->users));
	chain_init(&counter->chain, rule);
	return &counter->base;
}

Datum
level_counter_result(const UserCounter *base)
{
	const LevelCounter *counter = (const LevelCounter *) base;
	FunnelCounts counts = {.nsteps = counter->chain.rule.nsteps};
	int64 users = 0;

	for (int level = counts.nsteps; level > 0; level--)
		counts.users[level - 1] = users += counter->users[level];
	return counts_to_array(&counts);
}

static FunnelCounts
counts_from_array(ArrayType *array)
{
	FunnelCounts counts = {.nsteps = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array))};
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
	FunnelCounts sum = counts_from_array(PG_GETARG_ARRAYTYPE_P(0));
	FunnelCounts part = counts_from_array(PG_GETARG_ARRAYTYPE_P(1));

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

/* A step that anyone reached shows at least one sign. */
static Datum
bar(int64 users, int64 most)
{
	char signs[BAR_WIDTH];
	int length = users == 0 ? 0 : (int) Max(1, rint((double) users / (double) most * BAR_WIDTH));

	memset(signs, '#', sizeof(signs));
	return PointerGetDatum(cstring_to_text_with_len(signs, length));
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

	FunnelCounts counts = counts_from_array(PG_GETARG_ARRAYTYPE_P(0));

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
