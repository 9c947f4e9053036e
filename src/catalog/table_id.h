/* Keeps catalog rows with their table. */
#ifndef WAREHOUSE_TABLE_ID_H
#define WAREHOUSE_TABLE_ID_H

extern void table_id_reclaim(Oid table);
extern void table_id_reclaim_all(void);

#endif
