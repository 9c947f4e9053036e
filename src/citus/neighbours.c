/*
 * Tells each shard which shard of a co-located table holds the same keys: its neighbour.
 *
 * A shard cannot look that up, since what the transaction has created is seen by only one of
 * its connections to a worker.  So every shard gets the whole mapping in its request.  Citus
 * numbers a table's shards in runs, which keeps the mapping short however many there are.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"

#include "citus/metadata.h"

/* The neighbour of each shard from first through last has its number plus the offset. */
typedef struct Neighbours
{
	int64 first;
	int64 last;
	int64 offset;
} Neighbours;

static void
add_neighbour(void *state, TupleTableSlot *row)
{
	List **runs = state;
	Neighbours *run = *runs != NIL ? llast(*runs) : NULL;
	int64 shard, offset;

	slot_getallattrs(row);
	shard = DatumGetInt64(row->tts_values[0]);
	offset = DatumGetInt64(row->tts_values[1]) - shard;
	Assert(run == NULL || run->last <= shard);
	if (run == NULL || run->offset != offset)
	{
		run = palloc(sizeof(Neighbours));
		*run = (Neighbours){.first = shard, .offset = offset};
		*runs = lappend(*runs, run);
	}
	run->last = shard;
}

static List *
list_neighbours(Oid table, Oid other)
{
	List *runs = NIL;

	metadata_query(psprintf("SELECT a.shardid, b.shardid FROM pg_dist_shard a JOIN pg_dist_shard b "
							"ON coalesce(a.shardminvalue, '') = coalesce(b.shardminvalue, '') "
							"WHERE a.logicalrelid = '%u'::regclass "
							"AND b.logicalrelid = '%u'::regclass ORDER BY a.shardid",
							table, other),
				   add_neighbour, &runs);
	return runs;
}

/*
 * The coordinator gives a table and another that is co-located.  A shard gives
 * itself, and gets the other's shard that holds the same keys.
 */
void
wire_neighbour(Wire *wire, Oid table, Oid *other)
{
	List *runs = wire->reading ? NIL : list_neighbours(table, *other);
	char *schema = wire->reading ? NULL : get_namespace_name(get_rel_namespace(*other));
	char *name = wire->reading ? NULL : get_rel_name(*other);
	int64 number = wire->reading ? require_shard(table) : 0;
	int count = list_length(runs);

	wire_text(wire, &schema);
	wire_text(wire, &name);
	wire_int(wire, &count);
	for (int i = 0; i < count; i++)
	{
		Neighbours run = wire->reading ? (Neighbours){0} : *(Neighbours *) list_nth(runs, i);

		wire_int64(wire, &run.first);
		wire_int64(wire, &run.last);
		wire_int64(wire, &run.offset);
		if (wire->reading && number >= run.first && number <= run.last)
			name = numbered_name(name, (uint64) number + run.offset);
	}
	if (!wire->reading)
		return;
	*other = RangeVarGetRelid(makeRangeVar(schema, name, -1), NoLock, false);
	if (is_sharded(*other))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" has no shard beside \"%s\"", name, get_rel_name(table)),
				errhint("Co-locate the two tables."));
}
