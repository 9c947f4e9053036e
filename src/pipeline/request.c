/* Turns the arguments of a run into the days that each node wishes to build. */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "pipeline/plan.h"
#include "table/arguments.h"
#include "table/relation.h"

static List *
argument_tables(FunctionCallInfo fcinfo, int number, const char *name)
{
	List *relids = NIL;
	ListCell *cell;

	foreach (cell, argument_names(fcinfo, number, name))
		relids =
			lappend_oid(relids, RangeVarGetRelid(relation_parse_name(lfirst(cell)), NoLock, false));
	return relids;
}

Request
request_from_arguments(FunctionCallInfo fcinfo)
{
	Request request = {
		.days.first = argument_day(fcinfo, 0, "day", YESTERDAY),
		.targets = argument_tables(fcinfo, 2, "targets"),
		.rebuild = argument_tables(fcinfo, 3, "rebuild"),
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

DateADT
node_yesterday(const Table *node)
{
	return day_today(node->definition.zone) - 1;
}

/* A node whose midnight comes later than the schedule's stays a day or two behind it. */
static DayRange
days_of_night(const Request *request, const Table *node)
{
	DayRange days = request->days;
	TimestampTz now = GetCurrentStatementStartTimestamp();
	TimeOffset behind =
		local_time_of(now, request->night_zone) - local_time_of(now, node->definition.zone);

	if (behind > 0 && !request->first_night)
		days.first -= (behind - 1) / USECS_PER_DAY + 1;
	days.last = Min(days.last, node_yesterday(node));
	days.first = Min(days.first, days.last);
	return days;
}

static DayRange
days_asked(const Request *request, const Table *node)
{
	DayRange days = request->days;
	DateADT tomorrow = node_yesterday(node) + 2;

	if (request->only_owed)
		return NO_DAYS;
	if (request->night_zone != NULL)
		return days_of_night(request, node);
	if (days.first == YESTERDAY)
		days.first = node_yesterday(node);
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
	if (table->agenda->selected || table->kind == NOT_A_NODE)
		return;
	table->agenda->selected = true;
	foreach (cell, table->inputs)
		select_with_inputs(lfirst(cell));
	foreach (cell, table->check_inputs)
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
	foreach (cell, request->targets)
	{
		Table *node = graph_find(graph, lfirst_oid(cell));

		if (node == NULL || node->kind == NOT_A_NODE)
			ereport(
				ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a model, zipper or topic", relation_sql_name(lfirst_oid(cell))),
				errhint("To say that its rows have changed, name it in \"rebuild\"."));
		select_with_inputs(node);
	}
}

/* The first node that reads the table, whose time zone says when yesterday was. */
static Table *
first_reader(Graph *graph, Oid relid)
{
	Table *table = graph_find(graph, relid);
	ListCell *cell;

	foreach (cell, graph->nodes)
	{
		Table *node = lfirst(cell);

		if (node == table || list_member_ptr(node->inputs, table))
			return node;
	}
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("%s is not a node, and no node reads it", relation_sql_name(relid)),
			errhint("warehouse_lineage() lists the tables of the warehouse."));
}

static void
select_rebuilt(Graph *graph, const Request *request)
{
	ListCell *cell;

	foreach (cell, request->rebuild)
	{
		Oid relid = lfirst_oid(cell);
		Table *reader = first_reader(graph, relid);
		Table *table = graph_find(graph, relid);

		/* Whoever may change a table's rows may say so. */
		if (table->kind != NOT_A_NODE ||
			pg_class_aclmask(relid, GetUserId(), ACL_INSERT | ACL_UPDATE | ACL_DELETE,
							 ACLMASK_ANY) == 0)
			require_owner(relid);
		table->agenda->rebuild = true;
		table->agenda->force = request->force;
		table->agenda->asked = days_asked(request, reader);
		select_with_inputs(table);
	}
}

/* A time that is still to come was read from a clock that has since been put back. */
static bool
built_before_this_run(const Table *node, const LedgerDay *day)
{
	return day->built_at < node->agenda->began || day->built_at > GetCurrentTimestamp();
}

/* By an earlier run: one for today does not chase its own builds. */
bool
built_before_its_end(const Table *node, const LedgerDay *day)
{
	return day != NULL && day->built && built_before_this_run(node, day) &&
		   day->built_at < day_first_instant(day->day + 1, node->definition.zone);
}

/* A day that a topic passes while catching up can never be built afterwards. */
static void
keep_pace_with_topics(Table *node)
{
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		const Table *input = lfirst(cell);
		DayRange *wanted = &node->agenda->wanted;

		if (input->kind == NODE_TOPIC && node->uses_day && newest_done(node) != DATEVAL_NOBEGIN)
			wanted->first = Min(wanted->first, Max(newest_done(input), newest_done(node)) + 1);
	}
}

/* Readers come first, since what they catch up on is needed of their inputs too. */
static void
add_catch_up(Table *node)
{
	Agenda *agenda = node->agenda;
	LedgerDay *newest = node_is_sequential(node) ? ledger_newest_done(node->relid) : NULL;
	ListCell *cell;

	keep_pace_with_topics(node);
	if (newest != NULL)
		agenda->wanted.first =
			Min(agenda->asked.first, newest->day + !built_before_its_end(node, newest));
	else if (node_is_sequential(node))
		agenda->wanted.first =
			Min(agenda->wanted.first,
				node->first_day != DATEVAL_NOBEGIN ? node->first_day : agenda_marked(agenda).first);
	if (agenda->wanted.first == agenda->asked.first || node->kind == NODE_TABLE)
		return;
	foreach (cell, node->inputs)
	{
		DayRange *wanted = &((Table *) lfirst(cell))->agenda->wanted;

		wanted->first = Min(wanted->first, agenda->wanted.first);
	}
}

