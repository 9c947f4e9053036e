/* The ledger: per table and day, when it was built and when it last changed. */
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

	/* The last change that began on this day; its number is 0 if there was none. */
	int64 change_number;
	TimestampTz changed_at;
	DateADT changed_through;
} LedgerDay;

/* Lists hold LedgerDay pointers. */
extern LedgerDay *ledger_find(Oid target, DateADT day);
extern LedgerDay *ledger_newest_built(Oid target);
extern LedgerDay *ledger_newest_done(Oid target);
extern LedgerDay *ledger_newest_expired(Oid target, DateADT through);
extern LedgerDay *ledger_next_built(Oid target, DateADT after);
extern List *ledger_built_days(Oid target, DateADT first, DateADT last);
extern List *ledger_days(Oid target, DateADT first, DateADT last);

extern int64 ledger_last_change(Oid target);
extern List *ledger_changes_since(Oid target, int64 change_number);
extern List *ledger_changes_after(Oid target, TimestampTz time);

extern void ledger_hold(Oid target);

/* Each of these takes ledger_lock(), which lasts until the transaction ends. */
extern void ledger_lock(Oid target);
extern void ledger_record_built(Oid target, DateADT day, int64 rows,
								const Fingerprint *fingerprint);
extern void ledger_record_passed(Oid target, DateADT day);
extern void ledger_record_change(Oid target, DateADT first, DateADT last);
extern void ledger_record_expired(Oid target, DateADT first, DateADT last);
extern void ledger_unbuild(Oid target, DateADT first, DateADT last);
extern void ledger_drop_fingerprints(Oid target);

#endif
