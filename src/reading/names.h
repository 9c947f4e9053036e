/* The relations that a query names, however deep, and the words that define it. */
#ifndef WAREHOUSE_READING_NAMES_H
#define WAREHOUSE_READING_NAMES_H

#include "nodes/parsenodes.h"

#include "reading/reading.h"

extern Query *view_query(Oid view);
extern List *function_relations(Oid function);
extern Fingerprint query_definition(const char *sql, Query *query, pg_tz *zone, List **relations);

#endif
