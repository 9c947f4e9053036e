/* Builds an upsert model. */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "pipeline/build.h"
#include "table/query.h"

UpsertOrder
upsert_order(const Model *model, pg_tz *zone)
{
	return (UpsertOrder){model->target, model->query, model->key, model->day_column, .zone = zone};
}

static void
note_row(void *found, TupleTableSlot *row)
{
	*(bool *) found = true;
}

static bool
day_has_rows(const Step *step)
{
	bool found = false;

	snapshot_push_for_query(step->node->model->query, &step->day);
	query_stream(&(QueryStream){
		.sql = step->node->model->query, .day = &step->day, .row = note_row, .state = &found});
	PopActiveSnapshot();
	return found;
}

void
build_upsert(Build *build)
{
	const Step *step = build->step;
	const Table *node = step->node;
	UpsertOrder order = upsert_order(node->model, node->definition.zone);
	LedgerDay *newest = ledger_newest_built(node->relid);
	UpsertOutcome outcome;

	/* While a day that is tried again stays empty, the days after it need not be checked. */
	if (step->retry)
	{
		build->failed_check = check_inputs(node, list_make1_int(step->day));
		if (build->failed_check != NULL || !day_has_rows(step))
			return;
	}
	order.days = days_of(step->days);
	build->failed_check = check_inputs(node, order.days);
	if (build->failed_check != NULL)
		return;
	order.reads_itself = node->reads_itself;
	order.uses_day = node->uses_day;
	order.built = newest
					  ? (DayRange){ledger_next_built(node->relid, FIRST_DAY - 1)->day, newest->day}
					  : NO_DAYS;
	outcome = upsert_build(&order);
	if (outcome.rows > 0 && order.day_column == NULL)
		ledger_record_change(node->relid, step->day, step->day);
	build->rows = outcome.rows;
	build->days_read = order.days;
}
