/*
 * Brings a topic's rows and daily sums from one day to another.
 *
 * Two streams are sorted by key and day: the source's sums for the days to be
 * replaced, and the stored sums that are needed.  Only their keys are visited,
 * each in the same way:
 *
 *	1. Days before the first that changes only enter or leave windows.
 *	2. The later days are wound back.  Each row of sums notes what its day
 *	   replaced in the totals, so this needs none of the days before.
 *	3. The days up to the new end are added, from the source or from the sums.
 *
 * A night has nothing to wind back, and a move into the past nothing to add.  A
 * recount starts from the key's base row in place of 1 and 2.  Only what comes
 * out different is written, to either table.
 *
 * Invariant: a key's row counts its sums from the last one that found no row.
 * That is all of them, unless the row was once deleted by hand.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "table/day_tally.h"
#include "topic/apply.h"
#include "topic/bookmark.h"
#include "topic/source.h"
#include "topic/summer.h"
#include "topic/sums.h"
#include "topic/target.h"

/* A run that goes this far back may have been there before, and its lock keeps autovacuum out. */
#define LONG_MOVE_DAYS 32

typedef struct Applier
{
	const TopicLayout *layout;
	const TopicJob *job;
	DateADT undo_from; /* the first day that is wound back or added */
	TopicResult result;

	Summer *fresh;
	KeySort *stored;
	TopicTarget *target;
	SumsWriter *sums;

	/* The current key. */
	Totals totals;
	List *days;		 /* copies of its stored sums from undo_from on */
	int next;		 /* the first of them not yet added again */
	int counted;	 /* the first of them that its row counts */
	List *taken_out; /* those of them that the source's have replaced */
	TopicRow daily;
} Applier;

static inline bool
recounts(const TopicJob *job)
{
	return job->task == TASK_RECOUNT || job->task == TASK_UNFOLD;
}

static inline TopicRow
day_at(const Applier *applier, int place)
{
	return *(TopicRow *) list_nth(applier->days, place);
}

static inline bool
starts_row(const TopicLayout *layout, TopicRow daily)
{
	return !DatumGetBool(daily.values[DAILY_HAD_ROW(layout)]);
}

static inline bool
fresh_is_at_key(const Applier *applier)
{
	return sort_is_at_key(applier->layout, applier->fresh->rows, applier->totals.row);
}

/* Ages the key's stored days before undo_from, and copies the others. */
static void
gather_days(Applier *applier)
{
	const TopicLayout *layout = applier->layout;
	const TopicJob *job = applier->job;
	Totals *totals = &applier->totals;

	for (; sort_is_at_key(layout, applier->stored, totals->row); key_sort_step(applier->stored))
	{
		TopicRow daily = head_of(applier->stored);

		/* It only names a key that the topic has. */
		if (daily.nulls[DAILY_DAY(layout)])
			continue;
		if (day_of(layout, daily) < applier->undo_from)
			totals_age_day(layout, totals, daily, job->from, job->to);
		else
			applier->days = lappend(applier->days, stored_sums_copy(layout, daily));
	}
}

/* The first of the gathered days that the key's row counts, or that a move starts one from. */
static int
first_counted(const Applier *applier)
{
	int count = list_length(applier->days);

	if (!applier->totals.exists && applier->job->task != TASK_MOVE)
		return count;
	for (int i = count - 1; i >= 0; i--)
	{
		if (starts_row(applier->layout, day_at(applier, i)))
			return i;
	}
	return applier->totals.exists ? 0 : count;
}

static void
wind_back(Applier *applier)
{
	const TopicLayout *layout = applier->layout;
	int count;

	applier->counted = first_counted(applier);
	count = list_length(applier->days);
	if (applier->days == NIL || applier->counted == count ||
		applier->undo_from > applier->job->from)
		return;
	for (int i = count - 1; i >= applier->counted; i--)
		totals_subtract_day(layout, &applier->totals, day_at(applier, i), applier->job->from);
	totals_restore(layout, &applier->totals, day_at(applier, applier->counted));
}

static void
start_from_base(Applier *applier)
{
	const TopicLayout *layout = applier->layout;

	totals_clear(layout, &applier->totals);
	if (applier->days == NIL || day_of(layout, day_at(applier, 0)) != BASE_ROW_DAY)
		return;
	if (applier->job->task == TASK_UNFOLD)
		sums_delete(applier->sums, day_at(applier, 0));
	else
		totals_from_base(layout, &applier->totals, day_at(applier, 0));
	applier->next = 1;
}

