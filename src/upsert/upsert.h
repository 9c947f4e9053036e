/* Building an upsert: a table with the row that the newest day gave for each key. */
#ifndef WAREHOUSE_UPSERT_H
#define WAREHOUSE_UPSERT_H

#include "upsert/order.h"

typedef struct UpsertOutcome
{
	int64 rows;		  /* written */
	DayRange written; /* spans the days that they had and have; open at the start if one had none */
	List *days;		  /* taken in, in order: those asked for, and any that they called for */
	const char *kept; /* why these days leave the table unlike a replay of all its days, or NULL */
} UpsertOutcome;

/* Raises now what a build would raise about the key and the columns.  It needs no days. */
extern void upsert_validate(const UpsertOrder *order);

/* Runs as the table's owner, under its settings.  It keeps the ledger. */
extern UpsertOutcome upsert_build(const UpsertOrder *order);

#endif
