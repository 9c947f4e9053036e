/* The copies of the calendar tables that Citus workers read. */
#ifndef WAREHOUSE_CALENDAR_COPIES_H
#define WAREHOUSE_CALENDAR_COPIES_H

#include "nodes/nodes.h"

/* Has the copies renewed when this transaction commits. */
extern void copies_note_change(void);

/* For planner support functions: refuses a query that workers would answer from old copies. */
extern void copies_check_plan(Node *request);

/* On a worker, its copy of the table; elsewhere, or before there is one, InvalidOid. */
extern Oid copies_find(const char *table);

#endif
