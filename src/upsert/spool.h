/* Rows on their way into a table, kept where statements on that table can join them. */
#ifndef WAREHOUSE_UPSERT_SPOOL_H
#define WAREHOUSE_UPSERT_SPOOL_H

#include "table/query.h"

typedef struct Spool
{
	const char *name;		/* for SQL */
	const NamedRows *named; /* to be passed with that SQL; NULL beside a sharded table */
	int64 count;

	Oid table;
	Oid scratch;
	NamedRows rows;
} Spool;

/* "shard_column" is the one of the columns that holds the table's distribution column. */
extern Spool *spool_begin(Oid table, const char *name, TupleDesc columns, const char *shard_column);

/* Adds the rows of a query, cast to the spool's columns.  It may read the other spool, or $1. */
extern int64 spool_add(Spool *spool, const char *sql, const Spool *other, const DateADT *day);
extern void spool_end(Spool *spool);

#endif
