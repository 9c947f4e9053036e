/* warehouse_accept(): has kept days, and days that fail a later check, count as fresh. */
#include "postgres.h"

#include "miscadmin.h"

#include "catalog/ledger.h"
#include "citus/as_owner.h"
#include "citus/shards.h"
#include "pipeline/compare.h"
#include "pipeline/finding.h"
#include "pipeline/request.h"
#include "pipeline/review.h"
#include "table/arguments.h"
#include "table/relation.h"

typedef struct Acceptance
{
	Table *node;
	DateADT through;
} Acceptance;

static bool
accept_gone_slices(void *state)
{
	const Acceptance *acceptance = state;

	acceptance->node->methods->accept(acceptance->node, acceptance->through);
	return true;
}

/* A day that is pinned stays so, and is kept again if its inputs change. */
static void
accept_day(Table *node, AgendaDay *entry)
{
	ListCell *cell;

	entry->mark = (Mark){.partial = entry->mark.partial, .pin = Max(entry->mark.pin, PIN_ACCEPTED)};

	/* Changes that wait for a check would make the day stale again. */
	foreach (cell, node->inputs)
	{
		Input *input = lfirst(cell);

		input_note_checked(node, input,
						   input_unchecked_by(node, input, list_make1_int(entry->day)));
	}
}

static Table *
lock_node(Oid target)
{
	Graph *graph;
	Table *node;

	PreventCommandIfReadOnly("warehouse_accept");
	require_read_committed("warehouse_accept");
	require_coordinator();
	require_owner(target);
	agenda_lock(target);
	graph = graph_load_upstream(target);
	node = graph_find(graph, target);
	if (node == NULL || (node->methods == NULL && node->all_checks == NIL))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("%s is not a model, zipper, topic or table of files", relation_sql_name(target)),
			errhint("Accept the nodes that read it, or see source_define."));
	request_a_look(graph);
	return node;
}

static void
accept_kept_days(Acceptance *acceptance)
{
	Table *node = acceptance->node;
	ErrorData *error;
	ListCell *cell;

	review_node(node, STORE_ALL);
	error = node->problem ? node->problem
						  : run_as_owner(&node->definition, accept_gone_slices, acceptance);
	if (error != NULL)
	{
		error->elevel = ERROR;
		ThrowErrorData(error);
	}
	agenda_load_marks(node->agenda);
	foreach (cell, node->agenda->troubles)
	{
		const Trouble *trouble = lfirst(cell);

		if (trouble->standing == DAY_KEPT && trouble->day <= acceptance->through)
			accept_day(node, agenda_day(node->agenda, trouble->day));
	}
	agenda_save(node->agenda);
}

PG_FUNCTION_INFO_V1(warehouse_accept);
Datum
warehouse_accept(PG_FUNCTION_ARGS)
{
	Table *node = lock_node(DatumGetObjectId(argument_require(fcinfo, 0, "target")));
	Acceptance acceptance = {node, PG_ARGISNULL(1) ? DATEVAL_NOEND : PG_GETARG_DATEADT(1)};

	if (node->methods != NULL)
		accept_kept_days(&acceptance);
	ledger_lock(node->relid);
	findings_accept(node->relid, acceptance.through);
	PG_RETURN_VOID();
}
