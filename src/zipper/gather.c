/*
 * Reads the rows of a pass, counts them by day, and sorts them by key.
 *
 * Changed days are read whole.  A zipper does not store repeats, and a change
 * among the rows that it has merged can turn one of them into a version.  So the
 * keys of such changes are "marked", and settled days are then read for these
 * keys alone.  Marks are kept in a Bloom filter: a key that passes it by mistake
 * gets all its rows too, and they change nothing.
 */
#include "postgres.h"

#include "zipper/gather.h"

/* Sizes the filter of marked keys.  More keys than this only let more rows through. */
#define EXPECTED_MARKED_KEYS 500000

/* Snapshots are all read whole: only there does a key with no row say something. */
static bool
is_read_whole(const Gathering *gathering, const PassDay *day)
{
	return day->role == DAY_CHANGED || gathering->source->zipper->definition->snapshots;
}

static bool
is_needed_by_marked_keys(const Gathering *gathering, const PassDay *day)
{
	return !is_read_whole(gathering, day) &&
		   (gathering->request->whole_past || day->latest >= gathering->earliest);
}

/*
 * Gives the chosen days their counts, and scans them.  The ranges run on over days
 * that the request lacks, which keeps the query short where days are far apart.
 */
static void
scan_days(Gathering *gathering, bool (*is_chosen)(const Gathering *, const PassDay *),
		  DayCallback callback)
{
	List *ranges = NIL;
	bool continues = false;
	ListCell *cell;

	foreach (cell, gathering->request->days)
	{
		const PassDay *day = lfirst(cell);
		bool chosen = is_chosen(gathering, day);

		if (chosen)
			day_tally_enter(&gathering->days, day->day, sizeof(DayCounts));
		if (chosen && continues)
			((DayRange *) llast(ranges))->last = day->day;
		else if (chosen)
			ranges = lappend(ranges, day_range(day->day, day->day));
		continues = chosen;
	}
	day_reader_scan(gathering->source->reader, ranges, callback, gathering);
}

/* NULL for a day that the request lacks. */
static inline DayCounts *
counts_of(Gathering *gathering, DateADT day)
{
	if (gathering->recent_day == NULL || gathering->recent_day->tally.day != day)
		gathering->recent_day = day_tally_find(gathering->days, day);
	return gathering->recent_day;
}

void
gather_mark_key(Gathering *gathering, const Row *key)
{
	uint64 hash = key_hash(gathering->source->zipper, key);

	if (gathering->marked_keys == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(gathering->memory);

		gathering->marked_keys = bloom_create(EXPECTED_MARKED_KEYS, memory_share(0.1), 0);
		MemoryContextSwitchTo(previous);
	}
	bloom_add_element(gathering->marked_keys, (unsigned char *) &hash, sizeof(hash));
}

static void
keep_row(void *state, TupleTableSlot *slot, DateADT day)
{
	if (counts_of(state, day) != NULL)
		key_sort_put(((Gathering *) state)->rows, slot);
}

static void
keep_row_if_marked(void *state, TupleTableSlot *slot, DateADT day)
{
	Gathering *gathering = state;
	Row row = row_in_slot(slot, gathering->source->positions);
	uint64 hash = key_hash(gathering->source->zipper, &row);

	if (!bloom_lacks_element(gathering->marked_keys, (unsigned char *) &hash, sizeof(hash)))
		keep_row(gathering, slot, day);
}

static void
widen_span(Gathering *gathering, const Row *row, DateADT day, Moment moment)
{
	DaySpan *span = day_tally_find(gathering->spans, day);
	MemoryContext previous;
	bool is_credible;

	if (span != NULL && moment >= span->earliest && moment <= span->latest_credible)
		return;
	is_credible = source_check_instant(gathering->source, row, moment) - day <= MAX_DAYS_AHEAD;
	previous = MemoryContextSwitchTo(gathering->memory);
	day_spans_add(&gathering->spans,
				  &(DaySpan){day, moment, moment, is_credible ? moment : MOMENT_FIRST});
	MemoryContextSwitchTo(previous);
}

static void
note_change(Gathering *gathering, const Row *row, DateADT day, Moment moment)
{
	if (gathering->source->zipper->periods.instant)
		widen_span(gathering, row, day, moment);
	gathering->earliest = Min(gathering->earliest, moment);
	if (moment <= gathering->request->read_through)
		gather_mark_key(gathering, row);
}

static void
read_row(void *state, TupleTableSlot *slot, DateADT day)
{
	Gathering *gathering = state;
	DayCounts *counts = counts_of(gathering, day);
	Row row = row_in_slot(slot, gathering->source->positions);
	Moment moment;

	if (counts == NULL)
		return;
	counts->tally.rows++;
	moment = source_row_moment(gathering->source, &row, day);
	census_add(&gathering->census, day, source_row_hash(gathering->source, &row, moment));
	if (gathering->request->only_census)
		return;
	if (!gathering->source->zipper->definition->snapshots)
		note_change(gathering, &row, day, moment);
	if (gathering->sieve != NULL)
		sieve_put(gathering->sieve, slot);
	else
		key_sort_put(gathering->rows, slot);
}

