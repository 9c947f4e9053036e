/* What Citus's catalog says of a table.  Only this folder includes it. */
#ifndef WAREHOUSE_METADATA_H
#define WAREHOUSE_METADATA_H

#include "executor/tuptable.h"

#include "citus/shards.h"

/* False, but not so plainly that Citus would leave the shards alone. */
#define NO_ROW "pg_catalog.pg_backend_pid() OPERATOR(pg_catalog.<) 0"

typedef enum Sharding
{
	NOT_SHARDED,
	SHARDED_BY_HASH,
	SHARDED_AS_COPIES, /* a reference table */
	SHARDED_AS_ONE,	   /* one shard, on any node */
	SHARDED_LOCALLY,   /* one shard, on the coordinator */
	SHARDED_OTHERWISE
} Sharding;

typedef struct Placement
{
	Sharding sharding;
	int32 group;  /* tables of one group have their shards side by side */
	char *column; /* NULL unless SHARDED_BY_HASH */
} Placement;

extern Placement placement_of(Oid table);
#define sharding_of(table) (placement_of(table).sharding)
extern int64 most_placements(Oid table, const char *column);
extern char *numbered_name(const char *name, uint64 number);
extern int read_first_copy(void);

/* These run with a new snapshot, and with only pg_catalog on the search path. */
extern void metadata_query(const char *sql, void (*row)(void *, TupleTableSlot *), void *state);
extern int64 metadata_number(const char *sql);

#endif
