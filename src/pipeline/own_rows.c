/*
 * A model or file node keeps receipts of its own table, written with each build.
 * So any difference is somebody else's doing, and is one of three things:
 *
 * - Days have vanished from the old end.  They have expired.
 * - The table, or a day of a daily model, is empty.  It is built again.
 * - Anything else is an edit.  It stays, the day counts as kept, and the ledger
 *   has readers follow it.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "pipeline/compare.h"
#include "pipeline/input.h"
#include "pipeline/own_rows.h"
#include "table/arguments.h"
#include "table/snapshot.h"

/* Columns that the query does not fill are the user's, and one that is widened is not edited. */
static Slicing
own_slicing(const Table *node)
{
	Slicing slicing = {node->relid, node->shape.day_column, node->definition.zone,
					   .is_tied_to_types = true};
	ListCell *cell;

	foreach (cell, names_of_columns(node->query ? node->query->columns : feed_columns(node->feed)))
	{
		if (get_attnum(node->relid, lfirst(cell)) != InvalidAttrNumber)
			slicing.columns = lappend(slicing.columns, lfirst(cell));
	}
	return slicing;
}

static List *
find_changes(const Slicing *slicing, Receipts *receipts, DayRange days, Storing storing,
			 bool *is_empty)
{
	List *slices, *changes;

	snapshot_push_fresh();
	slices = slices_survey(slicing, days, storing != STORE_NOTHING);
	changes = receipts_compare(receipts, slices, days, 0);
	PopActiveSnapshot();
	*is_empty = slices == NIL;
	return changes;
}

static void
unbuild(Table *node, AgendaDay *entry, Storing storing)
{
	if (entry == NULL || !entry->built || entry->expired)
		return;
	entry->built = entry->unfinished = false;
	entry->mark = (Mark){DAY_STALE, "emptied", .corrected = true};
	if (storing == STORE_ALL)
		ledger_unbuild(node->relid, entry->day, entry->day);
}

static void
start_over(Table *node, Storing storing)
{
	Agenda *agenda = node->agenda;
	int newest = agenda_locate(agenda, agenda->newest);

	for (int i = node->methods->has_days ? 0 : newest; i < agenda->count; i++)
		unbuild(node, &agenda->days[i], storing);
	if (!node->methods->accumulates)
		return;
	agenda->newest = DATEVAL_NOBEGIN;
	if (any_input_has_gone(node))
		agenda->days[newest].mark.flaw = "it was emptied, and built again from what remained";
}

/* Without receipts, the ledger's counts have to tell. */
static bool
had_rows(const Table *node, const Receipts *receipts, List *changes)
{
	const Agenda *agenda = node->agenda;
	ListCell *cell;

	foreach (cell, changes)
	{
		const SliceChange *change = lfirst(cell);
		const AgendaDay *entry = agenda_find(agenda, change->day);

		if (change->is_news && change->rows_read > 0 && (entry == NULL || !entry->expired))
			return true;
	}
	for (int i = node->methods->has_days ? 0 : agenda_locate(agenda, agenda->newest);
		 !receipts_exist(receipts) && i < agenda->count; i++)
	{
		if (agenda->days[i].built && !agenda->days[i].expired && agenda->days[i].rows > 0)
			return true;
	}
	return false;
}

static void
note_expiry(Table *node, DateADT day, Storing storing)
{
	AgendaDay *entry = agenda_find(node->agenda, day);

	if (entry == NULL || entry->expired || node->methods->accumulates)
		return;
	entry->expired = true;
	if (storing == STORE_ALL)
		ledger_record_expired(node->relid, day, day);
}

static void
note_edit(Table *node, const SliceChange *change, Storing storing)
{
	Agenda *agenda = node->agenda;
	bool is_daily = node_is_daily(node);
	AgendaDay *entry = agenda_find(agenda, is_daily ? change->day : agenda->newest);

	if (is_daily && change->rows_now == 0 && !change->corrected)
	{
		unbuild(node, entry, storing);
		return;
	}
	if (entry != NULL && entry->built)
		entry->mark.flaw = "it was edited by hand";
	if (storing != STORE_ALL || change->corrected)
		return;
	if (node->shape.day_column == NULL || change->day == NO_DAY_SLICE)
		ledger_record_followed(node->relid);
	else
		ledger_record_correction(node->relid, change->day, change->day);
}

/* Call it after the inputs are compared.  A new definition may have changed the columns' types. */
Receipts *
own_rows_compare(Table *node, bool redefined, Storing storing)
{
	Slicing slicing = own_slicing(node);
	Receipts *receipts = receipts_load(node->relid, &slicing);
	bool is_empty;
	List *changes = find_changes(&slicing, receipts, ALL_DAYS, storing, &is_empty);
	bool emptied =
		is_empty && node->agenda->newest != DATEVAL_NOBEGIN && had_rows(node, receipts, changes);
	List *differences = NIL;
	ListCell *cell;

	if (emptied)
		start_over(node, storing);
	foreach (cell, changes)
	{
		SliceChange *change = lfirst(cell);
		bool is_news = change->is_news;
		bool is_expiry = change->verdict == SLICE_EXPIRED && change->rows_now == 0;

		if (is_news)
			receipts_take(receipts, change);
		if (emptied && is_news)
			continue;
		if (is_expiry)
			note_expiry(node, change->day, storing);
		else if (is_news && receipts_exist(receipts) &&
				 !(redefined && change->rows_now == change->rows_read))
			note_edit(node, change, storing);
		else
			continue;
		differences = lappend(differences, change);
	}
	foreach (cell, node->inputs)
	{
		if (((Input *) lfirst(cell))->table == node)
			mark_readers_of(node, lfirst(cell), differences);
	}
	node->agenda->has_news |= receipts_have_news(receipts);
	if (storing == STORE_ALL)
		receipts_save(receipts);
	return receipts;
}

/* After a build.  Returns whether the days have other rows than before. */
bool
own_rows_record(const Table *node, DayRange days)
{
	Slicing slicing = own_slicing(node);
	Receipts *receipts = receipts_load(node->relid, &slicing);
	bool changed = false;
	ListCell *cell;

	foreach (cell, find_changes(&slicing, receipts, days, STORE_PROOFS, &(bool){false}))
	{
		changed |= ((SliceChange *) lfirst(cell))->is_news;
		receipts_take(receipts, lfirst(cell));
	}
	receipts_save(receipts);
	return changed;
}
