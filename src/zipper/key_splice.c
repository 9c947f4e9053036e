/* Turns one key's source rows into observations, and its new history into edits. */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/datum.h"

#include "zipper/key_splice.h"

static bool
same_values(const Row *a, const Row *b, void *splicer)
{
	const Zipper *zipper = ((KeySplicer *) splicer)->zipper;

	return rows_agree(zipper, a, b, zipper->key_end, zipper->compared_end);
}

static bool
is_retracted(Moment moment, void *state)
{
	KeySplicer *splicer = state;

	return day_ranges_contain(splicer->retracted,
							  periods_day_of(&splicer->zipper->periods, moment));
}

static bool
same_overwritten(const Zipper *zipper, const Row *a, const Row *b)
{
	return rows_agree(zipper, a, b, zipper->compared_end, zipper->overwritten_end);
}

static int
compare_times(const SourceRow *a, const SourceRow *b, Source *source)
{
	if (a->moment != b->moment)
		return a->moment < b->moment ? -1 : 1;

	/* At instant grain too, since the bounds may be coarser than changed_at. */
	return source_compare_changed(source, &a->row, &b->row);
}

static uint64
content_hash(const Zipper *zipper, const Row *row)
{
	uint64 hash = 0;

	for (int i = 0; i < zipper->column_count; i++)
	{
		Form_pg_attribute column = zipper->columns[i].attribute;

		hash = hash_combine64(
			hash, row_is_null(row, i)
					  ? 0
					  : datum_image_hash(row_value(row, i), column->attbyval, column->attlen));
	}
	return hash;
}

/* Tied rows may differ in ignored columns; which one wins must not depend on the scan. */
static inline int
compare_rows(const SourceRow *a, const SourceRow *b, Source *source)
{
	int order = compare_times(a, b, source);
	uint64 a_hash, b_hash;

	if (order != 0)
		return order;
	a_hash = content_hash(source->zipper, &a->row);
	b_hash = content_hash(source->zipper, &b->row);
	if (a_hash != b_hash)
		return a_hash < b_hash ? -1 : 1;
	return (a->day > b->day) - (a->day < b->day);
}

#define ST_SORT sort_rows
#define ST_ELEMENT_TYPE SourceRow
#define ST_COMPARE(a, b, source) compare_rows(a, b, source)
#define ST_COMPARE_ARG_TYPE Source
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
refuse_conflict(KeySplicer *splicer, const SourceRow *a, const SourceRow *b)
{
	Zipper *zipper = splicer->zipper;
	const char *changed_at = zipper->definition->changed_at;
	int column = zipper->key_end;

	if (a->deletion == b->deletion)
	{
		while (column < zipper->compared_end &&
			   rows_agree(zipper, &a->row, &b->row, column, column + 1))
			column++;
		if (a->deletion || column == zipper->compared_end)
			return;
	}
	ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("\"%s\" has conflicting rows for key %s on %s", splicer->source->name,
				   key_text(zipper, &a->row), periods_describe_moment(&zipper->periods, a->moment)),
			errdetail("They differ in column \"%s\".", a->deletion != b->deletion
														   ? zipper->definition->deleted_column
														   : zipper->columns[column].name),
			changed_at
				? errhint("They tie on \"%s\": remove one, or order them by a finer column.",
						  changed_at)
				: errhint("Remove one, or give zip_define a changed_at column to order them."));
}

/* Leaves room for one more observation. */
static int
observe(KeySplicer *splicer, SourceRow *rows, int count, Observation **result)
{
	int day_count = list_length(splicer->snapshot_days);
	Observation *observations = palloc(sizeof(Observation) * (count + day_count + 1));
	int observed = 0;
	int day = 0;

	sort_rows(rows, count, splicer->source);
	for (int i = 0; i <= count; i++)
	{
		Moment moment = i < count ? rows[i].moment : MOMENT_OPEN;

		if (i + 1 < count && rows[i + 1].moment == moment)
		{
			if (compare_times(&rows[i], &rows[i + 1], splicer->source) == 0)
				refuse_conflict(splicer, &rows[i], &rows[i + 1]);
			continue;
		}
		for (; day < day_count; day++)
		{
			Moment snapshot = ((DayTally *) list_nth(splicer->snapshot_days, day))->day;

			if (snapshot > moment)
				break;
			if (snapshot < moment)
				observations[observed++] = (Observation){snapshot, NULL};
		}
		if (i < count)
			observations[observed++] =
				(Observation){moment, rows[i].deletion ? NULL : &rows[i].row};
	}
	*result = observations;
	return observed;
}

/* A change counts on the day of its row, or on the snapshot day that had none. */
static void
count_outcomes(KeySplicer *splicer, const Observation *observations, int observed,
			   const SourceRow *rows, int count)
{
	int next = 0;

	for (int i = 0; i < observed; i++)
	{
		Outcome outcome = observations[i].outcome;
		Moment moment = observations[i].moment;
		bool has_row;
		SpliceDay *day;

		while (next < count && rows[next].moment <= moment)
			next++;
		has_row = next > 0 && rows[next - 1].moment == moment;
		day = day_tally_find(splicer->days, has_row ? rows[next - 1].day : (DateADT) moment);
		day->open_keys += outcome != OUTCOME_STILL_ABSENT && outcome != OUTCOME_INSERTED;
		day->inserted += outcome == OUTCOME_INSERTED;
		day->changed += outcome == OUTCOME_CHANGED;
		day->deleted += outcome == OUTCOME_DELETED;
		day->absent += outcome == OUTCOME_DELETED && !has_row;
		if (outcome != OUTCOME_STILL_ABSENT && outcome != OUTCOME_UNCHANGED)
			splicer->changed_from = Min(splicer->changed_from, moment);
	}
}

