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
typedef struct CalendarIdentity
{
	const char *name;
	const char *folded_name;
	bool built_in;
	Oid owner; /* invalid if built in, or if the role is gone */
} CalendarIdentity;

typedef struct CalendarDefinition
{
	CalendarIdentity id;
	const BuiltinCalendar *builtin;
	bool is_hidden; /* built in, but its name belongs to a user's calendar */
	const char *base;
	bool has_weekend;
	Weekend weekend;
	bool has_known_from;
	DateADT known_from;
	bool has_known_through;
	DateADT known_through;
} CalendarDefinition;

typedef struct FiscalDefinition
{
	CalendarIdentity id;
	FiscalRule rule;
} FiscalDefinition;

typedef struct CalendarAmendment
{
	DateADT day;
	DayKind kind;
	char *name;
} CalendarAmendment;

/* A calendar with what it inherits filled in. */
typedef struct ResolvedCalendar
{
	const CalendarDefinition *definition;
	const struct ResolvedCalendar *base;
	WeekendHistory weekends;
	DayRange range;		  /* empty if it ends before it starts */
	const char *ended_by; /* the calendar to extend, for a later last day */
} ResolvedCalendar;

extern CalendarIdentity identity_make(const char *name, bool built_in, Oid owner);

/* These ignore letter case.  identity_find() takes a list of either kind of definition. */
extern void *identity_find(List *definitions, const char *name);
extern CalendarDefinition *calendar_find(List *stored, const char *name);
extern CalendarDefinition *calendar_require(List *stored, const char *name);
extern FiscalDefinition *fiscal_require(List *definitions, const char *name);

/* Completes a list of stored definitions with the built-in one. */
extern List *with_builtin_fiscals(List *stored);

/* Sets the fields that come from a built-in calendar, which may be NULL. */
extern CalendarDefinition *calendar_attach_builtin(CalendarDefinition *definition,
												   const BuiltinCalendar *builtin);
extern CalendarDefinition *calendar_from_builtin(const BuiltinCalendar *builtin);

extern ResolvedCalendar *calendar_resolve(List *stored, const CalendarDefinition *definition);

extern Weekend weekend_from_array(ArrayType *weekdays);
extern ArrayType *weekend_to_array(Weekend weekend);

/* The word's position among the choices, or an error that lists them. */
extern int parse_choice(const char *parameter, const char *word, const char *const *choices,
						int count);

#endif
