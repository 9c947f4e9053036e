/*
 * A check that blocks sees each day as it is built.  That leaves two kinds of
 * day to try when a run has built all that it can: those built before the check
 * was defined, and all days of a check that only warns.  Both are the days built
 * after the check's "tried_at", which is empty for a new one.
 *
 * A day that fails is recorded as a finding, and keeps its rows.  If the check
 * blocks, every run tries the day again until it passes or is accepted.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "catalog/ledger.h"
#include "pipeline/check.h"
#include "pipeline/commits.h"
#include "pipeline/finding.h"
#include "pipeline/trial.h"

/* A span of the times at which days were built.  It excludes its end. */
typedef struct BuildTimes
{
	TimestampTz since;
	TimestampTz until;
} BuildTimes;

#define ANY_TIME ((BuildTimes){DT_NOBEGIN, DT_NOEND})

/* Adds the node's days from the first on.  With DATEVAL_NOEND, its newest stands for all. */
static List *
add_built_days(List *days, const Table *node, DateADT first, BuildTimes times)
{
	const Agenda *agenda = node->agenda;

	for (int i = 0; agenda->selected && agenda->permitted && i < agenda->count; i++)
	{
		const AgendaDay *entry = &agenda->days[i];
		DateADT day = first == DATEVAL_NOEND ? agenda->newest : entry->day;

		/* Today is not whole yet.  The night builds it again, and checks it then. */
		if (agenda->during_day && day > node_yesterday(node))
			break;
		if (entry->built && !entry->expired && entry->built_at >= times.since &&
			entry->built_at < times.until && (entry->day >= first || first == DATEVAL_NOEND))
			days = lappend_int(days, day);
	}
	return days;
}

/* The source's first day with rows, or DATEVAL_NOEND if the node does not read it by day. */
static DateADT
first_day_read(const Table *node, Table *source)
{
	DateADT first = DATEVAL_NOEND;
	ListCell *cell;

	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);

		if (input->kind == READS_DAYS && list_member_ptr(input->under, source))
			first = Min(first, input->oldest);
	}
	return first;
}

/* Only a daily model still shows its past days.  A source has the days of its readers. */
static List *
built_days(const Graph *graph, Table *table, BuildTimes times)
{
	List *days = NIL;
	List *distinct = NIL;
	ListCell *cell;

	if (table->methods != NULL)
		days = add_built_days(NIL, table, node_is_daily(table) ? DATEVAL_NOBEGIN : DATEVAL_NOEND,
							  times);
	foreach (cell, table->methods == NULL ? graph->nodes : NIL)
	{
		const Table *node = lfirst(cell);

		if (list_member_ptr(node->reads, table))
			days = add_built_days(days, node, first_day_read(node, table), times);
	}
	list_sort(days, list_int_cmp);
	foreach (cell, days)
	{
		if (distinct == NIL || llast_int(distinct) != lfirst_int(cell))
			distinct = lappend_int(distinct, lfirst_int(cell));
	}
	return distinct;
}

/* One check's trial.  The lists of days are ascending integer lists. */
typedef struct Trial
{
	Table *table;
	const Check *check;
	List *days;
	List *replaced; /* the days whose findings it replaces; NIL for all */
	bool is_repeat;
	List *findings;
	CheckFailure *first_failure;
} Trial;

/* Returns false if the check needs no trial, or the table is not this run's business. */
static bool
choose_days(const Graph *graph, Trial *trial)
{
	Table *table = trial->table;
	const Check *check = trial->check;
	List *failed = check->warns ? NIL : days_with_findings(table->relid, check->name);
	List *built;

	if ((!check->warns && check->tried_at != DT_NOBEGIN && failed == NIL) ||
		(built = built_days(graph, table, ANY_TIME)) == NIL)
		return false;

	/* Another run may have tried the check while this one was building. */
	if (check->warns)
		trial->days = built_days(graph, table,
								 (BuildTimes){Min(check->tried_at, graph->loaded_at), DT_NOEND});
	else if (check->tried_at == DT_NOBEGIN)
		trial->days = built_days(graph, table, (BuildTimes){DT_NOBEGIN, graph->loaded_at});
	else
		trial->days = list_difference_int(failed, list_difference_int(failed, built));
	if (trial->days == NIL && failed == NIL)
		return !check->warns;

	trial->is_repeat = failed != NIL;
	if ((table->methods == NULL || node_is_daily(table)) && check_uses_day(table, check))
		trial->replaced = failed != NIL ? failed : trial->days;
	else
		trial->days = list_make1_int(llast_int(built));
	return true;
}

/* Only the first failure is kept whole, for its message. */
static void
try_days(Trial *trial)
{
	MemoryContext memory = CurrentMemoryContext;
	ListCell *cell;

	foreach (cell, trial->days)
	{
		MemoryContext scratch =
			AllocSetContextCreate(memory, "warehouse check", ALLOCSET_DEFAULT_SIZES);
		CheckFailure *failure;

		MemoryContextSwitchTo(scratch);
		failure = check_run(trial->table, trial->check, list_make1_int(lfirst_int(cell)));
		MemoryContextSwitchTo(memory);
		if (failure != NULL)
			trial->findings = lappend(trial->findings, finding_of(failure));
		if (failure != NULL && trial->first_failure == NULL)
			trial->first_failure = failure;
		else
			MemoryContextDelete(scratch);
	}
}

static void
report_trial(const Trial *trial, Failures *failures)
{
	const ErrorData *error = check_error_for(trial->first_failure, GetUserId());
	int days = list_length(trial->findings);
	bool warns = trial->check->warns;
	News news = {
		warns ? NEWS_WARNED : NEWS_REFUTED,
		trial->first_failure->day,
		.days = days,
		.is_repeat = trial->is_repeat,
		.check = trial->check->name,
		.sqlerrcode = ERRCODE_WARNING,
		.message = days == 1 ? error->message
							 : psprintf("%s, and for %d later day%s", error->message, days - 1,
										days == 2 ? "" : "s"),
		.detail = error->detail,
		.hint = warns ? NULL : "The rows stay. Mend them or the check, or see warehouse_accept.",
	};

	report_news(failures, trial->table, &news, 0);
}

static void
try_check(const Graph *graph, Table *table, const Check *check, Failures *failures)
{
	Trial trial = {table, check};
	TimestampTz started = GetCurrentTimestamp();

	if (!choose_days(graph, &trial))
		return;
	try_days(&trial);
	ledger_lock(table->relid);
	if (check_record_trial(table->relid, check, started))
		findings_replace(table->relid, check->name, trial.replaced, trial.findings);
	commit_own(false);
	if (trial.first_failure != NULL)
		report_trial(&trial, failures);
}

void
checks_try(const Graph *graph, Failures *failures)
{
	ListCell *cell, *check;

	foreach (cell, graph->tables)
	{
		Table *table = lfirst(cell);

		foreach (check, table->all_checks)
		{
			CHECK_FOR_INTERRUPTS();
			try_check(graph, table, lfirst(check), failures);
			MemoryContextReset(CurrentMemoryContext);
		}
	}
}
