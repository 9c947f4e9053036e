/*
 * What defines a calendar, and how names and bases are resolved.
 *
 * A name means a stored definition if there is one, and else a built-in calendar, whose definition
 * is made on demand.  So a user's calendar keeps its meaning when a later release builds in one of
 * the same name.  The base of a built-in calendar is always built in: GB-ENG does not follow a
 * user's GB, which may itself be based on GB-ENG.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "common/string.h"
#include "miscadmin.h"
#include "utils/formatting.h"

#include "calendar/definition.h"

static const FiscalRule nrf_rule = {.pattern = FISCAL_454,
									.end_month = 1,
									.end_weekday = 6,
									.end_rule = FISCAL_NEAREST,
									.named_by = FISCAL_BY_START,
									.extra_week_period = 12};

/* ASCII goes first, so that IT is still "it" in a Turkish locale. */
static char *
fold_name(const char *name)
{
	char *folded = asc_tolower(name, strlen(name));

	return pg_is_ascii(folded) ? folded
							   : str_tolower(folded, strlen(folded), DEFAULT_COLLATION_OID);
}

CalendarIdentity
identity_make(const char *name, bool built_in, Oid owner)
{
	return (CalendarIdentity){name, fold_name(name), built_in, owner};
}

/* The exact spelling wins: two names may fold alike after a restore into another locale. */
void *
identity_find(List *definitions, const char *name)
{
	const char *folded = fold_name(name);
	CalendarIdentity *found = NULL;
	ListCell *cell;

	foreach (cell, definitions)
	{
		CalendarIdentity *id = lfirst(cell);

		if (strcmp(id->folded_name, folded) == 0 && (!found || strcmp(id->name, name) == 0))
			found = id;
	}
	return found;
}

CalendarDefinition *
calendar_attach_builtin(CalendarDefinition *definition, const BuiltinCalendar *builtin)
{
	definition->builtin = builtin;
	if (builtin)
		definition->base = builtin->base[0] ? builtin->base : NULL;
	return definition;
}

CalendarDefinition *
calendar_from_builtin(const BuiltinCalendar *builtin)
{
	CalendarDefinition *definition = palloc0(sizeof(CalendarDefinition));

	definition->id = identity_make(builtin->name, true, InvalidOid);
	return calendar_attach_builtin(definition, builtin);
}

CalendarDefinition *
calendar_find(List *stored, const char *name)
{
	CalendarDefinition *definition = identity_find(stored, name);
	const BuiltinCalendar *builtin = definition ? NULL : builtin_find(fold_name(name));

	return builtin ? calendar_from_builtin(builtin) : definition;
}

CalendarDefinition *
calendar_require(List *stored, const char *name)
{
	CalendarDefinition *definition = calendar_find(stored, name);

	if (!definition)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("calendar \"%s\" does not exist", name),
			errhint(
				"Choose one from warehouse_catalog.calendars, or make it with calendar_define()."));
	return definition;
}

FiscalDefinition *
fiscal_require(List *definitions, const char *name)
{
	FiscalDefinition *definition = identity_find(definitions, name);

	if (!definition)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("fiscal calendar \"%s\" does not exist", name),
			errhint(
				"Choose NRF or one from warehouse_catalog.fiscal_definitions, or make it with fiscal_define()."));
	return definition;
}

List *
with_builtin_fiscals(List *stored)
{
	FiscalDefinition *nrf = palloc(sizeof(FiscalDefinition));

	*nrf = (FiscalDefinition){identity_make("NRF", true, InvalidOid), nrf_rule};
	return lcons(nrf, stored);
}

static const CalendarDefinition *
base_of(List *stored, const CalendarDefinition *definition)
{
	CalendarDefinition *base = calendar_require(stored, definition->base);

	if (definition->builtin && !base->builtin)
	{
		base = calendar_from_builtin(builtin_find(definition->base));
		base->is_hidden = true;
	}
	return base;
}

/* Starts from the base, then applies what is built in, then what was set in SQL. */
static ResolvedCalendar *
resolve_below(List *stored, const CalendarDefinition *definition, List *derived)
{
	ResolvedCalendar *result = palloc(sizeof(ResolvedCalendar));
	const BuiltinCalendar *builtin = definition->builtin;

	check_stack_depth();
	if (list_member_ptr(derived, definition))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("calendar \"%s\" cannot be based on itself", definition->id.name),
				errdetail("Following its bases leads back to it."));

	if (definition->base)
	{
		ResolvedCalendar *base =
			resolve_below(stored, base_of(stored, definition),
						  lappend(derived, unconstify(CalendarDefinition *, definition)));

		*result = *base;
		result->base = base;
	}
	else
		*result = (ResolvedCalendar){.weekends = CONSTANT_WEEKEND(USUAL_WEEKEND),
									 .range = {CALENDAR_FIRST_DAY, CALENDAR_DEFAULT_LAST_DAY},
									 .ended_by = definition->id.name};
	result->definition = definition;

	if (builtin && builtin->weekends.count > 0)
		result->weekends = builtin->weekends;
	if (builtin && builtin->has_range)
	{
		result->range = builtin->range;
		result->ended_by = definition->id.name;
	}

	if (definition->has_weekend)
		result->weekends = CONSTANT_WEEKEND(definition->weekend);
	if (definition->has_known_from)
		result->range.first = definition->known_from;

	/* Newer built-in data may overtake an extension. */
	if (definition->has_known_through &&
		(!builtin || definition->known_through > result->range.last))
	{
		result->range.last = definition->known_through;
		result->ended_by = definition->id.name;
	}
	return result;
}

ResolvedCalendar *
calendar_resolve(List *stored, const CalendarDefinition *definition)
{
	return resolve_below(stored, definition, NIL);
}

Weekend
weekend_from_array(ArrayType *weekdays)
{
	ArrayIterator iterator = array_create_iterator(weekdays, 0, NULL);
	Weekend weekend = 0;
	Datum value;
	bool is_null;

	while (array_iterate(iterator, &value, &is_null))
	{
		if (is_null || DatumGetInt32(value) < 1 || DatumGetInt32(value) > 7)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("weekend must hold only weekdays from 1 to 7"),
					errhint("Monday is 1 and Sunday is 7."));
		weekend |= WEEKEND_DAY(DatumGetInt32(value));
	}
	if (weekend == WHOLE_WEEK)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("weekend leaves the week with no workday"),
				errhint("List only the weekdays that are not worked, such as '{6,7}'."));
	return weekend;
}

ArrayType *
weekend_to_array(Weekend weekend)
{
	Datum weekdays[7];
	int count = 0;

	for (int weekday = 1; weekday <= 7; weekday++)
	{
		if (weekend & WEEKEND_DAY(weekday))
			weekdays[count++] = Int32GetDatum(weekday);
	}
	return construct_array(weekdays, count, INT4OID, sizeof(int32), true, TYPALIGN_INT);
}

int
parse_choice(const char *parameter, const char *word, const char *const *choices, int count)
{
	StringInfoData list;

	for (int i = 0; i < count; i++)
	{
		if (pg_strcasecmp(word, choices[i]) == 0)
			return i;
	}

	initStringInfo(&list);
	for (int i = 0; i < count; i++)
		appendStringInfo(&list, "%s%s", i == 0 ? "" : i < count - 1 ? ", " : " or ", choices[i]);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown %s \"%s\"", parameter, word), errhint("Use %s.", list.data));
}
