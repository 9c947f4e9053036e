/* Who may change a calendar. */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
#include "utils/rel.h"

#include "calendar/owner.h"
#include "calendar/store.h"
#include "calendar/tables.h"
#include "compat.h"

PG_FUNCTION_INFO_V1(calendar_owner_in);
PG_FUNCTION_INFO_V1(calendar_owner_out);
PG_FUNCTION_INFO_V1(calendar_owner_recv);
PG_FUNCTION_INFO_V1(calendar_owner_send);
PG_FUNCTION_INFO_V1(calendar_rows_changing);

/* The database's owner counts too, since pg_upgrade and pg_restore forget the extension's. */
static bool
is_administrator(void)
{
	return has_privs_of_role(GetUserId(), ROLE_PG_DATABASE_OWNER) ||
		   object_ownercheck_extension(get_extension_oid("warehouse", false), GetUserId());
}

/*
 * Administrators may change every calendar.  A restore with --no-owner hands
 * them the tables, but a calendar's owner is data, and stays as it was.
 */
void
require_calendar_owner(const char *noun, const CalendarIdentity *id)
{
	const char *owner = GetUserNameFromId(id->owner, true);

	if ((owner && has_privs_of_role(GetUserId(), id->owner)) || is_administrator())
		return;
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("must be owner of %s \"%s\"", noun, id->name),
			owner ? errdetail("It belongs to role \"%s\".", owner)
				  : errdetail("It belongs to the owners of the database and of the extension."),
			errhint("Define one of your own under another name."));
}

Datum
calendar_owner_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_OID(get_role_oid(PG_GETARG_CSTRING(0), true));
}

Datum
calendar_owner_out(PG_FUNCTION_ARGS)
{
	char *name = GetUserNameFromId(PG_GETARG_OID(0), true);

	PG_RETURN_CSTRING(name ? name : pstrdup(""));
}

/* The binary form is the name too, since an OID means nothing on another server. */
Datum
calendar_owner_recv(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(calendar_owner_in, cstring_recv(fcinfo));
}

Datum
calendar_owner_send(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(cstring_send, calendar_owner_out(fcinfo));
}

/* Fires for writes that bypass the functions: a restore, or replication. */
Datum
calendar_rows_changing(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		elog(ERROR, "calendar_rows_changing() was not called as a trigger");

	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!is_administrator())
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for table %s", RelationGetRelationName(trigger->tg_relation)),
			errhint("Use calendar_define(), calendar_set() or fiscal_define()."));
	calendar_tables_lock();
	store_renew_stamp();
	return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple
																	  : trigger->tg_trigtuple);
}
