/* Deciding for a sharded upsert. */
#ifndef WAREHOUSE_UPSERT_DISPATCH_H
#define WAREHOUSE_UPSERT_DISPATCH_H

#include "catalog/definition.h"
#include "upsert/decide.h"

/*
 * Runs upsert_decide() beside every shard, on the rows of a scratch table, and adds up the
 * results.  The rows of the decisions are added to that table.
 */
extern Decisions upsert_decide_on_shards(const UpsertJob *job, Oid scratch);

#endif
