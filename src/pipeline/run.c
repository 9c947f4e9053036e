/*
 * warehouse_run(): carries out the planner's steps.
 *
 * The run first plans every turn.  That counts the steps, and shows which nodes
 * have nothing to do.  The others then take their turn in earnest, comparing
 * again, since their inputs have now been built.
 *
 * Each step is a transaction, which holds the node's agenda_lock() and stores
 * its marks, ledger and history together with its rows.  Two runs can therefore
 * share a node: each reads what the other has stored before it takes a step.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "pipeline/baseline.h"
#include "pipeline/build.h"
#include "pipeline/commits.h"
#include "pipeline/due.h"
#include "pipeline/history.h"
#include "pipeline/messages.h"
#include "pipeline/plan.h"
#include "pipeline/rewind.h"
#include "pipeline/run.h"
#include "table/relation.h"

/* A topic's way back and forth is paid once a transaction, but its dead rows pile up in one. */
#define REWOUND_STEPS_AT_ONCE 64

typedef struct Run
{
	Graph *graph;
	Failures failures;
	int later_steps; /* of the nodes after this one, as planned */

	/* Of the node whose turn it is. */
	uint64 commits_at_comparison;
	uint64 commits_at_step;
	int uncommitted_steps;
} Run;

static void
commit(Run *run, const Table *node)
{
	topics_restore(node);
	commit_own(true);
	run->uncommitted_steps = 0;
}

/* Returns false if the node was dropped or forgotten meanwhile. */
static bool
lock_node(Table *node)
{
	Definition definition;
	Model *model;

	agenda_lock(node->relid);
	if (!definition_find(node->relid, &definition) || definition.kind == NULL)
		return false;
	if (node->model != NULL)
		node->agenda->outdated =
			(model = model_find(node->relid)) == NULL || !model_equals(node->model, model);
	return true;
}

/* Another run may have been at the node since our last step. */
static bool
take_node(Run *run, Table *node)
{
	uint64 commits;

	if (!lock_node(node))
		return false;
	commits = others_commits();
	if (commits != run->commits_at_step)
	{
		agenda_load_ledger(node->agenda, node->methods->has_days
											 ? ALL_DAYS
											 : (DayRange){node->agenda->newest, DATEVAL_NOEND});
		agenda_load_marks(node->agenda);
	}
	run->commits_at_step = commits;
	return true;
}

/* The word for the history, or NULL if nothing happened that an earlier run has not told. */
static const char *
outcome_of(const Build *build, const AgendaDay *entry)
{
	const Step *step = build->step;

	switch (step->action)
	{
		case ACTION_BUILD:
			return build->error != NULL					   ? "failed"
				   : build->days != NIL && !build->is_idle ? "built"
														   : NULL;
		case ACTION_WAIT:
			return entry->stored_mark.standing != step->standing ? "skipped" : NULL;
		case ACTION_LEAVE:
			return day_was_kept(entry) ? NULL : "left";
		default:
			return NULL;
	}
}

/* Each day that a zipper passes over is told once, like a step of its own. */
static void
tell_of_gaps(Run *run, const Build *build, TimestampTz started)
{
	Table *node = build->step->node;
	ListCell *cell;

	foreach (cell, build->error == NULL ? build->held_days : NIL)
	{
		Step step = {node, list_make1_int(lfirst_int(cell)), lfirst_int(cell), ACTION_BUILD,
					 build->gap};

		if (agenda_find(node->agenda, step.day)->stored_mark.cause != NULL)
			continue;
		history_record(&(Build){.step = &step}, "passed", run->graph->loaded_at, started - 1);
		report_step(&run->failures, &(Build){.step = &step}, started, 0);
	}
}

static void
compare_again(Run *run, Table *node)
{
	topics_restore(node);
	run->commits_at_comparison = others_commits();
	turn_compare(node, STORE_ALL);
}

