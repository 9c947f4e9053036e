/* The trail type: input, output, aggregates, and taking trails apart. */
#include "postgres.h"

#include "funcapi.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "behavior/aggregate.h"
#include "behavior/inputs.h"
#include "behavior/trail.h"

#define ST_SORT sort_by_code
#define ST_ELEMENT_TYPE Event
#define ST_COMPARE(a, b) (((a)->value > (b)->value) - ((a)->value < (b)->value))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static Trail
valid_trail(Datum datum, int sqlstate)
{
	Trail trail;

	open_trail_value(datum, &trail, sqlstate);

	const char *problem = trail_validate(&trail);

	if (problem != NULL)
		refuse_bytes("trail", problem, sqlstate);
	return trail;
}

static Trail
trail_argument(FunctionCallInfo fcinfo, int arg)
{
	return valid_trail(PG_GETARG_DATUM(arg), ERRCODE_DATA_CORRUPTED);
}

static void
append_events(EventList *list, const Trail *trail, size_t begin, size_t end)
{
	event_list_reserve(list, end - begin);
	for (size_t i = begin; i < end; i++)
		list->events[list->count++] = (Event){trail_time(trail, i), {trail_code(trail, i)}};
}

/* Sorts the events in place. */
static Datum
make_trail(Event *events, size_t count)
{
	Trail planned;

	events_sort(events, count);
	for (size_t begin = 0, end = 0; begin < count; begin = end)
	{
		while (end < count && events[end].at == events[begin].at)
			end++;
		if (end - begin > 1)
			sort_by_code(events + begin, end - begin);
	}

	bytea *value = new_value("trail", trail_plan(events, count, &planned));

	trail_encode(&planned, events, (uint8 *) VARDATA(value));
	return PointerGetDatum(value);
}

PG_FUNCTION_INFO_V1(trail_in);
Datum
trail_in(PG_FUNCTION_ARGS)
{
	const char *input = PG_GETARG_CSTRING(0);
	Cursor text = {input, input + strlen(input)};
	Event *events =
		MemoryContextAllocHuge(CurrentMemoryContext, most_list_elements(text) * sizeof(Event));
	size_t count;
	const char *problem = trail_parse(&text, events, &count);

	if (problem != NULL)
		refuse_text("trail", problem, text);
	return make_trail(events, count);
}

PG_FUNCTION_INFO_V1(trail_out);
Datum
trail_out(PG_FUNCTION_ARGS)
{
	Trail trail = trail_argument(fcinfo, 0);
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoChar(&out, '{');
	for (size_t i = 0; i < trail.count; i++)
	{
		char element[TIME_TEXT_SIZE + MAXINT8LEN + 3] = ",";
		char *end = print_time(element + (i > 0), trail_time(&trail, i), DAY_FORMAT_ISO);

		*end++ = '=';
		end += pg_lltoa(trail_code(&trail, i), end);
		appendBinaryStringInfo(&out, element, (int) (end - element));
		CHECK_FOR_INTERRUPTS();
	}
	appendStringInfoChar(&out, '}');
	PG_RETURN_CSTRING(out.data);
}

PG_FUNCTION_INFO_V1(trail_recv);
Datum
trail_recv(PG_FUNCTION_ARGS)
{
	Datum value = PointerGetDatum(receive_value("trail", (StringInfo) PG_GETARG_POINTER(0)));

	valid_trail(value, ERRCODE_INVALID_BINARY_REPRESENTATION);
	return value;
}

PG_FUNCTION_INFO_V1(trail_length);
Datum
trail_length(PG_FUNCTION_ARGS)
{
	Trail trail;

	open_trail_value(PG_GETARG_DATUM(0), &trail, ERRCODE_DATA_CORRUPTED);
	PG_RETURN_INT32(trail.count);
}

PG_FUNCTION_INFO_V1(trail_events);
Datum
trail_events(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;

	if (SRF_IS_FIRSTCALL())
	{
		call = SRF_FIRSTCALL_INIT();

		MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
		Trail *trail = palloc(sizeof(Trail));

		*trail = trail_argument(fcinfo, 0);
		call->user_fctx = trail;
		call->max_calls = trail->count;
		get_call_result_type(fcinfo, NULL, &call->tuple_desc);
		BlessTupleDesc(call->tuple_desc);
		MemoryContextSwitchTo(caller);
	}
	call = SRF_PERCALL_SETUP();
	if (call->call_cntr == call->max_calls)
		SRF_RETURN_DONE(call);

	Datum values[] = {TimestampGetDatum(trail_time(call->user_fctx, call->call_cntr)),
					  Int64GetDatum(trail_code(call->user_fctx, call->call_cntr))};
	bool nulls[] = {false, false};

	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, values, nulls)));
}

