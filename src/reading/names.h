/* The relations that a query names, however deep, and the words that define it. */
#ifndef WAREHOUSE_READING_NAMES_H
#define WAREHOUSE_READING_NAMES_H

#include "access/htup.h"
#include "nodes/parsenodes.h"

#include "reading/reading.h"

typedef struct QueryNames
{
	Fingerprint definition;
	List *relations;
	List *calendar_tables; /* of our catalog, which calendar functions read */
	List *unseen;		   /* as in QueryReads */
	bool sums_up;
} QueryNames;

extern QueryNames query_names(const char *sql, Query *query, pg_tz *zone);

/* Each gives OIDs, with views and what is under them, but no calendar tables. */
extern List *function_relations(Oid function);
extern List *relations_in_query(Query *query);
extern List *relations_in_tokens(List *tokens);

extern bool function_is_ours(Oid function, const char *symbol);
extern char *function_setting(HeapTuple function, const char *wanted);
extern char *function_text(HeapTuple function);
extern int function_enter(HeapTuple function);

#endif
