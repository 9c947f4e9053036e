/* Deleting the rows that have a value, so that the table's readers follow. */
#ifndef WAREHOUSE_PIPELINE_ERASURE_H
#define WAREHOUSE_PIPELINE_ERASURE_H

#include "pipeline/node.h"

typedef struct Erasure
{
	List *nodes;  /* all those of the graph, in the order of a run */
	Table *table; /* the target; NULL if it is no node, and none reads it */
	Oid target;
	const char *column;
	Oid type;		   /* of the column, without any domain */
	const char *value; /* as that type prints it */
} Erasure;

/* SQL that says that the named column of a row of the table has the value.  NULL if it has none. */
extern char *erasure_match(const Erasure *erasure, Oid table, const char *row, const char *column);

/* Deletes the target's rows "t" that meet a condition, and records that in its ledger. */
extern void erase_rows(const Erasure *erasure, const char *condition);
extern void require_erased(const Erasure *erasure);

/* Analyzes the partitions whose statistics have the value as a sample. */
extern void erase_from_statistics(const Erasure *erasure, Oid table);

/* Whether a table or view that a node reads has rows of the other table. */
extern bool tables_overlap(Oid a, Oid b);

#endif