PG_FUNCTION_INFO_V1(trail_concat);
Datum
trail_concat(PG_FUNCTION_ARGS)
{
	EventList list;

	if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
		PG_RETURN_NULL();
	event_list_init(&list, CurrentMemoryContext);
	for (int arg = 0; arg < 2; arg++)
	{
		if (PG_ARGISNULL(arg))
			continue;

		Trail trail = trail_argument(fcinfo, arg);

		append_events(&list, &trail, 0, trail.count);
	}
	return make_trail(list.events, list.count);
}

/* The number of events before a time. */
static size_t
events_before(const Trail *trail, Timestamp at)
{
	size_t low = 0, high = trail->count;

	while (low < high)
	{
		size_t middle = low + (high - low) / 2;

		if (trail_time(trail, middle) < at)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static Timestamp
timestamp_bound(Datum bound)
{
	return DatumGetTimestamp(bound);
}

static Timestamp
date_bound(Datum bound)
{
	int overflow;

	return date2timestamp_opt_overflow(DatumGetDateADT(bound), &overflow);
}

static Timestamp
text_bound(Datum bound)
{
	const char *input = TextDatumGetCString(bound);
	Cursor text = {input, input + strlen(input)};
	Timestamp at;

	if (strcmp(input, "infinity") == 0)
		return DT_NOEND;
	if (strcmp(input, "-infinity") == 0)
		return DT_NOBEGIN;
	skip_spaces(&text);
	if (parse_time(&text, &at))
	{
		skip_spaces(&text);
		if (text.next == text.end)
			return at;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
			errmsg("invalid bound of a trail slice: \"%s\"", input),
			errhint("Write it as 2024-09-23 10:30:00, or cast it to timestamp or timestamptz."));
}

static Datum
slice(FunctionCallInfo fcinfo, Timestamp (*read_bound)(Datum))
{
	EventList list;

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();

	Trail trail = trail_argument(fcinfo, 0);
	size_t begin = PG_ARGISNULL(1) ? 0 : events_before(&trail, read_bound(PG_GETARG_DATUM(1)));
	size_t end =
		PG_ARGISNULL(2) ? trail.count : events_before(&trail, read_bound(PG_GETARG_DATUM(2)));

	event_list_init(&list, CurrentMemoryContext);
	append_events(&list, &trail, begin, Max(begin, end));
	return make_trail(list.events, list.count);
}

PG_FUNCTION_INFO_V1(trail_slice_timestamp);
Datum
trail_slice_timestamp(PG_FUNCTION_ARGS)
{
	return slice(fcinfo, timestamp_bound);
}

PG_FUNCTION_INFO_V1(trail_slice_date);
Datum
trail_slice_date(PG_FUNCTION_ARGS)
{
	return slice(fcinfo, date_bound);
}

/* Bare literals come here.  As timestamptz they would be read in the connection's time zone. */
PG_FUNCTION_INFO_V1(trail_slice_text);
Datum
trail_slice_text(PG_FUNCTION_ARGS)
{
	return slice(fcinfo, text_bound);
}

static AggregateCall *
describe(FunctionCallInfo fcinfo)
{
	AggregateCall *call = palloc0(sizeof(AggregateCall));

	call->keeping = KEEP_EVENTS;
	return call;
}

PG_FUNCTION_INFO_V1(trail_add_timestamp);
Datum
trail_add_timestamp(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe);

	if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2))
		event_list_add(&state->events, read_time(PG_GETARG_DATUM(1), TIMESTAMPOID),
					   PG_GETARG_INT64(2));
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(trail_add_date);
Datum
trail_add_date(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe);

	if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2))
	{
		DateADT day = (DateADT) read_time(PG_GETARG_DATUM(1), DATEOID);

		event_list_add(&state->events, date2timestamp_opt_overflow(day, NULL), PG_GETARG_INT64(2));
	}
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(trail_union_add);
Datum
trail_union_add(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe);

	if (!PG_ARGISNULL(1))
	{
		Trail trail = trail_argument(fcinfo, 1);

		append_events(&state->events, &trail, 0, trail.count);
	}
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(trail_final);
Datum
trail_final(PG_FUNCTION_ARGS)
{
	AggregateState *state = (AggregateState *) PG_GETARG_POINTER(0);
	Event none;

	return PG_ARGISNULL(0) ? make_trail(&none, 0)
						   : make_trail(state->events.events, state->events.count);
}
