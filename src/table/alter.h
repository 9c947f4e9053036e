/* Changing the columns of a table that holds rows. */
#ifndef WAREHOUSE_ALTER_H
#define WAREHOUSE_ALTER_H

#include "catalog/pg_attribute.h"
#include "nodes/pg_list.h"

/* The subcommand of ALTER TABLE that gives a column of this name this type and collation. */
extern char *column_type_change(Form_pg_attribute column);

/* Runs a list of such subcommands, which may be empty.  The table must not be open. */
extern void table_alter(Oid table, List *changes);

#endif
