/* The fingerprints that a ledger from 0.1.0 has for the days that a zipper merged. */
#ifndef WAREHOUSE_ZIPPER_OLD_FINGERPRINTS_H
#define WAREHOUSE_ZIPPER_OLD_FINGERPRINTS_H

#include "zipper/source.h"

/* DayTallies of the DayRanges, as the source has them now. */
extern List *old_fingerprints(Source *source, List *ranges);

#endif
