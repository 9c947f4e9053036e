/* What the planner can tell without building: the plan, freshness, and the days still needed. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "pipeline/plan.h"
#include "pipeline/reach.h"
#include "pipeline/status.h"

static const Request ONLY_OWED = {.only_owed = true};

static void
put_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(warehouse_plan);
Datum
warehouse_plan(PG_FUNCTION_ARGS)
{
	static const char *const actions[] = {
		[ACTION_BUILD] = "build",
		[ACTION_WAIT] = "wait",
		[ACTION_LEAVE] = "leave",
		[ACTION_SKIP] = "skip",
	};
	Request request = request_from_arguments(fcinfo);
	ListCell *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach (cell, plan_pretend(graph_load(), &request))
	{
		const Step *step = lfirst(cell);
		const Table *node = step->node;
		bool broken = step->action == ACTION_BUILD && node->problem != NULL;
		Datum values[] = {
			Int32GetDatum(foreach_current_index(cell) + 1),
			ObjectIdGetDatum(node->relid),
			DateADTGetDatum(step->day),
			CStringGetTextDatum(broken ? "fail" : actions[step->action]),
			CStringGetTextDatum(broken ? node->problem->message : step->reason),
		};
		bool nulls[lengthof(values)] = {false};

		put_row(fcinfo, values, nulls);
	}
	return (Datum) 0;
}

typedef struct Freshness
{
	int failed_days;
	int blocked_days;
	int stale_days;
	DateADT oldest_owed;
} Freshness;

/* The steps include the days that go stale once the node's inputs are brought up to date. */
static Freshness
freshness_of(const Table *node, List *steps)
{
	Freshness freshness = {.oldest_owed = DATEVAL_NOEND};
	ListCell *cell;

	foreach (cell, steps)
	{
		const Step *step = lfirst(cell);

		if (step->node != node || step->action == ACTION_LEAVE)
			continue;
		freshness.oldest_owed = Min(freshness.oldest_owed, step->day);
		freshness.stale_days += !mark_is_failure(agenda_find(node->agenda, step->day)->stored_mark);
	}
	for (int i = 0; i < node->agenda->count; i++)
	{
		freshness.failed_days += node->agenda->days[i].stored_mark > MARK_BLOCKED;
		freshness.blocked_days += node->agenda->days[i].stored_mark == MARK_BLOCKED;
	}
	return freshness;
}

/* The days between a daily model's oldest and newest that no run was asked for, and one could be.
 */
static int
missing_days_of(const Table *node, const LedgerDay *newest)
{
	LedgerDay *expired, *oldest;
	int missing;

	if (node->kind != NODE_DAILY || !node->uses_day || node->agenda->in_group || newest == NULL)
		return 0;
	expired = ledger_newest_expired(node->relid, newest->day);
	oldest = ledger_next_built(node->relid, expired ? expired->day : DATEVAL_NOBEGIN);
	if (oldest == NULL)
		return 0;
	missing = newest->day - oldest->day + 1 -
			  list_length(ledger_built_days(node->relid, oldest->day, newest->day));
	for (int i = 0; i < node->agenda->count; i++)
	{
		const AgendaDay *entry = &node->agenda->days[i];

		missing -= entry->stored_mark != MARK_NONE && entry->day > oldest->day &&
				   entry->day < newest->day && built_at(node, entry->day) == DT_NOBEGIN;
	}
	return missing;
}

static const char *
state_of(const Table *node, const Freshness *freshness, const LedgerDay *newest, int missing_days)
{
	if (node->problem != NULL)
		return "broken";
	if (freshness->failed_days > 0)
		return "failed";
	if (freshness->blocked_days > 0)
		return "blocked";
	if (newest == NULL)
		return "not built";
	if (freshness->stale_days > 0)
		return "stale";
	if (newest->day < node_yesterday(node))
		return "behind";
	return missing_days > 0 ? "incomplete" : "fresh";
}

PG_FUNCTION_INFO_V1(warehouse_node_status);
Datum
warehouse_node_status(PG_FUNCTION_ARGS)
{
	Graph *graph = graph_load();
	List *steps = plan_pretend(graph, &ONLY_OWED);
	ListCell *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach (cell, graph->nodes)
	{
		const Table *node = lfirst(cell);
		Freshness freshness = freshness_of(node, steps);
		LedgerDay *done = ledger_newest_done(node->relid);
		LedgerDay *built = ledger_newest_built(node->relid);
		int missing_days = missing_days_of(node, built);
		Datum values[] = {
			ObjectIdGetDatum(node->relid),
			CStringGetTextDatum(node_kind_name(node->kind)),
			CStringGetTextDatum(state_of(node, &freshness, done, missing_days)),
			DateADTGetDatum(done ? done->day : 0),
			Int32GetDatum(done ? Max(node_yesterday(node) - done->day, 0) : 0),
			Int32GetDatum(freshness.stale_days),
			Int32GetDatum(freshness.failed_days),
			Int32GetDatum(freshness.blocked_days),
			Int32GetDatum(missing_days),
			TimestampTzGetDatum(built ? built->built_at : 0),
		};
		bool nulls[] = {false, false, false, !done, !done, false, false, false, false, !built};

		put_row(fcinfo, values, nulls);
	}
	return (Datum) 0;
}

/* A window with no start does not count: it would keep retention from ever removing a day. */
static DateADT
first_day_needed_by(Graph *graph, Table *reader, const Table *input, List *steps)
{
	LedgerDay *newest = ledger_newest_done(reader->relid);
	DateADT day;
	Reach reach;

	if (newest == NULL)
		return DATEVAL_NOBEGIN;
	day = newest->day + !built_before_its_end(reader, newest);
	if (reader->model != NULL)
		day -= reader->model->lookback_days;
	day = Min(day, freshness_of(reader, steps).oldest_owed);
	reach = reach_of(graph, reader, input, day);
	return reach.first == DATEVAL_NOBEGIN ? day - (reader == input) : reach.first;
}

DateADT
first_needed_day(Oid relid, Oid *needed_by)
{
	Graph *graph = graph_load();
	Table *table = graph_find(graph, relid);
	List *steps = table ? plan_pretend(graph, &ONLY_OWED) : NIL;
	DateADT first = DATEVAL_NOEND;
	ListCell *cell;

	foreach (cell, graph->nodes)
	{
		Table *reader = lfirst(cell);
		DateADT needed;

		if (reader->kind == NODE_TABLE || !list_member_ptr(reader->inputs, table))
			continue;
		needed = first_day_needed_by(graph, reader, table, steps);
		if (needed < first)
		{
			first = needed;
			*needed_by = reader->relid;
		}
	}
	return first;
}

PG_FUNCTION_INFO_V1(warehouse_first_needed_day);
Datum
warehouse_first_needed_day(PG_FUNCTION_ARGS)
{
	Oid reader;
	DateADT first = first_needed_day(PG_GETARG_OID(0), &reader);

	if (first == DATEVAL_NOEND)
		PG_RETURN_NULL();
	PG_RETURN_DATEADT(first);
}
