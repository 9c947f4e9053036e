/* Takes fingerprints as 0.1.0 did, to find what has changed since its last merge. */
#include "postgres.h"

#include "table/day_tally.h"
#include "zipper/old_fingerprints.h"

typedef struct OldTallies
{
	List *days;
	MemoryContext memory;
} OldTallies;

static void
add_row(void *state, TupleTableSlot *slot, DateADT day)
{
	OldTallies *tallies = state;
	Fingerprint fingerprint = fingerprint_stored_row(slot);
	MemoryContext previous = MemoryContextSwitchTo(tallies->memory);
	DayTally *tally = day_tally_enter(&tallies->days, day, sizeof(DayTally));

	MemoryContextSwitchTo(previous);
	tally->rows++;
	fingerprint_add(&tally->fingerprint, fingerprint);
}

List *
old_fingerprints(Source *source, List *ranges)
{
	OldTallies tallies = {NIL, CurrentMemoryContext};

	day_reader_scan(source->reader, ranges, add_row, &tallies);
	return tallies.days;
}