/* Takes the source's days out of the wound-back totals, which leaves the base row. */
static void
recover_base(Applier *applier)
{
	const TopicLayout *layout = applier->layout;
	Totals *totals = &applier->totals;
	List *recovered = NIL;
	ListCell *cell;

	while (fresh_is_at_key(applier))
	{
		TopicRow daily = summer_next(applier->fresh, totals->row);

		if (totals->exists)
			recovered = lappend(recovered, stored_sums_copy(layout, daily));
	}
	foreach (cell, recovered)
		totals_forget_day(layout, totals, *(TopicRow *) lfirst(cell), applier->job->from);
	if (totals->exists)
	{
		totals_to_base(layout, totals, applier->daily);
		sums_insert(applier->sums, applier->daily);
		totals_from_base(layout, totals, applier->daily);
	}
	else
		totals_clear(layout, totals);
	foreach (cell, recovered)
	{
		totals_add_day(layout, totals, *(TopicRow *) lfirst(cell), applier->job->to);
		sums_insert(applier->sums, *(TopicRow *) lfirst(cell));
	}
}

/* Adds the source's next day, in place of the stored one if there is one. */
static void
add_fresh_day(Applier *applier, const TopicRow *stored)
{
	TopicRow daily = summer_next(applier->fresh, applier->totals.row);

	totals_add_day(applier->layout, &applier->totals, daily, applier->job->to);
	if (stored == NULL)
		sums_insert(applier->sums, daily);
	else
		sums_replace(applier->sums, *stored, daily);
}

/* The day now follows other totals, which a merge notes in its sums.  A move writes no sums. */
static void
add_stored_day(Applier *applier, TopicRow stored)
{
	const TopicLayout *layout = applier->layout;
	bool moves = applier->job->task == TASK_MOVE;

	if (moves && starts_row(layout, stored))
		totals_clear(layout, &applier->totals);
	row_copy(applier->daily, stored, 0, layout->daily->natts);
	totals_add_day(layout, &applier->totals, applier->daily, applier->job->to);
	if (!moves)
		sums_replace(applier->sums, stored, applier->daily);
}

/* Goes on through the key's fresh and stored days, in order. */
static void
add_days_through(Applier *applier, DateADT last)
{
	const TopicLayout *layout = applier->layout;

	for (;;)
	{
		TopicRow *stored = applier->days != NIL && applier->next < list_length(applier->days)
							   ? list_nth(applier->days, applier->next)
							   : NULL;
		DateADT stored_day = stored ? day_of(layout, *stored) : DATEVAL_NOEND;
		DateADT fresh_day = fresh_is_at_key(applier) ? day_of(layout, head_of(applier->fresh->rows))
													 : DATEVAL_NOEND;

		if (Min(fresh_day, stored_day) > last)
			return;
		if (stored == NULL || fresh_day < stored_day)
		{
			add_fresh_day(applier, NULL);
			continue;
		}
		if (day_ranges_contain(applier->job->days, stored_day))
		{
			applier->taken_out = lappend(applier->taken_out, stored);
			if (fresh_day == stored_day)
				add_fresh_day(applier, stored);
			else
				sums_delete(applier->sums, *stored);
		}
		else if (applier->totals.exists || applier->next >= applier->counted)
			add_stored_day(applier, *stored);
		applier->next++;
	}
}

/* A correction of a recovered day can uncover values that only the days before it had. */
static void
add_recovered_days(Applier *applier)
{
	ListCell *cell;

	add_days_through(applier, Min(applier->layout->topic->recovered_through, applier->job->to));
	foreach (cell, applier->taken_out)
	{
		if (totals_miss_values_of(applier->layout, &applier->totals, *(TopicRow *) lfirst(cell)))
		{
			applier->result.unsure_keys++;
			return;
		}
	}
}

static void
apply_to_key(Applier *applier, TopicRow first)
{
	const TopicLayout *layout = applier->layout;
	const TopicJob *job = applier->job;
	Totals *totals = &applier->totals;

	for (int i = 0; i < layout->keys; i++)
		keep_value(layout, totals->row, first, i);
	target_load(applier->target, totals);
	applier->days = applier->taken_out = NIL;
	applier->next = applier->counted = 0;

	gather_days(applier);
	if (recounts(job))
		start_from_base(applier);
	else
		wind_back(applier);
	if (job->task == TASK_RECOVER)
		recover_base(applier);
	else if (job->task != TASK_UNFOLD && applier->undo_from <= layout->topic->recovered_through)
		add_recovered_days(applier);
	add_days_through(applier, job->to);
	target_save(applier->target, totals);
}

