/*
 * The origins of an upsert: a private table with a row for each key that a day has
 * given or deleted.  They let an old day be taken in alone, and be retracted.
 */
#ifndef WAREHOUSE_UPSERT_ORIGINS_H
#define WAREHOUSE_UPSERT_ORIGINS_H

#include "upsert/order.h"

/* The columns after the key. */

/* The newest day that gave the key.  The stored row is that day's, or none if it deleted the key.
 */
#define ORIGIN_DAY "warehouse_day"

/* No earlier day gave it.  -infinity if its row was in the table before any day was known to. */
#define ORIGIN_FIRST_DAY "warehouse_first_day"

/* True only during a build: the newest day has to give the key again. */
#define ORIGIN_WITHDRAWN "warehouse_withdrawn"

typedef struct Origins
{
	Oid target;
	Oid table;
	char *name; /* for SQL */

	/* Days through this one were built before origins were kept.  DATEVAL_NOBEGIN if none was. */
	DateADT unknown_through;
} Origins;

/* Creates or reshapes the table.  NULL for a picture of the present, which needs none. */
extern Origins *origins_open(const UpsertOrder *order);
extern void origins_store(const Origins *origins);

#endif
