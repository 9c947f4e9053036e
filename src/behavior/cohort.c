/* cohort_retention over rows and over daysets, and cohort_sum over its results. */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/array.h"

#include "day/day.h"
#include "table/arguments.h"

#include "behavior/aggregate.h"
#include "behavior/inputs.h"
#include "behavior/local_days.h"

/* The arguments of the forms over rows.  The last three may be missing. */
enum CohortArgument
{
	USER_ARG = 1,
	DAY_ARG,
	PERIOD_ARG,
	PERIODS_ARG,
	STARTS_ARG,
	RETURNS_ARG,
	MODE_ARG
};

typedef struct CohortCall
{
	AggregateCall base;
	int period_arg; /* "periods" follows it */
	Oid day_type;
	KnownOffset *offsets; /* NULL unless it is timestamptz */

	/* Rows tend to come in time order, so the last day's period is remembered. */
	int32 recent_day;
	CohortUnit recent_unit;
	int32 recent_period;
} CohortCall;

static bool
is_unbounded(const char *mode)
{
	if (mode == NULL || *mode == '\0')
		return false;
	if (pg_strcasecmp(mode, "unbounded") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unknown cohort mode \"%s\"", mode),
				errhint("Use \"unbounded\", or leave the mode out."));
	return true;
}

static Question
read_question(FunctionCallInfo fcinfo)
{
	static const char *const names[] = {
		[COHORT_BY_DAY] = "day", [COHORT_BY_WEEK] = "week", [COHORT_BY_MONTH] = "month"};
	const CohortCall *call = fcinfo->flinfo->fn_extra;
	const char *name = argument_require_text(fcinfo, call->period_arg, "period");
	int periods = DatumGetInt32(argument_require(fcinfo, call->period_arg + 1, "periods"));
	bool unbounded = PG_NARGS() > MODE_ARG && is_unbounded(argument_text(fcinfo, MODE_ARG));

	if (periods < 0 || periods > MAX_PERIODS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"periods\" must be from 0 to %d, not %d", MAX_PERIODS, periods));
	for (int unit = 0; unit < lengthof(names); unit++)
		if (pg_strcasecmp(name, names[unit]) == 0)
			return (Question){ASK_COHORTS, .cohorts = {unit, periods, unbounded}};
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown period \"%s\"", name),
			errhint("Use \"day\", \"week\" or \"month\"."));
}

static CohortCall *
describe(FunctionCallInfo fcinfo, int period_arg, Keeping keeping)
{
	CohortCall *call = palloc0(sizeof(CohortCall));

	call->period_arg = period_arg;
	call->recent_day = NO_DAY;
	call->base.read_question = read_question;
	call->base.keeping = keeping;
	call->base.varies = !argument_is_constant(fcinfo, period_arg) ||
						!argument_is_constant(fcinfo, period_arg + 1) ||
						(PG_NARGS() > MODE_ARG && !argument_is_constant(fcinfo, MODE_ARG));
	return call;
}

/* Daysets and cells come with the period and the periods as their last arguments. */
static AggregateCall *
describe_whole_users(FunctionCallInfo fcinfo)
{
	return &describe(fcinfo, PG_NARGS() - 2, KEEP_COUNTER)->base;
}

static AggregateCall *
describe_rows(FunctionCallInfo fcinfo)
{
	CohortCall *call = describe(fcinfo, PERIOD_ARG, KEEP_USER_ROWS);

	call->base.shape = (RecordShape){argument_token_type(fcinfo, USER_ARG, "user_id"),
									 sizeof(int32), PG_NARGS() > RETURNS_ARG ? 1 : 0};
	call->day_type = getBaseType(get_fn_expr_argtype(fcinfo->flinfo, DAY_ARG));
	if (call->day_type == TIMESTAMPTZOID)
		call->offsets = known_offsets();
	return &call->base;
}

static inline int32
read_day(CohortCall *call, Datum day)
{
	int64 at = read_time(day, call->day_type);

	if (call->day_type == DATEOID)
		return (int32) at;

	DateADT local = local_day_of(call->offsets, at);

	if (unlikely(local < MIN_DATE))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE), errmsg("date out of range"));
	return local;
}

static inline void
see_day(AggregateState *state, int32 day)
{
	state->last_day = Max(state->last_day, day);
}

/* The time of a row's event.  The row's day counts as seen. */
static inline int64
read_period(AggregateCall *base, AggregateState *state, Datum time)
{
	CohortCall *call = (CohortCall *) base;
	int32 day = read_day(call, time);
	CohortUnit unit = state->question.cohorts.unit;

	if (day != call->recent_day || unit != call->recent_unit)
	{
		call->recent_day = day;
		call->recent_unit = unit;
		call->recent_period = cohort_of_day(unit, day);
	}
	see_day(state, day);
	return call->recent_period;
}

