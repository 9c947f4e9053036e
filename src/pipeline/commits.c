/*
 * The server counts the transactions that end after writing, so that it can
 * reuse snapshots.  While that count moves only by a run's own commits, the run
 * need not look at its inputs again between steps.  A count that moves for
 * another reason, such as a step that is rolled back, only costs that look.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "pipeline/commits.h"

static uint64 own_commits;

uint64
others_commits(void)
{
	return GetLatestSnapshot()->snapXactCompletionCount - own_commits;
}

/* Stays in the current memory context, which must outlive the transaction. */
void
commit_own(bool wait_for_disk)
{
	MemoryContext memory = CurrentMemoryContext;
	bool wrote = TransactionIdIsValid(GetTopTransactionIdIfAny());

	if (wrote && !wait_for_disk)
		set_config_option("synchronous_commit", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
						  true, 0, false);
	SPI_commit();
	own_commits += wrote;
	MemoryContextSwitchTo(memory);
}
