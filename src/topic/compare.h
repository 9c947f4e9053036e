/* Comparing a topic with its source, and deciding what a merge does about it. */
#ifndef WAREHOUSE_TOPIC_COMPARE_H
#define WAREHOUSE_TOPIC_COMPARE_H

#include "slice/merge_call.h"
#include "slice/receipt.h"
#include "topic/call.h"

/* What a merge does with a day that is not as it was read. */
typedef enum DayAction
{
	DAY_TAKE,	/* reads it, in place of what was merged for it */
	DAY_NOTE,	/* only notes its verdict: it is gone, or is back as it was */
	DAY_REFUSE, /* would take it, but cannot tell its old rows from the days folded with it */
	DAY_HOLD	/* leaves it to a later merge */
} DayAction;

/* It begins with its day, so day_tally_find() works on lists of these. */
typedef struct TopicDay
{
	SliceChange change;
	DayAction action;
} TopicDay;

typedef struct TopicComparison
{
	Slicing slicing;
	Receipts *receipts;
	DayRange surveyed;
	List *merged;	  /* Slices, as they were read */
	List *now;		  /* Slices, as the source has them */
	List *days;		  /* TopicDays, in order */
	List *ended_days; /* integers: they were merged before they ended, and now have */
	int64 undated_rows;

	/* The state of the tables. */
	DateADT base_day;	 /* as in Topic, but found anew if there are no base rows */
	bool lacks_base;	 /* the topic's rows alone count the days through base_day */
	bool lacks_sums;	 /* the daily sums have been lost */
	bool is_emptied;	 /* the topic's rows have */
	const char *restart; /* why every row must be computed again, or NULL */

	/* What the merge does. */
	bool rereads; /* it reads the days that have not changed as well */
	bool unfolds; /* it reads all the folded days, so it needs no base rows */
} TopicComparison;

/*
 * Writes nothing but proofs, if "remember".  The user has asked for "named_day"
 * by name; it is DATEVAL_NOEND if there is none.
 */
extern TopicComparison topic_compare(TopicCall *call, const MergeOrder *order, DateADT named_day,
									 bool remember);

/* Whether the source has a merged day as it was read. */
extern bool topic_day_is_intact(const TopicComparison *comparison, DateADT day);

/* Why a day that a merge leaves makes the topic "kept"; NULL if it does not. */
extern const char *topic_day_kept_cause(const TopicCall *call, const TopicDay *day);

#endif
