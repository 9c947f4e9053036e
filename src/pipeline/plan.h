/*
 * The planner: which node and day comes next, and why.  It reads the graph and
 * the ledger, and changes only the agendas in memory.  A run carries its steps
 * out; a plan supposes that they succeed.
 */
#ifndef WAREHOUSE_PIPELINE_PLAN_H
#define WAREHOUSE_PIPELINE_PLAN_H

#include "fmgr.h"

#include "catalog/ledger.h"
#include "pipeline/agenda.h"

/* Stands for yesterday in each node's own time zone. */
#define YESTERDAY DATEVAL_NOBEGIN

typedef struct Request
{
	DayRange days;
	List *targets; /* OIDs; NIL is every node */
	List *rebuild;
	bool force;
	pg_tz *night_zone; /* of the schedule that asks, if one does */
	bool first_night;
	bool only_owed; /* ask for no day, and for nobody's rights */
} Request;

typedef enum Action
{
	ACTION_NONE, /* another run got there first */
	ACTION_BUILD,
	ACTION_WAIT,
	ACTION_LEAVE,
	ACTION_SKIP /* the caller may not build the node */
} Action;

typedef struct Step
{
	Graph *graph;
	Table *node;
	DayRange days; /* more than one if it replays later days or, in a table, settles all */
	DateADT day;
	Action action;
	const char *reason;
	Mark mark; /* what a day that waits is marked with */
	bool force;
	bool retry; /* the day came out empty before, and only rows would be news */
} Step;

/* request.c */
extern Request request_from_arguments(FunctionCallInfo fcinfo);
extern void plan_begin(Graph *graph, const Request *request);
extern void plan_wishes(Table *node);
extern DateADT node_yesterday(const Table *node);
extern bool built_before_its_end(const Table *node, const LedgerDay *day);

/* stale.c */
extern void plan_absorb(Graph *graph, Table *node);

/* decide.c */
extern Step plan_decide(Graph *graph, Table *node, DateADT day);

/* plan.c */
extern DateADT newest_done(const Table *table);
extern bool day_is_done(const Table *table, DateADT day);
extern TimestampTz built_at(const Table *table, DateADT day);
extern bool plan_next(List *group, Table **node, DateADT *day);
extern int plan_open_days(List *group);
extern void plan_settle(const Step *step, Mark mark);
extern List *plan_pretend(Graph *graph, const Request *request);

/* How long a day that came out empty is tried again. */
#define RETRY_DAYS 30

#endif
