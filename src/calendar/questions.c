/* The scalar functions, which answer a question about one or two days. */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/builtins.h"

#include "calendar/builtin.h"
#include "calendar/cache.h"
#include "calendar/lunar.h"
#include "day/day.h"
#include "table/arguments.h"

PG_FUNCTION_INFO_V1(is_workday);
PG_FUNCTION_INFO_V1(day_kind);
PG_FUNCTION_INFO_V1(holiday_name);
PG_FUNCTION_INFO_V1(add_workdays);
PG_FUNCTION_INFO_V1(workdays_between);
PG_FUNCTION_INFO_V1(fiscal_period);
PG_FUNCTION_INFO_V1(lunar_date);

static int
errdetail_range(const Calendar *calendar)
{
	const Workdays *table = &calendar->table;
	const BuiltinCalendar *estimates = builtin_find(psprintf("%s-ESTIMATED", calendar->ended_by));
	const char *more = estimates ? psprintf("  \"%s\" has estimates.", estimates->name) : "";

	if (table->last_day < table->first_day)
		return errdetail("The calendar has no known day.%s", more);
	return errdetail("The calendar is known from %s through %s.%s", day_text(table->first_day),
					 day_text(table->last_day), more);
}

static int
errhint_extend(const Calendar *calendar, bool forward)
{
	return errhint(
		"Add the %s holidays with calendar_set(), then call calendar_define(%s, %s => ...).",
		forward ? "later" : "missing",
		quote_literal_cstr(forward ? calendar->ended_by : calendar->name),
		forward ? "known_through" : "known_from");
}

static pg_noinline void
refuse_day(const Calendar *calendar, DateADT day)
{
	if (!DATE_NOT_FINITE(day))
		day_require_valid(day, "day");
	ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			errmsg("day %s is outside calendar \"%s\"", day_text(day), calendar->name),
			errdetail_range(calendar),
			DATE_NOT_FINITE(day) || day == LAST_DAY
				? errhint("Replace an open end with a real day, or with NULL.")
				: errhint_extend(calendar, day > calendar->table.last_day));
}

static inline const DayEntry *
known_day(const Calendar *calendar, DateADT day)
{
	if (unlikely(!workdays_cover(&calendar->table, day)))
		refuse_day(calendar, day);
	return workdays_entry(&calendar->table, day);
}

Datum
is_workday(PG_FUNCTION_ARGS)
{
	const Calendar *calendar = calendar_argument(fcinfo, 1);

	PG_RETURN_BOOL(kind_is_worked(known_day(calendar, PG_GETARG_DATEADT(0))->kind));
}

Datum
day_kind(PG_FUNCTION_ARGS)
{
	const Calendar *calendar = calendar_argument(fcinfo, 1);

	return CStringGetTextDatum(day_kind_names[known_day(calendar, PG_GETARG_DATEADT(0))->kind]);
}

Datum
holiday_name(PG_FUNCTION_ARGS)
{
	const Calendar *calendar = calendar_argument(fcinfo, 1);
	const char *name = calendar_day_name(calendar, known_day(calendar, PG_GETARG_DATEADT(0)));

	if (!name)
		PG_RETURN_NULL();
	return CStringGetTextDatum(name);
}

Datum
add_workdays(PG_FUNCTION_ARGS)
{
	DateADT day = PG_GETARG_DATEADT(0);
	int32 n = PG_GETARG_INT32(1);
	const Calendar *calendar = calendar_argument(fcinfo, 2);

	known_day(calendar, day);

	int64 position = workdays_position(&calendar->table, day, n);

	if (unlikely(position < 0 || position >= calendar->table.workday_count))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("adding %d workdays to %s leads outside calendar \"%s\"", n, day_text(day),
					   calendar->name),
				errdetail_range(calendar),
				llabs(n) > calendar->table.workday_count
					? errhint("Give a smaller number of workdays.")
					: errhint_extend(calendar, position >= 0));
	PG_RETURN_DATEADT(calendar->table.workdays[position]);
}

/* A span leaves out its end, which may therefore be the day after the calendar's last. */
static inline int32
workdays_before(const Calendar *calendar, DateADT day)
{
	if (unlikely(day == calendar->table.last_day + 1))
		return calendar->table.workday_count;
	return known_day(calendar, day)->workdays_before;
}

Datum
workdays_between(PG_FUNCTION_ARGS)
{
	const Calendar *calendar = calendar_argument(fcinfo, 2);
	int32 before_first = workdays_before(calendar, PG_GETARG_DATEADT(0));

	PG_RETURN_INT32(workdays_before(calendar, PG_GETARG_DATEADT(1)) - before_first);
}

/*
 * Returns the OUT parameters from a struct that is laid out as their row is: fixed-width fields
 * in the same order.  Copying a prepared header is several times faster than heap_form_tuple().
 */
static pg_attribute_always_inline Datum
row_from_struct(FunctionCallInfo fcinfo, const void *fields, Size size)
{
	const Size header_size = MAXALIGN(SizeofHeapTupleHeader);
	CalendarCallSite *site = calendar_call_site(fcinfo);

	if (unlikely(!site->row))
	{
		Datum zeros[8] = {0};
		bool nulls[8] = {0};
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		site->row = DatumGetPointer(result_row(fcinfo, zeros, nulls));
		MemoryContextSwitchTo(caller);
	}

	char *row = palloc(header_size + size);

	memcpy(row, site->row, header_size);
	memcpy(row + header_size, fields, size);
	return PointerGetDatum(row);
}

Datum
fiscal_period(PG_FUNCTION_ARGS)
{
	DateADT day = PG_GETARG_DATEADT(0);
	const FiscalRule *rule = fiscal_argument(fcinfo, 1);
	FiscalPeriod fiscal;

	day_require_valid(day, "day");
	fiscal_locate(rule, day, &fiscal);
	return row_from_struct(fcinfo, &fiscal, sizeof(fiscal));
}

Datum
lunar_date(PG_FUNCTION_ARGS)
{
	DateADT day = PG_GETARG_DATEADT(0);
	LunarDate lunar;

	day_require_valid(day, "day");
	if (!lunar_from_day(day, &lunar))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("day %s is outside the lunar calendar", day_text(day)),
				errhint("Use a day from %s through %s.", day_text(LUNAR_FIRST_DAY),
						day_text(LUNAR_LAST_DAY)));
	return row_from_struct(fcinfo, &lunar, offsetof(LunarDate, is_leap) + sizeof(bool));
}
