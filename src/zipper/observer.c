/*
 * Turns the rows of one key into observations.
 *
 * In a change log, each moment's last row is one.  In snapshots each day gives
 * one, whether the key has a row or not.
 */
#include "postgres.h"

#include "zipper/observer.h"

static Observation
observation_of(Observer *observer, SourceRow *row)
{
	Row *values = row->deletion ? NULL
				  : observer->rows->spill != NULL
					  ? row_copy(observer->rows->source->zipper, &row->row)
					  : &row->row;

	return (Observation){row->moment, values, day_tally_find(observer->days, row->day),
						 .follows_deletion = row->follows_deletion};
}

/*
 * Gives a snapshot's observation its instant.  Returns false if it changes nothing.
 *
 * That is the row's changed_at, unless the snapshot before would then have shown
 * it, or the key has changed since.  Those rows, and missing ones, count from the
 * start of their day.  So a snapshot only ever adds to the end of a history.
 */
static bool
find_instant(Observer *observer, const SourceRow *row, int place)
{
	Source *source = observer->rows->source;
	const PassRequest *request = observer->rows->request;
	const Periods *periods = &source->zipper->periods;
	const PassDay *day = list_nth(request->days, place);
	DateADT before = place > 0 ? ((PassDay *) list_nth(request->days, place - 1))->day
							   : request->previous_snapshot;
	Observation *next = &observer->next;
	Moment changed_at = row != NULL ? source_row_instant(source, &row->row) : MOMENT_FIRST;

	/* It is read again only for rows that were ahead of its day. */
	if (day->role == DAY_SETTLED && (row == NULL || changed_at < observer->from))
		return false;
	if (states_agree(source->zipper, observer->last_row, next->row))
	{
		next->day->open_keys += next->row != NULL;
		return false;
	}
	if (changed_at > Max(observer->last_event, periods_first_moment(periods, before)))
	{
		source_check_instant(source, &row->row, changed_at);
		next->moment = changed_at;
	}
	else
		next->moment = Max(periods_first_moment(periods, day->day),
						   periods_next_moment(periods, observer->last_event));

	/* A later merge could not know the instant that first_start hides. */
	if (observer->last_event == MOMENT_FIRST)
		next->moment = Min(next->moment,
						   periods_first_moment(periods, source->zipper->definition->first_start));
	observer->last_event = next->moment;
	observer->last_row = next->row;
	return true;
}

/* If a later snapshot gave the last event, the settled one before it can give none after that. */
void
observer_skip_outdated_snapshot(Observer *observer)
{
	KeyRows *rows = observer->rows;
	const PassDay *settled = rows->head != NULL ? linitial(rows->request->days) : NULL;

	if (settled == NULL || settled->role != DAY_SETTLED ||
		observer->last_event <= periods_first_moment(&rows->source->zipper->periods, settled->day))
		return;
	while (rows->head != NULL)
	{
		const SourceRow *row = key_rows_winner(rows);

		if (row->day > settled->day &&
			source_row_instant(rows->source, &row->row) == observer->last_event)
			observer->from = MOMENT_OPEN;
	}
	key_rows_rewind(rows);
}

static bool
observe_next_snapshot(Observer *observer)
{
	KeyRows *rows = observer->rows;
	int place = observer->snapshots_read++;
	DayCounts *day = list_nth(observer->days, place);
	SourceRow *row =
		rows->head != NULL && rows->head->day == day->tally.day ? key_rows_winner(rows) : NULL;

	if (row == NULL && !rows->request->closes_missing)
		return false;
	observer->next = row != NULL ? observation_of(observer, row)
								 : (Observation){day->tally.day, NULL, day, .is_missing_row = true};
	return !rows->source->zipper->periods.instant || find_instant(observer, row, place);
}

void
observer_advance(Observer *observer)
{
	KeyRows *rows = observer->rows;

	if (rows->source->zipper->definition->snapshots)
	{
		Assert(list_length(observer->days) == list_length(rows->request->days));
		while (observer->snapshots_read < list_length(observer->days))
		{
			if (observe_next_snapshot(observer))
				return;
		}
	}
	while (rows->head != NULL && rows->head->moment < observer->from)
		key_rows_next(rows);
	observer->next = rows->head != NULL ? observation_of(observer, key_rows_winner(rows))
										: (Observation){MOMENT_OPEN};
}