static void
take_step(Run *run, Step *step)
{
	Table *node = step->node;
	Agenda *agenda = node->agenda;
	TimestampTz started = GetCurrentTimestamp();
	Build build = {.step = step, .others_commits = run->commits_at_comparison};
	const char *outcome;

	if (step->action == ACTION_BUILD)
		build_step(&build);
	if (!OidIsValid(owner_of(node->relid)))
		build.inputs_changed = false;
	else if (build.error != NULL && turn_split_step(step))
		return;
	else if (build.inputs_lost)
	{
		compare_again(run, node);
		agenda_save(agenda);
		return;
	}

	if (build.error != NULL)
		step_narrow_to_first_day(step);
	outcome = outcome_of(&build, agenda_find(agenda, step->day));
	if (build.error == NULL && build.days != NIL)
		agenda_load_ledger(agenda, (DayRange){linitial_int(step->days), step->day});
	turn_settle(&build);
	if (build.inputs_changed)
		compare_again(run, node);
	if (OidIsValid(owner_of(node->relid)))
	{
		tell_of_gaps(run, &build, started);
		agenda_save(agenda);
		if (outcome != NULL)
			history_record(&build, outcome, run->graph->loaded_at, started);
	}

	/* What is reported as built must be there to see, unless a topic keeps the transaction open. */
	if (!topics_are_rewound(node) || ++run->uncommitted_steps == REWOUND_STEPS_AT_ONCE)
		commit(run, node);
	if (outcome != NULL || step->action == ACTION_WAIT)
		report_step(&run->failures, &build, started, run->later_steps + turn_steps_left(node));
}

/* Days that have no receipts count as having read what is there, so that must be noted before any
 * build. */
static void
take_baseline(Table *node)
{
	if (node->model == NULL || !node->agenda->permitted || baseline_find(node->relid).exists ||
		!lock_node(node) || node->agenda->outdated)
		return;
	turn_begin(node, STORE_ALL);
	agenda_save(node->agenda);
}

static void
take_turn(Run *run, Table *node)
{
	Step step;

	if (!lock_node(node))
		return;
	run->commits_at_comparison = run->commits_at_step = others_commits();
	turn_begin(node, node->agenda->outdated ? STORE_PROOFS : STORE_ALL);
	add_due_days(node);
	agenda_save(node->agenda);

	/* This frees the comparison's locks.  Should a crash undo it, the next run does it again. */
	commit_own(false);
	while (turn_next_step(node, &step) && take_node(run, node) && turn_next_step(node, &step))
	{
		take_step(run, &step);
		MemoryContextReset(CurrentMemoryContext);
	}
	turn_end(node);
	commit(run, node);
}

/* Its days count as owed, so that its readers wait for them. */
static void
pass_turn(Run *run, Table *node)
{
	List *steps = turn_suppose(node, STORE_NOTHING);
	ListCell *cell;

	foreach (cell, steps)
	{
		if (((Step *) lfirst(cell))->action == ACTION_SKIP)
		{
			report_step(&run->failures, &(Build){.step = lfirst(cell)}, 0, 0);
			break;
		}
	}
}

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

static bool
reads_a_busy_node(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->reads)
	{
		if (((Table *) lfirst(cell))->agenda->has_news)
			return true;
	}
	return false;
}

/* Commits as it goes.  Returns an error for the caller to raise if any step failed. */
ErrorData *
run_request(const Request *request)
{
	MemoryContext memory = CurrentMemoryContext;
	MemoryContext scratch = AllocSetContextCreate(memory, "warehouse step", ALLOCSET_DEFAULT_SIZES);
	Run run = {.graph = graph_load()};
	int *planned = palloc0(sizeof(int) * list_length(run.graph->nodes));
	ListCell *cell;

	failures_begin(&run.failures);
	request_apply(request, run.graph);
	record_forced_corrections(run.graph);
	MemoryContextSwitchTo(scratch);
	foreach (cell, run.graph->nodes)
	{
		Table *node = lfirst(cell);

		if (!node->agenda->selected)
			continue;
		take_baseline(node);
		planned[node->position] = list_length(turn_suppose(node, STORE_PROOFS));
		run.later_steps += planned[node->position];
		commit_own(false);
		MemoryContextReset(scratch);
	}
	foreach (cell, run.graph->nodes)
	{
		Table *node = lfirst(cell);

		run.later_steps -= planned[node->position];
		if (node->agenda->selected && (node->agenda->has_news || reads_a_busy_node(node)))
		{
			(node->agenda->permitted ? take_turn : pass_turn)(&run, node);
			node->agenda->has_news = true;
		}
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(memory);
	MemoryContextDelete(scratch);
	return failures_summarize(&run.failures);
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

	run_connect(fcinfo, "warehouse_run");
	failure = run_request(&request);
	if (failure != NULL)
		ThrowErrorData(failure);
	SPI_finish();
	PG_RETURN_VOID();
}
