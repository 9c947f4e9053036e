/* Small statements on a topic's tables. */
#ifndef WAREHOUSE_TOPIC_TABLES_H
#define WAREHOUSE_TOPIC_TABLES_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

#include "table/alter.h"

/* These read with the active snapshot. */
extern bool has_rows(const char *sql_name, const char *condition);
extern bool table_is_empty(Oid table);

#endif
