/* cohort_retention over rows and over daysets, and cohort_sum over its results. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "table/arguments.h"

#include "behavior/cohort_table.h"
#include "behavior/counts.h"
#include "behavior/inputs.h"
#include "behavior/user_scan.h"

#define NO_DAY PG_INT32_MIN

enum CellColumn
{
	CELL_COHORT,
	CELL_PERIOD,
	CELL_USERS,
	CELL_RATE,
	CELL_COMPLETE,
	CELL_COLUMNS
};

/* What a serialized state starts with. */
typedef struct CohortHeader
{
	CohortRule rule;
	int32 last_day;
	bool from_rows;
} CohortHeader;

typedef struct CohortState
{
	CohortHeader header;
	bool constant; /* the rule is the same for every row */

	/* Rows must wait to be grouped by user.  The other inputs go straight to a table. */
	CohortTable *table;
	UserRows rows;
	int32 recent_day;
	int32 recent_period;
} CohortState;

static void *
create_tally(const void *rule)
{
	return cohort_table_create(rule, CurrentMemoryContext);
}

static void
count_user(void *table, Event *events, size_t nevents, bool last)
{
	cohort_table_add_events(table, events, nevents, last);
}

static void
export_tally(const void *table, StringInfo out)
{
	cohort_table_export(table, out);
}

static void
import_tally(void *table, StringInfo in)
{
	cohort_table_import(table, in);
}

static const TallyMethods cohort_methods = {.worker_name = "cohort_worker",
											.settings_size = sizeof(CohortRule),
											.create = create_tally,
											.count = count_user,
											.export = export_tally,
											.import = import_tally};

extern PGDLLEXPORT void cohort_worker(dsm_segment *segment, shm_toc *toc);
void
cohort_worker(dsm_segment *segment, shm_toc *toc)
{
	user_scan_worker(segment, toc, &cohort_methods);
}

/* Every transition function here has the period and the periods as its last arguments. */
static CohortRule
read_cohort_rule(FunctionCallInfo fcinfo)
{
	static const char *const names[] = {
		[PERIOD_DAY] = "day", [PERIOD_WEEK] = "week", [PERIOD_MONTH] = "month"};
	const char *name = argument_require_text(fcinfo, PG_NARGS() - 2, "period");
	int periods = DatumGetInt32(argument_require(fcinfo, PG_NARGS() - 1, "periods"));

	if (periods < 0 || periods > MAX_PERIODS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"periods\" must be from 0 to %d, not %d", MAX_PERIODS, periods));
	for (int unit = 0; unit < lengthof(names); unit++)
		if (pg_strcasecmp(name, names[unit]) == 0)
			return (CohortRule){unit, periods};
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown period \"%s\"", name),
			errhint("Use \"day\", \"week\" or \"month\"."));
}

static void
require_same_cohort_rule(CohortRule a, CohortRule b)
{
	require_constant(a.unit == b.unit, "period");
	require_constant(a.periods == b.periods, "periods");
}

/* A state takes rows if it is given a pool for them. */
static CohortState *
new_state(FunctionCallInfo fcinfo, CohortRule rule, RowPool *pool)
{
	MemoryContext context = aggregate_context(fcinfo);
	CohortState *state = MemoryContextAllocZero(context, sizeof(CohortState));

	state->header.rule = rule;
	state->header.last_day = state->recent_day = NO_DAY;
	state->header.from_rows = pool != NULL;
	if (pool != NULL)
		user_rows_init(&state->rows, pool, context);
	else
		state->table = cohort_table_create(&rule, context);
	return state;
}

static pg_noinline CohortState *
begin_group(FunctionCallInfo fcinfo, bool from_rows)
{
	if (from_rows && fcinfo->flinfo->fn_extra == NULL)
	{
		RecordShape shape = {.user_type = get_fn_expr_argtype(fcinfo->flinfo, 1),
							 .collation = PG_GET_COLLATION(),
							 .time_size = sizeof(int32)};

		fcinfo->flinfo->fn_extra = row_pool_for_call(fcinfo, shape);
	}

	CohortState *state = new_state(fcinfo, read_cohort_rule(fcinfo), fcinfo->flinfo->fn_extra);

	state->constant = argument_is_constant(fcinfo, PG_NARGS() - 2) &&
					  argument_is_constant(fcinfo, PG_NARGS() - 1);
	return state;
}

