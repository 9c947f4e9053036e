/* Builds a step between its checks, and keeps it only if they pass. */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "catalog/ledger.h"
#include "citus/as_owner.h"
#include "citus/shards.h"
#include "pipeline/build.h"
#include "pipeline/check.h"
#include "pipeline/compare.h"
#include "pipeline/rewind.h"

/* Checks the step's own days, and each changed slice that it reads. */
static CheckFailure *
check_input(const Step *step, Input *input)
{
	List *days = list_copy(step->days);
	List *changes = input_unchecked_by(step->node, input, step->days);
	CheckFailure *failure;
	ListCell *cell;

	foreach (cell, changes)
		days = list_append_unique_int(days, ((SliceChange *) lfirst(cell))->day);
	list_sort(days, list_int_cmp);
	failure = checks_run_all(input->checked, days);
	if (failure != NULL || changes == NIL)
		return failure;

	/* Other shares write the same receipts. */
	if (step->is_prepared)
		ledger_lock(step->node->relid);
	input_note_checked(step->node, input, changes);
	return NULL;
}

/* A merge checks its own source, since it may pass over a day. */
static CheckFailure *
check_inputs(const Step *step)
{
	CheckFailure *failure = NULL;
	ListCell *cell;

	for_each_from (cell, step->node->inputs, step->node->source != NULL)
	{
		Input *input = lfirst(cell);

		if (failure == NULL && input->checked != NIL && !input->watches_builds)
			failure = check_input(step, input);
	}
	return failure;
}

static bool
build_and_check(void *state)
{
	Build *build = state;
	const Table *node = build->step->node;

	/* At commit, a deferred trigger would run as the caller. */
	AfterTriggerSetState(&(ConstraintsSetStmt){.type = T_ConstraintsSetStmt, .deferred = false});

	shards_connect(node->relid);
	if (!node->methods->build(build))
		return false;
	if (build->days != NIL)
		build->failed_check = checks_run(node, build->days);
	return build->failed_check == NULL;
}

static bool
prepare_node(void *state)
{
	Step *step = state;

	return step->is_prepared = step->node->methods->prepare(step);
}

/*
 * Does all that a step must not do beside others, and returns whether it went
 * well.  If not, the step will meet the same obstacle by itself, and tell of it.
 */
bool
prepare_step(Step *step)
{
	const Table *node = step->node;

	return node->problem == NULL && run_as_owner(&node->definition, prepare_node, step) == NULL &&
		   step->is_prepared && check_inputs(step) == NULL;
}

/* The codes of the guards against an empty or incomplete day. */
bool
error_is_from_guard(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_NO_DATA_FOUND ||
		   error->sqlerrcode == ERRCODE_DATA_EXCEPTION ||
		   error->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
}

/* A failure is returned in build->error, and leaves the node as it was. */
void
build_step(Build *build)
{
	const Step *step = build->step;
	const Table *node = step->node;

	if ((build->error = node->problem) == NULL &&
		(step->is_prepared || (build->failed_check = check_inputs(step)) == NULL) &&
		(build->error = topics_rewind(node, step->day)) == NULL)
	{
		build->error = run_as_owner(&node->definition, build_and_check, build);
		topics_end_visits(node, step->day);
	}
	if (build->failed_check != NULL)
		build->error = check_error_for(build->failed_check, GetUserId());
}
