/*
 * The rule behind every merge.
 *
 * A stored history is a series of events: each start, and each end that no start
 * follows at once.  Observations join that series, and win where both have the
 * same moment.  A stored event at a retracted moment stays only if it is observed
 * again.  Events that repeat the one before are dropped, and the rest are the new
 * history.  A first load, a plain night, a catch-up, a late file and a correction
 * differ only in what is observed and retracted.
 *
 * One walk goes through both series in order of time, and writes each version when
 * it reaches its end.  By then every stored version that began earlier has been
 * deleted or given its new end, so that no two ever overlap.  Versions are matched
 * by their start: one that is corrected keeps its identity.
 *
 * Rows that have gone from the source may have given a stored event, or repeated
 * it.  Such an event is never retracted, and wherever those rows might have given
 * another history, the pass reports that it is inexact.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "zipper/key_splice.h"
#include "zipper/observer.h"
#include "zipper/overwrite.h"

/* A long walk frees the rows that it has passed after so many moments. */
#define MOMENTS_PER_SWEEP 256

/* What holds for a key at some moment. */
typedef struct KeyState
{
	Row *row;			   /* NULL: it is absent */
	const Version *origin; /* if the row is a stored version's */
} KeyState;

typedef struct KeyWalk
{
	KeySplicer *splicer;
	Zipper *zipper;
	const PassRequest *request;
	Observer observer;
	Row *overwritten; /* the values for the overwrite columns, or NULL to leave them */

	/* The stored history. */
	Versions stored;
	int place;
	bool at_end; /* the next event is the end of the version at that place, not its start */
	KeyState as_stored;

	/* The new one. */
	KeyState current;
	Moment start;
	KeyState replaced; /* the stored version with that start, if there is one */
	bool has_begun;
	bool deleted_any;
} KeyWalk;

static void
note_inexact(KeyWalk *walk, Moment from)
{
	walk->splicer->inexact_from = Min(walk->splicer->inexact_from, from);
}

static inline bool
is_retracted(const KeyWalk *walk, Moment moment)
{
	return walk->request->retracted != NIL &&
		   moment_ranges_meet(walk->request->retracted, moment, moment);
}

/* Whether all that was ever known of these moments can be read again. */
static bool
can_be_read_again(const KeyWalk *walk, Moment first, Moment last)
{
	return first >= walk->request->adopted_before &&
		   !moment_ranges_meet(walk->request->gone, first, last);
}

static KeyState
state_of(const Version *version)
{
	return (KeyState){version_row(version), version};
}

static const Version *
newest_version(const KeyWalk *walk)
{
	return walk->stored.count > 0 ? &walk->stored.items[walk->stored.count - 1] : NULL;
}

static Moment
last_event_of(const Version *version)
{
	return version->period.end != MOMENT_OPEN ? version->period.end : version->period.start;
}

static inline Moment
next_stored_moment(const KeyWalk *walk)
{
	if (walk->place == walk->stored.count)
		return MOMENT_OPEN;
	return walk->at_end ? walk->stored.items[walk->place].period.end
						: walk->stored.items[walk->place].period.start;
}

static inline Moment
next_moment(const KeyWalk *walk)
{
	return Min(next_stored_moment(walk), walk->observer.next.moment);
}

static void
take_stored_event(KeyWalk *walk)
{
	const Version *version = &walk->stored.items[walk->place];
	bool is_followed =
		version != newest_version(walk) && version[1].period.start == version->period.end;

	walk->as_stored = walk->at_end ? (KeyState){0} : state_of(version);
	walk->at_end = !walk->at_end && !is_followed;
	walk->place += !walk->at_end;
}

static void
delete_version(KeyWalk *walk, const Version *version)
{
	if (version == NULL)
		return;
	version_editor_apply(walk->splicer->editor, EDIT_DELETE, version, NULL);
	walk->deleted_any = true;
}

static void
end_current_version(KeyWalk *walk, Moment end)
{
	Zipper *zipper = walk->zipper;
	const Version *replaced = walk->replaced.origin;
	Period period = {walk->start, end, walk->current.row};

	Assert(period.start < period.end);
	if (walk->overwritten != NULL)
		period.row = row_with_overwritten(zipper, period.row, walk->overwritten);
	if (replaced == NULL)
		version_editor_apply(walk->splicer->editor, EDIT_INSERT, NULL, &period);
	else if ((replaced != walk->current.origin || period.row != walk->current.row) &&
			 !rows_agree(zipper, period.row, walk->replaced.row, zipper->key_end,
						 zipper->column_count))
		version_editor_apply(walk->splicer->editor, EDIT_REWRITE, replaced, &period);
	else if (replaced->period.end != end)
		version_editor_apply(walk->splicer->editor, EDIT_SET_END, replaced, &period);
	walk->replaced = (KeyState){0};
}

