/* What a merge does with each day of the source that is not as the zipper read it. */
#ifndef WAREHOUSE_ZIPPER_COMPARE_H
#define WAREHOUSE_ZIPPER_COMPARE_H

#include "slice/merge_call.h"
#include "slice/receipt.h"
#include "zipper/call.h"

typedef enum DayTreatment
{
	TREAT_NOTE,	   /* it has only lost rows, and the zipper keeps what they gave */
	TREAT_ADD,	   /* its rows are merged */
	TREAT_REPLACE, /* and what it gave before, and gives no longer, is retracted */
	TREAT_HOLD,	   /* a check holds it back */
	TREAT_REFUSE   /* a retraction would need the rows of later days, which have gone */
} DayTreatment;

/* It begins as a DayTally does. */
typedef struct ChangedDay
{
	SliceChange change;
	DayTreatment treatment;
} ChangedDay;

typedef struct ZipperComparison
{
	Slicing slicing;
	Receipts *receipts;
	List *now;			   /* Slices */
	List *days;			   /* ChangedDays, in order */
	bool has_undated_rows; /* looked for only before the first merge */
	DateADT newest;		   /* built or passed; DATEVAL_NOBEGIN before the first merge */
	DateADT newest_gone;   /* of the days that cannot be read as they were; or DATEVAL_NOBEGIN */
} ZipperComparison;

extern void zipper_compare(ZipperComparison *comparison, ZipperCall *call, Relation source,
						   const MergeOrder *order, bool remember);
extern void zipper_forget_reading(const ZipperDefinition *definition, DateADT first);
extern bool day_was_merged_early(const ZipperDefinition *definition, DateADT day);
extern bool moments_lie_in_their_day(const ZipperDefinition *definition);
extern void zipper_save_receipts(Oid target, Receipts *receipts);

static inline bool
day_is_merged(const ChangedDay *day)
{
	return day->treatment == TREAT_ADD || day->treatment == TREAT_REPLACE;
}

#endif
