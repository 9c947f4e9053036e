/* What every definition of a table has in common; the rest is in its feature's own table. */
#ifndef WAREHOUSE_DEFINITION_H
#define WAREHOUSE_DEFINITION_H

#include "pgtime.h"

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
extern char *current_search_path(void);
extern char *current_date_order(void);

extern int definition_enter(const Definition *definition);
extern void definition_leave(int level);
extern void setting_override(const char *name, const char *value);

#endif
