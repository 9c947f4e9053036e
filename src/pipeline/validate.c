/* Raises now the errors that a query would otherwise raise at night. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "citus/as_owner.h"
#include "pipeline/validate.h"
#include "reading/reading.h"
#include "table/query.h"

typedef struct Analysis
{
	const char *sql;
	Query *query;
} Analysis;

/* Starting the executor checks the rights on every table and function, and reads no row. */
static bool
try_query(void *state)
{
	const char *sql = state;
	ParamListInfo day = day_parameter(day_today(session_timezone) - 1);
	Query *query = query_analyze(sql, NULL);
	QueryDesc *run;
	ListCell *cell;

	foreach (cell, query_relations(sql))
	{
		if (get_rel_persistence(lfirst_oid(cell)) == RELPERSISTENCE_TEMP)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("the query reads \"%s\", which is temporary",
						   get_rel_name(lfirst_oid(cell))),
					errhint("Read a permanent or unlogged table."));
	}
	query = linitial(pg_rewrite_query(query));
	run = CreateQueryDesc(pg_plan_query(query, sql, 0, day), sql, GetActiveSnapshot(),
						  InvalidSnapshot, None_Receiver, day, NULL, 0);
	ExecutorStart(run, EXEC_FLAG_EXPLAIN_ONLY);
	ExecutorEnd(run);
	FreeQueryDesc(run);
	return false;
}

static void
raise_if_any(ErrorData *error)
{
	if (error != NULL)
		ReThrowError(error);
}

void
validate_as_owner(const Definition *settings, const char *sql)
{
	raise_if_any(run_as_owner(settings, try_query, (void *) sql));
}

static bool
analyze(void *state)
{
	Analysis *analysis = state;

	analysis->query = query_analyze(analysis->sql, NULL);
	return true;
}

/* Even reading a literal can call a function, such as the check of a domain. */
Query *
analyze_as_owner(const Definition *settings, const char *sql)
{
	Analysis analysis = {sql};

	raise_if_any(run_as_owner(settings, analyze, &analysis));
	return analysis.query;
}
