/* warehouse_run(): carries out the planner's steps, and reports on them. */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "citus/shards.h"
#include "pipeline/history.h"
#include "pipeline/run.h"
#include "table/relation.h"

#define FAILURES_LISTED 20

typedef struct Run
{
	Graph *graph;
	MemoryContext step_memory;
	int steps_after_group; /* as planned */
	int failed;
	int waiting;
	ErrorData *first_failure;
	StringInfoData other_failures;
} Run;

static void
commit(Run *run)
{
	SPI_commit();
	MemoryContextSwitchTo(run->step_memory);
	MemoryContextReset(run->step_memory);
}

static void
refresh(Run *run, Table *node)
{
	agenda_load(node);
	plan_absorb(run->graph, node);
}

/* Another run may have been at the node.  Returns false if it was dropped or forgotten. */
static bool
take_node(Run *run, Table *node)
{
	Definition definition;
	ListCell *cell;

	agenda_lock(node->relid);
	if (!definition_find(node->relid, &definition) || definition.kind == NULL)
	{
		node->agenda->selected = false;
		return false;
	}

	if (node->model != NULL)
	{
		Model *model = model_find(node->relid);

		node->agenda->outdated = model == NULL || !model_equals(node->model, model);
	}

	/* A topic must stay on the day that we are about to find it on. */
	foreach (cell, node->inputs)
	{
		if (((Table *) lfirst(cell))->kind == NODE_TOPIC)
			ledger_hold(((Table *) lfirst(cell))->relid);
	}
	refresh(run, node);
	return true;
}

/* Without naming the step's own table and day a second time. */
static const char *
cause_of_failure(const Build *build)
{
	const CheckFailure *failure = build->failed_check;

	if (failure != NULL && failure->returned_rows && failure->table == build->step->node &&
		failure->day == build->step->day)
		return psprintf("check \"%s\" failed", failure->check->name);
	return build->error->message;
}

/* The hints of a direct call, put in the terms of a run. */
static char *
hint_for_failure(const Build *build)
{
	const ErrorData *error = build->error;
	const Table *node = build->step->node;

	if (error->hint == NULL)
		return NULL;
	if (error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN && node->model != NULL &&
		error != node->problem && build->failed_check == NULL)
		return "The columns of the query or of the table have changed. Call model_define again.";
	if (strstr(error->hint, "force => true") != NULL)
		return psprintf("%s A run forces only the tables in \"rebuild\".", error->hint);
	return pstrdup(error->hint);
}

static void
note_failure(Run *run, const Build *build)
{
	MemoryContext previous = MemoryContextSwitchTo(run->graph->memory);
	const Step *step = build->step;
	const ErrorData *error = build->error;
	char *message = psprintf("could not build %s for %s: %s", step->node->name, day_text(step->day),
							 cause_of_failure(build));
	ErrorData *shown = palloc0(sizeof(ErrorData));

	shown->sqlerrcode = error->sqlerrcode;
	shown->message = message;
	shown->detail = error->detail ? pstrdup(error->detail) : NULL;
	shown->hint = hint_for_failure(build);
	if (++run->failed == 1)
		run->first_failure = shown;
	else if (run->failed <= FAILURES_LISTED)
		appendStringInfo(&run->other_failures, "\nAlso %s", message);
	MemoryContextSwitchTo(previous);

	shown->elevel = WARNING;
	ThrowErrorData(shown);
}

static void
report_step(Run *run, const Build *build, List *group, TimestampTz started)
{
	const Step *step = build->step;
	const char *name = step->node->name;
	const char *day = day_text(step->day);
	int remaining = run->steps_after_group + plan_open_days(group);

	if (build->error != NULL)
		note_failure(run, build);
	else if (step->action == ACTION_SKIP)
		ereport(NOTICE, errmsg("%s: skipped: %s", name, step->reason));
	else if (step->action == ACTION_LEAVE)
		ereport(NOTICE, errmsg("%s %s: left as it is: %s", name, day, step->reason));
	else if (step->action == ACTION_WAIT)
		ereport(NOTICE, errmsg("%s %s: skipped for now: %s", name, day, step->reason));
	else if (build->gap != NULL)
		ereport(NOTICE, errmsg("%s %s: passed over: %s", name, day, build->gap));
	else
		ereport(NOTICE, errmsg("%s %s: %lld row%s in %ld ms (%s), %d step%s left", name, day,
							   (long long) build->rows, build->rows == 1 ? "" : "s",
							   TimestampDifferenceMilliseconds(started, GetCurrentTimestamp()),
							   step->reason, remaining, remaining == 1 ? "" : "s"));
}

static Mark
mark_after(const Build *build)
{
	if (build->error == NULL)
		return build->step->mark;
	if (build->failed_check != NULL && build->failed_check->table != build->step->node)
		return MARK_HELD;
	return MARK_FAILED;
}

/* The word for the history, or NULL if nothing happened. */
static const char *
outcome_of(const Build *build)
{
	switch (build->step->action)
	{
		case ACTION_BUILD:
			if (build->error != NULL)
				return "failed";
			if (build->days_read != NIL)
				return "built";
			return build->step->retry ? NULL : "passed";
		case ACTION_WAIT:
			return "skipped";
		case ACTION_LEAVE:
			return "left";
		default:
			return NULL;
	}
}

