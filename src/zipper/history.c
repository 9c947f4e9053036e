/*
 * The rule behind every merge.
 *
 * A stored history is a series of events: each start, and each end that no
 * start follows at once.  Observations join that series, and win where both
 * have the same moment.  A stored event at a retracted moment stays only if it
 * is observed again.  Events that repeat the one before are dropped, and the
 * rest are the new history.  A first load, a plain night, a catch-up, a late
 * file and a correction differ only in what is observed and retracted.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "zipper/history.h"

typedef struct StoredEvents
{
	History history;
	int place;
	bool at_end; /* the next event is the end of that period, not its start */
} StoredEvents;

static Moment
next_stored_moment(const StoredEvents *events)
{
	const Period *period = &events->history.periods[events->place];

	if (events->place == events->history.count)
		return MOMENT_OPEN;
	return events->at_end ? period->end : period->start;
}

/* Returns what holds from the event on. */
static Row *
take_stored_event(StoredEvents *events)
{
	const Period *period = &events->history.periods[events->place];
	bool closing = events->at_end;
	bool followed = events->place + 1 < events->history.count && period[1].start == period->end;

	events->at_end = !closing && !followed;
	if (!events->at_end)
		events->place++;
	return closing ? NULL : period->row;
}

static Outcome
judge(const Row *known, const Row *observed, const SpliceRules *rules)
{
	if (known == NULL)
		return observed ? OUTCOME_INSERTED : OUTCOME_STILL_ABSENT;
	if (observed == NULL)
		return OUTCOME_DELETED;
	return known == observed || rules->same(known, observed, rules->context) ? OUTCOME_UNCHANGED
																			 : OUTCOME_CHANGED;
}

/*
 * Observations are in order of moment, at most one each, and get their
 * outcomes.  "stored" may leave out periods that end before the last one to
 * start earlier than the first observation.  A period that stays keeps its Row.
 */
History
history_splice(History stored, Observation *observations, int count, const SpliceRules *rules)
{
	History result = {palloc(sizeof(Period) * (stored.count + count)), 0};
	StoredEvents events = {stored};
	Row *current = NULL;
	Row *current_as_stored = NULL;
	int next = 0;

	for (;;)
	{
		Moment stored_moment = next_stored_moment(&events);
		Moment moment = Min(stored_moment, next < count ? observations[next].moment : MOMENT_OPEN);
		bool untouched = current == current_as_stored;
		Row *row = current;

		CHECK_FOR_INTERRUPTS();
		if (moment == MOMENT_OPEN)
			return result;
		if (moment == stored_moment)
			row = current_as_stored = take_stored_event(&events);
		if (next < count && moment == observations[next].moment)
		{
			Observation *observation = &observations[next++];

			observation->outcome = judge(row, observation->row, rules);
			if (observation->outcome != OUTCOME_UNCHANGED)
				row = observation->row;
		}
		else if (rules->is_retracted != NULL && rules->is_retracted(moment, rules->context))
			row = current;
		if (row == current)
			continue;

		/* An adopted table may hold repeats; only those that we cause are dropped. */
		untouched = untouched && row == current_as_stored;
		if (moment == stored_moment && !untouched && row != NULL && current != NULL &&
			rules->same(current, row, rules->context))
			continue;

		if (current != NULL)
			result.periods[result.count - 1].end = moment;
		if (row != NULL)
			result.periods[result.count++] = (Period){moment, MOMENT_OPEN, row};
		current = row;
	}
}

Row *
history_at(History history, Moment moment)
{
	for (int i = 0; i < history.count; i++)
	{
		if (history.periods[i].start <= moment && moment < history.periods[i].end)
			return history.periods[i].row;
	}
	return NULL;
}
