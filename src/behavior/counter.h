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
	 * Takes some events of one user, in any order, and may reorder them.  Unless they are the
	 * user's last, the next call brings more, none of which is earlier.  The current memory
	 * context may be reset after the call.
	 */
	void (*count)(struct UserCounter *counter, Event *events, size_t nevents, bool last);

	/* "import" adds what another counter of the same question exported. */
	void (*export)(struct UserCounter *counter, StringInfo out);
	void (*import)(struct UserCounter *counter, StringInfo in);
} UserCounter;

#endif
