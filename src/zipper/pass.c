/* Builds the requests and results of passes, and carries them to and from shards. */
#include "postgres.h"

#include "zipper/pass.h"

/* One that reads nothing and changes nothing. */
PassRequest
pass_request(void)
{
	return (PassRequest){
		.adopted_before = MOMENT_FIRST,
		.read_through = MOMENT_FIRST,
		.previous_snapshot = DATEVAL_NOBEGIN,
		.first_changed = DATEVAL_NOBEGIN,
		.next_snapshot = DATEVAL_NOEND,
	};
}

/* A day that is there already takes the new role. */
PassDay *
pass_add_day(PassRequest *request, DateADT day, DayRole role)
{
	PassDay *entry = day_tally_enter(&request->days, day, sizeof(PassDay));

	entry->role = role;
	return entry;
}

/* MOMENT_OPEN if nothing is retracted. */
Moment
pass_retracted_from(const PassRequest *request)
{
	return request->retracted != NIL ? ((MomentRange *) linitial(request->retracted))->first
									 : MOMENT_OPEN;
}

/* Widens the day's span, if the list has one. */
void
day_spans_add(List **spans, const DaySpan *span)
{
	DaySpan *known = day_tally_find(*spans, span->day);

	if (known == NULL)
		*(DaySpan *) day_tally_enter(spans, span->day, sizeof(DaySpan)) = *span;
	else
		*known = (DaySpan){span->day, Min(known->earliest, span->earliest),
						   Max(known->latest, span->latest),
						   Max(known->latest_credible, span->latest_credible)};
}

static int
wire_length(Wire *wire, List *list)
{
	int length = list_length(list);

	wire_int(wire, &length);
	return length;
}

/* The item to write, or a new one to read into. */
static void *
item_at(Wire *wire, List **list, int place, Size size)
{
	if (wire->reading)
		*list = lappend(*list, palloc0(size));
	return list_nth(*list, place);
}

static void
wire_moment_ranges(Wire *wire, List **ranges)
{
	int length = wire_length(wire, *ranges);

	for (int i = 0; i < length; i++)
	{
		MomentRange *range = item_at(wire, ranges, i, sizeof(MomentRange));

		wire_int64(wire, &range->first);
		wire_int64(wire, &range->last);
	}
}

void
wire_pass_request(Wire *wire, PassRequest *request)
{
	int length = wire_length(wire, request->days);
	DateADT before = FIRST_DAY - 1;

	for (int i = 0; i < length; i++)
	{
		PassDay *day = item_at(wire, &request->days, i, sizeof(PassDay));

		wire_day(wire, &day->day);
		wire_int(wire, &day->role);
		wire_int64(wire, &day->latest);
		wire_require(day->day > before && day->day <= LAST_DAY);
		before = day->day;
	}
	wire_bool(wire, &request->only_census);
	wire_moment_ranges(wire, &request->retracted);
	wire_moment_ranges(wire, &request->gone);
	wire_int64(wire, &request->adopted_before);
	wire_int64(wire, &request->read_through);
	wire_bool(wire, &request->whole_past);
	wire_bool(wire, &request->rows_move_on);
	wire_bool(wire, &request->closes_missing);
	wire_day(wire, &request->previous_snapshot);
	wire_day(wire, &request->first_changed);
	wire_day(wire, &request->next_snapshot);
}

void
wire_pass_result(Wire *wire, PassResult *result)
{
	int length = wire_length(wire, result->spans);
	Moment inexact_from = result->inexact_from;

	for (int i = 0; i < length; i++)
	{
		DaySpan span = wire->reading ? (DaySpan){0} : *(DaySpan *) list_nth(result->spans, i);

		wire_day(wire, &span.day);
		wire_int64(wire, &span.earliest);
		wire_int64(wire, &span.latest);
		wire_int64(wire, &span.latest_credible);
		if (wire->reading)
			day_spans_add(&result->spans, &span);
	}
	wire_census(wire, &result->census);
	wire_tallies(wire, &result->days, sizeof(DayCounts));
	wire_int64(wire, &inexact_from);
	result->inexact_from = Min(result->inexact_from, inexact_from);
}
