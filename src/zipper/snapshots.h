/* Merging snapshots. */
#ifndef WAREHOUSE_ZIPPER_SNAPSHOTS_H
#define WAREHOUSE_ZIPPER_SNAPSHOTS_H

#include "zipper/merge_pass.h"

extern void merge_snapshots(ZipperMerge *merge);

/* Makes the history from a day on again, from the snapshots in the source. */
extern void replay_snapshots(ZipperMerge *merge, DateADT from);

#endif
