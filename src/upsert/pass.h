/* One pass: running an upsert's query for some days, and writing what their rows change. */
#ifndef WAREHOUSE_UPSERT_PASS_H
#define WAREHOUSE_UPSERT_PASS_H

#include "upsert/columns.h"
#include "upsert/origins.h"

/* Which keys get the newest row that the days have for them. */
typedef enum PassKind
{
	PASS_TAKE,	  /* those that no later day gave; the days are recorded as built */
	PASS_REFRESH, /* those that are withdrawn, unless a later day gave them */
	PASS_RESTORE, /* those that are withdrawn */
	PASS_LEARN	  /* none: it only records origins */
} PassKind;

typedef struct Upsert
{
	const UpsertOrder *order;
	UpsertColumns *columns;
	Origins *origins; /* may be NULL */

	/* A row with no origin may have come from this gone day.  DATEVAL_NOBEGIN if there is none. */
	DateADT presumed_day;

	/* Passes add to these. */
	int64 written;
	int64 doubtful; /* rows with no origin that were left as they are, unlike what a day gives */
} Upsert;

extern void upsert_pass(Upsert *upsert, PassKind kind, List *days);

/* Deletes the rows of the withdrawn keys. */
extern void upsert_delete_withdrawn(Upsert *upsert);

#endif
