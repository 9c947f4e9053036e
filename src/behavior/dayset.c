/* The dayset type: the days on which a user was active. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/array.h"
#include "utils/memutils.h"

#include "behavior/days.h"
#include "behavior/inputs.h"
#include "behavior/stored.h"

#define PG_GETARG_DAYS(n) days_from_datum(PG_GETARG_DATUM(n))

PG_FUNCTION_INFO_V1(dayset_in);
Datum
dayset_in(PG_FUNCTION_ARGS)
{
	const char *input = PG_GETARG_CSTRING(0);
	Cursor text = {input, input + strlen(input)};
	Days days = {palloc(most_list_elements(text) * sizeof(DayBlock))};
	const char *problem = dayset_parse(&text, days.blocks, &days.count);

	if (problem != NULL)
		refuse_text("dayset", problem, text);
	days_normalize(&days);
	return days_to_datum(days);
}

/* The days in order, as datums of type date. */
static Datum *
list_days(Days days, int *count)
{
	int64 total = days_between(days, MIN_DATE, MAX_DATE);

	if (total > MaxArraySize)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the dayset has too many days to list"));

	Datum *list = palloc(total * sizeof(Datum));

	*count = 0;
	for (size_t i = 0; i < days.count; i++)
		for (uint32 bits = days.blocks[i].bits; bits != 0; bits &= bits - 1)
			list[(*count)++] = DateADTGetDatum(days.blocks[i].first + pg_rightmost_one_pos32(bits));
	return list;
}

PG_FUNCTION_INFO_V1(dayset_out);
Datum
dayset_out(PG_FUNCTION_ARGS)
{
	int count;
	const Datum *list = list_days(PG_GETARG_DAYS(0), &count);
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoChar(&out, '{');
	for (int i = 0; i < count; i++)
	{
		char element[TIME_TEXT_SIZE + 1] = ",";
		const char *end = print_day(element + (i > 0), DatumGetDateADT(list[i]), DAY_FORMAT_ISO);

		appendBinaryStringInfo(&out, element, (int) (end - element));
		CHECK_FOR_INTERRUPTS();
	}
	appendStringInfoChar(&out, '}');
	PG_RETURN_CSTRING(out.data);
}

PG_FUNCTION_INFO_V1(dayset_recv);
Datum
dayset_recv(PG_FUNCTION_ARGS)
{
	bytea *value = receive_value("dayset", (StringInfo) PG_GETARG_POINTER(0));

	days_from_bytes(value, ERRCODE_INVALID_BINARY_REPRESENTATION);
	PG_RETURN_BYTEA_P(value);
}

static DayBlock
block_of_date(Datum date)
{
	return block_of_day((int32) read_time(date, DATEOID));
}

PG_FUNCTION_INFO_V1(dayset_from_dates);
Datum
dayset_from_dates(PG_FUNCTION_ARGS)
{
	ArrayIterator dates = array_create_iterator(PG_GETARG_ARRAYTYPE_P(0), 0, NULL);
	DayCollector *collector = day_collector_create(CurrentMemoryContext);
	Datum date;
	bool isnull;

	while (array_iterate(dates, &date, &isnull))
		if (!isnull)
			day_collector_add(collector, block_of_date(date));
	return days_to_datum(day_collector_finish(collector));
}

PG_FUNCTION_INFO_V1(dayset_to_dates);
Datum
dayset_to_dates(PG_FUNCTION_ARGS)
{
	int count;
	Datum *list = list_days(PG_GETARG_DAYS(0), &count);

	PG_RETURN_ARRAYTYPE_P(
		construct_array(list, count, DATEOID, sizeof(DateADT), true, TYPALIGN_INT));
}

/* Like the aggregates, this passes over NULL: the usual nightly merge is an outer join. */
PG_FUNCTION_INFO_V1(dayset_or);
Datum
dayset_or(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(1))
		return unchanged_state(fcinfo);
	if (PG_ARGISNULL(0))
		PG_RETURN_DATUM(PG_GETARG_DATUM(1));
	return days_to_datum(days_combine(PG_GETARG_DAYS(0), PG_GETARG_DAYS(1), DAYS_UNION));
}

PG_FUNCTION_INFO_V1(dayset_and);
Datum
dayset_and(PG_FUNCTION_ARGS)
{
	return days_to_datum(days_combine(PG_GETARG_DAYS(0), PG_GETARG_DAYS(1), DAYS_INTERSECTION));
}

