/*
 * The functions that make, amend and remove calendars.
 *
 * Each takes the writers' lock before it reads the definitions, so what it checks (the owner, that
 * no bases form a circle, that a dropped calendar is no one's base) still holds at commit.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"

#include "calendar/owner.h"
#include "calendar/store.h"
#include "calendar/tables.h"
#include "day/day.h"
#include "table/arguments.h"
#include "table/relation.h"

PG_FUNCTION_INFO_V1(calendar_define);
PG_FUNCTION_INFO_V1(calendar_set);
PG_FUNCTION_INFO_V1(calendar_unset);
PG_FUNCTION_INFO_V1(calendar_drop);
PG_FUNCTION_INFO_V1(fiscal_define);
PG_FUNCTION_INFO_V1(fiscal_drop);
PG_FUNCTION_INFO_V1(calendar_publish);

/* Returns the latest definitions, which no one else can change before this transaction ends. */
static List *
begin_change(const char *function, List *(*read)(Snapshot))
{
	PreventCommandIfReadOnly(function);
	PreventCommandIfParallelMode(function);
	require_read_committed(function);
	calendar_tables_lock();
	return read(SnapshotSelf);
}

static int
required_choice(FunctionCallInfo fcinfo, int argument, const char *parameter,
				const char *const *choices, int count)
{
	return parse_choice(parameter, argument_require_text(fcinfo, argument, parameter), choices,
						count);
}

static int
required_ordinal(FunctionCallInfo fcinfo, int argument, const char *parameter, int greatest)
{
	int value = DatumGetInt32(argument_require(fcinfo, argument, parameter));

	if (value < 1 || value > greatest)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" must be from 1 to %d, not %d", parameter, greatest, value));
	return value;
}

static CalendarIdentity
new_identity(const char *name)
{
	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("a calendar's name must be 1 to %d bytes long", NAMEDATALEN - 1));
	return identity_make(name, false, GetUserId());
}

static CalendarDefinition *
owned_calendar(List *definitions, const char *name)
{
	CalendarDefinition *definition = calendar_require(definitions, name);

	require_calendar_owner("calendar", &definition->id);
	return definition;
}

static DateADT
reachable_day(FunctionCallInfo fcinfo, int argument, const char *parameter)
{
	DateADT day = DatumGetDateADT(argument_require(fcinfo, argument, parameter));

	day_require_valid(day, parameter);
	if (day < CALENDAR_FIRST_DAY || day > CALENDAR_LAST_DAY)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("a calendar cannot reach %s", day_text(day)),
				errhint("Use a day from %s through %s.", day_text(CALENDAR_FIRST_DAY),
						day_text(CALENDAR_LAST_DAY)));
	return day;
}

static void
set_base(CalendarDefinition *definition, const CalendarDefinition *base)
{
	if (definition->builtin && !(definition->base && strcmp(definition->base, base->id.name) == 0))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot change the base of built-in calendar \"%s\"", definition->id.name),
				errhint("Give your calendar another name."));
	definition->base = base->id.name;
}

/* What is not given stays, so that extending a calendar cannot cost it its base or weekend. */
Datum
calendar_define(PG_FUNCTION_ARGS)
{
	const char *name = argument_require_text(fcinfo, 0, "name");
	List *definitions = begin_change("calendar_define()", store_read_calendars);
	CalendarDefinition *definition = calendar_find(definitions, name);

	if (definition)
		require_calendar_owner("calendar", &definition->id);
	else
	{
		definition = palloc0(sizeof(CalendarDefinition));
		definition->id = new_identity(name);
		definitions = lappend(definitions, definition);
	}

	if (!PG_ARGISNULL(1))
		set_base(definition, calendar_require(definitions, argument_text(fcinfo, 1)));
	if (!PG_ARGISNULL(2))
	{
		definition->has_weekend = true;
		definition->weekend = weekend_from_array(PG_GETARG_ARRAYTYPE_P(2));
	}
	if (!PG_ARGISNULL(3))
	{
		definition->has_known_through = true;
		definition->known_through = reachable_day(fcinfo, 3, "known_through");
	}
	if (!PG_ARGISNULL(4))
	{
		definition->has_known_from = true;
		definition->known_from = reachable_day(fcinfo, 4, "known_from");
	}

	/* This also refuses a circle of bases. */
	DayRange range = calendar_resolve(definitions, definition)->range;

	if (range.last < range.first && (definition->has_known_from || definition->has_known_through))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("calendar \"%s\" would end before it starts", definition->id.name),
				errhint("Give known_from, and a known_through that is no earlier."));
	store_put_calendar(definition);
	PG_RETURN_VOID();
}

