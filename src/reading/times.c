/*
 * Builds sets of times that depend on a day, and evaluates them for any day.
 *
 * A set is a small tree.  Its leaves are the day, constants, and expressions in
 * the day that only the executor can work out; its other nodes move, widen,
 * unite and intersect ranges.  Evaluation is interval arithmetic, which runs no
 * SQL but for those expressions.  Wherever it cannot be exact, it gives more.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "citus/as_owner.h"
#include "reading/times.h"
#include "table/query.h"

/* A larger set is taken for all times, which bounds the time and stack that evaluation takes. */
#define MAX_SET_SIZE 2000

#define DAYS_PER_BATCH 128

#define EARLIEST_TIME (FIRST_DAY * USECS_PER_DAY)
#define LATEST_TIME ((LAST_DAY + 1) * USECS_PER_DAY - 1)
#define ALL_TIMES ((TimeRange){DT_NOBEGIN, DT_NOEND})
#define NO_TIMES ((TimeRange){DT_NOEND, DT_NOBEGIN})

typedef enum TimeSetKind
{
	TIMES_CONSTANT,
	TIMES_DAY,
	TIMES_COMPUTED,
	TIMES_IMAGE,
	TIMES_PREIMAGE,
	TIMES_FROM,
	TIMES_THROUGH,
	TIMES_HORIZON, /* all times, with its operand's horizon */
	TIMES_UNION,
	TIMES_INTERSECTION
} TimeSetKind;

/* An expression in $1, with its values for the days asked about so far. */
typedef struct Computation
{
	Expr *expression;
	Definition definition;
	Notation notation;
	MemoryContext memory;
	List *batches;
} Computation;

typedef struct ComputedBatch
{
	Computation *computation;
	DateADT first_day;
	int next; /* the first value that has not been tried */
	TimeRange values[DAYS_PER_BATCH];
	Notation notations[DAYS_PER_BATCH];
} ComputedBatch;

struct TimeSet
{
	TimeSetKind kind;
	int size;
	bool names_day;
	bool has_lower_bound;
	bool has_upper_bound;
	bool is_midnights; /* each of its ranges starts and ends at one */

	const TimeSet *a;
	const TimeSet *b;
	TimeRange constant;
	Computation *computation;
	TimeStep step;
	bool strictly;
};

static const TimeSet no_times = {.kind = TIMES_CONSTANT,
								 .constant = {DT_NOEND, DT_NOBEGIN},
								 .has_lower_bound = true,
								 .has_upper_bound = true};
static const TimeSet the_day = {.kind = TIMES_DAY,
								.is_midnights = true,
								.names_day = true,
								.has_lower_bound = true,
								.has_upper_bound = true};
static const TimeSet some_day = {
	.kind = TIMES_CONSTANT, .constant = {DT_NOBEGIN, DT_NOEND}, .names_day = true};

/* Outside the years 1 to 9999 an end is open, so that no arithmetic on one can overflow. */
static TimeRange
clamped(Timestamp first, Timestamp last)
{
	return (TimeRange){first < EARLIEST_TIME ? DT_NOBEGIN : Min(first, LATEST_TIME),
					   last > LATEST_TIME ? DT_NOEND : Max(last, EARLIEST_TIME)};
}

static int64
round_down(int64 value, int64 unit)
{
	return floor_divide(value, unit) * unit;
}

static int
month_of(Timestamp time)
{
	return month_of_day(day_of_local_time(time));
}

static Timestamp
first_midnight(int month)
{
	return first_day_of_month(Max(month, 0)) * USECS_PER_DAY;
}

/* Gives the midnight of the same day of another month, or of that month's last day. */
static Timestamp
add_months(Timestamp time, int months)
{
	int month = month_of(time);
	int64 into_month = round_down(time, USECS_PER_DAY) - first_midnight(month);

	return Min(first_midnight(month + months) + into_month,
			   first_midnight(month + months + 1) - USECS_PER_DAY);
}

