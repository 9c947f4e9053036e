/* Checks each version of a zipper, and then each key's versions against one another. */
#include "postgres.h"

#include "utils/memutils.h"

#include "zipper/audit.h"
#include "zipper/version_sort.h"

typedef struct Audit
{
	Zipper *zipper;
	ProblemCallback report;
	void *state;
	Moment latest;
} Audit;

static void
report(Audit *audit, const char *problem, const Row *key, const char *detail)
{
	char *values = key_values_text(audit->zipper, key);

	audit->report(audit->state, problem,
				  audit->zipper->key_end > 1 ? psprintf("(%s)", values) : values, detail);
}

/* Returns whether the version is fit to be compared with the others. */
static bool
check_version(Audit *audit, Leaf *leaf, Version *version)
{
	Row row = {leaf->slot->tts_values, leaf->slot->tts_isnull, leaf->positions};
	const char *problem = NULL;

	for (int i = 0; i < audit->zipper->key_end; i++)
		slot_getsomeattrs(leaf->slot, leaf->positions[i] + 1);

	if (key_null_column(audit->zipper, &row) != NULL)
		problem = "null key";
	else if (!leaf_try_version(audit->zipper, leaf, version))
		problem = "unreadable period";
	else if (version->period.end < version->period.start)
		problem = "inverted period";
	else if (version->period.end == version->period.start)
		problem = "empty period";
	else
	{
		Period *period = &version->period;

		audit->latest =
			Max(audit->latest, period->end == MOMENT_OPEN ? period->start : period->end);
		return true;
	}
	report(audit, problem, &row, leaf_bounds_text(leaf));
	return false;
}

/* Each version is compared with the earlier one that lasts longest. */
static void
check_key(Audit *audit, const Row *key, Versions *versions)
{
	Periods *periods = &audit->zipper->periods;
	const Period *longest;

	versions_order(versions);
	longest = &versions->items[0].period;
	for (int i = 1; i < versions->count; i++)
	{
		const Period *period = &versions->items[i].period;

		if (period->start < longest->end)
			report(audit,
				   period->end == MOMENT_OPEN && longest->end == MOMENT_OPEN ? "two open versions"
																			 : "overlap",
				   key,
				   psprintf("%s and %s", periods_describe(periods, longest),
							periods_describe(periods, period)));
		if (period->end > longest->end)
			longest = period;
	}
}

DateADT
audit_versions(Zipper *zipper, ProblemCallback callback, void *state)
{
	Audit audit = {zipper, callback, state, MOMENT_FIRST};
	Leaves *leaves = leaves_open(zipper, AccessShareLock);
	VersionSort *sort = version_sort_begin(leaves, memory_share(1.0));
	LeafScan scan = leaf_scan_begin(leaves->items, leaves->count);
	MemoryContext outer = CurrentMemoryContext;
	MemoryContext memory = AllocSetContextCreate(outer, "zipper audit", ALLOCSET_DEFAULT_SIZES);

	while (leaf_scan_next(&scan))
	{
		Version version;

		MemoryContextSwitchTo(memory);
		if (check_version(&audit, scan.leaf, &version))
			version_sort_add(sort, &version);
		else
			MemoryContextReset(memory);
		MemoryContextSwitchTo(outer);
	}
	for (version_sort_finish(sort); !sort->done; MemoryContextReset(memory))
	{
		Versions versions = {0};
		Row key;

		MemoryContextSwitchTo(memory);
		key = version_sort_copy_key(sort);
		version_sort_take(sort, &key, &versions);
		check_key(&audit, &key, &versions);
		MemoryContextSwitchTo(outer);
	}
	MemoryContextDelete(memory);
	version_sort_end(sort);
	leaves_close(leaves);
	return audit.latest == MOMENT_FIRST ? DATEVAL_NOBEGIN
										: periods_day_of(&zipper->periods, audit.latest);
}
