/* Reads values as times, and evaluates expressions in $1 for the days that are asked about. */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "citus/as_owner.h"
#include "reading/computed.h"
#include "table/query.h"

struct Computation
{
	Expr *expression;
	Definition definition;
	Notation notation;
	HTAB *days; /* of ComputedDay */
};

typedef struct ComputedDay
{
	DateADT day;
	const Computation *computation;
	TimeRange value;
	Notation notation;
} ComputedDay;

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
	*value = time_range(time, *string ? (day_of_local_time(time) + 1) * USECS_PER_DAY - 1 : time);
	return count == 1 ? NOTATION_YEAR : count == 2 ? NOTATION_MONTH : NOTATION_DAY;
}

/* Sets "value" to a range that holds the time which the datum stands for. */
Notation
time_of_value(DayType type, Datum datum, pg_tz *zone, TimeRange *value)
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
	*value = time_range(time, time);
	return NOTATION_TIME;
}

Computation *
computation_create(Expr *of_day, const Definition *definition, Notation notation)
{
	Computation *computation = palloc(sizeof(Computation));

	*computation = (Computation){copyObject(of_day), *definition, notation};
	computation->definition.kind = NULL;
	computation->definition.date_order = pstrdup(definition->date_order);
	computation->definition.search_path = pstrdup(definition->search_path);
	return computation;
}

Computation *
computation_copy(const Computation *computation)
{
	return computation_create(computation->expression, &computation->definition,
							  computation->notation);
}

static bool
compute_day(void *state)
{
	ComputedDay *computed = state;
	Expr *expression = copyObject(computed->computation->expression);
	DayType type = day_type_of(exprType((Node *) expression));
	EState *executor = CreateExecutorState();
	bool isnull;
	Datum datum;

	executor->es_param_list_info = day_parameter(computed->day);
	datum = ExecEvalExprSwitchContext(ExecPrepareExpr(expression, executor),
									  GetPerTupleExprContext(executor), &isnull);
	if (isnull)
		computed->value = NO_TIMES;
	else
		computed->notation =
			time_of_value(type, datum, computed->computation->definition.zone, &computed->value);
	FreeExecutorState(executor);
	return false;
}

/* A day for which the expression fails keeps all times. */
static ComputedDay
computed_day(Computation *computation, DateADT day)
{
	HASHCTL options = {.keysize = sizeof(DateADT),
					   .entrysize = sizeof(ComputedDay),
					   .hcxt = GetMemoryChunkContext(computation)};
	ComputedDay computed = {day, computation, ALL_TIMES};
	const ComputedDay *known;
	MemoryContext scratch, previous;

	if (computation->days == NULL)
		computation->days =
			hash_create("warehouse bounds", 16, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	if ((known = hash_search(computation->days, &day, HASH_FIND, NULL)) != NULL)
		return *known;

	scratch = AllocSetContextCreate(CurrentMemoryContext, "warehouse bound", ALLOCSET_SMALL_SIZES);
	previous = MemoryContextSwitchTo(scratch);
	run_as_owner(&computation->definition, compute_day, &computed);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
	return *(ComputedDay *) hash_search(computation->days, &day, HASH_ENTER, NULL) = computed;
}

/* Its type does not tell whether a number or a text is a time, so its value for today has to. */
Notation
computation_try_notation(Computation *computation)
{
	return computation->notation =
			   computed_day(computation, day_today(computation->definition.zone)).notation;
}

TimeRange
computed_value(Computation *computation, DateADT day)
{
	ComputedDay computed = computed_day(computation, day);
	bool is_null = computed.value.first > computed.value.last;

	return is_null || computed.notation == computation->notation ? computed.value : ALL_TIMES;
}