/* The start of the truncation's period that holds the time, or of the next one. */
static Timestamp
period_start(const TimeStep *step, Timestamp time, bool next)
{
	const Timestamp monday = A_MONDAY * USECS_PER_DAY;

	if (step->months == 0)
		return round_down(time - monday, step->microseconds) + monday + next * step->microseconds;
	return first_midnight((int) round_down(month_of(time), step->months) + next * step->months);
}

static Timestamp
rezoned(Timestamp time, pg_tz *from, pg_tz *to)
{
	return local_time_of(instant_of(time, from), to);
}

/* The least or the greatest time that the step can give for a range with this end. */
static Timestamp
image_of_end(const TimeStep *step, Timestamp time, bool greatest, bool is_point)
{
	int64 slack = greatest ? step->slack : -step->slack;

	if (TIMESTAMP_NOT_FINITE(time))
		return time;
	if (step->kind == TIME_TRUNCATE)
		return period_start(step, time, false);
	if (step->kind == TIME_REZONE)
		return rezoned(time, step->from, step->to) + slack;
	if (step->months == 0)
		return time + step->microseconds + slack;

	/* Several days may fall on a short month's last, each with its own time of day. */
	if (is_point)
		return add_months(time, step->months) + time - round_down(time, USECS_PER_DAY);
	return add_months(time, step->months) + greatest * (USECS_PER_DAY - 1);
}

/* The least or the greatest time that the step can take into a range with this end. */
static Timestamp
preimage_of_end(const TimeStep *step, Timestamp time, bool greatest)
{
	int64 slack = greatest ? step->slack : -step->slack;

	if (TIMESTAMP_NOT_FINITE(time))
		return time;
	if (step->kind == TIME_TRUNCATE)
		return greatest ? period_start(step, time, true) - 1 : period_start(step, time - 1, true);
	if (step->kind == TIME_REZONE)
		return rezoned(time, step->to, step->from) + slack;
	if (step->months == 0)
		return time - step->microseconds + slack;
	if (!greatest)
		return add_months(time, -step->months);
	return Max(add_months(time, -step->months) + USECS_PER_DAY,
			   add_months(time + USECS_PER_DAY, -step->months)) -
		   1;
}

TimeRange
time_step_image(const TimeStep *step, TimeRange range)
{
	bool is_point = range.first == range.last;

	return clamped(image_of_end(step, range.first, false, is_point),
				   image_of_end(step, range.last, true, is_point));
}

TimeRange
time_step_preimage(const TimeStep *step, TimeRange range)
{
	return clamped(preimage_of_end(step, range.first, false),
				   preimage_of_end(step, range.last, true));
}

/*
 * Reads digits as a year, a month or a day.  An impossible one, such as the
 * 20240294 that day_id($1) - 7 may give, is placed between its neighbours.
 */
static Notation
read_digits(const char *string, TimeRange *value)
{
	static const int widths[] = {4, 2, 2};
	int fields[] = {0, 1, 1};
	int count, month;
	Timestamp time;

	for (count = 0; count < lengthof(fields); count++)
	{
		const char *digits = string + (count > 0 && (*string == '-' || *string == '/'));

		if (strspn(digits, "0123456789") < widths[count])
			break;
		fields[count] = 0;
		for (string = digits; string < digits + widths[count]; string++)
			fields[count] = fields[count] * 10 + *string - '0';
	}
	if (count == 0 || fields[0] < 1000 || (count < 3 && isdigit((unsigned char) *string)))
		return NOTATION_NONE;

	month = fields[0] * MONTHS_PER_YEAR + Min(Max(fields[1], 1), MONTHS_PER_YEAR) - 1;
	time = first_midnight(month) + (fields[2] - 1) * USECS_PER_DAY;
	if (fields[1] > MONTHS_PER_YEAR || (fields[1] > 0 && time >= first_midnight(month + 1)))
		time = first_midnight(month + 1) - 1;
	else if (fields[1] == 0 || fields[2] == 0)
		time = first_midnight(month) - 1;

	/* With more text after it, it may sort anywhere among that day's values. */
	*value = clamped(time, *string ? round_down(time, USECS_PER_DAY) + USECS_PER_DAY - 1 : time);
	return count == 1 ? NOTATION_YEAR : count == 2 ? NOTATION_MONTH : NOTATION_DAY;
}