static void
apply_to_keys(Applier *applier)
{
	KeySort *fresh = applier->fresh->rows;
	KeySort *stored = applier->stored;
	MemoryContext key_memory =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse topic key", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(key_memory);

	while (!fresh->done || !stored->done)
	{
		bool fresh_is_first =
			stored->done ||
			(!fresh->done && compare_keys(applier->layout, head_of(fresh), head_of(stored)) < 0);

		apply_to_key(applier, head_of(fresh_is_first ? fresh : stored));
		MemoryContextReset(key_memory);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(key_memory);
}

/* The days before undo_from that enter or leave a window. */
static List *
aging_days(const Applier *applier)
{
	const TopicJob *job = applier->job;
	List *ranges = NIL;
	ListCell *cell;

	foreach (cell, applier->layout->topic->windows)
	{
		DateADT first = Min(job->from, job->to) - lfirst_int(cell) + 1;
		DateADT last = Min(Max(job->from, job->to) - lfirst_int(cell), applier->undo_from - 1);

		if (first <= last)
			ranges = lappend(ranges, day_range(first, last));
	}
	return ranges;
}

static void
read_stored_sums(Applier *applier, TopicTables *tables)
{
	const TopicLayout *layout = applier->layout;
	const TopicJob *job = applier->job;
	DateADT last = job->task == TASK_MOVE ? Max(job->from, job->to) : job->from;

	applier->stored = stored_sums_begin(layout);
	if (applier->undo_from == BASE_ROW_DAY)
	{
		key_sort_put_query(applier->stored,
						   layout_query(layout, layout->totals, layout->keys, "", tables->target));
		last = DATEVAL_NOEND;
	}
	else
		sums_read_amounts(layout, tables->sums, aging_days(applier), applier->stored);
	if (applier->undo_from <= last)
		sums_read(layout, tables->sums, (DayRange){applier->undo_from, last}, applier->stored);
	key_sort_finish(applier->stored);
}

static DateADT
first_day_to_undo(const TopicJob *job)
{
	DateADT first;

	if (job->task != TASK_STEP && job->task != TASK_MOVE)
		return BASE_ROW_DAY;
	first = Min(job->from, job->to) + 1;
	return job->days == NIL ? first : Min(first, ((DayRange *) linitial(job->days))->first);
}

static TopicResult
walk_keys(const TopicLayout *layout, TopicTables *tables, const TopicJob *job)
{
	Applier applier = {
		.layout = layout,
		.job = job,
		.undo_from = first_day_to_undo(job),
		.fresh = summer_begin(layout),
		.totals.row = row_make(layout->totals->natts),
		.daily = row_make(layout->daily->natts),
	};

	if (job->days != NIL)
		applier.result.tallies = source_read(layout, tables->source, &tables->day_column, job->days,
											 applier.fresh->rows);
	key_sort_finish(applier.fresh->rows);
	read_stored_sums(&applier, tables);

	applier.sums = sums_writer_begin(layout, tables->sums, applier.fresh->rows->count);
	applier.target =
		target_begin(layout, tables->target, applier.fresh->rows->count + applier.stored->count,
					 job->task == TASK_MOVE);
	apply_to_keys(&applier);
	key_sort_end(applier.fresh->rows);
	key_sort_end(applier.stored);
	sums_writer_end(applier.sums);
	applier.result.written = target_end(applier.target);
	return applier.result;
}

bool
topic_job_is_valid(const TopicJob *job)
{
	if (job->task == TASK_RETURN)
		return true;
	if (job->task == TASK_FOLD || job->task == TASK_TALLY)
		return job->days != NIL;
	if (DATE_NOT_FINITE(job->to) || (DATE_NOT_FINITE(job->from) && !recounts(job)))
		return false;
	return job->task == TASK_MOVE ? job->days == NIL : job->from <= job->to;
}

TopicResult
topic_apply(const TopicLayout *layout, TopicTables *tables, const TopicJob *job)
{
	Assert(topic_job_is_valid(job));
	switch (job->task)
	{
		case TASK_TALLY:
			return (TopicResult){.tallies = source_read(layout, tables->source, &tables->day_column,
														job->days, NULL)};
		case TASK_FOLD:
			sums_fold(layout, tables->sums, ((DayRange *) llast(job->days))->last);
			return (TopicResult){0};
		case TASK_RETURN:
			return (TopicResult){.written = rows_return(layout, tables->target, job->bookmark)};
		default:
			if (job->task == TASK_MOVE && job->from - job->to > LONG_MOVE_DAYS)
				target_vacuum(tables->target);
			return walk_keys(layout, tables, job);
	}
}
