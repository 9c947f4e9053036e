/* One pass over some days of the source.  It knows nothing of guards or the ledger. */
#ifndef WAREHOUSE_ZIPPER_SPLICE_H
#define WAREHOUSE_ZIPPER_SPLICE_H

#include "table/day_tally.h"
#include "zipper/source.h"

/* A row this far ahead of its day is a wrong clock, and must not widen every later read. */
#define MAX_DAYS_AHEAD 30

typedef struct SpliceRequest
{
	List *ranges;		/* the DayRanges to read, in order */
	List *held_days;	/* not to be read even for a late row's sake */
	List *settled_days; /* in the ranges, but unchanged: only other days' keys need their rows */
	List *
		retracted; /* DayRanges in which a stored start or end stays only if a row gives it again */

	/* For snapshots. */
	bool closes_missing; /* a key with no row is absent */
	List *empty_days;	 /* count as snapshots even with no rows; an integer list */
	DateADT holds_until; /* the next merged day, or DATEVAL_NOEND */
} SpliceRequest;

typedef struct SpliceDay
{
	DayTally tally;
	int64 inserted;
	int64 changed;
	int64 deleted;
	int64 absent;	 /* those of the deleted that had no row */
	int64 open_keys; /* that a snapshot found in the table */
} SpliceDay;

typedef struct SpliceResult
{
	List *days;			  /* SpliceDays, with any that were read for a late row's sake */
	DateADT changed_from; /* the first day whose answer differs, or DATEVAL_NOEND */
	int days_ahead;
} SpliceResult;

extern SpliceResult splice_days(Source *source, const SpliceRequest *request);
extern List *splice_survey(Source *source, List *ranges);

#endif