/* "starting" is the stored version that starts at this moment, if one does. */
static void
begin_version(KeyWalk *walk, Moment moment, KeyState starting)
{
	bool is_new_first =
		!walk->has_begun && (starting.origin == NULL || starting.origin != walk->stored.items);

	walk->has_begun = true;
	walk->start = is_new_first ? Min(moment, walk->splicer->first_start) : moment;

	/* A first version that was set aside is still the one to replace, if the starts agree. */
	if (walk->replaced.origin != NULL && walk->replaced.origin->period.start != walk->start)
	{
		delete_version(walk, walk->replaced.origin);
		walk->replaced = (KeyState){0};
	}
	if (walk->start == moment && starting.origin != NULL)
		walk->replaced = starting;
	else
		delete_version(walk, starting.origin);
}

static void
count_outcome(const Observation *observation, const Row *known, bool agrees)
{
	DayCounts *day = observation->day;

	day->open_keys += known != NULL;
	if (agrees)
		return;
	day->inserted += known == NULL;
	day->changed += known != NULL && observation->row != NULL;
	day->deleted += observation->row == NULL;
	day->absent += observation->is_missing_row;
}

/* What is left of a day may be rows that lost it, and these must not win now. */
static bool
is_leftover(const KeyWalk *walk, const Observation *observation)
{
	const PassRequest *request = walk->request;

	return request->gone != NIL && !walk->zipper->has_partial_columns &&
		   moment_ranges_meet(request->gone, observation->moment, observation->moment) &&
		   ((PassDay *) day_tally_find(request->days, observation->day->tally.day))->role ==
			   DAY_SETTLED &&
		   !states_agree(walk->zipper, observation->row, walk->as_stored.row);
}

/* Returns what holds after the next observation, given what would hold without it. */
static KeyState
take_observation(KeyWalk *walk, KeyState known, bool is_stored_event)
{
	Observation *observation = &walk->observer.next;
	KeyState result = {observation->row};
	bool remakes_first = known.row == NULL && result.row != NULL && walk->replaced.row != NULL;
	bool agrees;

	if (observation->row != NULL)
		row_fill_placeholders(walk->zipper, observation->row,
							  observation->follows_deletion ? NULL : walk->current.row);
	if (remakes_first)
		known = walk->replaced;
	agrees = states_agree(walk->zipper, known.row, result.row);

	/* A version keeps its ignored columns, unless the row that opens it may be another now. */
	if (remakes_first ? observation->day->tally.day < walk->request->first_changed &&
							observation->moment >= walk->splicer->first_start
					  : !is_stored_event || !is_retracted(walk, observation->moment))
		result = agrees ? known : result;
	if (is_leftover(walk, observation))
		result = walk->as_stored;
	else
		count_outcome(observation, known.row, agrees);
	observer_advance(&walk->observer);
	return result;
}

/* For a stored event that has just been taken, and that no observation gives again. */
static bool
retracts(KeyWalk *walk, Moment moment)
{
	Moment last = last_event_of(newest_version(walk));

	if (!is_retracted(walk, moment))
		return false;

	/* The row of any but a key's last versions has only moved on. */
	if (walk->request->rows_move_on &&
		(walk->observer.next.moment != MOMENT_OPEN || !is_retracted(walk, last)))
		return false;
	if (can_be_read_again(walk, moment, next_moment(walk) - 1))
		return true;
	note_inexact(walk, moment);
	return false;
}

/*
 * Where the history now differs from the stored one, a row that has gone may have
 * repeated the stored values, or have taken some of them through a placeholder.
 */
static void
check_for_lost_repeats(KeyWalk *walk, Moment moment)
{
	Zipper *zipper = walk->zipper;

	if ((walk->as_stored.row != NULL || zipper->definition->deleted_column != NULL ||
		 zipper->has_partial_columns) &&
		moment_ranges_meet(walk->request->gone, moment + 1,
						   zipper->has_partial_columns ? MOMENT_OPEN : next_moment(walk) - 1) &&
		!states_agree(zipper, walk->current.row, walk->as_stored.row))
		note_inexact(walk, moment);
}

