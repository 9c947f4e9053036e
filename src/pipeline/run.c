/*
 * warehouse_run().
 *
 * The run first plans every turn.  That counts the steps, and shows which nodes
 * have nothing to do.  The others then take their turn in earnest, comparing
 * again, since their inputs have now been built.  Last come the checks that did
 * not see a day as it was built, and the alert.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "pipeline/commits.h"
#include "pipeline/crew.h"
#include "pipeline/plan.h"
#include "pipeline/run.h"
#include "pipeline/trial.h"
#include "pipeline/turn.h"
#include "table/relation.h"

/* With "force", whatever a source now has for the days is right, fewer rows or none. */
static void
record_forced_corrections(const Graph *graph)
{
	ListCell *cell;

	foreach (cell, graph->tables)
	{
		const Table *table = lfirst(cell);
		DayRange days = table->agenda->asked;

		if (table->methods == NULL && table->agenda->force && days.first <= days.last)
			ledger_record_correction(table->relid, days.first, days.last);
	}
}

/* Fills in the number of steps of each node. */
static void
plan_turns(const Graph *graph, int *planned)
{
	ListCell *cell;

	foreach (cell, graph->nodes)
	{
		Table *node = lfirst(cell);

		if (!node->agenda->selected)
			continue;
		take_baseline(node);
		planned[node->position] = list_length(turn_suppose(node, STORE_PROOFS));
		commit_own(false);
		MemoryContextReset(CurrentMemoryContext);
	}
}

/* Commits as it goes.  Returns an error for the caller to raise if any step failed. */
ErrorData *
run_request(const Request *request)
{
	MemoryContext memory = CurrentMemoryContext;
	MemoryContext scratch = AllocSetContextCreate(memory, "warehouse step", ALLOCSET_DEFAULT_SIZES);
	Graph *graph = graph_load();
	int *planned = palloc0(sizeof(int) * list_length(graph->nodes));
	Failures failures;

	failures_begin(&failures);
	request_apply(request, graph);
	record_forced_corrections(graph);
	MemoryContextSwitchTo(scratch);
	plan_turns(graph, planned);
	crew_take_turns(graph, request, planned, &failures);
	checks_try(graph, &failures);

	/* Runs during the day come too often to tell the same thing each time. */
	if (failures.alert.has_news || request->days.first != TODAY)
		alert_send(&failures.alert, graph->loaded_at);
	commit_own(true);
	MemoryContextSwitchTo(memory);
	MemoryContextDelete(scratch);
	return failures_summarize(&failures);
}

/* The opening steps of a procedure that commits.  End it with SPI_finish(). */
void
run_connect(FunctionCallInfo fcinfo, const char *procedure)
{
	CallContext *call = (CallContext *) fcinfo->context;

	if (call == NULL || !IsA(call, CallContext) || call->atomic || IsSubTransaction())
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("%s cannot run inside a transaction block", procedure),
				errdetail("It commits each table and day as it goes."),
				errhint("Send the CALL by itself, with autocommit on."));
	PreventCommandIfReadOnly(procedure);
	require_read_committed(procedure);
	shards_reclaim_catalog_rows();
	SPI_connect_ext(SPI_OPT_NONATOMIC);
}

PG_FUNCTION_INFO_V1(warehouse_run);
Datum
warehouse_run(PG_FUNCTION_ARGS)
{
	Request request = request_from_arguments(fcinfo);
	ErrorData *failure;

	request.workers = argument_workers(fcinfo, 5);
	run_connect(fcinfo, "warehouse_run");
	failure = run_request(&request);
	if (failure != NULL)
		ThrowErrorData(failure);
	SPI_finish();
	PG_RETURN_VOID();
}
