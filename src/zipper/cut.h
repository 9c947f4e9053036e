/* The rows that a rollback changes.  It knows nothing of guards or the ledger. */
#ifndef WAREHOUSE_ZIPPER_CUT_H
#define WAREHOUSE_ZIPPER_CUT_H

#include "zipper/zipper.h"

typedef struct CutResult
{
	int64 removed;
	int64 reopened;

	/* With overwrite columns: the earliest last end of the closed keys that lost a version. */
	Moment earliest_end;
} CutResult;

extern CutResult cut_history(Zipper *zipper, DateADT last_day);

#endif
