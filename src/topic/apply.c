/*
 * Applies days of a source to a topic.
 *
 * Two streams are sorted by key and day: the source's rows, and the stored sums
 * of the days that leave a window or must be undone.  Only their keys are
 * visited.  To replace a day, a key's totals are wound back to before it, and
 * the days from there on are added again, from the source or from the sums.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "table/day_tally.h"
#include "table/query.h"
#include "table/relation.h"
#include "topic/apply.h"
#include "topic/source.h"
#include "topic/sums.h"
#include "topic/target.h"

typedef struct Merger
{
	const Layout *layout;
	const MergePlan *plan;
	bool from_scratch;
	DateADT undo_from; /* after old_as_of, if no merged day is replaced */
	DateADT first_kept_day;

	KeySort *fresh;
	KeySort *stored;
	SortSupport orders; /* for the key and the latest values, by column of the totals */
	Target *target;
	SumsWriter *sums;

	Totals totals;
	Row daily;
	int64 *latest_times;
} Merger;

static inline Row
head_of(const KeySort *rows)
{
	return (Row){rows->row->tts_values, rows->row->tts_isnull};
}

static inline int
compare_keys(const Merger *merger, Row a, Row b)
{
	for (int i = 0; i < merger->layout->keys; i++)
	{
		int order = ApplySortComparator(a.values[i], false, b.values[i], false, &merger->orders[i]);

		if (order != 0)
			return order;
	}
	return 0;
}

static inline bool
is_at_key(const Merger *merger, const KeySort *rows)
{
	return !rows->done && compare_keys(merger, head_of(rows), merger->totals.row) == 0;
}

static inline DateADT
day_of(const Merger *merger, Row daily)
{
	return DatumGetDateADT(daily.values[DAILY_DAY(merger->layout)]);
}

/* A sorted row lasts only until the next is read. */
static inline void
keep_value(const Merger *merger, Row to, Row from, int i)
{
	Form_pg_attribute column = TupleDescAttr(merger->layout->daily, i);

	to.nulls[i] = from.nulls[i];
	to.values[i] = from.nulls[i] || column->attbyval
					   ? from.values[i]
					   : datumCopy(from.values[i], false, column->attlen);
}

static Row *
keep_row(const Merger *merger, Row daily)
{
	Row *copy = palloc(sizeof(Row));

	*copy = row_make(merger->layout->daily->natts);
	for (int i = 0; i < merger->layout->daily->natts; i++)
		keep_value(merger, *copy, daily, i);
	return copy;
}

/* Settles a tie in time, so that the result never depends on the order of the rows. */
static bool
is_greater(const Merger *merger, int latest, Datum a, Datum b)
{
	int i = TOTALS_LATEST(merger->layout, latest);
	Form_pg_attribute column = TupleDescAttr(merger->layout->totals, i);
	int order = 0;
	Oid output;
	bool is_varlena;

	if (datum_image_eq(a, b, column->attbyval, column->attlen))
		return false;
	if (merger->orders[i].comparator != NULL)
		order = ApplySortComparator(a, false, b, false, &merger->orders[i]);
	if (order != 0)
		return order > 0;
	getTypeOutputInfo(column->atttypid, &output, &is_varlena);
	return strcmp(OidOutputFunctionCall(output, a), OidOutputFunctionCall(output, b)) > 0;
}

static void
fold_latest(Merger *merger, Row row)
{
	const Layout *layout = merger->layout;

	for (int i = 0; i < layout->latest; i++)
	{
		int column = DAILY_LATEST(layout, i);
		int64 time = DatumGetInt64(row.values[SOURCE_TIME(layout)]);

		if (row.nulls[column])
			continue;
		if (merger->daily.nulls[column] || time > merger->latest_times[i] ||
			(time == merger->latest_times[i] &&
			 is_greater(merger, i, row.values[column], merger->daily.values[column])))
		{
			keep_value(merger, merger->daily, row, column);
			merger->latest_times[i] = time;
		}
	}
}

