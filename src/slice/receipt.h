/*
 * What a table has read of its inputs, and what has changed since.
 *
 * A "receipt" is what a reader recorded of a slice when it read it.  A "verdict"
 * says what a difference between slice and receipt means.
 */
#ifndef WAREHOUSE_RECEIPT_H
#define WAREHOUSE_RECEIPT_H

#include "slice/source.h"

/* All but the first are "gone": the slice can no longer give what was read. */
typedef enum Verdict
{
	SLICE_CHANGED, /* new, or differs and is to be followed */
	SLICE_EXPIRED, /* its readers stay fresh */
	SLICE_LOST,	 /* they are kept: it has fewer rows for no known reason, or expired and got rows */
	SLICE_FROZEN /* it differs, and its table has past => 'freeze' */
} Verdict;

/* The last edit that was seen in each ledger of an input.  A view over more shares the places. */
typedef struct EditsSeen
{
	int64 numbers[4];
} EditsSeen;

/* It holds no pointer, so it can be copied, and noted in a later transaction.  It begins as a
 * DayTally does. */
typedef struct SliceChange
{
	DateADT day;
	Verdict verdict; /* the caller may put a gone one in its place before noting it */
	bool corrected;	 /* by a correction, or under 'follow': accumulating readers retract */
	bool deliberate; /* corrected, or rows moved on in an upsert */
	bool is_news;	 /* false if it was gone already, and is as it was then */
	bool is_back;	 /* it was gone, and is CHANGED because it is again as it was read */

	/* It is corrected, but also lacks rows that moved on, which a retraction would take too. */
	bool has_moved_on;

	/* Either says that it stands for less than was read, though it may have as many rows. */
	bool is_diminished; /* by a ledger's word, which is remembered */
	bool is_lighter;	/* by its ingredients; see ingredients.h */
	bool is_summed;		/* each of its rows may stand for many */

	int64 rows_read; /* 0 if it has no receipt */
	int64 rows_now;

	/* For receipts_note(). */
	Slice now;
	EditsSeen seen;
	Verdict judged;	 /* what the verdict was at first */
	bool expired;	 /* it stays so until it has as many rows as were read */
	bool got_rows;	 /* it has rows that arrived after it expired */
	bool is_partial; /* an accumulating reader takes its rows, but had read more */
} SliceChange;

typedef struct Receipts Receipts;

/*
 * Keyed by the reader, the table's name, the day column and the end column.  If
 * they were taken with other columns, their counts compare and their
 * fingerprints start afresh.
 */
extern Receipts *receipts_load(Oid reader, const Slicing *slicing);

/* False if they were never saved: the reader is new or upgraded, or a dump left them out. */
extern bool receipts_exist(const Receipts *receipts);

/* The input's setting, as it holds for the reader. */
extern Past receipts_past(const Receipts *receipts);

/*
 * For zippers and upserts: a slice is CHANGED if it is corrected or rows may have
 * arrived, and else EXPIRED.  But smaller sums would replace whole ones, and can be LOST.
 */
#define COMPARE_ACCUMULATES 1
/* Every difference is CHANGED.  The slices may be made up, and so may the day column. */
#define COMPARE_FOLLOWS_ALL 2
/* Surveys of ingredients may store proofs. */
#define COMPARE_REMEMBERS 4
/* The reader accumulates sums that it makes of the rows. */
#define COMPARE_SUMS_UP 8

/*
 * A SliceChange, in order of day, for every slice among the days that is not as
 * it was read, however long ago it went, and for the empty days that the ledger
 * has as expired.  "now" is a survey of those days under the snapshot that is
 * still active.  Receipts that still hold are brought up to date in passing.
 */
extern List *receipts_compare(Receipts *receipts, List *now, DayRange days, int flags);

/* The days, less those that watch_days leaves alone.  Survey and compare these. */
extern DayRange receipts_watched(const Receipts *receipts, DayRange days);

/* A CHANGED slice becomes the receipt.  A gone one keeps what was read, and what is left. */
extern void receipts_note(Receipts *receipts, const SliceChange *change);

/* It becomes the receipt whatever the verdict: it is forced, or no finished day has read it. */
extern void receipts_take(Receipts *receipts, const SliceChange *change);

/* Those noted as LOST count as EXPIRED until they change again. */
extern void receipts_accept(Receipts *receipts, DateADT through);

/* As if the days were never read. */
extern void receipts_drop(Receipts *receipts, DayRange days);

/* What was read, as Slices. */
extern List *receipts_slices(const Receipts *receipts);

/* The first day of which rows were read, or DATEVAL_NOEND. */
extern DateADT receipts_oldest_day(const Receipts *receipts);

/* Whether receipts_save() has anything to write. */
extern bool receipts_have_news(const Receipts *receipts);

/* Writes only what changed.  The caller has held the reader's lock since before it loaded them. */
extern void receipts_save(Receipts *receipts);

/* The OIDs of the tables that the reader has receipts for. */
extern List *receipts_tables(Oid reader);

/* Deletes all the reader's receipts but for a list of Receipts, and any ingredients'. */
extern void receipts_keep_only(Oid reader, List *kept);

static inline bool
change_stands_for_less(const SliceChange *change)
{
	return change->is_diminished || change->is_lighter;
}

static inline bool
change_has_smaller_sums(const SliceChange *change)
{
	return change->is_summed && change->rows_read > 0 && change_stands_for_less(change);
}

/* Whether the slice's counts do not show what it has lost. */
static inline bool
change_hides_loss(const SliceChange *change)
{
	return change_stands_for_less(change) && change->rows_now >= change->rows_read;
}

/* Why a zipper or topic is kept for a slice that is LOST. */
extern char *merged_loss_describe(const char *source, const SliceChange *change);

/* Does nothing unless the change is news of a loss. */
extern void warn_of_loss(Oid reader, const Slicing *slicing, const SliceChange *change);

#endif
