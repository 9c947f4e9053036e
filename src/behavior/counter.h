/*
 * A counter takes the rows of one user after another, and counts the users.  It knows nothing of
 * where the rows come from.  Counters of different users add up, so processes can share the work.
 */
#ifndef WAREHOUSE_COUNTER_H
#define WAREHOUSE_COUNTER_H

#include "behavior/events.h"

/* Each kind of counter starts with this. */
typedef struct UserCounter
{
	/*
	 * Takes some events of one user, at least one, in any order, and may reorder them.  Unless
	 * they are the user's last, the next call brings more, none of which comes before these by time
	 * and then by the bytes of its label.  The current memory context and the events' details may
	 * be gone after the call.
	 */
	void (*count)(struct UserCounter *counter, Event *events, size_t nevents, bool last);

	/*
	 * "import" adds what another counter of the same question exported.  That comes in parts,
	 * numbered from 0, so that it need not fit in memory.  "export" returns whether more follow.
	 */
	bool (*export)(struct UserCounter *counter, int64 part, StringInfo out);
	void (*import)(struct UserCounter *counter, int64 part, StringInfo in);

	bool latest_first; /* if a user takes several calls, it wants their times to descend instead */
} UserCounter;

#endif
