/* The arithmetic of one key's totals: adding a day, undoing one, and moving the windows. */
#ifndef WAREHOUSE_TOPIC_TOTALS_H
#define WAREHOUSE_TOPIC_TOTALS_H

#include "topic/layout.h"

/* Totals or daily sums, as the layout orders them.  Values are shared, never changed in place. */
typedef struct Row
{
	Datum *values;
	bool *nulls;
} Row;

typedef struct Totals
{
	Row row;
	bool exists; /* some merged day has a row for the key */
} Totals;

extern Row row_make(int count);
extern Datum sum_add(const Layout *layout, int measure, Datum a, Datum b);

/* Makes them those of a key never seen, and leaves the key as it is. */
extern void totals_clear(const Layout *layout, Totals *totals);

/* Also notes in "daily" what it replaces. */
extern void totals_add_day(const Layout *layout, Totals *totals, Row daily, DateADT as_of);

/* To undo a day and all after it, subtract each and then restore from the first. */
extern void totals_subtract_day(const Layout *layout, Totals *totals, Row daily, DateADT as_of);
extern void totals_restore(const Layout *layout, Totals *totals, Row daily);

/* Takes a day out of the windows that it leaves as their end moves. */
extern void totals_age_day(const Layout *layout, Totals *totals, Row daily, DateADT old_as_of,
						   DateADT as_of);

#endif
