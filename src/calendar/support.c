/* What the planner asks about calendar functions. */
#include "postgres.h"

#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/snapmgr.h"

#include "calendar/copies.h"
#include "calendar/store.h"
#include "citus/shards.h"

PG_FUNCTION_INFO_V1(calendar_support);
PG_FUNCTION_INFO_V1(calendar_days_support);

/* Simplifies nothing, but refuses a query that workers would answer from outdated copies. */
Datum
calendar_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);
	PlannerInfo *planner =
		IsA(request, SupportRequestSimplify) ? ((SupportRequestSimplify *) request)->root : NULL;

	if (planner == NULL || planner->parse == NULL || !citus_has_workers() || citus_is_worker())
		PG_RETURN_POINTER(NULL);

	bool outdated = copies_await_commit() ||
					(!copies_exist() && store_read_stamp(GetTransactionSnapshot()) != 0);

	for (; planner != NULL && outdated; planner = planner->parent_root)
	{
		if (query_reads_shards(planner->parse))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the Citus workers do not have the latest calendars"),
					copies_await_commit() ? errhint("Commit the change of calendars first.")
										  : errhint("Call calendar_publish() once."));
	}
	PG_RETURN_POINTER(NULL);
}

static bool
estimate_day(PlannerInfo *root, Node *expression, double *day)
{
	Node *value = estimate_expression_value(root, expression);

	if (!IsA(value, Const) || castNode(Const, value)->constisnull)
		return false;
	*day = DatumGetDateADT(castNode(Const, value)->constvalue);
	return true;
}

/* Also tells the planner how many rows to expect. */
Datum
calendar_days_support(PG_FUNCTION_ARGS)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);
	double first, last;

	calendar_support(fcinfo);
	if (!IsA(request, SupportRequestRows) || !request->root || !IsA(request->node, FuncExpr))
		PG_RETURN_POINTER(NULL);

	List *arguments = castNode(FuncExpr, request->node)->args;

	if (!estimate_day(request->root, linitial(arguments), &first) ||
		!estimate_day(request->root, lsecond(arguments), &last))
		PG_RETURN_POINTER(NULL);
	request->rows = Max(last - first + 1, 0);
	PG_RETURN_POINTER(request);
}