PG_FUNCTION_INFO_V1(dayset_minus);
Datum
dayset_minus(PG_FUNCTION_ARGS)
{
	return days_to_datum(days_combine(PG_GETARG_DAYS(0), PG_GETARG_DAYS(1), DAYS_DIFFERENCE));
}

PG_FUNCTION_INFO_V1(dayset_contains);
Datum
dayset_contains(PG_FUNCTION_ARGS)
{
	DateADT day = PG_GETARG_DATEADT(1);

	PG_RETURN_BOOL(days_between(PG_GETARG_DAYS(0), day, day) > 0);
}

PG_FUNCTION_INFO_V1(dayset_first);
Datum
dayset_first(PG_FUNCTION_ARGS)
{
	Days days = PG_GETARG_DAYS(0);

	if (days.count == 0)
		PG_RETURN_NULL();
	PG_RETURN_DATEADT(days_first(days));
}

PG_FUNCTION_INFO_V1(dayset_last);
Datum
dayset_last(PG_FUNCTION_ARGS)
{
	Days days = PG_GETARG_DAYS(0);

	if (days.count == 0)
		PG_RETURN_NULL();
	PG_RETURN_DATEADT(days_last(days));
}

PG_FUNCTION_INFO_V1(dayset_count);
Datum
dayset_count(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	PG_RETURN_INT32(days_between(PG_GETARG_DAYS(0),
								 PG_ARGISNULL(1) ? MIN_DATE : PG_GETARG_DATEADT(1),
								 PG_ARGISNULL(2) ? MAX_DATE : PG_GETARG_DATEADT(2)));
}

PG_FUNCTION_INFO_V1(dayset_streak);
Datum
dayset_streak(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(days_longest_run(PG_GETARG_DAYS(0)));
}

/* "today" less "days", from the arguments of is_silent and is_churned. */
static int64
cutoff_day(FunctionCallInfo fcinfo)
{
	if (DATE_NOT_FINITE(PG_GETARG_DATEADT(1)))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("\"today\" cannot be infinite"));
	if (PG_GETARG_INT32(2) < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"days\" cannot be negative"));
	return (int64) PG_GETARG_DATEADT(1) - PG_GETARG_INT32(2);
}

PG_FUNCTION_INFO_V1(is_silent);
Datum
is_silent(PG_FUNCTION_ARGS)
{
	int64 cutoff = cutoff_day(fcinfo);
	Days days = PG_GETARG_DAYS(0);

	PG_RETURN_BOOL(days_between(days, MIN_DATE, PG_GETARG_DATEADT(1)) == 1 &&
				   days_first(days) < cutoff);
}

PG_FUNCTION_INFO_V1(is_churned);
Datum
is_churned(PG_FUNCTION_ARGS)
{
	int64 cutoff = cutoff_day(fcinfo);
	Days days = PG_GETARG_DAYS(0);

	PG_RETURN_BOOL(days.count > 0 && days_first(days) <= cutoff &&
				   days_between(days, cutoff + 1, PG_GETARG_DATEADT(1)) == 0);
}

static DayCollector *
collector_state(FunctionCallInfo fcinfo)
{
	return PG_ARGISNULL(0) ? day_collector_create(aggregate_context(fcinfo))
						   : (DayCollector *) PG_GETARG_POINTER(0);
}

PG_FUNCTION_INFO_V1(dayset_add);
Datum
dayset_add(PG_FUNCTION_ARGS)
{
	DayCollector *collector = collector_state(fcinfo);

	if (!PG_ARGISNULL(1))
		day_collector_add(collector, block_of_date(PG_GETARG_DATUM(1)));
	PG_RETURN_POINTER(collector);
}

/* Also the combine function, since a serialized state is a dayset. */
PG_FUNCTION_INFO_V1(dayset_union_add);
Datum
dayset_union_add(PG_FUNCTION_ARGS)
{
	DayCollector *collector = collector_state(fcinfo);

	if (!PG_ARGISNULL(1))
	{
		Days days = PG_GETARG_DAYS(1);

		for (size_t i = 0; i < days.count; i++)
			day_collector_add(collector, days.blocks[i]);
	}
	PG_RETURN_POINTER(collector);
}

/* Also the serialization function. */
PG_FUNCTION_INFO_V1(dayset_final);
Datum
dayset_final(PG_FUNCTION_ARGS)
{
	return days_to_datum(day_collector_finish(collector_state(fcinfo)));
}
