/* New storage for some leaves of a table, filled aside and then swapped in. */
#ifndef WAREHOUSE_PARTITION_STAGING_H
#define WAREHOUSE_PARTITION_STAGING_H

#include "executor/tuptable.h"
#include "nodes/pg_list.h"
#include "utils/relcache.h"
#include "utils/tuplestore.h"

typedef struct Staging Staging;

/* The caller keeps writers out of the leaves.  Rows have the columns of "table". */
extern Staging *staging_begin(Oid table, List *leaves, bool rows_only_move);
extern void staging_put(Staging *staging, TupleTableSlot *row);
extern void staging_put_all(Staging *staging, Tuplestorestate *rows);
extern void staging_end(Staging *staging);

/* After staging_end(), one of these.  The swap needs ACCESS EXCLUSIVE locks on the leaves. */
extern void staging_swap(Staging *staging);
extern void staging_unload(Staging *staging, Tuplestorestate *rows);

extern Relation storage_create(Relation leaf);
extern void storage_swap(Oid leaf, Oid storage, TransactionId oldest_xid, MultiXactId oldest_multi);

#endif