static pg_attribute_always_inline bool
read_meaning(FunctionCallInfo fcinfo, const Question *question, RowMeaning *meaning)
{
	meaning->marks = PG_NARGS() > RETURNS_ARG
						 ? read_conditions(fcinfo, STARTS_ARG, 2) ^ (NOT_A_START | NOT_A_RETURN)
						 : 0;
	return meaning->marks != (NOT_A_START | NOT_A_RETURN);
}

PG_FUNCTION_INFO_V1(cohort_add_event);
Datum
cohort_add_event(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe_rows);

	if (likely(!PG_ARGISNULL(USER_ARG) && !PG_ARGISNULL(DAY_ARG)))
	{
		int64 period = read_period(fcinfo->flinfo->fn_extra, state, PG_GETARG_DATUM(DAY_ARG));
		RowMeaning meaning;

		if (read_meaning(fcinfo, &state->question, &meaning))
			user_rows_add(state->rows, PG_GETARG_DATUM(USER_ARG),
						  (Event){period, {(int64) meaning.marks}});
	}
	PG_RETURN_POINTER(state);
}

const UserAggregate cohort_aggregate = {cohort_add_event, describe_rows, USER_ARG, DAY_ARG,
										read_meaning,	  read_period,	 true};

PG_FUNCTION_INFO_V1(cohort_add_dayset);
Datum
cohort_add_dayset(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe_whole_users);
	Days days = PG_ARGISNULL(1) ? (Days){0} : days_from_datum(PG_GETARG_DATUM(1));

	if (days.count > 0)
	{
		see_day(state, days_last(days));
		cohort_counter_add_days(state->counter, days);
	}
	PG_RETURN_POINTER(state);
}

static void
refuse_cells(const char *problem)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("\"cells\" do not fit the other arguments of cohort_sum"), errdetail("%s", problem),
		errhint("Pass each part's own last day, and the period and periods that it was given."));
}

/* Adds a cell of a part.  Returns how many more cells than this one it calls for. */
static int64
add_cell(AggregateState *state, TupleDesc columns, Datum cell, int32 last_day)
{
	const CohortRule rule = state->question.cohorts;
	HeapTupleHeader header = DatumGetHeapTupleHeader(cell);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	Datum values[COHORT_COLUMNS];
	bool nulls[COHORT_COLUMNS];

	heap_deform_tuple(&tuple, columns, values, nulls);
	if (nulls[COHORT_FIRST_DAY] || nulls[COHORT_PERIOD] || nulls[COHORT_USERS])
		refuse_cells("A cell has a NULL.");

	int32 first_day = (int32) read_time(values[COHORT_FIRST_DAY], DATEOID);
	int32 cohort = cohort_of_day(rule.unit, first_day);
	int period = DatumGetInt32(values[COHORT_PERIOD]);
	int64 users = DatumGetInt64(values[COHORT_USERS]);
	int64 latest = Min((int64) cohort_of_day(rule.unit, last_day) - cohort, rule.periods);

	if (cohort_first_day(rule.unit, cohort) != first_day)
		refuse_cells("A cohort does not start on the first day of a period.");
	if (period < 0 || period > latest)
		refuse_cells("A cell lies beyond the last day or the last period.");
	if (users < (period == 0 ? 1 : 0))
		refuse_cells("A cell has too few users.");
	cohort_counter_add_cell(state->counter, cohort, period, users);
	return period == 0 ? latest : -1;
}

PG_FUNCTION_INFO_V1(cohort_add_cells);
Datum
cohort_add_cells(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe_whole_users);
	ArrayType *cells = PG_ARGISNULL(1) ? NULL : PG_GETARG_ARRAYTYPE_P(1);
	int32 last_day = PG_ARGISNULL(2) ? NO_DAY : (int32) read_time(PG_GETARG_DATUM(2), DATEOID);

	see_day(state, last_day);
	if (cells == NULL || ARR_NDIM(cells) == 0)
		PG_RETURN_POINTER(state);
	if (last_day == NO_DAY || array_contains_nulls(cells))
		refuse_cells("The last day or a cell is NULL.");

	TupleDesc columns = cohort_columns(ARR_ELEMTYPE(cells));
	ArrayIterator iterator = array_create_iterator(cells, 0, NULL);
	int64 missing = 0;
	Datum cell;
	bool isnull;

	while (array_iterate(iterator, &cell, &isnull))
	{
		missing += add_cell(state, columns, cell, last_day);
		CHECK_FOR_INTERRUPTS();
	}
	if (missing != 0)
		refuse_cells("The cells do not cover all periods up to the last day.");
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(cohort_final);
Datum
cohort_final(PG_FUNCTION_ARGS)
{
	AggregateState *state = (AggregateState *) PG_GETARG_POINTER(0);
	Oid cell_type = get_element_type(get_fn_expr_rettype(fcinfo->flinfo));

	if (PG_ARGISNULL(0) || state->last_day == NO_DAY)
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(cell_type));
	return cohort_counter_result(aggregate_count(state), state->last_day, cell_type);
}
