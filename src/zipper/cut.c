/* Removes the versions that start after a day, and reopens those that closed after it. */
#include "postgres.h"

#include "utils/memutils.h"

#include "zipper/cut.h"
#include "zipper/finder.h"
#include "zipper/version_editor.h"

static void
edit(VersionEditor *editor, MemoryContext memory, EditKind kind, const Version *version)
{
	MemoryContext previous = MemoryContextSwitchTo(memory);

	version_editor_apply(editor, kind, version, &(Period){version->period.start, MOMENT_OPEN});
	MemoryContextSwitchTo(previous);
	MemoryContextReset(memory);
}

/* After the cut.  Only the last row that such a key had before says what it is to overwrite with.
 */
static Moment
earliest_last_end(Leaves *leaves, VersionSort *removed, MemoryContext memory)
{
	Finder *finder = finder_begin(leaves, removed->sort->count, MOMENT_FIRST);
	Moment earliest = MOMENT_OPEN;

	for (version_sort_finish(removed); !removed->done; MemoryContextReset(memory))
	{
		MemoryContext previous = MemoryContextSwitchTo(memory);
		Row key = version_sort_copy_key(removed);
		Versions left = finder_find(finder, &key, MOMENT_OPEN);

		version_sort_take(removed, &key, &(Versions){0});
		if (left.count > 0)
			earliest = Min(earliest, left.items[left.count - 1].period.end);
		MemoryContextSwitchTo(previous);
	}
	finder_end(finder);
	return earliest;
}

CutResult
cut_history(Zipper *zipper, DateADT last_day)
{
	Moment cut = periods_first_moment(&zipper->periods, last_day + 1);
	Leaves *leaves = leaves_open(zipper, ShareRowExclusiveLock);
	LeafScan scan = leaf_scan_begin(leaves->items, leaves->count);
	VersionEditor *editor = version_editor_begin(leaves, 0);
	VersionSort *to_reopen = version_sort_begin(leaves, memory_share(0.5));
	VersionSort *removed = version_sort_begin(leaves, memory_share(0.25));
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zipper edit", ALLOCSET_DEFAULT_SIZES);
	CutResult result = {.earliest_end = MOMENT_OPEN};

	while (leaf_scan_next(&scan))
	{
		Version version = leaf_version(zipper, scan.leaf);

		if (version.period.start >= cut)
		{
			if (zipper->definition->overwrite != NIL)
				version_sort_add(removed, &version);
			edit(editor, memory, EDIT_DELETE, &version);
			result.removed++;
		}
		else if (version.period.end >= cut && version.period.end != MOMENT_OPEN)
		{
			version_sort_add(to_reopen, &version);
			result.reopened++;
		}
	}

	/* Only now, or a key would have two open versions for a while. */
	for (version_sort_finish(to_reopen); !to_reopen->done; version_sort_advance(to_reopen))
		edit(editor, memory, EDIT_SET_END, &to_reopen->version);
	version_sort_end(to_reopen);
	version_editor_end(editor);
	if (removed->sort->count > 0)
		result.earliest_end = earliest_last_end(leaves, removed, memory);
	version_sort_end(removed);
	leaves_close(leaves);
	MemoryContextDelete(memory);
	return result;
}
