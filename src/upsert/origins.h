/*
 * The origins of an upsert: a private table with a row for each key that a day has
 * given or deleted.  They let an old day be taken in alone, and be retracted.
 */
#ifndef WAREHOUSE_UPSERT_ORIGINS_H
#define WAREHOUSE_UPSERT_ORIGINS_H

#include "table/query.h"
#include "upsert/order.h"

typedef struct Origin
{
	/* The newest that gave the key.  The stored row is that day's, or none if it deleted the key.
	 */
	DateADT day;

	/* No earlier day gave it.  -infinity if its row was there before any day was known to. */
	DateADT first_day;

	/* True only during a build: the newest day has to give the key again. */
	bool is_withdrawn;
} Origin;

/* Their columns, which follow the key. */
#define ORIGIN_DAY "warehouse_day"
#define ORIGIN_FIRST_DAY "warehouse_first_day"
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

/* For the keys that the rows of "wanted" begin with, in ascending order. */
typedef struct OriginEditor OriginEditor;
extern OriginEditor *origin_editor_begin(Oid table, List *key, const NamedRows *wanted);
extern void origin_editor_end(OriginEditor *editor);

/* origin_save() is for the key that was last loaded, and writes only what differs. */
extern bool origin_load(OriginEditor *editor, const Datum *key, Origin *origin);
extern void origin_save(OriginEditor *editor, const Datum *key, Origin origin);

#endif
