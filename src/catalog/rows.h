/* The catalog rows that belong to one table, in every catalog table that is keyed by target. */
#ifndef WAREHOUSE_ROWS_H
#define WAREHOUSE_ROWS_H

extern bool catalog_has_rows(Oid target);
extern Oid catalog_private_table(Oid target);
extern bool catalog_forget(Oid target, const char *check_name);
extern void catalog_hand_over(Oid old, Oid new);

#endif