/* Gives every table a new agenda, with its stored part loaded. */
void
plan_begin(Graph *graph, const Request *request)
{
	ListCell *cell, *member;

	foreach (cell, graph->tables)
		((Table *) lfirst(cell))->agenda = agenda_create(lfirst(cell));
	select_targets(graph, request);
	select_rebuilt(graph, request);
	foreach (cell, graph->groups)
	{
		foreach (member, (List *) lfirst(cell))
		{
			Table *node = lfirst(member);
			Agenda *agenda = node->agenda;

			agenda->began = graph->loaded_at;
			agenda->permitted =
				request->only_owed || has_privs_of_role(GetUserId(), owner_of(node->relid));
			agenda->in_group = list_length(lfirst(cell)) > 1;
			agenda->asked = agenda->wanted = agenda->selected ? days_asked(request, node) : NO_DAYS;
			agenda_load(node);
		}
	}
	for (int i = list_length(graph->nodes) - 1; i >= 0; i--)
	{
		Table *node = list_nth(graph->nodes, i);

		if (node->agenda->asked.first <= node->agenda->asked.last && node->agenda->permitted)
			add_catch_up(node);
	}
}

/* The first wish for a day stands. */
static void
wish_for(Table *node, DateADT day, const LedgerDay *recorded, Wish wish)
{
	AgendaDay *entry = agenda_day(node->agenda, day);

	if (entry->wish != WISH_NONE)
		return;
	entry->wish = wish;
	entry->wished_over = recorded != NULL && recorded->built ? recorded->built_at : DT_NOBEGIN;
}

static void
wish_lookback(Table *node, DateADT day)
{
	ListCell *cell;

	if (node->model == NULL || node->model->lookback_days == 0)
		return;
	foreach (cell, ledger_built_days(node->relid, day - node->model->lookback_days, day - 1))
	{
		LedgerDay *recorded = lfirst(cell);

		if (built_before_this_run(node, recorded))
			wish_for(node, recorded->day, recorded, WISH_LOOKBACK);
	}
}

static Wish
wish_of_day(const Table *node, DateADT day, const LedgerDay *recorded)
{
	const Agenda *agenda = node->agenda;
	bool asked = days_include(agenda->asked, day);

	if (asked && agenda->rebuild)
		return WISH_REBUILD;
	if (recorded != NULL && (recorded->built || recorded->passed))
		return built_before_its_end(node, recorded) ? WISH_UNFINISHED : WISH_NONE;
	if (day < node->first_day)
		return WISH_NONE;
	return asked ? WISH_MISSING : WISH_CATCH_UP;
}

static void
wish_days(Table *node)
{
	DayRange wanted = node->agenda->wanted;
	List *recorded_days = ledger_days(node->relid, wanted.first, wanted.last);
	int next = 0;

	for (DateADT day = wanted.first; day <= wanted.last; day++)
	{
		LedgerDay *recorded = NULL;
		Wish wish;

		CHECK_FOR_INTERRUPTS();
		if (next < list_length(recorded_days) &&
			((LedgerDay *) list_nth(recorded_days, next))->day == day)
			recorded = list_nth(recorded_days, next++);
		wish = wish_of_day(node, day, recorded);
		if (wish == WISH_NONE)
			continue;
		wish_for(node, day, recorded, wish);
		if (days_include(node->agenda->asked, day))
			wish_lookback(node, day);
	}
}

static void
wish_retries(Table *node)
{
	DateADT last = node->agenda->asked.last;
	ListCell *cell;

	foreach (cell, ledger_days(node->relid, last - RETRY_DAYS, last))
	{
		LedgerDay *recorded = lfirst(cell);

		if ((recorded->passed || (recorded->built && recorded->rows == 0)) && !recorded->expired &&
			(node->uses_day || recorded->day >= node_yesterday(node)))
			wish_for(node, recorded->day, recorded, WISH_RETRY);
	}
}

/* Among the readers of a topic a table is built for each day, and otherwise for the last. */
static void
wish_table(Table *node)
{
	Agenda *agenda = node->agenda;
	LedgerDay *newest = ledger_newest_built(node->relid);
	DateADT first = agenda->in_group ? agenda->asked.first : agenda->asked.last;

	if (!agenda->in_group && agenda_marked(agenda).last > agenda->asked.last && !agenda->rebuild)
		return;
	if (newest == NULL || newest->day < agenda->asked.last)
	{
		for (DateADT day = newest ? Max(first, newest->day + 1) : first; day <= agenda->asked.last;
			 day++)
			wish_for(node, day, NULL, agenda->rebuild ? WISH_REBUILD : WISH_MISSING);
	}
	else if (agenda->rebuild)
		wish_for(node, newest->day, newest, WISH_REBUILD);
	else if (newest->day == agenda->asked.last && built_before_its_end(node, newest))
		wish_for(node, newest->day, newest, WISH_UNFINISHED);
	else if (newest->day == agenda->asked.last && newest->rows == 0 && node->reads_outside)
		wish_for(node, newest->day, newest, WISH_RETRY);
}

/* Adds the days that the request brings to the node's agenda. */
void
plan_wishes(Table *node)
{
	LedgerDay *newest;

	if (node->agenda->asked.first > node->agenda->asked.last)
		return;
	if (node->kind == NODE_TABLE)
	{
		wish_table(node);
		return;
	}
	wish_days(node);
	if (node->redefined && (newest = ledger_newest_built(node->relid)) != NULL)
		wish_for(node, newest->day, newest, WISH_REDEFINED);
	if (node->reads_outside)
		wish_retries(node);
}
