/* The set-returning functions: the date dimension, and the list of calendars. */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "calendar/cache.h"
#include "calendar/lunar.h"
#include "calendar/store.h"
#include "day/civil.h"
#include "day/day.h"

PG_FUNCTION_INFO_V1(calendar_days);
PG_FUNCTION_INFO_V1(calendar_list);

#define CALENDAR_DAY_COLUMNS 32

/* A row that is filled from left to right. */
typedef struct CalendarRow
{
	int filled;
	Datum values[CALENDAR_DAY_COLUMNS];
	bool nulls[CALENDAR_DAY_COLUMNS];
} CalendarRow;

static void
add_value(CalendarRow *row, Datum value)
{
	row->nulls[row->filled] = false;
	row->values[row->filled++] = value;
}

static void
add_nulls(CalendarRow *row, int count)
{
	while (count-- > 0)
		row->nulls[row->filled++] = true;
}

static void
add_integer(CalendarRow *row, int32 value)
{
	add_value(row, Int32GetDatum(value));
}

static void
add_span(CalendarRow *row, DateADT first, DateADT last)
{
	add_value(row, DateADTGetDatum(first));
	add_value(row, DateADTGetDatum(last));
}

static void
add_text(CalendarRow *row, const char *value)
{
	if (value)
		add_value(row, CStringGetTextDatum(value));
	else
		add_nulls(row, 1);
}

static void
emit(FunctionCallInfo fcinfo, CalendarRow *row)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	if (row->filled != result->setDesc->natts)
		elog(ERROR, "the function's result type has been altered");
	tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
	row->filled = 0;
}

static void
add_civil_columns(CalendarRow *row, DateADT day)
{
	int year, month, day_of_month;

	j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);

	int quarter = (month + 2) / 3;
	DateADT monday = day - iso_weekday(day) + 1;

	add_value(row, DateADTGetDatum(day));
	add_integer(row, day_to_id(day));
	add_integer(row, year);
	add_integer(row, quarter);
	add_integer(row, month);
	add_integer(row, day_of_month);
	add_integer(row, day - month_start(year, 1) + 1);
	add_integer(row, date2isoyear(year, month, day_of_month));
	add_integer(row, date2isoweek(year, month, day_of_month));
	add_integer(row, iso_weekday(day));
	add_span(row, monday, monday + 6);
	add_span(row, month_start(year, month), month_start(year, month + 1) - 1);
	add_span(row, month_start(year, quarter * 3 - 2), month_start(year, quarter * 3 + 1) - 1);
}

static void
add_holiday_columns(CalendarRow *row, DateADT day, const Calendar *calendar)
{
	if (!calendar || !workdays_cover(&calendar->table, day))
	{
		add_nulls(row, 4);
		return;
	}

	const DayEntry *entry = workdays_entry(&calendar->table, day);

	add_text(row, day_kind_names[entry->kind]);
	add_value(row, BoolGetDatum(kind_is_worked(entry->kind)));
	add_text(row, calendar_day_name(calendar, entry));
	add_integer(row, entry->workdays_before + 1);
}

static void
add_fiscal_columns(CalendarRow *row, DateADT day, const FiscalRule *rule)
{
	FiscalPeriod fiscal;

	if (!rule)
	{
		add_nulls(row, 8);
		return;
	}
	fiscal_locate(rule, day, &fiscal);
	add_integer(row, fiscal.year);
	add_integer(row, fiscal.quarter);
	add_integer(row, fiscal.period);
	add_integer(row, fiscal.week);
	add_span(row, fiscal.year_start, fiscal.year_end);
	add_span(row, fiscal.period_start, fiscal.period_end);
}

static void
add_lunar_columns(CalendarRow *row, DateADT day)
{
	LunarDate lunar;

	if (!lunar_from_day(day, &lunar))
	{
		add_nulls(row, 4);
		return;
	}
	add_integer(row, lunar.year);
	add_integer(row, lunar.month);
	add_integer(row, lunar.day_of_month);
	add_value(row, BoolGetDatum(lunar.is_leap));
}

Datum
calendar_days(PG_FUNCTION_ARGS)
{
	InitMaterializedSRF(fcinfo, 0);
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		PG_RETURN_VOID();

	DateADT first = PG_GETARG_DATEADT(0);
	DateADT last = PG_GETARG_DATEADT(1);
	const Calendar *calendar = PG_ARGISNULL(2) ? NULL : calendar_named(PG_GETARG_DATUM(2));
	const FiscalRule *rule = PG_ARGISNULL(3) ? NULL : fiscal_named(PG_GETARG_DATUM(3));
	CalendarRow row = {0};

	day_require_valid(first, "first");
	day_require_valid(last, "last");

	MemoryContext row_context =
		AllocSetContextCreate(CurrentMemoryContext, "calendar day", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(row_context);

	for (DateADT day = first; day <= last; day++)
	{
		CHECK_FOR_INTERRUPTS();
		add_civil_columns(&row, day);
		add_holiday_columns(&row, day, calendar);
		add_fiscal_columns(&row, day, rule);
		add_lunar_columns(&row, day);
		emit(fcinfo, &row);
		MemoryContextReset(row_context);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(row_context);
	PG_RETURN_VOID();
}

static void
emit_calendar(FunctionCallInfo fcinfo, List *stored, const CalendarDefinition *definition)
{
	const ResolvedCalendar *resolved = calendar_resolve(stored, definition);
	Weekend latest = resolved->weekends.eras[resolved->weekends.count - 1].weekend;
	CalendarRow row = {0};

	CHECK_FOR_INTERRUPTS();
	add_text(&row, definition->id.name);
	add_text(&row, definition->base);
	add_value(&row, PointerGetDatum(weekend_to_array(latest)));
	if (resolved->range.first <= resolved->range.last)
		add_span(&row, resolved->range.first, resolved->range.last);
	else
		add_nulls(&row, 2);
	add_value(&row, BoolGetDatum(definition->id.built_in));
	add_text(&row, GetUserNameFromId(definition->id.owner, true));
	emit(fcinfo, &row);
}

Datum
calendar_list(PG_FUNCTION_ARGS)
{
	List *stored = store_read_calendars(GetActiveSnapshot());
	ListCell *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach (cell, stored)
		emit_calendar(fcinfo, stored, lfirst(cell));
	for (int i = 0; i < builtin_calendar_count; i++)
	{
		if (!identity_find(stored, builtin_calendars[i].name))
			emit_calendar(fcinfo, stored, calendar_from_builtin(&builtin_calendars[i]));
	}
	PG_RETURN_VOID();
}
