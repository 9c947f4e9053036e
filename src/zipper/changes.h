/* Merging a change log. */
#ifndef WAREHOUSE_ZIPPER_CHANGES_H
#define WAREHOUSE_ZIPPER_CHANGES_H

#include "zipper/merge_pass.h"

extern void merge_changes(ZipperMerge *merge);

/* Makes the history from a day on again, from the rows of the source. */
extern void replay_changes(ZipperMerge *merge, DateADT from);

#endif
