/* A merge in progress, and the passes that it makes. */
#ifndef WAREHOUSE_ZIPPER_MERGE_PASS_H
#define WAREHOUSE_ZIPPER_MERGE_PASS_H

#include "zipper/compare.h"
#include "zipper/pass.h"
#include "zipper/source.h"

typedef struct ZipperMerge
{
	MergeOrder order;
	DateADT day;	/* the one asked for */
	bool is_direct; /* the user named that day, so it is read whether it has changed or not */
	bool force;		/* of a direct call: it lifts the guards, but makes no change a correction */

	Oid target;
	ZipperDefinition *definition;
	Zipper *zipper;
	Source *source;
	DateADT newest_built; /* when the merge began; DATEVAL_NOBEGIN in a first merge */
	ZipperComparison comparison;

	int64 inserted;
	int64 changed;
	int64 deleted;
	int64 unchanged;
	List *days;			  /* merged, as an integer list */
	DateADT inexact_from; /* as this merge found; DATEVAL_NOEND if it is exact */
	bool has_replayed;
} ZipperMerge;

extern void merge_count_missing_rows(ZipperMerge *merge);
extern PassResult merge_run_pass(ZipperMerge *merge, const PassRequest *pass);
extern void merge_record_day(ZipperMerge *merge, DateADT day, int64 rows);
extern void merge_note_inexact(ZipperMerge *merge, DateADT from);

static inline bool
merge_is_forced(const ZipperMerge *merge, DateADT day)
{
	return merge->force || days_include(merge->order.forced, day);
}

#endif
