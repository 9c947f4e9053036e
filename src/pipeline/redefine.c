/* Settles a model's days under its old definition, marks them for its new, and says what that
 * means. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "lib/stringinfo.h"

#include "catalog/ledger.h"
#include "pipeline/baseline.h"
#include "pipeline/input.h"
#include "pipeline/keep.h"
#include "pipeline/plan.h"
#include "pipeline/redefine.h"
#include "pipeline/request.h"

static Table *
load_node(Oid target)
{
	Graph *graph = graph_load_upstream(target);

	request_a_look(graph);
	return graph_find(graph, target);
}

static void
compare_and_save(Table *node)
{
	turn_begin(node, STORE_ALL);
	agenda_save(node->agenda);
}

/* Returns the names of the columns that the old query returned, as far as they are known. */
List *
model_leave_graph(const Model *old, const Model *new)
{
	Baseline baseline = baseline_find(old->target);

	/* Days that "since" leaves alone must not miss the changes that are pending for them. */
	if (!model_equals(old, new) && (!baseline.exists || new->since != DATEVAL_NOBEGIN))
		compare_and_save(load_node(old->target));
	return baseline_find(old->target).columns;
}

static void
report_readings(const Table *node)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, node->reads)
	{
		const Table *table = lfirst(cell);

		if (table->relkind != RELKIND_VIEW)
			appendStringInfo(&text, "%s%s (%s)", text.len > 0 ? ", " : "", table->name,
							 node_describe_reading(node, table));
	}
	if (text.len > 0)
		ereport(
			NOTICE, errmsg("%s reads %s", node->name, text.data),
			node->is_picture
				? errdetail("It is a picture of the present: no run builds a day before yesterday.")
				: 0);
}

/* Whoever gives "follows" has thought of it. */
static void
report_unseen(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->model->follows == NIL ? node->query->unseen : NIL)
		ereport(WARNING, errmsg("%s may read tables whose changes no run can see", node->name),
				errdetail_internal("%s", (char *) lfirst(cell)),
				errhint("Name them in \"follows\". The model's owner needs SELECT on them."));
}

static void
report_days(const Table *node)
{
	const Agenda *agenda = node->agenda;
	int stale = 0;
	int kept = 0;

	for (int i = 0; i < agenda->count; i++)
	{
		const AgendaDay *entry = &agenda->days[i];

		if (entry->built && !entry->expired && entry->mark.standing != DAY_FRESH)
			*(reason_to_keep(node, entry) != NULL ? &kept : &stale) += 1;
	}
	ereport(NOTICE,
			errmsg_plural("the next run builds %d day of %s again",
						  "the next run builds %d days of %s again", stale, stale, node->name),
			kept > 0
				? errdetail_plural("%d day cannot be made as it was, and is kept.",
								   "%d days cannot be made as they were, and are kept.", kept, kept)
				: 0);
}

void
model_join_graph(const Model *model)
{
	Table *node = load_node(model->target);
	Baseline baseline = baseline_find(model->target);
	bool redefined = node->problem == NULL && baseline_differs(&baseline, node);

	if (node->problem != NULL)
		ThrowErrorData(node->problem);
	report_readings(node);
	report_unseen(node);

	/* With no day built there is nothing to compare, and a large source would take its time. */
	if (ledger_newest_built(model->target) == NULL)
	{
		baseline_update(&baseline, node, STORE_ALL);
		return;
	}
	node->model->since = model->since;
	node->model->is_being_defined = true;
	compare_and_save(node);
	if (redefined && node->problem == NULL)
		report_days(node);
}
