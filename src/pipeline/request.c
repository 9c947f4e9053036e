/* Turns the arguments of a run into the nodes that it covers, and the days asked of each. */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker_internals.h"
#include "utils/acl.h"

#include "catalog/ledger.h"
#include "pipeline/input.h"
#include "pipeline/request.h"
#include "pipeline/selector.h"
#include "pipeline/trouble.h"
#include "table/arguments.h"
#include "table/relation.h"

Request
request_from_arguments(FunctionCallInfo fcinfo)
{
	Request request = {
		.days.first = argument_day(fcinfo, 0, "day", YESTERDAY),
		.latest = DATEVAL_NOEND,
		.targets = argument_names(fcinfo, 2, "targets"),
		.rebuild = argument_names(fcinfo, 3, "rebuild"),
		.force = argument_flag(4),
	};

	request.days.last = argument_day(fcinfo, 1, "through", request.days.first);
	if (!PG_ARGISNULL(2) && request.targets == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("\"targets\" is empty"),
				errhint("Pass NULL to build every node."));
	if (request.force && request.rebuild == NIL)
		ereport(NOTICE, errmsg("\"force\" has no effect without \"rebuild\""));
	return request;
}

int
argument_workers(FunctionCallInfo fcinfo, int number)
{
	int workers = PG_ARGISNULL(number) ? 0 : PG_GETARG_INT32(number);

	if (!PG_ARGISNULL(number) && (workers < 1 || workers > MAX_PARALLEL_WORKER_LIMIT))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"workers\" must be between 1 and %d", MAX_PARALLEL_WORKER_LIMIT));
	return workers;
}

static DayRange
days_asked(const Request *request, const Table *node)
{
	DayRange days = request->days;
	DateADT tomorrow = node_yesterday(node) + 2;

	if (days.first == TODAY)
		return (DayRange){tomorrow - 1, tomorrow - 1};
	if (days.first == YESTERDAY)
		days.first = Min(node_yesterday(node), request->latest);
	if (days.last == YESTERDAY)
		days.last = days.first;

	if (days.last < days.first)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"through\" (%s) is before \"day\" (%s)", day_text(days.last),
					   day_text(days.first)));
	if (days.last - days.first >= MAX_DAYS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a run cannot cover more than %d days", MAX_DAYS));
	if (days.last <= tomorrow || node->agenda->force)
		return days;
	if (!request->force || request->rebuild == NIL)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("%s is after tomorrow", day_text(days.last)),
				errdetail("Zippers, topics and upserts would count every day up to it as done."),
				errhint("If you mean it, name the tables in \"rebuild\" and pass force => true."));
	return days.first > tomorrow ? NO_DAYS : (DayRange){days.first, tomorrow};
}

static void
select_with_inputs(Table *table)
{
	ListCell *cell;

	check_stack_depth();
	if (table->agenda->selected || table->methods == NULL)
		return;
	table->agenda->selected = true;
	foreach (cell, table->reads)
		select_with_inputs(lfirst(cell));
	foreach (cell, table->check_reads)
	{
		if (((Table *) lfirst(cell))->position < table->position)
			select_with_inputs(lfirst(cell));
	}
}

static void
select_targets(Graph *graph, const Request *request)
{
	ListCell *cell;

	foreach (cell, graph->nodes)
		((Table *) lfirst(cell))->agenda->selected = request->targets == NIL;
	foreach (cell, selectors_resolve(graph, request->targets, false))
		select_with_inputs(lfirst(cell));
}

/* The first node that reads the table, whose time zone says when yesterday was. */
static Table *
first_reader(const Graph *graph, Table *table)
{
	ListCell *cell;

	foreach (cell, graph->nodes)
	{
		Table *node = lfirst(cell);

		if (node == table || list_member_ptr(node->reads, table))
			return node;
	}
	pg_unreachable();
}

static void
select_rebuilt(Graph *graph, const Request *request)
{
	ListCell *cell;

	foreach (cell, selectors_resolve(graph, request->rebuild, true))
	{
		Table *table = lfirst(cell);
		Oid relid = table->relid;

		/* Whoever may change a table's rows may say so. */
		if (table->methods != NULL ||
			pg_class_aclmask(relid, GetUserId(), ACL_INSERT | ACL_UPDATE | ACL_DELETE,
							 ACLMASK_ANY) == 0)
			require_owner(relid);
		table->agenda->rebuild = true;
		table->agenda->force = request->force;
		table->agenda->asked = days_asked(request, first_reader(graph, table));
		select_with_inputs(table);
	}
}

/* The oldest day that the node will build, as far as that is known without comparing. */
static DateADT
first_day_to_build(const Table *node)
{
	const Agenda *agenda = node->agenda;
	DateADT first =
		Min(Min(agenda->asked.first, agenda->needed_from), agenda_oldest_owed(node->relid));
	LedgerDay *newest;

	if (!node->methods->has_days)
		return agenda->asked.last;
	if (!node_is_sequential(node))
		return first;
	newest = ledger_newest_done(node->relid);
	return newest != NULL ? Min(first, newest->day + 1) : DATEVAL_NOBEGIN;
}

/* If not, it begins with the first day that it is asked for, and so lacks no earlier one. */
static bool
has_first_day(const Table *node)
{
	return node->model == NULL || node->model->first_day != DATEVAL_NOBEGIN ||
		   ledger_newest_done(node->relid) != NULL;
}

/* The run builds the input days that the node reads, asked for or not. */
static void
pass_on_needs(const Table *node)
{
	DateADT first = first_day_to_build(node);
	ListCell *cell, *builder_cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);

		foreach (builder_cell, input->builders)
		{
			const Table *builder = lfirst(builder_cell);
			DateADT needed = first;

			if (first != DATEVAL_NOBEGIN &&
				(input_shares_days(input, builder) || has_first_day(builder)))
				needed = Min(first, days_that_matter(node, input, builder, first).first);
			builder->agenda->needed_from = Min(builder->agenda->needed_from, needed);
		}
	}
}

/* Fills in the request's part of each agenda. */
void
request_apply(const Request *request, Graph *graph)
{
	select_targets(graph, request);
	select_rebuilt(graph, request);

	/* Readers come first, since what they need of their inputs counts as asked for. */
	for (int i = list_length(graph->nodes) - 1; i >= 0; i--)
	{
		Table *node = list_nth(graph->nodes, i);
		Agenda *agenda = node->agenda;

		if (!agenda->selected)
			continue;
		agenda->permitted =
			request->only_looks || has_privs_of_role(GetUserId(), owner_of(node->relid));
		agenda->asked = days_asked(request, node);
		agenda->during_day = request->days.first == TODAY;
		agenda->fills_holes = request->days.first == YESTERDAY;
		if (!agenda->fills_holes && agenda->permitted && agenda->asked.first <= agenda->asked.last)
			pass_on_needs(node);
	}
}

/* For those who want to know what tonight's run would find. */
void
request_a_look(Graph *graph)
{
	Request request = NIGHTLY_REQUEST;

	request.only_looks = true;
	request_apply(&request, graph);
}
