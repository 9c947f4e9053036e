/*
 * Runs work as a table's owner, in a subtransaction.
 *
 * Even analyzing or planning a query can call its author's functions, so all
 * that touches stored SQL goes through here.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "citus/shards.h"
#include "table/as_owner.h"
#include "table/query.h"

/* InvalidOid if the table is gone. */
Oid
owner_of(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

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

static bool
work_restricted(const Definition *definition, OwnerWork work, void *state)
{
	Oid owner = owner_of(definition->target);
	Caller caller;
	bool keep;

	if (!OidIsValid(owner))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the table was dropped"));
	caller = become_role(owner);
	definition_enter(definition);
	snapshot_push_fresh();
	shards_share_settings();

	keep = work(state);

	become_caller(caller);
	shards_share_settings();
	PopActiveSnapshot();
	return keep;
}

/*
 * Returns the error that the work raised, or NULL; a cancellation is raised
 * again.  The work allocates in the caller's memory context.
 */
ErrorData *
run_as_owner(const Definition *definition, OwnerWork work, void *state)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner resources = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		if (work_restricted(definition, work, state))
			ReleaseCurrentSubTransaction();
		else
			RollbackAndReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = resources;

	if (error != NULL && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	return error;
}
