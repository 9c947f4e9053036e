/* Compares and builds daily models, table models and upserts. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "catalog/input_types.h"
#include "catalog/ledger.h"
#include "partition/overwrite.h"
#include "pipeline/baseline.h"
#include "pipeline/columns.h"
#include "pipeline/compare.h"
#include "pipeline/model_nodes.h"
#include "pipeline/own_rows.h"
#include "pipeline/rewind.h"
#include "pipeline/statistics.h"
#include "slice/source.h"
#include "table/query.h"
#include "upsert/upsert.h"

void
model_node_load(Table *node)
{
	node->shape.kind = node->model->kind == MODEL_UPSERT ? INPUT_UPSERT : INPUT_PLAIN;
	node->shape.day_column = node->model->day_column;
}

/* An upsert has taken in every day between its oldest and its newest, with rows or without. */
static void
fill_in_days(Agenda *agenda)
{
	for (DateADT day = agenda->oldest; day < agenda->newest; day++)
	{
		AgendaDay *entry = agenda_day(agenda, day);

		entry->built = true;
		entry->expired = false;
	}
}

static void
mark_days_with_inputs_back(Table *node)
{
	for (int i = 0; node->methods->has_days && i < node->agenda->count; i++)
	{
		AgendaDay *entry = &node->agenda->days[i];

		if (entry->mark.partial && entry->mark.standing == DAY_FRESH &&
			gone_slice_read(node, entry->day, NULL).input == NULL)
			mark_stale(entry, "rows that had gone are back", false);
	}
}

void
model_node_compare(Table *node, Storing storing)
{
	Baseline baseline = baseline_find(node->relid);
	bool redefined = baseline_differs(&baseline, node);
	bool only_counts = comparison_only_counts(node, storing);
	List *in_use = NIL;
	ListCell *cell;

	node->agenda->compared_at = baseline.compared_at;
	node->agenda->was_compared = baseline.exists && !redefined;
	if (node->methods->accumulates)
		fill_in_days(node->agenda);
	if (redefined && storing == STORE_ALL)
		columns_fit(node->model, node->query->columns, baseline.columns, false);
	else if (redefined)
		columns_require_returned(node->model, node->query->columns, baseline.columns);
	if (redefined)
		mark_redefined(node, node->model->since);
	else if (node->methods->has_days)
		mark_since(node, node->model->since);

	foreach (cell, node->inputs)
	{
		Input *input = lfirst(cell);

		/* The count decides only if days are shared out, and other nodes' changes are supposed. */
		if (input->table != node &&
			(!only_counts || (node_is_daily(node) && input->builders == NIL)))
			in_use = list_concat(in_use, compare_input(node, input, storing));
	}
	foreach (cell, only_counts ? NIL : node->inputs)
		find_unwatched_losses(node, lfirst(cell), storing);
	if (!only_counts)
		in_use = lappend(in_use, own_rows_compare(node, redefined, storing));
	mark_days_with_inputs_back(node);
	baseline_update(&baseline, node, storing);
	if ((redefined || node->agenda->compared_at != baseline.compared_at) && storing == STORE_ALL)
		receipts_keep_only(node->relid, in_use);
}

void
model_node_accept(Table *node, DateADT through)
{
	ListCell *cell;

	foreach (cell, node->inputs)
		input_accept(node, lfirst(cell), through);
}

/* The query is read anew: an input's type may have widened earlier in this run. */
static void
follow_types(const Table *node)
{
	input_types_follow(node->relid,
					   ExecCleanTypeFromTL(query_analyze(node->model->query, NULL)->targetList),
					   AT_BUILD);
}

static bool
finish(Build *build, DayRange written)
{
	const Step *step = build->step;

	if (step->retry && build->rows == 0)
		return false;
	compare_built_inputs(build);
	if (build->inputs_lost)
		return false;
	build->changed = own_rows_record(step->node, written);
	build->days = step->days;
	return true;
}

static bool
reads_a_source(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->reads)
	{
		const Table *table = lfirst(cell);

		if (table->methods == NULL && table->relkind != RELKIND_VIEW)
			return true;
	}
	return false;
}

bool
daily_node_prepare(const Step *step)
{
	const Table *node = step->node;

	if (!overwrite_prepare_partition(node->relid, node->model->day_column, step->day))
		return false;
	follow_types(node);
	return true;
}

/* Whether the day reads a slice that has gone, or a day of its own that is not as it should be. */
static bool
reads_what_remains(const Table *node, DateADT day)
{
	const Agenda *agenda = node->agenda;
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);

		for (int i = input->table == node ? agenda_locate(agenda, day) - 1 : -1; i >= 0; i--)
		{
			if (agenda->days[i].mark.flaw != NULL &&
				input_covers(node, input, day, agenda->days[i].day))
				return true;
		}
	}
	return gone_slice_read(node, day, NULL).input != NULL;
}