static void
fold_sums(Merger *merger, Row row)
{
	const Layout *layout = merger->layout;
	Row daily = merger->daily;

	for (int i = 0; i < layout->measures; i++)
	{
		int column = DAILY_SUM(layout, i);

		if (daily.nulls[column])
			keep_value(merger, daily, row, column);
		else if (!row.nulls[column])
			daily.values[column] = sum_add(layout, i, daily.values[column], row.values[column]);
	}
}

/* A key may have any number of rows a day, so what folding them allocates is freed now and then. */
#define ROWS_PER_SWEEP 1024

/* Sums the source's rows of the current key and day into merger->daily. */
static void
fold_day(Merger *merger)
{
	const Layout *layout = merger->layout;
	KeySort *fresh = merger->fresh;
	Row daily = merger->daily;
	DateADT day = day_of(merger, head_of(fresh));
	MemoryContext key_memory = CurrentMemoryContext;
	int64 rows = 0;

	for (int i = 0; i < DAILY_HAD_ROW(layout); i++)
		daily.nulls[i] = i > DAILY_DAY(layout);
	memcpy(daily.values, merger->totals.row.values, sizeof(Datum) * layout->keys);
	daily.values[DAILY_DAY(layout)] = DateADTGetDatum(day);
	do
	{
		if (++rows % ROWS_PER_SWEEP == 0)
		{
			MemoryContext used = MemoryContextSwitchTo(
				AllocSetContextCreate(key_memory, "warehouse topic day", ALLOCSET_SMALL_SIZES));

			for (int i = DAILY_SUM(layout, 0); i < DAILY_HAD_ROW(layout); i++)
				keep_value(merger, daily, daily, i);
			if (used != key_memory)
				MemoryContextDelete(used);
		}
		fold_sums(merger, head_of(fresh));
		fold_latest(merger, head_of(fresh));
		key_sort_step(fresh);
	} while (is_at_key(merger, fresh) && day_of(merger, head_of(fresh)) == day);
	MemoryContextSwitchTo(key_memory);
}

static void
add_day(Merger *merger, Row daily)
{
	totals_add_day(merger->layout, &merger->totals, daily, merger->plan->as_of);
	sums_writer_put(merger->sums, daily);
}

static void
add_fresh_days_before(Merger *merger, DateADT day)
{
	while (is_at_key(merger, merger->fresh) && day_of(merger, head_of(merger->fresh)) < day)
	{
		fold_day(merger);
		add_day(merger, merger->daily);
	}
}

/* Goes through the key's stored sums, and returns copies of the days it undid. */
static List *
wind_back(Merger *merger)
{
	const MergePlan *plan = merger->plan;
	Totals *totals = &merger->totals;
	List *undone = NIL;

	for (KeySort *stored = merger->stored; is_at_key(merger, stored); key_sort_step(stored))
	{
		if (!totals->exists)
			continue;
		if (day_of(merger, head_of(stored)) < merger->undo_from)
			totals_age_day(merger->layout, totals, head_of(stored), plan->old_as_of, plan->as_of);
		else
		{
			Row *daily = keep_row(merger, head_of(stored));

			/* The key starts anew here, so the days before belong to a row that was deleted. */
			if (!DatumGetBool(daily->values[DAILY_HAD_ROW(merger->layout)]))
				undone = NIL;
			totals_subtract_day(merger->layout, totals, *daily, plan->old_as_of);
			undone = lappend(undone, daily);
		}
	}
	if (undone != NIL)
		totals_restore(merger->layout, totals, *(Row *) linitial(undone));
	return undone;
}

static void
merge_key(Merger *merger, Row first)
{
	ListCell *cell;

	for (int i = 0; i < merger->layout->keys; i++)
		keep_value(merger, merger->totals.row, first, i);
	target_load(merger->target, &merger->totals);
	if (merger->from_scratch)
		totals_clear(merger->layout, &merger->totals);

	foreach (cell, wind_back(merger))
	{
		Row *daily = lfirst(cell);

		if (day_ranges_contain(merger->plan->days, day_of(merger, *daily)))
			continue;
		add_fresh_days_before(merger, day_of(merger, *daily));
		add_day(merger, *daily);
	}
	add_fresh_days_before(merger, DATEVAL_NOEND);
	target_save(merger->target, &merger->totals);
}

