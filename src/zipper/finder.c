/*
 * Finds the stored versions of a key.  A leaf with an index on the key is
 * probed, newest version first, so that a night costs what its changes do.
 * Other leaves are scanned once and sorted.
 */
#include "postgres.h"

#include "access/genam.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "table/key_index.h"
#include "zipper/finder.h"

/* A probe costs about as much as scanning and sorting this part of a block. */
#define PROBES_PER_BLOCK 16

/* The rows of a key's further versions are fetched again when they are needed. */
#define ROWS_AT_HAND 256

typedef struct Probe
{
	Leaf *leaf;
	KeyIndex *index;
	ScanDirection newest_first; /* NoMovement if the index does not order by start */
} Probe;

struct Finder
{
	Zipper *zipper;
	MemoryContext memory;
	List *probes;
	VersionSort *scanned;
	Versions scanned_for_key;
};

/* Text may mix formats, and then does not sort by day. */
static ScanDirection
direction_of_newest(const Zipper *zipper, const Leaf *leaf, Relation index)
{
	int next = zipper->key_end;

	if (IndexRelationGetNumberOfKeyAttributes(index) == next ||
		zipper->periods.start.column.type == DAY_TYPE_TEXT ||
		!index_column_is(index, next, TupleDescAttr(RelationGetDescr(leaf->heap), leaf->start - 1)))
		return NoMovementScanDirection;
	return index->rd_indoption[next] & INDOPTION_DESC ? ForwardScanDirection
													  : BackwardScanDirection;
}

/* Prefers an index that goes on to the start column. */
static Probe *
probe_open(Zipper *zipper, Leaf *leaf)
{
	Probe *best = NULL;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(leaf->heap))
	{
		KeyIndex *index =
			key_index_open(leaf->heap, lfirst_oid(cell), leaf->positions, zipper->key_end);

		if (index == NULL)
			continue;
		if (best != NULL)
			key_index_close(best->index);
		best = palloc(sizeof(Probe));
		*best = (Probe){leaf, index, direction_of_newest(zipper, leaf, index->index)};
		if (!ScanDirectionIsNoMovement(best->newest_first))
			break;
	}
	return best;
}

bool
leaves_have_key_index(Leaves *leaves)
{
	for (int i = 0; i < leaves->count; i++)
	{
		Probe *probe = probe_open(leaves->zipper, &leaves->items[i]);

		if (probe == NULL)
			return false;
		key_index_close(probe->index);
	}
	return true;
}

static void
sort_leaf(Finder *finder, Leaves *leaves, Leaf *leaf, Moment earliest)
{
	LeafScan scan = leaf_scan_begin(leaf, 1);

	if (finder->scanned == NULL)
		finder->scanned = version_sort_begin(leaves, memory_share(0.2));
	while (leaf_scan_next(&scan))
	{
		Version version = leaf_version(finder->zipper, leaf);

		if (version.period.end >= earliest)
			version_sort_add(finder->scanned, &version);
	}
}

/* For about so many keys, and no version that ends before "earliest". */
Finder *
finder_begin(Leaves *leaves, int64 keys, Moment earliest)
{
	Finder *finder = palloc0(sizeof(Finder));

	finder->zipper = leaves->zipper;
	finder->memory = CurrentMemoryContext;
	for (int i = 0; i < leaves->count; i++)
	{
		Leaf *leaf = &leaves->items[i];
		bool worth_probing = leaves->count == 1 || keys < (int64) leaf->blocks * PROBES_PER_BLOCK;
		Probe *probe;

		if (leaf->blocks == 0)
			continue;
		probe = worth_probing ? probe_open(finder->zipper, leaf) : NULL;
		if (probe == NULL)
			sort_leaf(finder, leaves, leaf, earliest);
		else
		{
			probe->index->scan = begin_index_scan(leaf->heap, probe->index->index,
												  GetActiveSnapshot(), finder->zipper->key_end);
			finder->probes = lappend(finder->probes, probe);
		}
	}
	if (finder->scanned != NULL)
		version_sort_finish(finder->scanned);
	return finder;
}

/* Its row is in its leaf's slot. */
static void
keep_version(Versions *versions, Version version)
{
	if (versions->count < ROWS_AT_HAND)
		version.period.row = leaf_copy_row(version.leaf);
	versions_append(versions, &version);
}

/* An index scan keeps what it allocates from one key to the next. */
static bool
probe_next(Finder *finder, Probe *probe, ScanDirection direction)
{
	MemoryContext previous = MemoryContextSwitchTo(finder->memory);
	bool found = index_getnext_slot(probe->index->scan, direction, probe->leaf->slot);

	MemoryContextSwitchTo(previous);

	/* The slot still has the last row's tid, but may point at a dead row that was passed since. */
	if (!found)
		ExecClearTuple(probe->leaf->slot);
	return found;
}

static void
probe_key(Finder *finder, Probe *probe, const Row *key, Moment since, Versions *versions)
{
	Zipper *zipper = finder->zipper;
	bool ordered = !ScanDirectionIsNoMovement(probe->newest_first);

	key_index_seek(probe->index, key->values, key->positions);
	while (probe_next(finder, probe, ordered ? probe->newest_first : ForwardScanDirection))
	{
		Version version = leaf_version(zipper, probe->leaf);

		keep_version(versions, version);
		if (ordered && version.period.start < since)
			return;
	}
}

static void
require_sound(Zipper *zipper, const Row *key, const Versions *versions)
{
	for (int i = 0; i < versions->count; i++)
	{
		const Period *period = &versions->items[i].period;

		if (period->end <= period->start ||
			(i > 0 && versions->items[i - 1].period.end > period->start))
			ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
					errmsg("the history of key %s in \"%s\" is damaged", key_text(zipper, key),
						   zipper->name),
					errdetail("Version %s is empty or overlaps another.",
							  periods_describe(&zipper->periods, period)),
					errhint("Call zip_check to list what needs repair."));
	}
}

static Versions
collect_versions(Finder *finder, const Row *key, Moment since)
{
	Versions versions = {0};
	ListCell *cell;

	foreach (cell, finder->probes)
		probe_key(finder, lfirst(cell), key, since, &versions);
	for (int i = 0; i < finder->scanned_for_key.count; i++)
	{
		Version *version = &finder->scanned_for_key.items[i];

		leaf_fetch(version->leaf, &version->tid);
		keep_version(&versions, *version);
	}
	versions_order(&versions);
	require_sound(finder->zipper, key, &versions);
	return versions;
}

/*
 * The versions of a key in order: at least those that last
 * until "since", and the newest unless it ended before "earliest".
 */
Versions
finder_find(Finder *finder, const Row *key, Moment since)
{
	finder->scanned_for_key = (Versions){0};
	if (finder->scanned != NULL)
		version_sort_take(finder->scanned, key, &finder->scanned_for_key);
	return collect_versions(finder, key, since);
}

/* The older versions too, of the key that was last found. */
Versions
finder_find_all(Finder *finder, const Row *key)
{
	return collect_versions(finder, key, MOMENT_FIRST);
}

void
finder_end(Finder *finder)
{
	ListCell *cell;

	foreach (cell, finder->probes)
		key_index_close(((Probe *) lfirst(cell))->index);
	if (finder->scanned != NULL)
		version_sort_end(finder->scanned);
}