static void
take_moment(KeyWalk *walk, Moment moment)
{
	bool is_stored_event = moment == next_stored_moment(walk);
	bool was_as_stored = walk->current.origin == walk->as_stored.origin &&
						 (walk->current.row == NULL) == (walk->as_stored.row == NULL);
	KeyState state = walk->current, starting = {0};
	bool is_event;

	if (is_stored_event)
	{
		take_stored_event(walk);
		state = starting = walk->as_stored;
	}

	/* The next merged snapshot is not read again: the table says what it held. */
	if (moment == walk->splicer->held_from)
		state = walk->as_stored;
	if (moment == walk->observer.next.moment)
		state = take_observation(walk, state, is_stored_event);
	else if (is_stored_event && retracts(walk, moment))
		state = walk->current;

	/* An adopted table may hold repeats; only those that we cause are dropped. */
	is_event = (was_as_stored && starting.origin != NULL && state.origin == starting.origin) ||
			   !states_agree(walk->zipper, walk->current.row, state.row);
	if (is_event && walk->current.row != NULL)
		end_current_version(walk, moment);
	if (is_event && state.row != NULL)
		begin_version(walk, moment, starting);
	else
		delete_version(walk, starting.origin);
	if (is_event)
		walk->current = state;
	if (walk->request->gone != NIL)
		check_for_lost_repeats(walk, moment);
}

/* Moves the rows that are still needed to a new memory context, and makes it current. */
static void
sweep(KeyWalk *walk, MemoryContext key_memory)
{
	Row **rows[] = {&walk->as_stored.row, &walk->current.row, &walk->replaced.row,
					&walk->observer.next.row, &walk->observer.last_row};
	MemoryContext previous = MemoryContextSwitchTo(
		AllocSetContextCreate(key_memory, "zipper versions", ALLOCSET_DEFAULT_SIZES));

	for (int i = 0; i < lengthof(rows); i++)
		*rows[i] = *rows[i] != NULL ? row_copy(walk->zipper, *rows[i]) : NULL;
	if (previous != key_memory)
		MemoryContextDelete(previous);
}

static void
walk_history(KeyWalk *walk)
{
	MemoryContext key_memory = CurrentMemoryContext;
	Moment held_from = walk->splicer->held_from;
	Moment moment;

	for (int64 taken = 1; (moment = Min(next_moment(walk), held_from)) != MOMENT_OPEN; taken++)
	{
		CHECK_FOR_INTERRUPTS();
		take_moment(walk, moment);
		if (moment == held_from)
			held_from = MOMENT_OPEN;
		if (taken % MOMENTS_PER_SWEEP == 0)
			sweep(walk, key_memory);
	}
	if (walk->current.row != NULL)
		end_current_version(walk, MOMENT_OPEN);
	delete_version(walk, walk->replaced.origin);
	MemoryContextSwitchTo(key_memory);
}

/*
 * Whether the stored history shows that the key had a row after this moment.  Where all
 * its rows are at hand, a deletion may have taken the place of one that gave a start.
 */
static bool
has_later_row(const KeyWalk *walk, Moment moment, bool has_all_rows)
{
	if (walk->zipper->definition->snapshots && walk->zipper->periods.instant)
		return false;
	for (int i = walk->stored.count - 1; i >= 0 && walk->stored.items[i].period.start > moment; i--)
	{
		Moment start = walk->stored.items[i].period.start;

		if (!is_retracted(walk, start) && !(has_all_rows && can_be_read_again(walk, start, start)))
			return true;
	}
	return newest_version(walk)->period.end > walk->splicer->held_from;
}

/* Returns whether the overwrite columns change, so that every version is needed. */
static bool
choose_overwritten_values(KeyWalk *walk, Moment since, bool has_all_rows)
{
	Row *stored = walk->stored.count > 0 ? version_row(newest_version(walk)) : NULL;
	Moment moment;
	bool may_be_older;
	bool is_log = !walk->zipper->definition->snapshots;
	Moment from = is_log && !has_all_rows ? since : MOMENT_FIRST;

	walk->overwritten = newest_overwritten_values(walk->splicer->rows, from, stored, &moment);
	if (walk->overwritten == NULL || stored == NULL ||
		overwritten_columns_agree(walk->zipper, walk->overwritten, stored))
		return false;
	may_be_older = moment_ranges_meet(walk->request->gone, moment + 1, MOMENT_OPEN);
	if (may_be_older)
		note_inexact(walk, since);
	if (has_later_row(walk, moment, has_all_rows && is_log) || (may_be_older && moment < since))
		walk->overwritten = stored;
	return walk->overwritten != stored;
}

/* With no row to go by, the overwrite columns may still be those of a retracted one. */
static void
check_overwritten_values(KeyWalk *walk, Moment since)
{
	if (walk->overwritten != NULL || !walk->has_begun || !walk->request->whole_past ||
		walk->request->retracted == NIL || walk->stored.count == 0 ||
		newest_version(walk)->period.end < since)
		return;
	if (!walk->zipper->definition->snapshots)
		note_inexact(walk, since);
	else if (walk->deleted_any)
		note_inexact(walk, walk->start);
}

