/*
 * Runs work as a table's owner, in a subtransaction.
 *
 * Even analyzing or planning a query can call its author's functions, so all
 * that touches stored SQL goes through here.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "citus/as_owner.h"
#include "citus/shards.h"
#include "table/query.h"
#include "table/relation.h"
#include "table/session.h"

typedef struct OwnerJob
{
	const Definition *definition;
	TentativeWork work;
	void *state;
} OwnerJob;

/* An error leaves the role and the settings for the subtransaction's rollback to restore. */
static bool
work_restricted(void *state)
{
	OwnerJob *job = state;
	Oid owner = owner_of(job->definition->target);
	Caller caller;
	bool keep;

	if (!OidIsValid(owner))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE), errmsg("the table was dropped"));
	caller = become_role(owner);
	definition_enter(job->definition);
	snapshot_push_fresh();
	shards_share_settings();

	keep = job->work(job->state);

	become_caller(caller);
	shards_share_settings();
	PopActiveSnapshot();
	return keep;
}

ErrorData *
run_as_owner(const Definition *definition, TentativeWork work, void *state)
{
	return run_in_subtransaction(work_restricted, &(OwnerJob){definition, work, state});
}