/* Sets "value" to a range that holds the time which the datum stands for. */
static Notation
read_value(DayType type, Datum datum, pg_tz *zone, TimeRange *value)
{
	Timestamp time;
	char *digits;

	switch (type)
	{
		case DAY_TYPE_NONE:
			return NOTATION_NONE;
		case DAY_TYPE_TEXT:
			return read_digits(TextDatumGetCString(datum), value);
		case DAY_TYPE_INT4:
		case DAY_TYPE_INT8:
			digits = psprintf(INT64_FORMAT,
							  type == DAY_TYPE_INT4 ? DatumGetInt32(datum) : DatumGetInt64(datum));
			return strlen(digits) <= 8 ? read_digits(digits, value) : NOTATION_NONE;
		case DAY_TYPE_DATE:
			time = Min(Max(DatumGetDateADT(datum), FIRST_DAY - 1), LAST_DAY + 1) * USECS_PER_DAY;
			break;
		default:
			time = DatumGetTimestamp(datum);
			if (type == DAY_TYPE_TIMESTAMPTZ && time >= EARLIEST_TIME && time <= LATEST_TIME)
				time = local_time_of(time, zone);
	}
	*value = clamped(time, time);
	return NOTATION_TIME;
}

static bool
compute_batch(void *state)
{
	ComputedBatch *batch = state;
	Computation *computation = batch->computation;
	DayType type = day_type_of(exprType((Node *) computation->expression));
	EState *executor = CreateExecutorState();
	ParamListInfo parameters = executor->es_param_list_info = day_parameter(0);
	ExprState *expression = ExecPrepareExpr(copyObject(computation->expression), executor);

	while (batch->next < DAYS_PER_BATCH)
	{
		int i = batch->next++;
		bool isnull;
		Datum datum;

		CHECK_FOR_INTERRUPTS();
		parameters->params[0].value = DateADTGetDatum(batch->first_day + i);
		datum = ExecEvalExprSwitchContext(expression, GetPerTupleExprContext(executor), &isnull);
		if (isnull)
			batch->values[i] = NO_TIMES;
		else
			batch->notations[i] =
				read_value(type, datum, computation->definition.zone, &batch->values[i]);
	}
	FreeExecutorState(executor);
	return false;
}

/* The batch that holds the day.  A day for which the expression fails keeps all times. */
static const ComputedBatch *
batch_for(Computation *computation, DateADT day)
{
	DateADT first_day = (DateADT) round_down(day, DAYS_PER_BATCH);
	MemoryContext scratch, previous;
	ComputedBatch *batch;
	ListCell *cell;

	foreach (cell, computation->batches)
	{
		if (((ComputedBatch *) lfirst(cell))->first_day == first_day)
			return lfirst(cell);
	}
	batch = MemoryContextAlloc(computation->memory, sizeof(ComputedBatch));
	*batch = (ComputedBatch){.computation = computation, .first_day = first_day};
	for (int i = 0; i < DAYS_PER_BATCH; i++)
		batch->values[i] = ALL_TIMES;

	scratch = AllocSetContextCreate(CurrentMemoryContext, "warehouse bound", ALLOCSET_SMALL_SIZES);
	previous = MemoryContextSwitchTo(scratch);
	for (int tried = -1; tried < batch->next && batch->next < DAYS_PER_BATCH;)
	{
		tried = batch->next;
		run_as_owner(&computation->definition, compute_batch, batch);
	}
	MemoryContextSwitchTo(computation->memory);
	computation->batches = lcons(batch, computation->batches);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
	return batch;
}

static TimeRange
computed_value(Computation *computation, DateADT day)
{
	const ComputedBatch *batch = batch_for(computation, day);
	TimeRange value = batch->values[day - batch->first_day];
	bool is_null = value.first > value.last;

	return is_null || batch->notations[day - batch->first_day] == computation->notation ? value
																						: ALL_TIMES;
}

