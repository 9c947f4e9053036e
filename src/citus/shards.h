/*
 * The one interface to Citus, which this folder reaches through SQL and its catalog alone.
 * Without Citus no table is sharded, and these do nothing.
 *
 * A table is "sharded" if Citus keeps its rows in other tables: distributed,
 * reference and Citus-managed local tables alike.  Its own heap is a shell that
 * may be empty or hold stale rows, and must never be read or written.
 *
 * A feature needs no algorithm of its own for Citus.  It puts its job on a Wire, and
 * shards_call() runs the feature's ordinary code beside each shard, on what is a plain table
 * there.  The feature then adds up the replies.  Work that is only SQL goes through queries.c.
 */
#ifndef WAREHOUSE_SHARDS_H
#define WAREHOUSE_SHARDS_H

#include "nodes/parsenodes.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

#include "citus/wire.h"
#include "table/query.h"

/* metadata.c: where a table's rows are, and what this node is. */
extern bool is_sharded(Oid table);
extern char *shard_column(Oid table);
extern Oid shards_local_copy(Oid table);
extern bool shards_allow_analyze(Oid table);
extern int64 shards_total_bytes(Oid table);
extern bool citus_is_present(void);
extern bool citus_is_worker(void);
extern bool citus_has_workers(void);
extern void require_coordinator(void);

/* placement.c: keeping tables side by side. */
extern void shards_place_like(Oid table, Oid model, const char *column);
extern void shards_make_copies(Oid table);
extern void shards_follow_source(Oid target, Oid source, List *key);
extern void shards_follow_table(Oid table, Oid model);
extern void shards_follow_query(Oid table, Query *query, List *key);
extern void shards_require_key(Oid table, List *key);
extern void shards_require_source(Oid target, Oid source, List *key);
extern void shards_refuse_buckets(Oid table);

/* replaced.c: keeping catalog rows with a table that Citus replaces. */
extern Relation target_open_for_write(Oid relid, AclMode rights, LOCKMODE lock,
									  const char *function);
extern Relation shard_open_own(Oid shard, LOCKMODE lock, const char *function);
extern Oid shards_successor(Oid schema, const char *name);
extern void shards_reclaim_catalog_rows(void);

/* writes.c: what comes before and after writing a sharded table. */
extern void shards_connect(Oid table);
extern void shards_lock(Oid table);
extern char *shards_begin_writes(Oid table);
extern void shards_end_writes(Oid table, const char *before);
extern void shards_move_rows(Oid from, Oid to, const char *condition);

/*
 * calls.c and neighbours.c: running a function beside each shard, as part of this transaction.
 * "function" is warehouse_catalog.function(shard regclass, request bytea), and
 * returns bytea.  Anyone can call it, so it must check the caller's rights.
 */
typedef struct ShardReply
{
	int64 shard;
	Wire *wire;
} ShardReply;

extern List *shards_call(Oid table, const char *function, const Wire *request);

extern int64 require_shard(Oid shard);
extern void wire_neighbour(Wire *wire, Oid table, Oid *other);

/* queries.c: running a user's query on the workers. */
extern void shards_share_settings(void);
extern void shards_plan_in_full(void);
extern char *shards_subquery(const char *sql, Query *query, const char *column, const DateADT *day);
extern Oid shards_create_scratch(Oid model, TupleDesc columns, const char *column);
extern void shards_drop_scratch(Oid scratch);
extern uint64 shards_insert_rows(Oid table, const char *insert, const NamedRows *rows);
extern bool query_may_read(Query *query, Oid table);
extern bool query_reads_shards(Query *query);

#endif
