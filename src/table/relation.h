/* Finding tables and columns, and checking that the caller may use them. */
#ifndef WAREHOUSE_RELATION_H
#define WAREHOUSE_RELATION_H

#include "catalog/pg_attribute.h"
#include "nodes/parsenodes.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

extern char *relation_sql_name(Oid relid);
extern RangeVar *relation_parse_name(const char *name);
extern Relation relation_require(Oid relid, LOCKMODE lock);
extern Relation source_require(Oid relid);
extern bool relation_is_part_of(Oid part, Oid whole);
extern bool relation_is_in_use_here(Oid relid);
extern Relation source_open(const char *sql_name, Oid target);

extern Form_pg_attribute column_find(Relation relation, const char *name);
extern Form_pg_attribute column_require(Relation relation, const char *name);
extern List *relation_column_names(Oid relid);
extern char *column_declaration(Form_pg_attribute column);
extern char *column_declarations(TupleDesc columns);
extern void column_describe(TupleDesc columns, int position, const char *name,
							Form_pg_attribute model);
extern TupleDesc columns_named(Relation relation, List *names);
extern char *same_key(Oid table, List *key, const char *a, List *a_names, const char *b,
					  List *b_names);

extern bool table_watches_rows(Relation table);
extern bool table_is_plain(Relation table);

extern Oid owner_of(Oid relid);
extern void require_owner(Oid relid);
extern void require_rights(Oid relid, AclMode rights);
extern void require_all_rows_visible(Oid relid);
extern void require_read_committed(const char *function);
extern void require_lasting_table(Relation relation);

#endif
