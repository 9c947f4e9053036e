/* Applying an upsert's decisions to its table. */
#ifndef WAREHOUSE_UPSERT_WRITE_H
#define WAREHOUSE_UPSERT_WRITE_H

#include "upsert/decide.h"

/* Whether the table and its partitions are heaps of one owner, with no trigger, rule or policy. */
extern bool tree_is_plain(Oid table);

/* Makes the partitions that it needs.  Returns the rows written; a trigger may skip some. */
extern int64 decisions_write(const UpsertColumns *columns, const Decisions *decisions);

#endif
