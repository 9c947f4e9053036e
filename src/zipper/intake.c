/* Reads the rows of a pass, counts them by day, and sorts those that may matter by key. */
#include "postgres.h"

#include "zipper/intake.h"

/* Sizes the filter of marked keys.  More keys than this only let more rows through. */
#define EXPECTED_MARKED_KEYS 500000

static SpliceDay *
enter_day(Intake *intake, DateADT day)
{
	if (intake->recent_day == NULL || intake->recent_day->tally.day != day)
	{
		MemoryContext previous = MemoryContextSwitchTo(intake->memory);

		intake->recent_day = day_tally_enter(&intake->days, day, sizeof(SpliceDay));
		MemoryContextSwitchTo(previous);
	}
	return intake->recent_day;
}

static void
tally_row(void *state, TupleTableSlot *slot, DateADT day)
{
	enter_day(state, day)->tally.rows++;
}

static void
keep_row(Intake *intake, TupleTableSlot *slot)
{
	key_sort_put(intake->rows, slot);
	intake->row_count++;
}

/* Asks for more rows of this key. */
void
intake_mark_key(Intake *intake, const Row *key)
{
	uint64 hash = key_hash(intake->source->zipper, key);

	if (intake->marked_keys == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(intake->memory);

		intake->marked_keys = bloom_create(EXPECTED_MARKED_KEYS, memory_share(0.1), 0);
		MemoryContextSwitchTo(previous);
	}
	bloom_add_element(intake->marked_keys, (unsigned char *) &hash, sizeof(hash));
}

static void
keep_if_marked(void *state, TupleTableSlot *slot, DateADT day)
{
	Intake *intake = state;
	Row row = row_in_slot(slot, intake->source->positions);
	uint64 hash = key_hash(intake->source->zipper, &row);

	if (intake->marked_keys != NULL &&
		!bloom_lacks_element(intake->marked_keys, (unsigned char *) &hash, sizeof(hash)))
		keep_row(intake, slot);
}

/*
 * A change that belongs among the days already merged can turn one of their
 * repeats, which were not stored, into a version.  So its key is marked.
 */
static void
note_instant(Intake *intake, TupleTableSlot *slot, DateADT day)
{
	Source *source = intake->source;
	Zipper *zipper = source->zipper;
	Row row = row_in_slot(slot, source->positions);
	Moment moment = source_row_moment(source, &row, day);
	DateADT moment_day = periods_day_of(&zipper->periods, moment);

	if (moment_day >= zipper->periods.open_day)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("key %s in \"%s\" changes on %s, which is not before the open end",
					   key_text(zipper, &row), source->name, day_text(moment_day)));
	intake->earliest = Min(intake->earliest, moment);
	if (source->day_position == NO_POSITION)
		return;
	intake->days_ahead = Max(intake->days_ahead, Min(moment_day - day, MAX_DAYS_AHEAD));
	if (moment_day - zipper->definition->days_ahead < intake->first_day)
		intake_mark_key(intake, &row);
}

static void
read_row(void *state, TupleTableSlot *slot, DateADT day)
{
	Intake *intake = state;

	tally_row(intake, slot, day);
	if (intake->source->zipper->periods.instant)
		note_instant(intake, slot, day);
	else
		intake->earliest = Min(intake->earliest, day);

	if (intake->request->settled_days != NIL)
	{
		Row row = row_in_slot(slot, intake->source->positions);

		intake_mark_key(intake, &row);
	}
	if (intake->sieve != NULL)
		sieve_put(intake->sieve, slot);
	else
		keep_row(intake, slot);
}

static void
read_settled_row(void *state, TupleTableSlot *slot, DateADT day)
{
	tally_row(state, slot, day);
	keep_if_marked(state, slot, day);
}

/* Days that are merged already and have not changed matter only to the marked keys. */
static void
read_settled_days(Intake *intake)
{
	Zipper *zipper = intake->source->zipper;
	const SpliceRequest *request = intake->request;
	List *ranges = day_ranges_of(request->settled_days);

	if (zipper->periods.instant && intake->marked_keys != NULL)
	{
		DateADT first =
			periods_day_of(&zipper->periods, intake->earliest) - zipper->definition->days_ahead;

		ranges = list_concat(day_ranges_without(first, intake->first_day - 1, request->held_days),
							 ranges);
	}
	day_reader_scan(intake->source->reader, ranges, read_settled_row, intake);
	intake->marked_keys = NULL;
}

static void
read_through_sieve(Intake *intake, Leaves *leaves)
{
	SieveCounts counts;

	intake->sieve =
		sieve_begin(leaves, intake->source, intake->first_day, intake->rows, intake->unconfirmed);
	day_reader_scan(intake->source->reader, intake->request->ranges, read_row, intake);
	counts = sieve_end(intake->sieve);
	intake->sieve = NULL;
	intake->row_count = counts.passed;
	intake->sieved_versions = counts.versions;
}

