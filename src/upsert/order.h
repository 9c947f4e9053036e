/* What a build of an upsert is asked to do. */
#ifndef WAREHOUSE_UPSERT_ORDER_H
#define WAREHOUSE_UPSERT_ORDER_H

#include "nodes/pg_list.h"

#include "day/day.h"

typedef struct UpsertOrder
{
	Oid target;
	const char *query;
	List *key;
	const char *day_column;		/* NULL if rows have no day */
	const char *deleted_column; /* or NULL */
	List *deleted_values;		/* NIL: true, or any number but 0 */
	pg_tz *zone;
	bool reads_itself;
	bool reads_lookup; /* so a day may give other rows now, with no change to mark it stale */
	bool uses_day;	   /* if not, it is a picture of the present, and never retracts */

	DayRange built; /* so far; empty if first > last */

	/* Integer lists, in order. */
	List *days;			  /* to take in together */
	List *corrected_days; /* those of them that retract what they no longer return */
	List *gone_days;	  /* built days whose query can no longer give all that it gave */

	bool force; /* go on as if no day were gone */

	/* Has the inputs show a day before its query is run.  One that they cannot show gives no rows.
	 */
	bool (*show_day)(const void *state, DateADT day);
	const void *state;
} UpsertOrder;

#endif
