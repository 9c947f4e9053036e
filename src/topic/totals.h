/* The arithmetic of one key's totals: adding a day, undoing one, and moving the windows. */
#ifndef WAREHOUSE_TOPIC_TOTALS_H
#define WAREHOUSE_TOPIC_TOTALS_H

#include "topic/row.h"

typedef struct Totals
{
	TopicRow row;
	bool exists; /* some day that they count has a row for the key */
} Totals;

extern Datum sum_add(const TopicLayout *layout, int measure, Datum a, Datum b);

/* Makes them those of a key never seen, and leaves the key as it is. */
extern void totals_clear(const TopicLayout *layout, Totals *totals);

/* Also notes in "daily" what it replaces. */
extern void totals_add_day(const TopicLayout *layout, Totals *totals, TopicRow daily,
						   DateADT as_of);

/* To undo a day and all after it, subtract each and then restore from the first. */
extern void totals_subtract_day(const TopicLayout *layout, Totals *totals, TopicRow daily,
								DateADT as_of);
extern void totals_restore(const TopicLayout *layout, Totals *totals, TopicRow daily);

/* Counts a day out of the windows that it leaves as their end moves, or into those it enters. */
extern void totals_age_day(const TopicLayout *layout, Totals *totals, TopicRow daily, DateADT from,
						   DateADT to);

/* A base row has no windows, so totals that come from one have empty ones. */
extern void totals_from_base(const TopicLayout *layout, Totals *totals, TopicRow base);
extern void totals_to_base(const TopicLayout *layout, const Totals *totals, TopicRow base);

/*
 * Undoes a day without knowing what it replaced; the newest days are given, in
 * order.  A last day or a latest value that is then unknown becomes NULL.
 */
extern void totals_forget_day(const TopicLayout *layout, Totals *totals, TopicRow daily,
							  DateADT as_of);

/* Whether a last day or a latest value that these sums once gave may now be unknown. */
extern bool totals_miss_values_of(const TopicLayout *layout, const Totals *totals, TopicRow daily);

#endif
