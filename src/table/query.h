/* Running SQL: our own statements, and users' queries with $1 as the day. */
#ifndef WAREHOUSE_QUERY_H
#define WAREHOUSE_QUERY_H

#include "executor/tuptable.h"
#include "nodes/params.h"
#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"
#include "utils/date.h"
#include "utils/tuplestore.h"

#include "table/snapshot.h"

/* Rows that a statement can read as a table of this name. */
typedef struct NamedRows
{
	const char *name;
	TupleDesc columns;
	Tuplestorestate *rows;
} NamedRows;

/*
 * The callbacks run in the memory context that query_stream() was called in,
 * and must free what they allocate per row.  With "parallel" they may run in
 * parallel mode: they can add rows to a heap if the transaction already has an
 * ID, but cannot update, run statements or call nextval().
 */
typedef struct QueryStream
{
	const char *sql;
	const DateADT *day; /* $1, planned as a constant; or NULL */
	const NamedRows *named;
	bool parallel;
	bool refuse_row_security;					   /* an error, where a policy would hide rows */
	bool refuse_reloads;						   /* see snapshot_refuse_reloads() */
	void (*begin)(void *state, TupleDesc columns); /* optional */
	void (*row)(void *state, TupleTableSlot *row);
	void *state;
} QueryStream;

extern ParamListInfo day_parameter(DateADT day);
extern void query_stream(const QueryStream *stream);
extern uint64 query_execute_for_day(const char *sql, const NamedRows *named, const DateADT *day);
#define query_execute(sql, named) query_execute_for_day(sql, named, NULL)

/* Reads with the active snapshot.  A NULL leaves its day as it is.  Returns whether there is a row.
 */
extern bool query_days(const char *sql, DateADT *days);
extern bool any_rows(const char *table, const char *condition);
extern Query *query_analyze(const char *sql, bool *uses_day);
extern char *query_in_parentheses(const char *sql, const Query *query);
extern Query *view_query(Oid view);
extern CommonTableExpr *query_cte(const Query *query, const char *name);
extern PlannedStmt *query_plan(const char *sql, const DateADT *day);
extern void snapshot_push_for_query(const char *sql, const DateADT *day);

#endif
