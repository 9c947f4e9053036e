/* Keeps the settings that a table was defined with, and puts them back for a call. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "catalog/access.h"
#include "catalog/definition.h"

enum
{
	COLUMN_TARGET,
	COLUMN_KIND,
	COLUMN_TIME_ZONE,
	COLUMN_DATE_ORDER,
	COLUMN_SEARCH_PATH
};

/* For a table with no definition, returns false and the connection's settings. */
bool
definition_find(Oid target, Definition *definition)
{
	CatalogRow row;
	char *zone;

	*definition = (Definition){.target = target};
	if (!catalog_find("definitions", target, &row))
	{
		definition->zone = session_timezone;
		definition->date_order = current_date_order();
		definition->search_path = current_search_path();
		return false;
	}
	zone = catalog_get_text(&row, COLUMN_TIME_ZONE);
	definition->kind = catalog_get_text(&row, COLUMN_KIND);
	definition->zone = pg_tzset(zone);
	definition->date_order = catalog_get_text(&row, COLUMN_DATE_ORDER);
	definition->search_path = catalog_get_text(&row, COLUMN_SEARCH_PATH);
	if (definition->zone == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" was defined in time zone \"%s\", which this server does not know",
					   get_rel_name(target), zone));
	return true;
}

/* "definer" names the function to suggest if the table has no definition. */
void
definition_require(Oid target, const char *kind, const char *definer, Definition *definition)
{
	definition_find(target, definition);
	if (definition->kind == NULL || strcmp(definition->kind, kind) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" is not defined as a %s", get_rel_name(target), kind),
				definition->kind ? errdetail("It is a %s.", definition->kind)
								 : errhint("Call %s first.", definer));
}

/*
 * The first definition of a table fixes its time zone and date order.  One with a kind
 * also takes the current search path.  The caller owns the table and has locked it.
 */
void
definition_store(Oid target, const char *kind, Definition *definition)
{
	CatalogRow row = {.values[COLUMN_TARGET] = ObjectIdGetDatum(target)};

	if (definition_find(target, definition) && kind == NULL)
		return;
	if (kind != NULL && definition->kind != NULL && strcmp(definition->kind, kind) != 0)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("\"%s\" is already defined as a %s", get_rel_name(target), definition->kind),
				errhint("Call warehouse_forget first to make it a %s.", kind));
	definition->kind = kind ? pstrdup(kind) : NULL;
	definition->search_path = current_search_path();

	catalog_set_text(&row, COLUMN_KIND, definition->kind);
	catalog_set_text(&row, COLUMN_TIME_ZONE, pg_get_timezone_name(definition->zone));
	catalog_set_text(&row, COLUMN_DATE_ORDER, definition->date_order);
	catalog_set_text(&row, COLUMN_SEARCH_PATH, definition->search_path);
	catalog_store("definitions", &row);
}

/*
 * Fixes every setting that changes what a query or a cast gives, until
 * definition_leave() or an error.
 */
int
definition_enter(const Definition *definition)
{
	int level = NewGUCNestLevel();

	setting_override("search_path", definition->search_path);
	if (definition->zone != session_timezone)
		setting_override("timezone", pg_get_timezone_name(definition->zone));
	if (DateStyle != USE_ISO_DATES || strcmp(current_date_order(), definition->date_order) != 0)
		setting_override("datestyle", psprintf("ISO, %s", definition->date_order));
	setting_override("intervalstyle", "postgres");
	setting_override("extra_float_digits", "1");
	setting_override("bytea_output", "hex");
	setting_override("standard_conforming_strings", "on");
	return level;
}

void
definition_leave(int level)
{
	AtEOXact_GUC(true, level);
}
