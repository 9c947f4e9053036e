/* What defines a calendar, and how names and bases are resolved. */
#ifndef WAREHOUSE_CALENDAR_DEFINITION_H
#define WAREHOUSE_CALENDAR_DEFINITION_H

#include "nodes/pg_list.h"
#include "utils/array.h"

#include "calendar/builtin.h"
#include "calendar/fiscal.h"

/* 1970-01-01 to 2199-12-31 holds every range.  Without a base it ends on 2099-12-31 unless told. */
#define CALENDAR_FIRST_DAY (-10957)
#define CALENDAR_DEFAULT_LAST_DAY 36524
#define CALENDAR_LAST_DAY 73048

/* The first member of both kinds of definition. */
typedef struct Identity
{
	const char *name;
	const char *folded_name;
	bool built_in;
	Oid owner; /* invalid if built in, or if the role is gone */
} Identity;

typedef struct CalendarDefinition
{
	Identity id;
	const BuiltinCalendar *builtin;
	const char *base;
	bool has_weekend;
	Weekend weekend;
	bool has_known_through;
	DateADT known_through;
} CalendarDefinition;

typedef struct FiscalDefinition
{
	Identity id;
	FiscalRule rule;
} FiscalDefinition;

typedef struct Amendment
{
	DateADT day;
	DayKind kind;
	char *name;
} Amendment;

/* A calendar with what it inherits filled in. */
typedef struct ResolvedCalendar
{
	const CalendarDefinition *definition;
	const struct ResolvedCalendar *base;
	Weekend weekend;
	DateADT first_day;
	DateADT last_day;
	const char *ended_by; /* the calendar to extend, for a later last_day */
} ResolvedCalendar;

extern Identity identity_make(const char *name, bool built_in, Oid owner);

/* These take a list of either kind of definition.  Letter case is ignored. */
extern void *identity_find(List *definitions, const char *name);
extern CalendarDefinition *calendar_require(List *definitions, const char *name);
extern FiscalDefinition *fiscal_require(List *definitions, const char *name);

/* Each completes a list of stored definitions with the built-in ones. */
extern List *with_builtin_calendars(List *stored);
extern List *with_builtin_fiscals(List *stored);

extern ResolvedCalendar *calendar_resolve(List *definitions, const CalendarDefinition *definition);

extern Weekend weekend_from_array(ArrayType *weekdays);
extern ArrayType *weekend_to_array(Weekend weekend);

/* The word's position among the choices, or an error that lists them. */
extern int parse_choice(const char *parameter, const char *word, const char *const *choices,
						int count);

#endif
