/*
 * A "pass" reads some days of the source, and splices their rows into the
 * histories of their keys.  It knows nothing of guards, receipts or the ledger,
 * so it runs beside a shard just as it does on a whole table.
 */
#ifndef WAREHOUSE_ZIPPER_PASS_H
#define WAREHOUSE_ZIPPER_PASS_H

#include "zipper/day_keys.h"
#include "zipper/moment.h"

typedef enum DayRole
{
	DAY_SETTLED, /* merged already, and read again only where a changed day needs it */
	DAY_CHANGED
} DayRole;

typedef struct PassDay
{
	DateADT day;
	int role;
	Moment latest; /* of a settled day's rows */
} PassDay;

typedef struct PassRequest
{
	List *days;		  /* PassDays, in order.  Rows of any other day are left alone. */
	bool only_census; /* they are read for their keys, and nothing is spliced */

	/* MomentRanges. */
	List *retracted; /* a stored start or end in these stays only if a row gives it again */
	List *gone;		 /* rows that were read for these may no longer be in the source */

	Moment adopted_before; /* earlier versions need not have come from rows that can be read */
	Moment read_through;   /* no row that was merged before is later */
	bool whole_past;	   /* a changed key needs all its rows, not only the later ones */
	bool rows_move_on;	   /* the source has only the newest row of each key */

	/* For snapshots. */
	bool closes_missing;	   /* a key with no row is absent */
	DateADT previous_snapshot; /* the one before the first of the days, or DATEVAL_NOBEGIN */
	DateADT first_changed;	   /* with whole_past: earlier days are as they were merged */
	DateADT next_snapshot;	   /* the merged one after the last of the days, or DATEVAL_NOEND */
} PassRequest;

/* What a day's rows did.  Every field after the tally is a count, so shards' add up. */
typedef struct DayCounts
{
	DayTally tally;
	int64 inserted;
	int64 changed;
	int64 deleted;
	int64 absent;	 /* those of the deleted that had no row */
	int64 open_keys; /* that a snapshot found in the table */
} DayCounts;

/* A row further ahead of its day than this has a wrong clock. */
#define MAX_DAYS_AHEAD 30

/* Where the moments of a day's rows lie.  At instant grain that may be outside the day. */
typedef struct DaySpan
{
	DateADT day;
	Moment earliest;
	Moment latest;
	Moment latest_credible; /* but for rows with a wrong clock */
} DaySpan;

typedef struct PassResult
{
	List *days;			 /* DayCounts, for the days that were read */
	List *spans;		 /* DaySpans of the changed days, in a change log at instant grain */
	KeyCensus census;	 /* of the days that were read whole */
	Moment inexact_from; /* where rows that have gone might have given another history */
} PassResult;

extern PassRequest pass_request(void);
extern PassDay *pass_add_day(PassRequest *request, DateADT day, DayRole role);
extern Moment pass_retracted_from(const PassRequest *request);
extern void day_spans_add(List **spans, const DaySpan *span);

extern void wire_pass_request(Wire *wire, PassRequest *request);

/* Reading adds to the result, so the replies of all shards sum up in it. */
extern void wire_pass_result(Wire *wire, PassResult *result);

#endif