static Computation *
computation_create(Expr *expression, const Definition *definition, Notation notation)
{
	Computation *computation = palloc(sizeof(Computation));

	*computation = (Computation){expression, *definition, notation, CurrentMemoryContext};
	computation->definition.kind = NULL;
	computation->definition.date_order = pstrdup(definition->date_order);
	computation->definition.search_path = pstrdup(definition->search_path);
	return computation;
}

static const TimeSet *
make_set(TimeSet set)
{
	set.size = 1 + (set.a ? set.a->size : 0) + (set.b ? set.b->size : 0);
	if (set.size > MAX_SET_SIZE)
		return set.names_day ? &some_day : NULL;
	return memcpy(palloc(sizeof(TimeSet)), &set, sizeof(TimeSet));
}

const TimeSet *
times_none(void)
{
	return &no_times;
}

const TimeSet *
times_of_day(void)
{
	return &the_day;
}

const TimeSet *
times_of_some_day(void)
{
	return &some_day;
}

const TimeSet *
times_of_constant(const Const *constant, pg_tz *zone, Notation *notation)
{
	TimeSet set = {.kind = TIMES_CONSTANT};

	*notation = constant->constisnull ? NOTATION_NONE
									  : read_value(day_type_of(constant->consttype),
												   constant->constvalue, zone, &set.constant);
	set.has_lower_bound = set.constant.first != DT_NOBEGIN;
	return *notation != NOTATION_NONE ? make_set(set) : NULL;
}

const TimeSet *
times_computed(Expr *of_day, const Definition *definition, Notation *notation)
{
	DayType type = day_type_of(exprType((Node *) of_day));
	TimeSet set = the_day;

	*notation = day_type_is_time(type) ? NOTATION_TIME : NOTATION_UNTRIED;
	set.kind = TIMES_COMPUTED;
	set.is_midnights = type == DAY_TYPE_DATE;
	set.computation = computation_create(of_day, definition, *notation);
	return make_set(set);
}

/* Its type does not tell whether a number or a text is a time, so its value for today has to. */
Notation
times_try_notation(const TimeSet *computed)
{
	Computation *computation = computed->computation;
	DateADT today = day_today(computation->definition.zone);
	const ComputedBatch *batch = batch_for(computation, today);

	return computation->notation = batch->notations[today - batch->first_day];
}

/* A node with one operand, whose bounds it starts with. */
static TimeSet
derived(TimeSetKind kind, const TimeSet *a)
{
	return (TimeSet){.kind = kind,
					 .a = a,
					 .names_day = a->names_day,
					 .has_lower_bound = a->has_lower_bound,
					 .has_upper_bound = a->has_upper_bound};
}

static const TimeSet *
stepped(TimeSetKind kind, const TimeSet *times, TimeStep step)
{
	TimeSet set;

	if (times == NULL || times == &no_times)
		return times;
	set = derived(kind, times);
	set.step = step;
	if (step.kind == TIME_TRUNCATE)
		set.is_midnights = kind == TIMES_IMAGE && step.microseconds % USECS_PER_DAY == 0;
	else if (step.kind == TIME_SHIFT && step.months == 0 && step.slack == 0)
		set.is_midnights = times->is_midnights && step.microseconds % USECS_PER_DAY == 0;
	return make_set(set);
}

/* What the step gives for these times. */
const TimeSet *
times_image(const TimeSet *times, TimeStep step)
{
	return stepped(TIMES_IMAGE, times, step);
}

/* The times for which the step gives one of these. */
const TimeSet *
times_preimage(const TimeSet *times, TimeStep step)
{
	return stepped(TIMES_PREIMAGE, times, step);
}

/* The midnights among these times. */
const TimeSet *
times_midnights(const TimeSet *times)
{
	if (times != NULL && times->is_midnights)
		return times;
	return times_image(times_preimage(times, TRUNCATE_TO_DAY), TRUNCATE_TO_DAY);
}

