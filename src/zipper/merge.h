/* Merging a zipper, as the nightly run calls it. */
#ifndef WAREHOUSE_ZIPPER_MERGE_H
#define WAREHOUSE_ZIPPER_MERGE_H

#include "slice/merge_call.h"

/* All of a merge: rights, lock, settings, guards, receipts and ledger. */
extern MergeOutcome zipper_merge(Oid target, const MergeOrder *order);

#endif
