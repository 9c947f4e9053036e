/* Small statements on a topic's tables. */
#ifndef WAREHOUSE_TOPIC_TABLES_H
#define WAREHOUSE_TOPIC_TABLES_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

extern char *column_declarations(TupleDesc columns);
extern char *column_type_change(Form_pg_attribute column);

/* Runs a list of ALTER TABLE subcommands, which may be empty.  The table must not be open. */
extern void table_alter(Oid table, List *changes);

/* These read with the active snapshot. */
extern bool has_rows(const char *sql_name, const char *condition);
extern bool table_is_empty(Oid table);

#endif