bool
daily_node_build(Build *build)
{
	const Step *step = build->step;
	const Table *node = step->node;
	const AgendaDay *entry = agenda_find(node->agenda, step->day);
	bool is_remnant = !entry->built && entry->mark.corrected && !step->force &&
					  reads_what_remains(node, step->day);

	/* Where no receipt can tell a correction from a loss, no rows must not replace some. */
	bool allow_empty = step->force || !(node_reads(node, READS_FOREIGN) ||
										(node->is_picture && reads_a_source(node)));

	/* That locks the whole table, so a step beside others has done it beforehand. */
	if (!step->is_prepared)
		follow_types(node);
	build->rows = (step->is_prepared ? overwrite_partition : overwrite_day)(
		node->relid, node->model->day_column, node->model->query, step->day, allow_empty);
	if (is_remnant)
	{
		ledger_record_remnant(node->relid, (DayRange){step->day, step->day}, node->query->sums_up);
		build->flaw = "it was emptied, and built again from what remained";
	}
	return finish(build, (DayRange){step->day, step->day});
}

static Past
past_of_sources(const Table *node)
{
	Past past = PAST_CAREFUL;
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		Past own = slicing_settings(&((Input *) lfirst(cell))->slicing, GetUserId()).past;

		past = foreach_current_index(cell) == 0 ? own : past_most_careful(past, own);
	}
	return past;
}

bool
table_node_build(Build *build)
{
	const Step *step = build->step;
	const Table *node = step->node;

	follow_types(node);
	build->rows = overwrite_table(node->relid, node->model->query, step->day,
								  step->force || !reads_a_source(node));
	ledger_record_built(node->relid, step->day, build->rows, NULL);
	if (step->force || agenda_find(node->agenda, step->day)->mark.corrected)
		ledger_record_followed(node->relid);
	source_inherit(node->relid, past_of_sources(node));
	return finish(build, ALL_DAYS);
}

/* The built days whose query would no longer give all that it gave. */
static List *
unrepeatable_days(const Table *node)
{
	bool reads_foreign = node_reads(node, READS_FOREIGN);
	List *days = NIL;

	for (int i = 0; i < node->agenda->count; i++)
	{
		const AgendaDay *entry = &node->agenda->days[i];

		if (entry->built &&
			((reads_foreign && entry->rows != 0 && entry->day < node_yesterday(node)) ||
			 entry->mark.pin > PIN_ACCEPTED || day_lost_its_input(node, entry) != NULL ||
			 gone_slice_read(node, entry->day, NULL).input != NULL ||
			 topic_that_has_moved_on(node, entry->day) != NULL))
			days = lappend_int(days, entry->day);
	}
	return days;
}

static bool
show_day(const void *node, DateADT day)
{
	return topics_visit(node, day);
}

bool
upsert_node_build(Build *build)
{
	const Step *step = build->step;
	const Table *node = step->node;
	const Agenda *agenda = node->agenda;
	UpsertOrder order = model_upsert_order(node->model, node->definition.zone);
	UpsertOutcome outcome;
	ListCell *cell;

	order.reads_itself = node->reads_itself;
	order.reads_lookup = node_reads(node, READS_LOOKUP);
	order.uses_day = !node->is_picture;
	order.days = step->days;
	order.force = step->force;
	order.show_day = show_day;
	order.state = node;
	if (agenda->newest != DATEVAL_NOBEGIN)
		order.built = (DayRange){agenda->oldest, agenda->newest};
	if (linitial_int(step->days) <= agenda->newest)
		order.gone_days = unrepeatable_days(node);
	foreach (cell, step->days)
	{
		const AgendaDay *entry = agenda_find(agenda, lfirst_int(cell));

		if (entry->built && (entry->mark.corrected || step->force))
			order.corrected_days = lappend_int(order.corrected_days, entry->day);
	}

	/* Emptied, it is built in one go.  Its readers must not take what has moved on for expiry. */
	if (agenda->newest == DATEVAL_NOBEGIN && agenda->oldest != DATEVAL_NOEND &&
		!any_input_has_gone(node))
		ledger_record_moved_on(node->relid, DATEVAL_NOBEGIN, DATEVAL_NOEND);
	follow_types(node);
	outcome = upsert_build(&order);
	topics_visit(node, step->day);

	/* A day that it keeps is as finished as it will ever be. */
	foreach (cell, list_difference_int(step->days, outcome.days))
		ledger_record_built(node->relid, lfirst_int(cell),
							agenda_find(agenda, lfirst_int(cell))->rows, NULL);
	build->rows = outcome.rows;
	build->flaw = outcome.kept;
	if (build->rows > 0)
		analyze_new_rows(node->relid);
	if (!finish(build, outcome.written))
		return false;
	build->days = list_union_int(outcome.days, step->days);
	list_sort(build->days, list_int_cmp);
	return true;
}