Datum
calendar_set(PG_FUNCTION_ARGS)
{
	const char *name = argument_require_text(fcinfo, 0, "calendar");
	CalendarAmendment amendment;

	amendment.day = reachable_day(fcinfo, 1, "day");
	amendment.kind = required_choice(fcinfo, 2, "kind", day_kind_names, DAY_KINDS);
	amendment.name = argument_text(fcinfo, 3);

	List *definitions = begin_change("calendar_set()", store_read_calendars);

	store_put_amendment(owned_calendar(definitions, name)->id.name, &amendment);
	PG_RETURN_VOID();
}

Datum
calendar_unset(PG_FUNCTION_ARGS)
{
	const char *name = argument_require_text(fcinfo, 0, "calendar");
	DateADT day = DatumGetDateADT(argument_require(fcinfo, 1, "day"));
	List *definitions = begin_change("calendar_unset()", store_read_calendars);

	PG_RETURN_BOOL(store_remove_amendment(owned_calendar(definitions, name)->id.name, day));
}

Datum
calendar_drop(PG_FUNCTION_ARGS)
{
	const char *name = argument_require_text(fcinfo, 0, "name");
	List *definitions = begin_change("calendar_drop()", store_read_calendars);
	const CalendarDefinition *definition = owned_calendar(definitions, name);
	ListCell *cell;

	foreach (cell, definitions)
	{
		const CalendarDefinition *other = lfirst(cell);

		if (!definition->builtin && !other->builtin && other->base &&
			strcmp(other->base, definition->id.name) == 0)
			ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg("cannot drop calendar \"%s\" because calendar \"%s\" is based on it",
						   definition->id.name, other->id.name),
					errhint("Drop that calendar first, or give it another base."));
	}
	store_remove_calendar(definition->id.name);
	PG_RETURN_VOID();
}

static FiscalRule
fiscal_rule_from_arguments(FunctionCallInfo fcinfo)
{
	FiscalRule rule = {0};

	rule.pattern = required_choice(fcinfo, 1, "pattern", fiscal_pattern_names, FISCAL_PATTERNS);
	rule.end_month = required_ordinal(fcinfo, 2, "end_month", MONTHS_PER_YEAR);
	rule.end_weekday = required_ordinal(fcinfo, 3, "end_weekday", 7);
	rule.end_rule = required_choice(fcinfo, 4, "end_rule", fiscal_end_rule_names, FISCAL_END_RULES);
	rule.named_by = required_choice(fcinfo, 5, "named_by", fiscal_naming_names, FISCAL_NAMINGS);

	int periods = fiscal_period_count(rule.pattern);

	if (rule.pattern != FISCAL_MONTHS)
		rule.extra_week_period =
			PG_ARGISNULL(6) ? periods : required_ordinal(fcinfo, 6, "extra_week_period", periods);
	else if (!PG_ARGISNULL(6))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a year of months has no extra week"),
				errhint("Leave out extra_week_period, or choose a pattern of weeks."));
	return rule;
}

static void
require_fiscal_owner(const FiscalDefinition *definition)
{
	if (definition->id.built_in)
		ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
				errmsg("cannot change built-in fiscal calendar \"%s\"", definition->id.name),
				errhint("Define one of your own under another name."));
	require_calendar_owner("fiscal calendar", &definition->id);
}

Datum
fiscal_define(PG_FUNCTION_ARGS)
{
	const char *name = argument_require_text(fcinfo, 0, "name");
	FiscalRule rule = fiscal_rule_from_arguments(fcinfo);
	const FiscalDefinition *old =
		identity_find(begin_change("fiscal_define()", store_read_fiscals), name);

	if (old)
		require_fiscal_owner(old);
	store_put_fiscal(&(FiscalDefinition){old ? old->id : new_identity(name), rule});
	PG_RETURN_VOID();
}

Datum
fiscal_drop(PG_FUNCTION_ARGS)
{
	const char *name = argument_require_text(fcinfo, 0, "name");
	const FiscalDefinition *definition =
		fiscal_require(begin_change("fiscal_drop()", store_read_fiscals), name);

	require_fiscal_owner(definition);
	store_remove_fiscal(definition->id.name);
	PG_RETURN_VOID();
}

/* For calendars that were changed before the cluster had workers.  It changes none. */
Datum
calendar_publish(PG_FUNCTION_ARGS)
{
	begin_change("calendar_publish()", store_read_calendars);
	store_renew_stamp();
	PG_RETURN_VOID();
}
