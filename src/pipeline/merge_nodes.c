/*
 * Compares and builds zippers and topics.
 *
 * They can be merged without a run, so they keep their own receipts, and write
 * them as they merge.  Their stale days are therefore never marked: they are
 * due for as long as the receipts differ.
 */
#include "postgres.h"

#include "pipeline/check.h"
#include "pipeline/compare.h"
#include "pipeline/merge_nodes.h"
#include "pipeline/statistics.h"
#include "slice/tampering.h"
#include "topic/merge.h"
#include "zipper/merge.h"
#include "zipper/state.h"

void
zipper_node_load(Table *node)
{
	ZipperSource source = zipper_source(node->relid);

	node->source = source.name;
	node->source_day_column = source.day_column;
	node->history = source.history;
	node->merged_columns = source.filled;
	node->shape = (InputShape){INPUT_ZIPPER, .start_column = (char *) source.history.day_column,
							   .end_column = (char *) source.history.end_column,
							   .end_is_included = source.history.end_is_included};
}

void
topic_node_load(Table *node)
{
	TopicSource source = topic_source(node->relid);

	node->source = source.name;
	node->source_day_column = source.day_column;
	node->merged_columns = source.filled;
	node->shape.kind = INPUT_TOPIC;
}

static DateADT
last_day_in_view(const Table *node)
{
	return Max(node->agenda->newest, node->agenda->asked.last);
}

/* It is laid at the oldest day, on which all readers depend. */
static Tampering
find_tampering(Table *node, Storing storing)
{
	Tampering found = tampering_find(node->relid, node->merged_columns, storing != STORE_NOTHING);

	if (found == TABLE_TAMPERED)
	{
		AgendaDay *entry = agenda_day(node->agenda, node->agenda->oldest);

		entry->kept = "it was edited by hand";
		entry->remedy =
			"Call warehouse_accept; or, only if its source still has all its history, TRUNCATE it and CALL warehouse_run()";
	}
	return found;
}

static void
enter_state(Table *node, MergeState state, Storing storing)
{
	Agenda *agenda = node->agenda;
	Input *source = linitial(node->inputs);
	ListCell *cell;

	for (int i = 0; i < agenda->count; i++)
	{
		AgendaDay *entry = &agenda->days[i];

		/* The receipts tell whether rows came later, so only a picture can be unfinished. */
		entry->unfinished &= entry->day == agenda->newest;
		entry->expired = entry->has_rows = false;
		entry->kept = NULL;
	}
	foreach (cell, list_concat_copy(state.stale_days, state.new_days))
	{
		AgendaDay *entry = agenda_day(agenda, lfirst_int(cell));

		entry->has_rows = true;
		if (entry->day <= agenda->newest)
			entry->due = source->changed;
	}
	source->oldest = state.new_days != NIL ? linitial_int(state.new_days) : DATEVAL_NOEND;
	foreach (cell, state.kept_days)
		agenda_day(agenda, lfirst_int(cell))->kept = agenda_text(agenda, state.kept_cause);
	if (agenda->newest != DATEVAL_NOBEGIN && !comparison_only_counts(node, storing))
		state.has_news |= find_tampering(node, storing) == TABLE_UNWATCHED;
	if (state.restart != NULL && agenda->newest != DATEVAL_NOBEGIN)
		agenda_day(agenda, agenda->newest)->due = agenda_text(agenda, state.restart);
	else if (state.has_news && state.stale_days == NIL && agenda->newest != DATEVAL_NOBEGIN)
		agenda_day(agenda, agenda->newest)->retry = true;

	for_each_from (cell, node->inputs, 1)
		compare_input(node, lfirst(cell), storing);
}

static void
compare_merged(Table *node, Storing storing,
			   MergeState (*find_state)(Oid target, DateADT through, bool remember))
{
	MergeState state = {0};

	if (!comparison_only_counts(node, storing))
		state = find_state(node->relid, last_day_in_view(node), storing != STORE_NOTHING);
	enter_state(node, state, storing);
}

void
zipper_node_compare(Table *node, Storing storing)
{
	compare_merged(node, storing, zipper_state);
}

void
topic_node_compare(Table *node, Storing storing)
{
	compare_merged(node, storing, topic_state);
}

/* Days that the run was not asked for do not count: today's rows may be trickling in. */
static bool
has_later_rows(const Agenda *agenda, DateADT day)
{
	for (int i = agenda_locate(agenda, day + 1); i < agenda->count; i++)
	{
		if (agenda->days[i].has_rows)
			return true;
	}
	return day < agenda->newest;
}

/*
 * Runs the source's checks for each day that the merge would take in.  Returns
 * false, with the failure in the build, if one of them stops it.
 */
static bool
hold_back_days(Build *build, MergeOrder *order)
{
	const Step *step = build->step;
	const Table *node = step->node;
	const Agenda *agenda = node->agenda;
	const Input *source = linitial(node->inputs);

	for (int i = 0; source->checked != NIL && i < agenda->count; i++)
	{
		const AgendaDay *entry = &agenda->days[i];
		CheckFailure *failure;

		if (entry->day > order->through ||
			(!entry->has_rows && !list_member_int(step->days, entry->day)) ||
			(failure = checks_run_all(source->checked, list_make1_int(entry->day))) == NULL)
			continue;
		if (!node->methods->passes_held_days || !has_later_rows(agenda, entry->day))
		{
			build->failed_check = failure;
			return false;
		}
		order->held_days = lappend_int(order->held_days, entry->day);
		if (entry->has_rows && build->held_days == NIL)
			build->gap = psprintf("check \"%s\" of %s holds it back", failure->check->name,
								  failure->table->name);
		if (entry->has_rows)
			build->held_days = lappend_int(build->held_days, entry->day);
	}
	return true;
}

static bool
build_merged(Build *build, MergeOutcome (*merge)(Oid target, const MergeOrder *order))
{
	const Step *step = build->step;
	const Table *node = step->node;
	const Agenda *agenda = node->agenda;
	MergeOrder order = {
		.through = Max(step->day, agenda->newest),
		.forced = agenda->force ? agenda->asked : NO_DAYS,
		.starts_watch = true,
	};
	MergeOutcome outcome;

	order.empty_is_a_gap = order.through == agenda->newest || has_later_rows(agenda, order.through);
	if (!hold_back_days(build, &order))
		return false;
	outcome = merge(node->relid, &order);
	build->rows = outcome.rows;
	if (build->rows > 0)
		analyze_new_rows(node->relid);
	build->is_idle =
		outcome.days == NIL && order.through == agenda->newest && build->held_days != NIL;
	if (!step->retry || outcome.days != NIL)
		build->days = list_append_unique_int(list_copy(outcome.days), order.through);
	return true;
}

bool
zipper_node_build(Build *build)
{
	return build_merged(build, zipper_merge);
}

/* A topic shows one day, so that is the one to check. */
bool
topic_node_build(Build *build)
{
	if (!build_merged(build, topic_merge))
		return false;
	if (build->days != NIL)
		build->days = list_make1_int(Max(build->step->day, build->step->node->agenda->newest));
	return true;
}

/* The table is locked by now. */
static void
accept_tampering(const Table *node, DateADT through)
{
	if (node->agenda->oldest <= through)
		tampering_record(node->relid, node->merged_columns, TABLE_INTACT);
}

void
zipper_node_accept(Table *node, DateADT through)
{
	zipper_accept(node->relid, through);
	accept_tampering(node, through);
}

void
topic_node_accept(Table *node, DateADT through)
{
	topic_accept(node->relid, through);
	accept_tampering(node, through);
}