static const TimeSet *
opened(TimeSetKind kind, const TimeSet *times, bool strictly)
{
	TimeSet set;

	if (times == NULL || times == &no_times)
		return times;
	set = derived(kind, times);
	set.strictly = strictly;
	set.has_lower_bound &= kind == TIMES_FROM;
	set.has_upper_bound &= kind == TIMES_THROUGH;
	return make_set(set);
}

/* The times at or after any of these. */
const TimeSet *
times_from(const TimeSet *times, bool strictly)
{
	return opened(TIMES_FROM, times, strictly);
}

/* The times at or before any of these. */
const TimeSet *
times_through(const TimeSet *times, bool strictly)
{
	return opened(TIMES_THROUGH, times, strictly);
}

bool
time_steps_equal(const TimeStep *a, const TimeStep *b)
{
	return a->kind == b->kind && a->months == b->months && a->microseconds == b->microseconds &&
		   a->slack == b->slack && a->from == b->from && a->to == b->to;
}

/* Joins often lead to one set by several ways. */
static bool
are_same(const TimeSet *a, const TimeSet *b)
{
	return a == b ||
		   (a != NULL && b != NULL && a->a != NULL && a->size == b->size && a->kind == b->kind &&
			a->strictly == b->strictly && time_steps_equal(&a->step, &b->step) &&
			are_same(a->a, b->a) && are_same(a->b, b->b));
}

const TimeSet *
times_union(const TimeSet *a, const TimeSet *b)
{
	if (a == NULL || b == NULL)
		return NULL;
	if (a == &no_times || b == &no_times || are_same(a, b))
		return a == &no_times ? b : a;
	return make_set((TimeSet){.kind = TIMES_UNION,
							  .a = a,
							  .b = b,
							  .names_day = a->names_day || b->names_day,
							  .is_midnights = a->is_midnights && b->is_midnights,
							  .has_lower_bound = a->has_lower_bound && b->has_lower_bound,
							  .has_upper_bound = a->has_upper_bound && b->has_upper_bound});
}

const TimeSet *
times_intersection(const TimeSet *a, const TimeSet *b)
{
	if (a == NULL || b == NULL || are_same(a, b))
		return a == NULL ? b : a;
	if (a == &no_times || b == &no_times)
		return &no_times;
	return make_set((TimeSet){.kind = TIMES_INTERSECTION,
							  .a = a,
							  .b = b,
							  .names_day = a->names_day || b->names_day,
							  .is_midnights = a->is_midnights && b->is_midnights,
							  .has_lower_bound = a->has_lower_bound || b->has_lower_bound,
							  .has_upper_bound = a->has_upper_bound || b->has_upper_bound});
}

/* The same times, with a horizon no earlier than the other set's.  The result is not NULL. */
const TimeSet *
times_with_horizon_of(const TimeSet *times, const TimeSet *other)
{
	return times_intersection(
		times, make_set((TimeSet){.kind = TIMES_HORIZON, .a = other ? other : &no_times}));
}

/* Copies a set into the current memory context, which will also hold its computed values. */
const TimeSet *
times_copy(const TimeSet *times)
{
	TimeSet set;

	if (times == NULL || times->size == 0)
		return times;
	set = *times;
	set.a = times_copy(set.a);
	set.b = times_copy(set.b);
	if (set.kind == TIMES_COMPUTED)
		set.computation =
			computation_create(copyObject(set.computation->expression),
							   &set.computation->definition, set.computation->notation);
	return make_set(set);
}

bool
times_name_day(const TimeSet *times)
{
	return times != NULL && times->names_day;
}

bool
times_have_lower_bound(const TimeSet *times)
{
	return times != NULL && times->has_lower_bound;
}

bool
times_have_upper_bound(const TimeSet *times)
{
	return times != NULL && times->has_upper_bound;
}

/* Joins the range at "at" with the one after it. */
static void
join_ranges(TimeRanges *result, int at)
{
	TimeRange *ranges = result->ranges;

	ranges[at].last = Max(ranges[at].last, ranges[at + 1].last);
	result->count--;
	memmove(ranges + at + 1, ranges + at + 2, (result->count - at - 1) * sizeof(TimeRange));
}

