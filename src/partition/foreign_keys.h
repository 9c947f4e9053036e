/* The foreign keys that refer to a table whose rows are replaced, moved or removed. */
#ifndef WAREHOUSE_PARTITION_FOREIGN_KEYS_H
#define WAREHOUSE_PARTITION_FOREIGN_KEYS_H

#include "table/query.h"

typedef enum ReferringKeyKind
{
	ANY_KEY,
	KEY_WITH_DELETE_ACTION, /* ON DELETE CASCADE, SET NULL or SET DEFAULT */
	KEY_TO_THIS_TABLE		/* not to its parent */
} ReferringKeyKind;

extern char *referring_key(Oid table, ReferringKeyKind kind);
extern List *referring_tables(Oid table);
extern void drop_keys_to_days(Oid table);
extern uint64 execute_keeping_references(const char *sql, const NamedRows *named);

#endif
