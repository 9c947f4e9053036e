/*
 * One pass of a merge: read some days of the source, sort the rows by key, and
 * splice each key's rows into its history.  Key order keeps the index probes
 * and insertions together, and the sort keeps memory bounded.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "zipper/intake.h"
#include "zipper/key_splice.h"

/* The sorted rows, with the key of the next one at hand. */
typedef struct RowCursor
{
	Intake *intake;
	KeySort *rows;
	Row key;
} RowCursor;

static RowCursor
cursor_begin(Intake *intake)
{
	Source *source = intake->source;
	KeySort *rows = intake->rows;

	/* A row that is taken is copied and deformed again, so here only its key is. */
	rows->deformed = 0;
	for (int i = 0; i < source->zipper->key_end; i++)
		rows->deformed = Max(rows->deformed, source->positions[i] + 1);
	key_sort_finish(rows);
	return (RowCursor){
		intake, rows, {rows->row->tts_values, rows->row->tts_isnull, source->positions}};
}

static void
refuse_null_key(Source *source, const SourceRow *row)
{
	const char *column = key_null_column(source->zipper, &row->row);

	if (column != NULL)
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg("key column \"%s\" is NULL in a row of \"%s\" for %s", column, source->name,
					   day_text(row->day)),
				errhint("Correct the row, or leave it out with a view."));
}

/* Rows of settled days count only from the first moment that the key's history may change. */
static int
drop_needless_rows(SourceRow *rows, int count, const Intake *intake)
{
	Moment earliest = intake->retracted_from;
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		if (day_ranges_contain(intake->fresh_ranges, rows[i].day))
			earliest = Min(earliest, rows[i].moment);
	}
	for (int i = 0; i < count; i++)
	{
		if (rows[i].moment >= earliest)
			rows[kept++] = rows[i];
	}
	return kept;
}

/* Takes all the rows of the next key. */
static int
cursor_take_key(RowCursor *cursor, SourceRow **result)
{
	Source *source = cursor->intake->source;
	int capacity = 2;
	int count = 0;
	SourceRow *rows = palloc(sizeof(SourceRow) * capacity);

	do
	{
		SourceRow *row;

		if (count == capacity)
		{
			capacity *= 2;
			rows = repalloc_huge(rows, sizeof(SourceRow) * capacity);
		}
		row = &rows[count++];
		row->row = row_copy_from_slot(cursor->rows->row, source->positions);
		row->day = source_row_day(source, &row->row, cursor->intake->last_day);
		row->moment = source_row_moment(source, &row->row, row->day);
		row->deletion = source_row_is_deletion(source, &row->row);
		refuse_null_key(source, row);
		key_sort_step(cursor->rows);
	} while (!cursor->rows->done && key_compare(source->zipper, &cursor->key, &rows[0].row) == 0);

	*result = rows;
	return drop_needless_rows(rows, count, cursor->intake);
}

/* The next key is the lesser of the next row's and the next unconfirmed version's. */
static void
splice_next_key(KeySplicer *splicer, RowCursor *cursor, VersionSort *unconfirmed)
{
	Intake *intake = cursor->intake;
	Versions versions = {0};
	SourceRow *rows = NULL;
	int count = 0;
	Row key;

	if (unconfirmed != NULL && !unconfirmed->done &&
		(cursor->rows->done || key_compare(splicer->zipper, &unconfirmed->key, &cursor->key) < 0))
		key = version_sort_copy_key(unconfirmed);
	else
	{
		count = cursor_take_key(cursor, &rows);
		if (count == 0)
			return;
		key = rows[0].row;
	}
	if (unconfirmed != NULL)
		version_sort_take(unconfirmed, &key, &versions);

	/* If the sieve confirmed this key's version, it has another row that we have not seen. */
	if (!splice_key(splicer, &key, rows, count, intake->sieved && versions.count == 0))
		intake_mark_key(intake, &key);
}

static Moment
splice_keys(Intake *intake, Leaves *leaves)
{
	Zipper *zipper = leaves->zipper;
	bool overwrites = zipper->overwritten_end > zipper->compared_end;
	MemoryContext key_memory =
		AllocSetContextCreate(CurrentMemoryContext, "zipper key", ALLOCSET_DEFAULT_SIZES);
	RowCursor cursor = cursor_begin(intake);
	VersionSort *unconfirmed = intake->unconfirmed;
	KeySplicer splicer = {
		.zipper = zipper,
		.source = intake->source,
		.finder =
			finder_begin(leaves, intake->row_count, overwrites ? MOMENT_FIRST : intake->earliest),
		.editor = version_editor_begin(leaves, intake->row_count),
		.snapshot_days = intake->request->closes_missing ? intake->days : NIL,
		.retracted = intake->request->retracted,
		.retracted_from = intake->retracted_from,
		.holds_until = periods_first_moment(&zipper->periods, intake->request->holds_until),
		.days = intake->days,
		.changed_from = MOMENT_OPEN,
	};

	if (unconfirmed != NULL)
		version_sort_finish(unconfirmed);
	while (!cursor.rows->done || (unconfirmed != NULL && !unconfirmed->done))
	{
		MemoryContext previous = MemoryContextSwitchTo(key_memory);

		splice_next_key(&splicer, &cursor, unconfirmed);
		MemoryContextSwitchTo(previous);
		MemoryContextReset(key_memory);
	}
	finder_end(splicer.finder);
	version_editor_end(splicer.editor);
	return splicer.changed_from;
}

static List *
copy_days(List *days)
{
	List *copy = NIL;
	ListCell *cell;

	foreach (cell, days)
		copy = lappend(copy, memcpy(palloc(sizeof(SpliceDay)), lfirst(cell), sizeof(SpliceDay)));
	return copy;
}

/* The caller has locked the table, and pushed a snapshot of its own. */
SpliceResult
splice_days(Source *source, const SpliceRequest *request)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zipper pass", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	Leaves *leaves = leaves_open(source->zipper, ShareRowExclusiveLock);
	Intake intake = intake_read(source, leaves, request);
	bool sieved = intake.sieved;
	Moment changed_from = MOMENT_OPEN;
	SpliceResult result = {.changed_from = DATEVAL_NOEND, .days_ahead = intake.days_ahead};

	if (intake.days != NIL || request->retracted != NIL)
		changed_from = splice_keys(&intake, leaves);
	if (intake_read_marked_keys(&intake))
	{
		Moment also_from = splice_keys(&intake, leaves);

		changed_from = Min(changed_from, also_from);
	}
	if (sieved && intake.days != NIL)
		((SpliceDay *) linitial(intake.days))->open_keys = intake.sieved_versions;
	intake_end_sorts(&intake);
	leaves_close(leaves);

	MemoryContextSwitchTo(previous);
	result.days = copy_days(intake.days);
	if (changed_from != MOMENT_OPEN)
		result.changed_from = periods_day_of(&source->zipper->periods, changed_from);
	MemoryContextDelete(memory);
	return result;
}