/* With no room left, the smallest gap is filled. */
static void
add_range(TimeRanges *result, TimeRange range)
{
	TimeRange *ranges = result->ranges;
	int at = result->count;

	if (range.first > range.last)
		return;
	for (result->count++; at > 0 && ranges[at - 1].first > range.first; at--)
		ranges[at] = ranges[at - 1];
	ranges[at] = range;

	if (at > 0 && ranges[at - 1].last >= range.first)
		at--;
	while (at + 1 < result->count && ranges[at].last >= ranges[at + 1].first)
		join_ranges(result, at);

	if (result->count <= MAX_TIME_RANGES)
		return;
	at = 0;
	for (int i = 1; i + 1 < result->count; i++)
	{
		if (ranges[i + 1].first - ranges[i].last < ranges[at + 1].first - ranges[at].last)
			at = i;
	}
	join_ranges(result, at);
}

static void
extend_horizon(TimeRanges *result, Timestamp horizon)
{
	if (!TIMESTAMP_NOT_FINITE(horizon))
		result->horizon = Max(result->horizon, horizon);
}

static pg_noinline void
add_derived(const TimeSet *set, DateADT day, TimeRanges *result)
{
	TimeRanges a;

	times_evaluate(set->a, day, &a);
	if (set->kind == TIMES_IMAGE)
		a.horizon = image_of_end(&set->step, a.horizon, true, false);
	else if (set->kind == TIMES_PREIMAGE)
		a.horizon = preimage_of_end(&set->step, a.horizon, true);
	if (set->kind != TIMES_FROM && a.horizon != DT_NOBEGIN)
		extend_horizon(result, clamped(a.horizon, a.horizon - set->strictly).last);

	if (set->kind == TIMES_HORIZON)
		add_range(result, ALL_TIMES);
	for (int i = 0; i < a.count; i++)
	{
		TimeRange range = a.ranges[i];

		if (set->kind == TIMES_IMAGE)
			range = time_step_image(&set->step, range);
		else if (set->kind == TIMES_PREIMAGE)
			range = time_step_preimage(&set->step, range);
		else if (set->kind == TIMES_FROM)
			range = clamped(range.first + set->strictly, DT_NOEND);
		else
			range = clamped(DT_NOBEGIN, range.last - set->strictly);
		add_range(result, range);
	}
}

static pg_noinline void
add_intersection(const TimeSet *set, DateADT day, TimeRanges *result)
{
	TimeRanges a, b;

	times_evaluate(set->a, day, &a);
	times_evaluate(set->b, day, &b);
	extend_horizon(result, Max(a.horizon, b.horizon));
	for (int i = 0; i < a.count; i++)
	{
		for (int j = 0; j < b.count; j++)
			add_range(result, (TimeRange){Max(a.ranges[i].first, b.ranges[j].first),
										  Min(a.ranges[i].last, b.ranges[j].last)});
	}
}

static void
add_times(const TimeSet *set, DateADT day, TimeRanges *result)
{
	TimeRange value = {day * USECS_PER_DAY, day * USECS_PER_DAY};

	switch (set->kind)
	{
		case TIMES_CONSTANT:
			add_range(result, set->constant);
			break;
		case TIMES_DAY:
		case TIMES_COMPUTED:
			if (set->kind == TIMES_COMPUTED)
				value = computed_value(set->computation, day);
			add_range(result, value);
			extend_horizon(result, value.last);
			break;
		case TIMES_UNION:
			add_times(set->a, day, result);
			add_times(set->b, day, result);
			break;
		case TIMES_INTERSECTION:
			add_intersection(set, day, result);
			break;
		default:
			add_derived(set, day, result);
	}
}

void
times_evaluate(const TimeSet *times, DateADT day, TimeRanges *result)
{
	Assert(day >= FIRST_DAY && day <= LAST_DAY);
	result->horizon = DT_NOBEGIN;
	result->count = 0;
	add_times(times != NULL ? times : &some_day, day, result);
}
