/* What a merge does with each day of the source that is not as the zipper read it. */
#ifndef WAREHOUSE_ZIPPER_COMPARE_H
#define WAREHOUSE_ZIPPER_COMPARE_H

#include "slice/merge_call.h"
#include "zipper/receipts.h"

typedef enum DayTreatment
{
	TREAT_NOTE,	   /* it has only lost rows, and the zipper keeps what they gave */
	TREAT_ADD,	   /* its rows are merged */
	TREAT_REPLACE, /* and what it gave before, and gives no longer, is retracted */
	TREAT_HOLD	   /* a check holds it back */
} DayTreatment;

/* It begins with its day, so day_tally_find() works on lists of these. */
typedef struct ChangedDay
{
	SliceChange change;
	DayTreatment treatment;
	bool is_as_read;	   /* its receipt holds, and it is merged for some other reason */
	bool closes_every_key; /* it is a snapshot with no rows, and the user says that this is right */
} ChangedDay;

/* How the zipper's key stands to the unique indexes of its source. */
typedef enum SourceKey
{
	KEY_IS_UNRELATED,
	KEY_IS_WIDER, /* a row that is updated may go to another of the zipper's keys */
	KEY_IS_THE_SAME
} SourceKey;

typedef struct ZipperComparison
{
	Slicing slicing;
	SourceKey source_key;
	Receipts *receipts;
	List *now;			   /* Slices */
	List *days;			   /* ChangedDays, in order */
	DateADT newest;		   /* built or passed; DATEVAL_NOBEGIN before the first merge */
	DateADT first_watched; /* what has become of earlier days is not known */
	bool has_undated_rows; /* looked for only before the first merge */
} ZipperComparison;

extern void zipper_compare(ZipperComparison *comparison, ZipperCall *call, Relation source,
						   const MergeOrder *order, bool remember);
extern ChangedDay *comparison_enter_day(ZipperComparison *comparison, DateADT day);
extern DateADT newest_gone_day(const ZipperComparison *comparison,
							   const ZipperDefinition *definition);
extern bool can_replay_inexact_days(const ZipperComparison *comparison,
									const ZipperDefinition *definition);
extern bool day_was_merged_early(const ZipperDefinition *definition, DateADT day);

static inline bool
day_is_merged(const ChangedDay *day)
{
	return day->treatment == TREAT_ADD || day->treatment == TREAT_REPLACE;
}

/* Whether rows that the zipper has read of the day cannot be read again. */
static inline bool
day_is_gone(const ChangedDay *day)
{
	return day != NULL && day->treatment != TREAT_REPLACE && day->change.rows_read > 0 &&
		   (day->change.rows_now < day->change.rows_read || change_has_smaller_sums(&day->change) ||
			day->treatment == TREAT_HOLD);
}

#endif
