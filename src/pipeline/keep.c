/* A day is built again only if all that it was made from is still there.  Otherwise it is kept. */
#include "postgres.h"

#include "pipeline/input.h"
#include "pipeline/keep.h"
#include "pipeline/rewind.h"
#include "pipeline/trouble.h"
#include "slice/source.h"
#include "table/relation.h"

/* Without this, a day that is not history yet would stay at whatever its first build found. */
static bool
empties_own_day(const Input *input, const SliceChange *change, DateADT day)
{
	return change->day >= day && (change->verdict != SLICE_FROZEN || change->rows_now == 0);
}

/* A day may expire empty.  But a model keeps no receipt of its own expired days. */
static bool
was_ever_there(const Input *input, const SliceChange *change, DateADT day)
{
	return change->verdict != SLICE_EXPIRED || change->rows_read > 0 || change->rows_now > 0 ||
		   input->table->reads_itself;
}

static const char *
input_that_has_gone(const Table *node, const AgendaDay *entry)
{
	bool is_provisional =
		entry->day >= node_yesterday(node) && (entry->unfinished || entry->mark.partial);
	bool has_receipts = entry->built_at >= node->agenda->compared_at;
	GoneSlice gone = gone_slice_read(node, entry->day,
									 is_provisional ? empties_own_day
									 : has_receipts ? was_ever_there
													: NULL);
	const Input *lost = day_lost_its_input(node, entry);

	if (gone.input != NULL)
		return gone_slice_describe(gone);
	if (lost != NULL && !is_provisional)
		return psprintf("%s no longer goes back as far as it may have read", lost->table->name);
	return NULL;
}

static bool
may_copy_live_table(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);

		if (input_may_be_copied(node, input) &&
			slicing_settings(&input->slicing, owner_of(node->relid)).past != PAST_FOLLOW)
			return true;
	}
	return false;
}

/* Why the day must not be built, or NULL.  Zippers and topics protect their own past. */
const char *
reason_to_keep(const Table *node, const AgendaDay *entry)
{
	const Agenda *agenda = node->agenda;
	const char *topic = topic_that_has_moved_on(node, entry->day);

	if (topic != NULL || !node->methods->has_days ||
		(agenda->force && days_include(agenda->asked, entry->day)))
		return topic;
	if (entry->expired)
		return psprintf("retention has removed it from %s", node->name);
	if (day_is_unbuildable(node, entry->day) ||
		(node->is_picture && node->methods->accumulates && entry->day < agenda->newest))
		return "it is a picture of the present, so it would get today's rows";
	if (!entry->built || node->source != NULL)
		return NULL;

	if (entry->irreplaceable != NULL)
		return entry->irreplaceable;
	if (entry->mark.pin == PIN_DEFINITION)
		return "an earlier definition built it";
	if (entry->mark.pin == PIN_COPY && may_copy_live_table(node))
		return "it may show a live table as that was";
	if (entry->mark.pin == PIN_LIVE)
		return "its inputs no longer show what it was built from";
	if (node_reads(node, READS_FOREIGN) && entry->rows != 0 && entry->day < node_yesterday(node))
		return "it came from a foreign table, which may have changed since";

	/* An upsert only adds rows, unless it retracts. */
	if (node->methods->accumulates && !entry->mark.corrected)
		return NULL;
	return input_that_has_gone(node, entry);
}

static bool
is_lost(const Input *input, const SliceChange *change, DateADT day)
{
	return change->verdict == SLICE_LOST;
}

/* Why a day that is not stale counts as kept all the same, or NULL. */
const char *
reason_not_fresh(const Table *node, const AgendaDay *entry)
{
	GoneSlice lost = {0};

	if (entry->mark.flaw != NULL || entry->kept != NULL)
		return entry->mark.flaw != NULL ? entry->mark.flaw : entry->kept;
	if (entry->built && !entry->mark.partial)
		lost = gone_slice_read(node, entry->day, is_lost);
	return lost.input != NULL ? gone_slice_describe(lost) : NULL;
}

static bool
can_come_back(const Input *input, const SliceChange *change, DateADT day)
{
	return change->verdict != SLICE_FROZEN;
}

static bool
is_named(const Input *input, const SliceChange *change, DateADT day)
{
	return can_come_back(input, change, day) && input_names_days(input);
}

/* Whether all that the day reads was there when it was built, as far as receipts show. */
bool
day_was_built_whole(const Table *node, const AgendaDay *entry)
{
	return entry->built && !entry->mark.partial && entry->built_at >= node->agenda->compared_at &&
		   gone_slice_read(node, entry->day, was_ever_there).input == NULL;
}

/* For a day that has just been built from what remains. */
void
note_what_was_gone(const Table *node, AgendaDay *entry, bool forced)
{
	GoneSlice named = gone_slice_read(node, entry->day, is_named);

	entry->mark.partial = gone_slice_read(node, entry->day, can_come_back).input != NULL;
	if (named.input != NULL && !forced)
		entry->mark.flaw = agenda_text(node->agenda, psprintf("it was built from what remained: %s",
															  gone_slice_describe(named)));
}
