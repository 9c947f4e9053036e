/* What an input's ledgers, and its other days, say about why a slice differs. */
#ifndef WAREHOUSE_EVIDENCE_H
#define WAREHOUSE_EVIDENCE_H

#include "slice/receipt_book.h"

/* The edits to a slice's home days that its reader has not seen. */
typedef struct UnseenEdits
{
	bool corrected;
	bool overwritten; /* the correction wrote the day, so it is meant even for an expired one */
	bool moved_on;
	bool followed;
	bool remnant; /* and no correction came after that */
	bool summed;  /* the remnant's rows are sums */
	int64 erased; /* at most so many rows */
} UnseenEdits;

typedef struct Evidence Evidence;

/* For one comparison, under the active snapshot.  Most of it is read only when asked for. */
extern Evidence *evidence_begin(const Receipts *receipts, List *now, DayRange days, int flags);

extern EditsSeen evidence_last_edits(const Evidence *evidence);
extern UnseenEdits evidence_edits(Evidence *evidence, const Slice *slice, const EditsSeen *seen);

/* Whether an upsert has ever replaced rows of the slice's home days, seen or not. */
extern bool evidence_of_moving_on(const Evidence *evidence, const Slice *slice);

/* The days compared that the ledger has as expired, as an ascending integer list. */
extern List *evidence_expired_days(Evidence *evidence);

/* Whether the slices are the days that the ledger speaks of. */
extern bool evidence_is_by_home(const Evidence *evidence);

/* These are asked in order of day, of slices that have fewer rows than were read. */
extern bool evidence_of_retention(Evidence *evidence, const Slice *read);
extern bool evidence_of_old_end(Evidence *evidence, const Slice *read, const Slice *now);
extern bool evidence_is_oldest(Evidence *evidence, const Slice *read);

#endif