static void
merge_keys(Merger *merger)
{
	KeySort *fresh = merger->fresh;
	KeySort *stored = merger->stored;
	MemoryContext key_memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse topic key", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(key_memory);

	while (!fresh->done || !stored->done)
	{
		bool fresh_is_first = stored->done || (!fresh->done && compare_keys(merger, head_of(fresh),
																			head_of(stored)) < 0);

		merge_key(merger, fresh_is_first ? head_of(fresh) : head_of(stored));
		MemoryContextReset(key_memory);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(key_memory);
}

/* The merged days that leave a window and are not undone anyway. */
static List *
aging_days(const Merger *merger)
{
	const MergePlan *plan = merger->plan;
	List *ranges = NIL;
	ListCell *cell;

	foreach (cell, merger->layout->topic->windows)
	{
		DateADT first = plan->old_as_of - lfirst_int(cell) + 1;
		DateADT last = Min(plan->as_of - lfirst_int(cell), merger->undo_from - 1);

		if (first <= last)
			ranges = lappend(ranges, day_range(first, last));
	}
	return ranges;
}

/* Reads the sums that are needed, and deletes those that are replaced or too old. */
static void
take_stored_sums(Merger *merger, TopicTables *tables)
{
	const Layout *layout = merger->layout;
	DayRange *undone = day_range(merger->undo_from, DATEVAL_NOEND);

	if (merger->from_scratch)
	{
		/* Every key is visited, so that those the source no longer has are deleted. */
		key_sort_put_query(merger->stored,
						   psprintf("SELECT %s FROM %s",
									layout_column_list(layout->totals, 0, layout->keys),
									relation_sql_name(RelationGetRelid(tables->target))));
		sums_delete(tables->sums, list_make1(day_range(DATEVAL_NOBEGIN, DATEVAL_NOEND)));
		return;
	}
	sums_read(layout, tables->sums, aging_days(merger), false, merger->stored);
	if (merger->undo_from <= merger->plan->old_as_of)
	{
		sums_read(layout, tables->sums, list_make1(undone), true, merger->stored);
		sums_delete(tables->sums, list_make1(undone));
	}
	sums_delete(tables->sums, list_make1(day_range(DATEVAL_NOBEGIN, merger->first_kept_day - 1)));
}

/* By key and day.  A merge has two such sorts, which share its memory. */
static KeySort *
begin_sort(const Layout *layout, TupleDesc columns)
{
	return key_sort_begin(columns, layout->keys + 1, NULL, NULL, maintenance_work_mem / 2);
}

int64
topic_apply(const Layout *layout, TopicTables *tables, const MergePlan *plan, List **tallies)
{
	Merger merger = {
		.layout = layout,
		.plan = plan,
		.from_scratch = DATE_IS_NOBEGIN(plan->old_as_of),
		.undo_from = ((DayRange *) linitial(plan->days))->first,
		.first_kept_day = topic_first_kept_day(layout->topic, plan->as_of),
		.fresh = begin_sort(layout, source_row_columns(layout)),
		.stored = begin_sort(layout, layout->daily),
		.orders = palloc(sizeof(SortSupportData) * TOTALS_MEASURE(layout, 0)),
		.totals.row = row_make(layout->totals->natts),
		.daily = row_make(layout->daily->natts),
		.latest_times = palloc(sizeof(int64) * layout->latest),
	};

	for (int i = 0; i < TOTALS_MEASURE(layout, 0); i++)
		sort_support_for(&merger.orders[i], TupleDescAttr(layout->totals, i)->atttypid,
						 TupleDescAttr(layout->totals, i)->attcollation);

	*tallies = source_read(layout, tables->source, &tables->day_column, plan->days, merger.fresh);
	key_sort_finish(merger.fresh);
	take_stored_sums(&merger, tables);
	key_sort_finish(merger.stored);

	merger.sums =
		sums_writer_begin(layout, tables->sums, (DayRange){merger.first_kept_day, plan->as_of});
	merger.target =
		target_begin(layout, tables->target, merger.fresh->count + merger.stored->count);
	merge_keys(&merger);
	key_sort_end(merger.fresh);
	key_sort_end(merger.stored);
	sums_writer_end(merger.sums);
	return target_end(merger.target);
}