static void
run_step(Run *run, List *group, Table *node, DateADT day)
{
	TimestampTz started;
	Step step;
	Build build = {.step = &step};
	const char *outcome;
	bool waited_before;

	if (node->agenda->permitted && !take_node(run, node))
		return;
	started = GetCurrentTimestamp();
	step = plan_decide(run->graph, node, day);
	waited_before =
		step.action == ACTION_WAIT && agenda_find(node->agenda, day)->stored_mark == step.mark;
	if (step.action == ACTION_BUILD)
		build_step(&build);
	if (build.days_read == NIL)
		step.days.last = day;
	plan_settle(&step, mark_after(&build));

	outcome = outcome_of(&build);
	if (node->agenda->permitted && OidIsValid(owner_of(node->relid)))
	{
		agenda_save(node);
		if (outcome != NULL && !waited_before)
			history_record(&build, outcome, started);
	}
	run->waiting += step.action == ACTION_WAIT;

	/* What is reported as built must be there to see. */
	SPI_commit();
	MemoryContextSwitchTo(run->step_memory);
	if (outcome != NULL || step.action == ACTION_SKIP)
		report_step(run, &build, group, started);
}

/* Nothing is stored for a node that the caller may not build, so its agenda is read once. */
static void
refresh_group(Run *run, List *group)
{
	ListCell *cell;

	foreach (cell, group)
	{
		Table *node = lfirst(cell);

		if (node->agenda->permitted && group_feeds_back(group))
			refresh(run, node);
	}
}

static void
run_group(Run *run, List *group)
{
	Table *node;
	DateADT day;
	ListCell *cell;

	foreach (cell, group)
	{
		refresh(run, lfirst(cell));
		plan_wishes(lfirst(cell));
	}
	while (plan_next(group, &node, &day))
	{
		MemoryContextReset(run->step_memory);
		run_step(run, group, node, day);
		refresh_group(run, group);
	}

	/* Changes that made no day stale need not be read again. */
	foreach (cell, group)
	{
		node = lfirst(cell);
		if (node->agenda->selected && node->agenda->permitted && agenda_is_dirty(node))
		{
			if (take_node(run, node))
				agenda_save(node);
			commit(run);
		}
	}
}

/* Each day gets a change of its own, since a day's later changes keep the span of its earlier. */
static void
mark_rebuilt(Run *run, Table *table)
{
	DayRange days = table->agenda->asked;
	bool has_days = table->kind != NOT_A_NODE && table->kind != NODE_TABLE;

	/* Stored, so that any later run finishes a rebuild that is interrupted. */
	if (has_days && take_node(run, table))
	{
		for (DateADT day = days.first; day <= days.last; day++)
		{
			AgendaDay *entry = agenda_day(table->agenda, day);

			entry->mark = Max(entry->mark, MARK_STALE);
		}
		agenda_save(table);
	}
	for (DateADT day = days.first; day <= days.last; day++)
	{
		CHECK_FOR_INTERRUPTS();
		ledger_record_change(table->relid, day, day);
	}
	commit(run);
}

static ErrorData *
summarize_failures(Run *run)
{
	ErrorData *error = run->first_failure;
	StringInfoData detail;

	if (error == NULL)
		return NULL;
	initStringInfo(&detail);
	appendStringInfoString(&detail, error->detail ? error->detail : "");
	appendStringInfoString(&detail, run->other_failures.data);
	if (run->failed > 1 || run->waiting > 0)
		appendStringInfo(&detail, "\nSteps that failed: %d; skipped: %d.", run->failed,
						 run->waiting);
	error->elevel = ERROR;
	error->detail = detail.len == 0 ? NULL : detail.data + (detail.data[0] == '\n');
	if (error->hint == NULL)
		error->hint = "What was built is committed. The next run tries the rest again.";
	return error;
}

/* Commits as it goes.  Returns an error for the caller to raise if any step failed. */
ErrorData *
run_request(const Request *request)
{
	MemoryContext memory = CurrentMemoryContext;
	Run run = {
		.graph = graph_load(),
		.step_memory = AllocSetContextCreate(memory, "warehouse step", ALLOCSET_DEFAULT_SIZES),
	};
	List *planned = plan_pretend(run.graph, request);
	int next_planned = 0;
	ListCell *cell;

	initStringInfo(&run.other_failures);
	plan_begin(run.graph, request);
	commit(&run);
	foreach (cell, run.graph->tables)
	{
		if (((Table *) lfirst(cell))->agenda->rebuild)
			mark_rebuilt(&run, lfirst(cell));
	}
	foreach (cell, run.graph->groups)
	{
		List *group = lfirst(cell);

		while (next_planned < list_length(planned) &&
			   list_member_ptr(group, ((Step *) list_nth(planned, next_planned))->node))
			next_planned++;
		run.steps_after_group = list_length(planned) - next_planned;
		run_group(&run, group);
	}
	MemoryContextSwitchTo(memory);
	MemoryContextDelete(run.step_memory);
	return summarize_failures(&run);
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
