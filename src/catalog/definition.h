/* What every definition of a table has in common; the rest is in its feature's own table. */
#ifndef WAREHOUSE_DEFINITION_H
#define WAREHOUSE_DEFINITION_H

#include "pgtime.h"

#include "table/session.h"

typedef struct Definition
{
	Oid target;
	char *kind; /* "zipper", say; NULL if the table is only partitioned or checked */
	pg_tz *zone;
	char *date_order; /* as in DateStyle */
	char *search_path;
} Definition;

extern bool definition_find(Oid target, Definition *definition);
extern void definition_require(Oid target, const char *kind, const char *definer,
							   Definition *definition);
extern void definition_store(Oid target, const char *kind, Definition *definition);

extern int definition_enter(const Definition *definition);
extern void definition_leave(int level);

#endif