KeyCensus
gather_census(Source *source, const PassRequest *request)
{
	Gathering gathering = {source, request, CurrentMemoryContext,
						   .census = census_begin(source->zipper->definition)};

	scan_days(&gathering, is_read_whole, read_row);
	return gathering.census;
}

static bool
is_retracted(const PassRequest *request, Moment moment)
{
	return moment != MOMENT_OPEN && moment_ranges_meet(request->retracted, moment, moment);
}

/* A retraction takes in every key where a withdrawn row may have left no start or end. */
static bool
needs_every_key(const PassRequest *request)
{
	return request->whole_past && request->retracted != NIL;
}

static void
list_unconfirmed_versions(Gathering *gathering, Leaves *leaves)
{
	const PassRequest *request = gathering->request;
	LeafScan scan = leaf_scan_begin(leaves->items, leaves->count);

	while (leaf_scan_next(&scan))
	{
		Version version = leaf_version(leaves->zipper, scan.leaf);

		if (request->closes_missing || needs_every_key(request))
		{
			if (version.period.end >= gathering->earliest)
				version_sort_add(gathering->unconfirmed, &version);
		}
		else if (is_retracted(request, version.period.start) ||
				 is_retracted(request, version.period.end))
		{
			Row key = row_in_slot(scan.leaf->slot, scan.leaf->positions);

			gather_mark_key(gathering, &key);
			version_sort_add(gathering->unconfirmed, &version);
		}
	}
}

static void
begin_sort(Gathering *gathering)
{
	Source *source = gathering->source;

	gathering->rows =
		zipper_sort_begin(source->zipper, source->columns, source->positions,
						  memory_share(gathering->sieved_at != MOMENT_OPEN ? 0.25 : 0.7));
}

/* At instant grain, a snapshot tells of changes since the start of the one before. */
static Moment
earliest_of_snapshots(const Periods *periods, const PassRequest *request)
{
	if (request->days == NIL)
		return MOMENT_OPEN;
	return periods->instant ? periods_first_moment(periods, request->previous_snapshot)
							: ((PassDay *) linitial(request->days))->day;
}

static void
read_through_sieve(Gathering *gathering, Leaves *leaves)
{
	DateADT day = ((PassDay *) linitial(gathering->request->days))->day;

	gathering->sieve = sieve_begin(leaves, gathering->source, gathering->sieved_at, gathering->rows,
								   gathering->unconfirmed);
	if (sieve_put_heaps(gathering->sieve, day, &gathering->census))
		((DayTally *) day_tally_enter(&gathering->days, day, sizeof(DayCounts)))->rows =
			census_day(&gathering->census, day)->rows;
	else
		scan_days(gathering, is_read_whole, read_row);
	gathering->sieved_versions = sieve_end(gathering->sieve);
	gathering->sieve = NULL;
}

Gathering
gather(Source *source, Leaves *leaves, const PassRequest *request)
{
	const Periods *periods = &source->zipper->periods;
	Gathering gathering = {source,
						   request,
						   CurrentMemoryContext,
						   .earliest = pass_retracted_from(request),
						   .census = census_begin(source->zipper->definition),
						   .sieved_at = MOMENT_OPEN};

	if (source->zipper->definition->snapshots)
		gathering.earliest = Min(gathering.earliest, earliest_of_snapshots(periods, request));
	if ((request->closes_missing || request->retracted != NIL) && leaves_have_storage(leaves))
		gathering.unconfirmed = version_sort_begin(leaves, memory_share(0.1));
	if (gathering.unconfirmed != NULL && request->retracted == NIL &&
		list_length(request->days) == 1)
		gathering.sieved_at = periods->instant ? MOMENT_OPEN - 1 : gathering.earliest;
	begin_sort(&gathering);
	if (gathering.sieved_at != MOMENT_OPEN)
	{
		read_through_sieve(&gathering, leaves);
		return gathering;
	}

	if (gathering.unconfirmed != NULL)
		list_unconfirmed_versions(&gathering, leaves);
	scan_days(&gathering, is_read_whole, read_row);
	if (needs_every_key(request))
		scan_days(&gathering, is_needed_by_marked_keys, keep_row);
	else if (gathering.marked_keys != NULL)
		scan_days(&gathering, is_needed_by_marked_keys, keep_row_if_marked);
	gathering.marked_keys = NULL;
	return gathering;
}

/* Starts over with just the rows of the keys that were marked since, if there are any. */
bool
gather_marked_keys(Gathering *gathering)
{
	if (gathering->marked_keys == NULL)
		return false;
	gather_end(gathering);
	gathering->sieved_at = MOMENT_OPEN;
	begin_sort(gathering);
	scan_days(gathering, is_read_whole, keep_row_if_marked);
	return true;
}

void
gather_end(Gathering *gathering)
{
	key_sort_end(gathering->rows);
	if (gathering->unconfirmed != NULL)
		version_sort_end(gathering->unconfirmed);
	gathering->unconfirmed = NULL;
}
