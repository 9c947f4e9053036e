/* warehouse_plan(): what a run would do. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "pipeline/plan.h"
#include "pipeline/request.h"
#include "pipeline/review.h"
#include "table/arguments.h"

static void
put_step(FunctionCallInfo fcinfo, int number, const Step *step)
{
	static const char *const actions[] = {
		[ACTION_BUILD] = "build",
		[ACTION_WAIT] = "wait",
		[ACTION_LEAVE] = "leave",
		[ACTION_SKIP] = "skip",
	};
	bool broken = step->action == ACTION_BUILD && step->node->problem != NULL;
	Datum values[] = {
		Int32GetDatum(number),
		ObjectIdGetDatum(step->node->relid),
		DateADTGetDatum(step->day),
		CStringGetTextDatum(broken ? "fail" : actions[step->action]),
		CStringGetTextDatum(broken ? problem_describe(step->node) : step->reason),
	};

	result_put_row(fcinfo, values, (bool[lengthof(values)]){0});
}

PG_FUNCTION_INFO_V1(warehouse_plan);
Datum
warehouse_plan(PG_FUNCTION_ARGS)
{
	Request request = request_from_arguments(fcinfo);
	Graph *graph = graph_load();
	int number = 0;
	ListCell *cell, *step;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	request_apply(&request, graph);
	foreach (cell, graph->nodes)
	{
		Table *node = lfirst(cell);

		foreach (step, node->agenda->selected ? turn_suppose(node, STORE_NOTHING) : NIL)
			put_step(fcinfo, ++number, lfirst(step));
	}
	return (Datum) 0;
}