static History
history_of(const Versions *versions)
{
	History history = {palloc(sizeof(Period) * versions->count), versions->count};

	for (int i = 0; i < versions->count; i++)
		history.periods[i] = versions->items[i].period;
	return history;
}

/*
 * In a snapshot a row that lost its day does not count: the table keeps no
 * trace of it, so an older snapshot could not know that it is older.
 */
static SourceRow *
newest_live_row(const Zipper *zipper, SourceRow *rows, int count)
{
	for (int i = count - 1; i >= 0; i--)
	{
		bool lost = i + 1 < count && rows[i + 1].moment == rows[i].moment;

		if (!rows[i].deletion && !(lost && zipper->definition->snapshots))
			return &rows[i];
	}
	return NULL;
}

/* Gives each period the overwritten columns of "newest", in a new Row if they differ. */
static void
overwrite(const Zipper *zipper, History history, const Row *newest)
{
	for (Period *period = history.periods; period < history.periods + history.count; period++)
	{
		Row *row;

		if (same_overwritten(zipper, period->row, newest))
			continue;
		row = palloc(sizeof(Row));
		*row = (Row){palloc(sizeof(Datum) * zipper->column_count), palloc(zipper->column_count),
					 positions_in_order(zipper->column_count)};
		for (int i = 0; i < zipper->column_count; i++)
		{
			const Row *from =
				i >= zipper->compared_end && i < zipper->overwritten_end ? newest : period->row;

			row->values[i] = row_value(from, i);
			row->nulls[i] = row_is_null(from, i);
		}
		period->row = row;
	}
}

/* Whether the history shows that the key had a row after this one. */
static bool
has_later_row(const KeySplicer *splicer, History history, const SourceRow *row)
{
	const Period *last = &history.periods[history.count - 1];

	return last->start > row->moment || last->end > splicer->holds_until;
}

/* Versions are matched by their start, so one that is corrected keeps its identity. */
static void
write_differences(VersionEditor *editor, const Versions *stored, History history)
{
	const Version **matches = palloc0(sizeof(Version *) * history.count);
	int next = 0;

	for (const Version *version = stored->items; version < stored->items + stored->count; version++)
	{
		while (next < history.count && history.periods[next].start < version->period.start)
			next++;
		if (next < history.count && history.periods[next].start == version->period.start)
			matches[next] = version;
		else
			version_editor_apply(editor, EDIT_DELETE, version, NULL);
	}
	for (int i = 0; i < history.count; i++)
	{
		if (matches[i] != NULL && matches[i]->period.row != history.periods[i].row)
			version_editor_apply(editor, EDIT_REWRITE, matches[i], &history.periods[i]);
		else if (matches[i] != NULL && matches[i]->period.end != history.periods[i].end)
			version_editor_apply(editor, EDIT_SET_END, matches[i], &history.periods[i]);
	}
	for (int i = 0; i < history.count; i++)
	{
		if (matches[i] == NULL)
			version_editor_apply(editor, EDIT_INSERT, NULL, &history.periods[i]);
	}
}

bool
splice_key(KeySplicer *splicer, const Row *key, SourceRow *rows, int count, bool unless_held)
{
	Zipper *zipper = splicer->zipper;
	bool overwrites = zipper->overwritten_end > zipper->compared_end;
	Observation *observations;
	int observed = observe(splicer, rows, count, &observations);
	int total = observed;
	SourceRow *live = overwrites ? newest_live_row(zipper, rows, count) : NULL;
	Versions stored = finder_find(
		splicer->finder, key,
		Min(splicer->retracted_from, observed > 0 ? observations[0].moment : MOMENT_OPEN));
	Row *newest_stored = stored.count > 0 ? stored.items[stored.count - 1].period.row : NULL;
	History history;

	if (live != NULL && newest_stored != NULL &&
		!same_overwritten(zipper, &live->row, newest_stored))
		stored = finder_find_all(splicer->finder, key);
	history = history_of(&stored);
	if (unless_held && history_at(history, observations[0].moment) != NULL)
		return false;

	/* The next merged snapshot is not read again: the table says what it held. */
	if (splicer->holds_until != MOMENT_OPEN)
		observations[total++] =
			(Observation){splicer->holds_until, history_at(history, splicer->holds_until)};

	history = history_splice(
		history, observations, total,
		&(SpliceRules){same_values, splicer->retracted != NIL ? is_retracted : NULL, splicer});
	count_outcomes(splicer, observations, observed, rows, count);
	if (live != NULL && history.count > 0)
		overwrite(zipper, history,
				  newest_stored && has_later_row(splicer, history, live) ? newest_stored
																		 : &live->row);
	write_differences(splicer->editor, &stored, history);
	return true;
}
