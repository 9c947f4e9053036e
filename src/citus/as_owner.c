/*
 * Runs work as a table's owner, in a subtransaction.
 *
 * Even analyzing or planning a query can call its author's functions, so all
 * that touches stored SQL goes through here.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "citus/as_owner.h"
#include "citus/shards.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/session.h"

/* An error leaves the role and the settings for the subtransaction's rollback to restore. */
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
