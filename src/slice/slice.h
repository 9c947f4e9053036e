/*
 * What a table holds for each day.
 *
 * A "slicing" is a way to cut a table into days, and a "slice" is one day of
 * it.  A "survey" finds the count and fingerprint of each slice.
 */
#ifndef WAREHOUSE_SLICE_H
#define WAREHOUSE_SLICE_H

#include "nodes/pg_list.h"

#include "day/day.h"
#include "table/fingerprint.h"

/* The rows whose day is NULL or unreadable; all rows, if there is no day column. */
#define NO_DAY_SLICE DATEVAL_NOBEGIN

typedef struct Slicing
{
	Oid table;				/* of any kind that a query can read */
	const char *day_column; /* NULL: one slice, whichever days are asked for */
	pg_tz *zone;			/* the reader's */
	List *columns;			/* the names that the reader uses, in any order; NIL only counts */

	/*
	 * For a zipper's history.  A version counts, without its end, on its first
	 * day, and once more with its end on the day on which it was closed.  An end
	 * that is NULL, unreadable or not before open_day is open.
	 */
	const char *end_column;
	bool end_is_included;
	DateADT open_day;

	/* A view that the reader sees the table through, and whose settings hold for it; or InvalidOid.
	 */
	Oid defined_view;

	/* Keeps a reader's second set of receipts for a column apart, if it has no end column. */
	const char *purpose;

	/* Receipts that were taken while a column had another type compare only by count. */
	bool is_tied_to_types;
} Slicing;

/* It begins as a DayTally does, so day_tally_find() works on lists of these. */
typedef struct Slice
{
	DateADT day;
	int64 rows;
	Fingerprint fingerprint;

	/* The rest is evidence for verdicts.  Zeroes mean that there is none. */
	int64 earliest; /* the first time, if the day column has times; or the least undated integer */
	DayRange home;	/* where its rows lie among the days that the table's ledger speaks of */

	/* Transaction IDs, which compare only between slices of the same origin. */
	uint64 newest_xid; /* the last that brought it a row */
	uint64 horizon;	   /* any row that it lacks will come from this one or a later one */
	uint64 origin;
} Slice;

/*
 * The Slices that have rows, in order of day, under the active snapshot and the
 * current role's rights.  NO_DAY_SLICE is among the days if they are open at the start.
 *
 * Push the snapshot with snapshot_push_fresh(), and read rows only after the
 * survey: if the table was reloaded since, the survey replaces it with a newer one.
 * Partitions stay locked only if the survey had to start over, or to run a query.
 *
 * With "remember" it stores proofs that spare the next survey most of its
 * reading, where the transaction may write.  It never waits to do so.
 */
extern List *slices_survey(const Slicing *slicing, DayRange days, bool remember);

/*
 * The last day up to "through" that has rows, or NO_DAY_SLICE.  It stores nothing,
 * so give it a reader's slicing, for which there are proofs.
 */
extern DateADT slices_newest_day(const Slicing *slicing, DateADT through);

#endif
