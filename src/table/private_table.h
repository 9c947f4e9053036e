/* Tables in which a node keeps what it needs besides its rows. */
#ifndef WAREHOUSE_PRIVATE_TABLE_H
#define WAREHOUSE_PRIVATE_TABLE_H

#include "utils/relcache.h"

typedef struct PrivateTable
{
	const char *suffix;	  /* of its name */
	const char *contents; /* for messages: "daily sums" */
	const char *comment;
	TupleDesc columns;
	const char *own_column; /* one by which it is told from any other table */
	bool indexed;			/* on that column */
	const char *setup;		/* subcommands of ALTER TABLE for a new one */
} PrivateTable;

/*
 * Creates the table if it is missing, and gives it just these columns.  Returns
 * its OID.  The current role has the rights of the target's owner.
 */
extern Oid private_table_prepare(Relation target, Oid table, const PrivateTable *shape);

extern char *owner_change(Oid table, Oid owner);

#endif
