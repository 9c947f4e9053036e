/* Builds one day of one node between its checks, and keeps it only if they pass. */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "catalog/input_types.h"
#include "citus/as_owner.h"
#include "citus/shards.h"
#include "partition/overwrite.h"
#include "pipeline/build.h"
#include "pipeline/reach.h"
#include "table/query.h"

List *
days_of(DayRange range)
{
	List *days = NIL;

	for (DateADT day = range.first; day <= range.last; day++)
		days = lappend_int(days, day);
	return days;
}

/* The checks of the node's inputs that no run builds. */
CheckFailure *
check_inputs(const Table *node, List *days)
{
	CheckFailure *failure = NULL;
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		if (failure == NULL && table_holds_back(lfirst(cell)))
			failure = checks_run(lfirst(cell), days);
	}
	return failure;
}

/* A table also takes in every other day that was loaded since it was built. */
static CheckFailure *
check_changed_days(const Step *step, const Table *input)
{
	LedgerDay *built = ledger_newest_built(step->node->relid);
	Reach reach = reach_of(step->graph, step->node, input, step->day);
	List *days = NIL;
	ListCell *cell;

	/* If the clock has been put back, the time of the build says nothing. */
	if (built != NULL && built->built_at > GetCurrentTimestamp())
		built = NULL;
	foreach (cell, ledger_changes_after(input->relid, built ? built->built_at : DT_NOBEGIN))
	{
		LedgerDay *change = lfirst(cell);

		if (change->day < step->day && !change->expired &&
			(!reach.stated || change->day >= reach.first))
			days = lappend_int(days, change->day);
	}
	return days != NIL ? checks_run(input, days) : NULL;
}

static void
build_overwrite(Build *build)
{
	const Step *step = build->step;
	const Table *node = step->node;
	const Model *model = node->model;
	bool allow_empty = step->force || !node->reads_outside;
	ListCell *cell;

	build->failed_check = check_inputs(node, list_make1_int(step->day));
	foreach (cell, node->inputs)
	{
		const Table *input = lfirst(cell);

		if (build->failed_check == NULL && node->kind == NODE_TABLE && table_holds_back(input))
			build->failed_check = check_changed_days(step, input);
	}
	if (build->failed_check != NULL)
		return;
	if (node->kind == NODE_DAILY)
		build->rows =
			overwrite_day(node->relid, model->day_column, model->query, step->day, allow_empty);
	else
	{
		build->rows = overwrite_table(node->relid, model->query, step->day, allow_empty);
		ledger_record_built(node->relid, step->day, build->rows, NULL);
		ledger_record_change(node->relid, step->day, step->day - 1);
	}
	if (build->rows > 0 || !step->retry)
		build->days_read = list_make1_int(step->day);
}

static bool
build_and_check(void *state)
{
	Build *build = state;
	const Table *node = build->step->node;

	/* At commit, a deferred trigger would run as the caller. */
	AfterTriggerSetState(&(ConstraintsSetStmt){.type = T_ConstraintsSetStmt, .deferred = false});

	shards_connect(node->relid);
	if (node->model != NULL)
		input_types_follow(node->relid,
						   ExecCleanTypeFromTL(query_analyze(node->model->query, NULL)->targetList),
						   AT_BUILD);
	if (node->kind == NODE_ZIPPER)
		build_zipper(build);
	else if (node->kind == NODE_TOPIC)
		build_topic(build);
	else if (node->kind == NODE_UPSERT)
		build_upsert(build);
	else
		build_overwrite(build);

	if (build->days_read == NIL)
		return false;
	if (build->rows > 0 && node->kind != NODE_DAILY && node->kind != NODE_TABLE)
		analyze_new_rows(node);
	build->failed_check = checks_run(node, build->days_read);
	return build->failed_check == NULL;
}

/* A failure is returned in build->error, and leaves the node as it was. */
void
build_step(Build *build)
{
	const Step *step = build->step;
	const Table *node = step->node;

	build->error = node->problem;
	if (build->error == NULL)
		build->error = run_as_owner(&node->definition, build_and_check, build);
	if (build->failed_check != NULL)
		build->error = check_error_for(build->failed_check, GetUserId());
	if (build->error == NULL && node->kind == NODE_ZIPPER && !day_is_done(node, step->day))
		ledger_record_passed(node->relid, step->day);
}
