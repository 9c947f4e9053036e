/* One pass: running an upsert's query for some days, and writing what their rows change. */
#ifndef WAREHOUSE_UPSERT_PASS_H
#define WAREHOUSE_UPSERT_PASS_H

#include "upsert/decide.h"
#include "upsert/origins.h"

typedef struct Upsert
{
	const UpsertOrder *order;
	char *table; /* for SQL */
	UpsertQuery *query;
	Origins *origins;	  /* may be NULL */
	DateADT presumed_day; /* as in UpsertJob */

	/* Passes add to these. */
	int64 written;
	DayRange written_days; /* as in UpsertOutcome */
	int64 doubtful;		   /* as in Decisions */
} Upsert;

extern void upsert_pass(Upsert *upsert, PassKind kind, List *days);

/* Deletes the rows of the withdrawn keys. */
extern void upsert_delete_withdrawn(Upsert *upsert);

/* SQL that says that a row "t" of the table has the origin "o". */
extern char *origin_match(const Upsert *upsert);

#endif