/*
 * A version that starts on first_start hides the moment of its row.  If a change
 * falls within it, it is set aside and made again from all the key's rows.
 *
 * If some of those have gone, that is still safe where the oldest one left agrees with the
 * version, and none before it can have gone.  Otherwise the version stays.  It is in doubt
 * if the change may concern the row that opens it, which also gives its ignored columns.
 */
static void
reconsider_first_version(KeyWalk *walk, Moment since)
{
	Zipper *zipper = walk->zipper;
	KeyRows *rows = walk->splicer->rows;
	const Version *first = walk->stored.items;
	bool remakes, is_in_doubt = true;

	if (walk->stored.count == 0 || first->period.start != walk->splicer->first_start ||
		first->period.end < since)
		return;
	remakes = can_be_read_again(walk, MOMENT_FIRST, first->period.end - 1);
	if (!remakes && rows->head != NULL)
	{
		const SourceRow *oldest = key_rows_winner(rows);
		const Row *stored = version_row(first);
		bool agrees = !oldest->deletion && states_agree(zipper, &oldest->row, stored);

		remakes = agrees && oldest->moment >= since &&
				  can_be_read_again(walk, MOMENT_FIRST, oldest->moment);
		is_in_doubt = oldest->deletion ||
					  (oldest->moment >= since &&
					   !(agrees && (oldest->moment < first->period.start ||
									rows_agree(zipper, &oldest->row, stored,
											   zipper->overwritten_end, zipper->column_count))));
		key_rows_rewind(rows);
	}
	if (remakes)
	{
		take_stored_event(walk);
		walk->replaced = walk->as_stored;
		walk->observer.from = MOMENT_FIRST;
	}
	else if (is_in_doubt)
		note_inexact(walk, since);
}

/* Snapshots at instant grain go on from the last event that is not retracted. */
static void
find_last_event(KeyWalk *walk)
{
	Moment cut = pass_retracted_from(walk->request);
	int place = walk->stored.count - 1;
	const Version *version;

	while (place >= 0 && walk->stored.items[place].period.start >= cut)
		place--;
	if (place < 0 || (version = &walk->stored.items[place]) == walk->replaced.origin)
		return;
	walk->observer.last_event =
		version->period.end < cut ? version->period.end : version->period.start;
	walk->observer.last_row = version->period.end < cut ? NULL : version_row(version);
	observer_skip_outdated_snapshot(&walk->observer);
}

static bool
has_version_at(const Versions *versions, Moment moment)
{
	for (int i = 0; i < versions->count; i++)
	{
		if (versions->items[i].period.start <= moment && moment < versions->items[i].period.end)
			return true;
	}
	return false;
}

bool
splice_key(KeySplicer *splicer, const Row *key, Moment unless_held_at)
{
	Zipper *zipper = splicer->zipper;
	const PassRequest *request = splicer->request;
	bool snapshots = zipper->definition->snapshots;
	Moment retracted_from = pass_retracted_from(request);
	Moment since =
		snapshots ? splicer->earliest : Min(splicer->rows->first_changed, retracted_from);
	bool has_all_rows =
		request->whole_past && (request->retracted != NIL || since <= request->read_through);
	bool reconsiders_first = has_all_rows && splicer->first_start != MOMENT_OPEN;
	KeyWalk walk = {splicer,
					zipper,
					request,
					{.rows = splicer->rows,
					 .days = splicer->days,
					 .from = snapshots ? retracted_from : since,
					 .last_event = MOMENT_FIRST}};

	/* It has only settled rows, which passed for a marked key's. */
	if (since == MOMENT_OPEN)
		return true;
	walk.stored = finder_find(splicer->finder, key, reconsiders_first ? MOMENT_FIRST : since);
	if (has_version_at(&walk.stored, unless_held_at))
		return false;
	if (has_overwritten_columns(zipper) && choose_overwritten_values(&walk, since, has_all_rows))
		walk.stored = finder_find_all(splicer->finder, key);
	if (reconsiders_first)
		reconsider_first_version(
			&walk,
			snapshots ? periods_first_moment(&zipper->periods, request->first_changed) : since);
	if (snapshots && zipper->periods.instant)
		find_last_event(&walk);

	observer_advance(&walk.observer);
	walk_history(&walk);
	if (has_overwritten_columns(zipper))
		check_overwritten_values(&walk, since);
	return true;
}
