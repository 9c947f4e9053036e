/* The calls that zippers and topics both answer, so that a run treats them alike. */
#ifndef WAREHOUSE_MERGE_CALL_H
#define WAREHOUSE_MERGE_CALL_H

#include "nodes/pg_list.h"

#include "day/day.h"

/* Every list here is an ascending integer list of days. */
typedef struct MergeOrder
{
	DateADT through; /* merge every new day up to this one, and every older day that has changed */
	DayRange
		forced; /* guards are lifted, and what is there is a correction; first > last if none */
	List *held_days;	 /* a check holds them back: they and their receipts stay as last read */
	bool empty_is_a_gap; /* a snapshot with no rows for "through" is passed over, not refused */
	bool starts_watch;	 /* for edits by hand; see tampering.c */
} MergeOrder;

typedef struct MergeOutcome
{
	int64 rows;
	List *days; /* taken in */
} MergeOutcome;

/* What a merge would do. */
typedef struct MergeState
{
	List *stale_days;		/* it would take them in, and they are not after the newest merged */
	List *new_days;			/* later days that have rows */
	List *kept_days;		/* it would leave them, though the table no longer equals its source */
	const char *kept_cause; /* of the first of them */
	const char *restart;	/* why all of it must be built again, or NULL */
	bool has_news;			/* it would have receipts to write, even with no stale day */
} MergeState;

/* The cause is that of the oldest kept day. */
static inline void
merge_state_keep(MergeState *state, DateADT day, const char *cause)
{
	if (state->kept_days == NIL || day < linitial_int(state->kept_days))
		state->kept_cause = cause;
	state->kept_days = list_append_unique_int(state->kept_days, day);
	list_sort(state->kept_days, list_int_cmp);
}

#endif
