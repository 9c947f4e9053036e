/*
 * Builds sets of times that depend on a day, and evaluates them for any day.
 *
 * A set is a small tree.  Its leaves are the day, constants, and expressions in
 * the day that only the executor can work out; its other nodes move, widen,
 * unite and intersect ranges.  Evaluation is interval arithmetic, which runs no
 * SQL but for those expressions.  Wherever it cannot be exact, it gives more.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "reading/times.h"

/* A larger set is taken for all times, which bounds the time and stack that evaluation takes. */
#define MAX_SET_SIZE 2000

/* In place of a day: only what the clock says now counts. */
#define ANY_DAY DATEVAL_NOBEGIN

typedef enum TimeSetKind
{
	TIMES_CONSTANT,
	TIMES_DAY,
	TIMES_CLOCK,	/* all times, since a day may be built at any; but see times_first_visible() */
	TIMES_COMPUTED, /* the last kind of leaf */
	TIMES_IMAGE,
	TIMES_PREIMAGE,
	TIMES_FROM,
	TIMES_THROUGH,
	TIMES_HORIZON, /* all times, with its operand's horizon */
	TIMES_UNION,
	TIMES_INTERSECTION
} TimeSetKind;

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
times_of_clock(pg_tz *zone)
{
	Timestamp now = local_time_of(GetCurrentTimestamp(), zone);

	return make_set((TimeSet){.kind = TIMES_CLOCK, .constant = {now, now}});
}

const TimeSet *
times_of_constant(const Const *constant, pg_tz *zone, Notation *notation)
{
	TimeSet set = {.kind = TIMES_CONSTANT};

	*notation = constant->constisnull ? NOTATION_NONE
									  : time_of_value(day_type_of(constant->consttype),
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

Notation
times_try_notation(const TimeSet *computed)
{
	return computation_try_notation(computed->computation);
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
		set.computation = computation_copy(set.computation);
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
	if (set->kind == TIMES_IMAGE && a.horizon != DT_NOBEGIN)
		a.horizon = time_step_image(&set->step, (TimeRange){DT_NOBEGIN, a.horizon}).last;
	else if (set->kind == TIMES_PREIMAGE && a.horizon != DT_NOBEGIN)
		a.horizon = time_step_preimage(&set->step, (TimeRange){DT_NOBEGIN, a.horizon}).last;
	if (set->kind != TIMES_FROM && a.horizon != DT_NOBEGIN)
		extend_horizon(result, time_range(a.horizon, a.horizon - set->strictly).last);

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
			range = time_range(range.first + set->strictly, DT_NOEND);
		else
			range = time_range(DT_NOBEGIN, range.last - set->strictly);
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
	TimeRange value;

	/* The clock bounds no particular day, and nothing else bounds them all. */
	if (set->kind <= TIMES_COMPUTED && set != &no_times &&
		(set->kind == TIMES_CLOCK) != (day == ANY_DAY))
	{
		add_range(result, ALL_TIMES);
		return;
	}
	switch (set->kind)
	{
		case TIMES_CONSTANT:
		case TIMES_CLOCK:
			add_range(result, set->constant);
			break;
		case TIMES_DAY:
		case TIMES_COMPUTED:
			value = set->kind == TIMES_COMPUTED
						? computed_value(set->computation, day)
						: (TimeRange){day * USECS_PER_DAY, day * USECS_PER_DAY};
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
	Assert(day == ANY_DAY || (day >= FIRST_DAY && day <= LAST_DAY));
	result->horizon = DT_NOBEGIN;
	result->count = 0;
	add_times(times != NULL ? times : &some_day, day, result);
}

/* The first day of which conditions on the clock now leave all times, or DATEVAL_NOBEGIN. */
DateADT
times_first_visible(const TimeSet *times)
{
	TimeRanges now;

	times_evaluate(times, ANY_DAY, &now);
	if (now.count == 0 || now.ranges[0].first == DT_NOBEGIN)
		return DATEVAL_NOBEGIN;
	return day_of_local_time(now.ranges[0].first - 1) + 1;
}
