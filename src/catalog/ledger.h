/* The ledger: per table and day, when it was built, and why its rows changed. */
#ifndef WAREHOUSE_LEDGER_H
#define WAREHOUSE_LEDGER_H

#include "nodes/pg_list.h"

#include "day/day.h"
#include "table/fingerprint.h"

#define ROWS_UNKNOWN (-1)

typedef struct LedgerDay
{
	DateADT day;
	bool built;
	TimestampTz built_at;
	int64 rows;
	bool has_fingerprint;
	Fingerprint fingerprint;
	bool expired;
	bool passed; /* not built, because a run found nothing to merge */

	DateADT changed_through; /* for ledger_changes_since(): where a change that began here ends */
} LedgerDay;

/* Why a table's rows changed, where one of our own calls knows. */
typedef enum LedgerEditKind
{
	LEDGER_CORRECTION = 'c',   /* the days were replaced on purpose */
	LEDGER_MOVED_ON = 'm',	   /* an upsert replaced rows of the days with those of a later day */
	LEDGER_REPLACED = 'u',	   /* or of the same day, which holds back no later retraction */
	LEDGER_ERASURE = 'e',	   /* a person's rows were deleted */
	LEDGER_REMNANT = 'r',	   /* the days hold less than they did, and not for a correction */
	LEDGER_SMALLER_SUMS = 's', /* the same, and each of their rows may */
	LEDGER_FOLLOWED = 'f'	   /* a table model followed a correction of its inputs */
} LedgerEditKind;

typedef struct LedgerEdit
{
	int64 number; /* rises in order of commit among the edits under one root */
	LedgerEditKind kind;
	Oid table;
	DayRange days;
	int64 rows; /* that an overwrite left in its day, or erasures took; or ROWS_UNKNOWN */
} LedgerEdit;

/* Lists hold LedgerDay pointers. */
extern LedgerDay *ledger_find(Oid target, DateADT day);
extern LedgerDay *ledger_newest_built(Oid target);
extern LedgerDay *ledger_newest_done(Oid target);
extern LedgerDay *ledger_next_built(Oid target, DateADT after);
extern List *ledger_built_days(Oid target, DateADT first, DateADT last);
extern List *ledger_days(Oid target, DateADT first, DateADT last);

extern List *ledger_changes_since(Oid target, int64 change_number);

/*
 * These read with the active snapshot.  A partitioned table and its partitions
 * keep their edits together, under the root.
 */
extern Oid ledger_root(Oid table);
extern int64 ledger_last_edit(Oid root);
extern List *ledger_edits_since(Oid root, int64 number);
extern bool ledger_has_moved_on(Oid root, DayRange days);
extern List *ledger_expired_days(Oid target, DayRange days);

extern void ledger_await(Oid target);
extern void ledger_hold(Oid target);

/* Each of these takes ledger_lock(), which lasts until the transaction ends. */
extern void ledger_lock(Oid target);
extern void ledger_record_built(Oid target, DateADT day, int64 rows,
								const Fingerprint *fingerprint);
extern void ledger_record_passed(Oid target, DateADT day);
extern void ledger_record_overwrite(Oid target, DateADT day, int64 rows);
extern void ledger_record_correction(Oid target, DateADT first, DateADT last);
extern void ledger_record_moved_on(Oid target, DateADT first, DateADT last);
extern void ledger_record_replaced(Oid target, DateADT first, DateADT last);
extern void ledger_record_erasure(Oid target, DayRange days, int64 rows);
extern void ledger_record_remnant(Oid target, DayRange days, bool is_summed);
extern void ledger_record_followed(Oid target);
extern void ledger_record_expired(Oid target, DateADT first, DateADT last);
extern void ledger_unbuild(Oid target, DateADT first, DateADT last);
extern void ledger_drop_fingerprints(Oid target);

#endif