static void
list_versions_that_may_end(Intake *intake, Leaves *leaves)
{
	LeafScan scan = leaf_scan_begin(leaves->items, leaves->count);

	while (leaf_scan_next(&scan))
	{
		Version version = leaf_version(leaves->zipper, scan.leaf);

		if (version.period.end > intake->earliest)
			version_sort_add(intake->unconfirmed, &version);
	}
}

static bool
is_retracted(Intake *intake, Moment moment)
{
	return moment != MOMENT_OPEN && moment >= intake->retracted_from &&
		   day_ranges_contain(intake->request->retracted,
							  periods_day_of(&intake->source->zipper->periods, moment));
}

/* Their keys need their later rows too: one that was a repeat may now be a version. */
static void
list_retracted_versions(Intake *intake, Leaves *leaves)
{
	LeafScan scan = leaf_scan_begin(leaves->items, leaves->count);

	intake->retracted_from = periods_first_moment(
		&leaves->zipper->periods, ((DayRange *) linitial(intake->request->retracted))->first);
	intake->earliest = Min(intake->earliest, intake->retracted_from);
	intake->unconfirmed = version_sort_begin(leaves, memory_share(0.1));
	while (leaf_scan_next(&scan))
	{
		Version version = leaf_version(leaves->zipper, scan.leaf);

		if (is_retracted(intake, version.period.start) || is_retracted(intake, version.period.end))
		{
			Row key = row_in_slot(scan.leaf->slot, scan.leaf->positions);

			intake_mark_key(intake, &key);
			version_sort_add(intake->unconfirmed, &version);
		}
	}
}

static Intake
intake_begin(Source *source, List *ranges)
{
	return (Intake){
		.source = source,
		.first_day = ((DayRange *) linitial(ranges))->first,
		.last_day = ((DayRange *) llast(ranges))->last,
		.memory = CurrentMemoryContext,
		.earliest = MOMENT_OPEN,
		.retracted_from = MOMENT_OPEN,
	};
}

static void
begin_sort(Intake *intake)
{
	Source *source = intake->source;

	intake->rows = zipper_sort_begin(source->zipper, source->columns, source->positions,
									 memory_share(intake->sieved ? 0.25 : 0.75));
}

Intake
intake_read(Source *source, Leaves *leaves, const SpliceRequest *request)
{
	Intake intake = intake_begin(source, request->ranges);
	bool may_close = request->closes_missing && leaves_have_storage(leaves);
	ListCell *cell;

	intake.request = request;
	foreach (cell, request->ranges)
	{
		DayRange *range = lfirst(cell);

		intake.fresh_ranges =
			list_concat(intake.fresh_ranges,
						day_ranges_without(range->first, range->last, request->settled_days));
	}
	intake.sieved = may_close && intake.first_day == intake.last_day;
	foreach (cell, request->empty_days)
		intake.earliest = Min(intake.earliest, enter_day(&intake, lfirst_int(cell))->tally.day);
	begin_sort(&intake);
	if (may_close)
		intake.unconfirmed = version_sort_begin(leaves, memory_share(0.1));
	else if (request->retracted != NIL)
		list_retracted_versions(&intake, leaves);

	if (intake.sieved)
		read_through_sieve(&intake, leaves);
	else
		day_reader_scan(source->reader, intake.fresh_ranges, read_row, &intake);
	read_settled_days(&intake);
	if (may_close && !intake.sieved)
		list_versions_that_may_end(&intake, leaves);
	return intake;
}

/* Starts over with just the rows of the marked keys, if there are any. */
bool
intake_read_marked_keys(Intake *intake)
{
	if (intake->marked_keys == NULL)
		return false;
	intake_end_sorts(intake);
	intake->sieved = false;
	intake->row_count = 0;
	begin_sort(intake);
	day_reader_scan(intake->source->reader, intake->request->ranges, keep_if_marked, intake);
	return true;
}

void
intake_end_sorts(Intake *intake)
{
	key_sort_end(intake->rows);
	if (intake->unconfirmed != NULL)
		version_sort_end(intake->unconfirmed);
	intake->unconfirmed = NULL;
}

static void
fingerprint_as_stored(void *state, TupleTableSlot *slot, DateADT day)
{
	tally_row(state, slot, day);
	fingerprint_add(&enter_day(state, day)->tally.fingerprint, fingerprint_stored_row(slot));
}

/* Counts the rows of some days, and takes the fingerprints that a ledger from 0.1.0 has. */
List *
splice_survey(Source *source, List *ranges)
{
	Intake intake;

	if (ranges == NIL)
		return NIL;
	intake = intake_begin(source, ranges);
	day_reader_scan(source->reader, ranges, fingerprint_as_stored, &intake);
	return intake.days;
}
