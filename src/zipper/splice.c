/*
 * One pass of a merge: gather rows and versions by key, and splice each key's
 * rows into its history.  Key order keeps the index probes and insertions
 * together, and the sorts keep memory bounded.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "zipper/gather.h"
#include "zipper/key_splice.h"
#include "zipper/overwrite.h"
#include "zipper/splice.h"

/* The next key is the lesser of the next row's and the next unconfirmed version's. */
static void
splice_next_key(KeySplicer *splicer, Gathering *gathering)
{
	VersionSort *unconfirmed = gathering->unconfirmed;
	KeyRows *rows = splicer->rows;
	Versions versions = {0};
	Row key;

	if (unconfirmed != NULL && !unconfirmed->done &&
		(rows->sorted->done ||
		 key_compare(splicer->zipper, &unconfirmed->key, &rows->next_key) < 0))
		key = version_sort_copy_key(unconfirmed);
	else
		key = key_rows_take(rows);
	if (unconfirmed != NULL)
		version_sort_take(unconfirmed, &key, &versions);

	/* If the sieve confirmed this key's version, it has another row that we have not seen. */
	if (!splice_key(splicer, &key, versions.count == 0 ? gathering->sieved_at : MOMENT_OPEN))
		gather_mark_key(gathering, &key);
	key_rows_release(rows);
}

/* Returns the moment from which the result is inexact. */
static Moment
splice_keys(Gathering *gathering, Leaves *leaves)
{
	Zipper *zipper = leaves->zipper;
	const PassRequest *request = gathering->request;
	VersionSort *unconfirmed = gathering->unconfirmed;
	DateADT first_start = zipper->definition->first_start;
	bool needs_old_versions = has_overwritten_columns(zipper) || !DATE_IS_NOEND(first_start);
	int64 keys = gathering->rows->count + (unconfirmed != NULL ? unconfirmed->sort->count : 0);
	MemoryContext key_memory =
		AllocSetContextCreate(CurrentMemoryContext, "zipper key", ALLOCSET_DEFAULT_SIZES);
	KeyRows rows = key_rows_begin(gathering->source, request, gathering->rows);
	KeySplicer splicer = {
		.zipper = zipper,
		.request = request,
		.rows = &rows,
		.finder =
			finder_begin(leaves, keys, needs_old_versions ? MOMENT_FIRST : gathering->earliest),
		.editor = version_editor_begin(leaves, keys),
		.days = gathering->days,
		.earliest = gathering->earliest,
		.held_from = periods_first_moment(&zipper->periods, request->next_snapshot),
		.first_start = periods_first_moment(&zipper->periods, first_start),
		.inexact_from = MOMENT_OPEN,
	};

	if (unconfirmed != NULL)
		version_sort_finish(unconfirmed);
	while (!rows.sorted->done || (unconfirmed != NULL && !unconfirmed->done))
	{
		MemoryContext previous = MemoryContextSwitchTo(key_memory);

		splice_next_key(&splicer, gathering);
		MemoryContextSwitchTo(previous);
		MemoryContextReset(key_memory);
	}
	finder_end(splicer.finder);
	version_editor_end(splicer.editor);
	return splicer.inexact_from;
}

static PassResult
gather_and_splice(Source *source, const PassRequest *request)
{
	Leaves *leaves = leaves_open(source->zipper, ShareRowExclusiveLock);
	Gathering gathering = gather(source, leaves, request);
	bool was_sieved = gathering.sieved_at != MOMENT_OPEN;
	Moment inexact_from = MOMENT_OPEN;

	if (gathering.earliest != MOMENT_OPEN)
		inexact_from = splice_keys(&gathering, leaves);

	/* Only a sieved snapshot marks keys this late, and that is always exact. */
	if (gather_marked_keys(&gathering))
		splice_keys(&gathering, leaves);
	if (was_sieved)
		((DayCounts *) linitial(gathering.days))->open_keys = gathering.sieved_versions;
	gather_end(&gathering);
	leaves_close(leaves);
	return (PassResult){gathering.days, gathering.spans, gathering.census, inexact_from};
}

void
splice_days(Source *source, const PassRequest *request, Wire *reply)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zipper pass", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	PassResult result = request->only_census
							? (PassResult){.census = gather_census(source, request)}
							: gather_and_splice(source, request);

	wire_pass_result(reply, &result);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(memory);
}
