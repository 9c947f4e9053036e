/* Reads the connection's settings, and changes them or its role for a while. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "table/session.h"

/* A restricted operation can leave no trigger, cursor or temporary object for the caller to run. */
Caller
become_role(Oid role)
{
	Caller caller;

	GetUserIdAndSecContext(&caller.user, &caller.security);
	SetUserIdAndSecContext(role, caller.security | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	caller.settings = NewGUCNestLevel();
	return caller;
}

/* Unlike definition_leave(), this also undoes a SET in the role's functions. */
void
become_caller(Caller caller)
{
	AtEOXact_GUC(false, caller.settings);
	SetUserIdAndSecContext(caller.user, caller.security);
}

/* Lasts until the innermost NewGUCNestLevel() ends, as by definition_leave(). */
void
setting_override(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/* With "$user" resolved, and with nothing able to hide a built-in object. */
char *
current_search_path(void)
{
	StringInfoData path;
	ListCell *cell;

	initStringInfo(&path);
	appendStringInfoString(&path, "pg_catalog");
	foreach (cell, fetch_search_path(false))
	{
		Oid schema = lfirst_oid(cell);
		char *name = get_namespace_name(schema);

		if (name != NULL && schema != PG_CATALOG_NAMESPACE && !isAnyTempNamespace(schema))
			appendStringInfo(&path, ", %s", quote_identifier(name));
	}
	appendStringInfoString(&path, ", pg_temp");
	return path.data;
}

char *
current_date_order(void)
{
	return DateOrder == DATEORDER_DMY ? "DMY" : DateOrder == DATEORDER_MDY ? "MDY" : "YMD";
}
