/* Work that may fail without ending the transaction. */
#ifndef WAREHOUSE_SUBTRANSACTION_H
#define WAREHOUSE_SUBTRANSACTION_H

/* Returns whether to keep what it did, and the locks that it took. */
typedef bool (*TentativeWork)(void *state);

/*
 * Returns the error that the work raised, or NULL; a cancellation is raised
 * again.  The work allocates in the caller's memory context.
 */
extern ErrorData *run_in_subtransaction(TentativeWork work, void *state);

#endif