static pg_noinline void
check_row_cohort_rule(FunctionCallInfo fcinfo, const CohortState *state)
{
	require_same_cohort_rule(state->header.rule, read_cohort_rule(fcinfo));
}

static inline CohortState *
transition_state(FunctionCallInfo fcinfo, bool from_rows)
{
	if (unlikely(PG_ARGISNULL(0)))
		return begin_group(fcinfo, from_rows);

	CohortState *state = (CohortState *) PG_GETARG_POINTER(0);

	if (unlikely(!state->constant))
		check_row_cohort_rule(fcinfo, state);
	return state;
}

static inline void
see_day(CohortState *state, int32 day)
{
	state->header.last_day = Max(state->header.last_day, day);
}

PG_FUNCTION_INFO_V1(cohort_add_row);
Datum
cohort_add_row(PG_FUNCTION_ARGS)
{
	CohortState *state = transition_state(fcinfo, true);

	if (likely(!PG_ARGISNULL(1) && !PG_ARGISNULL(2)))
	{
		int32 day = (int32) read_time(PG_GETARG_DATUM(2), DATEOID);

		if (day != state->recent_day)
		{
			state->recent_day = day;
			state->recent_period = period_of_day(state->header.rule.unit, day);
			see_day(state, day);
		}
		user_rows_add(&state->rows, PG_GETARG_DATUM(1), (Event){.at = state->recent_period});
	}
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(cohort_add_dayset);
Datum
cohort_add_dayset(PG_FUNCTION_ARGS)
{
	CohortState *state = transition_state(fcinfo, false);
	Days days = PG_ARGISNULL(1) ? (Days){0} : days_from_datum(PG_GETARG_DATUM(1));

	if (days.count > 0)
	{
		see_day(state, days_last(days));
		cohort_table_add_days(state->table, days);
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

/* The extension's owner could have altered the type. */
static TupleDesc
cell_columns(Oid type)
{
	static const Oid types[CELL_COLUMNS] = {DATEOID, INT4OID, INT8OID, NUMERICOID, BOOLOID};
	TupleDesc columns = lookup_rowtype_tupdesc_copy(type, -1);
	bool intact = columns->natts == CELL_COLUMNS;

	for (int i = 0; intact && i < CELL_COLUMNS; i++)
		intact = TupleDescAttr(columns, i)->atttypid == types[i];
	if (!intact)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH), errmsg("type cohort_cell was altered"));
	return columns;
}

/* Adds a cell of a part.  Returns how many more cells than this one it calls for. */
static int64
add_cell(CohortState *state, TupleDesc columns, Datum cell, int32 last_day)
{
	const CohortRule rule = state->header.rule;
	HeapTupleHeader header = DatumGetHeapTupleHeader(cell);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	Datum values[CELL_COLUMNS];
	bool nulls[CELL_COLUMNS];

	heap_deform_tuple(&tuple, columns, values, nulls);
	if (nulls[CELL_COHORT] || nulls[CELL_PERIOD] || nulls[CELL_USERS])
		refuse_cells("A cell has a NULL.");

	int32 first_day = (int32) read_time(values[CELL_COHORT], DATEOID);
	int32 cohort = period_of_day(rule.unit, first_day);
	int period = DatumGetInt32(values[CELL_PERIOD]);
	int64 users = DatumGetInt64(values[CELL_USERS]);
	int64 latest = Min((int64) period_of_day(rule.unit, last_day) - cohort, rule.periods);

	if (period_first_day(rule.unit, cohort) != first_day)
		refuse_cells("A cohort does not start on the first day of a period.");
	if (period < 0 || period > latest)
		refuse_cells("A cell lies beyond the last day or the last period.");
	if (users < (period == 0 ? 1 : 0))
		refuse_cells("A cell has too few users.");
	cohort_table_add_cell(state->table, cohort, period, users);
	return period == 0 ? latest : -1;
}

PG_FUNCTION_INFO_V1(cohort_add_cells);
Datum
cohort_add_cells(PG_FUNCTION_ARGS)
{
	CohortState *state = transition_state(fcinfo, false);
	ArrayType *cells = PG_ARGISNULL(1) ? NULL : PG_GETARG_ARRAYTYPE_P(1);
	int32 last_day = PG_ARGISNULL(2) ? NO_DAY : (int32) read_time(PG_GETARG_DATUM(2), DATEOID);

	see_day(state, last_day);
	if (cells == NULL || ARR_NDIM(cells) == 0)
		PG_RETURN_POINTER(state);
	if (last_day == NO_DAY || array_contains_nulls(cells))
		refuse_cells("The last day or a cell is NULL.");

	TupleDesc columns = cell_columns(ARR_ELEMTYPE(cells));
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

PG_FUNCTION_INFO_V1(cohort_serialize);
Datum
cohort_serialize(PG_FUNCTION_ARGS)
{
	CohortState *state = (CohortState *) PG_GETARG_POINTER(0);
	StringInfoData out;

	pq_begintypsend(&out);
	pq_sendbytes(&out, (const char *) &state->header, sizeof(CohortHeader));
	if (state->header.from_rows)
		user_rows_export(&state->rows, &out);
	else
		cohort_table_export(state->table, &out);
	PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

PG_FUNCTION_INFO_V1(cohort_combine);
Datum
cohort_combine(PG_FUNCTION_ARGS)
{
	StringInfoData in;
	CohortHeader header;

	if (!open_partial_state(fcinfo, &in))
		return unchanged_state(fcinfo);
	pq_copymsgbytes(&in, (char *) &header, sizeof(header));

	RowPool *pool = header.from_rows ? row_pool_for_import(fcinfo, &in) : NULL;
	CohortState *state = PG_ARGISNULL(0) ? new_state(fcinfo, header.rule, pool)
										 : (CohortState *) PG_GETARG_POINTER(0);

	require_same_cohort_rule(state->header.rule, header.rule);
	see_day(state, header.last_day);
	if (header.from_rows)
		user_rows_import(&state->rows, &in);
	else
		cohort_table_import(state->table, &in);
	PG_RETURN_POINTER(state);
}

static Datum
cell_datum(TupleDesc columns, const CohortCell *cell)
{
	Datum values[CELL_COLUMNS] = {[CELL_COHORT] = DateADTGetDatum(cell->first_day),
								  [CELL_PERIOD] = Int32GetDatum(cell->period),
								  [CELL_USERS] = Int64GetDatum(cell->users),
								  [CELL_COMPLETE] = BoolGetDatum(cell->complete)};
	bool nulls[CELL_COLUMNS] = {0};

	values[CELL_RATE] = share_of(cell->users, cell->cohort_users, &nulls[CELL_RATE]);
	return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}

PG_FUNCTION_INFO_V1(cohort_final);
Datum
cohort_final(PG_FUNCTION_ARGS)
{
	CohortState *state = (CohortState *) PG_GETARG_POINTER(0);
	Oid cell_type = get_element_type(get_fn_expr_rettype(fcinfo->flinfo));
	int count;

	if (PG_ARGISNULL(0) || state->header.last_day == NO_DAY)
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(cell_type));

	const CohortTable *table = state->header.from_rows
								   ? tally_users(&state->rows, &cohort_methods, &state->header.rule)
								   : state->table;
	const CohortCell *cells = cohort_table_cells(table, state->header.last_day, &count);
	TupleDesc columns = cell_columns(cell_type);
	Datum *elements = palloc(count * sizeof(Datum));

	for (int i = 0; i < count; i++)
	{
		elements[i] = cell_datum(columns, &cells[i]);
		CHECK_FOR_INTERRUPTS();
	}
	PG_RETURN_ARRAYTYPE_P(construct_array(elements, count, cell_type, -1, false, TYPALIGN_DOUBLE));
}
