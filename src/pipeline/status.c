/* The view warehouse_catalog.status: each node's worst day, and what to do about it. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "pipeline/day_states.h"
#include "pipeline/due.h"
#include "pipeline/finding.h"
#include "pipeline/request.h"
#include "pipeline/review.h"
#include "pipeline/trouble.h"
#include "table/arguments.h"

/* Some days of a node, and the first of them. */
typedef struct Faults
{
	int days;
	DateADT first;
	const char *cause;
	bool is_finding;
	const char *remedy; /* NULL for the usual one */
} Faults;

typedef struct Summary
{
	Faults failed;
	Faults blocked;
	Faults stale;
	Faults awaited; /* after the newest day: a run came to them, and had to wait */
	Faults missing;
	Faults kept;
	TimestampTz built_at;	   /* of the newest day */
	DateADT newest_uncompared; /* or DATEVAL_NOBEGIN */
} Summary;

static Faults *
faults_of(Summary *summary, const Agenda *agenda, const Trouble *trouble)
{
	if (trouble->standing == DAY_KEPT)
		return &summary->kept;
	if (trouble->missing)
		return &summary->missing;
	if (trouble->standing == DAY_WAITING && trouble->day > agenda->newest)
		return &summary->awaited;
	if (trouble->standing < DAY_BLOCKED)
		return &summary->stale;
	return trouble->standing == DAY_BLOCKED ? &summary->blocked : &summary->failed;
}

static const char *
cause_of(const Agenda *agenda, const Trouble *trouble)
{
	const AgendaDay *entry = trouble->missing ? NULL : agenda_find(agenda, trouble->day);

	if (entry != NULL && entry->mark.cause != NULL)
		return entry->mark.cause;
	if (trouble->missing)
		return trouble->standing == DAY_KEPT ? "no picture was taken of it" : "it is not built";
	if (trouble->standing >= DAY_HELD)
		return trouble->standing == DAY_HELD ? "a check holds it back" : "its build failed";
	return "an input changed";
}

static Summary
summarize(const Table *node)
{
	const Agenda *agenda = node->agenda;
	Summary summary = {.built_at = DT_NOBEGIN, .newest_uncompared = DATEVAL_NOBEGIN};
	ListCell *cell;

	foreach (cell, agenda->troubles)
	{
		const Trouble *trouble = lfirst(cell);
		Faults *faults = faults_of(&summary, agenda, trouble);
		const AgendaDay *entry = agenda_find(agenda, trouble->day);

		if (faults->days++ == 0)
			*faults =
				(Faults){1, trouble->day, cause_of(agenda, trouble),
						 entry != NULL && entry->stored_mark.standing < DAY_HELD &&
							 trouble->standing >= DAY_HELD,
						 entry != NULL && trouble->standing == DAY_KEPT ? entry->remedy : NULL};
	}
	for (int i = 0; i < agenda->count; i++)
	{
		const AgendaDay *entry = &agenda->days[i];

		if (entry->built && entry->built_at != 0)
			summary.built_at = entry->built_at;
		if (entry->built && !entry->expired && entry->built_at < agenda->compared_at)
			summary.newest_uncompared = entry->day;
	}
	return summary;
}

static char *
describe(const Faults *faults, const char *remedy)
{
	return psprintf("%s: %s. %s", day_text(faults->first), faults->cause,
					faults->remedy ? faults->remedy : remedy);
}

/* What a fresh node's user should know all the same, or NULL. */
static const char *
remark_on(const Table *node, const Summary *summary)
{
	DateADT first = node->agenda->first;
	DateADT possible =
		node_is_daily(node) && node->model != NULL && node->model->first_day == DATEVAL_NOBEGIN
			? Max(oldest_input_day(node), first_day_retained(node))
			: first;
	ListCell *cell;

	foreach (cell, node->all_checks)
	{
		const Check *check = lfirst(cell);
		List *days = check->warns ? days_with_findings(node->relid, check->name) : NIL;

		if (days != NIL)
			return psprintf("Check \"%s\" warns of %s. See warehouse_catalog.findings", check->name,
							day_text(llast_int(days)));
	}
	if (summary->newest_uncompared == DATEVAL_NOBEGIN)
		return possible >= first
				   ? NULL
				   : psprintf(
						 "It starts on %s, and its inputs on %s. For the days between, give it "
						 "an earlier first_day",
						 day_text(first), day_text(possible));
	return psprintf(
		"Days up to %s were taken over as they were, and never compared with what they read",
		day_text(summary->newest_uncompared));
}

/* Of the first day after the newest.  A run is no help while a file has yet to come. */
static char *
describe_unbuilt(const Table *node, const Summary *summary, DateADT day, const char *run)
{
	if (day >= node->agenda->first_awaited)
		return describe(&(Faults){1, day, "no file has come for it"},
						"Deliver it, or a later day's");
	if (summary->awaited.days == 0)
		return describe(&(Faults){1, day, "it is not built"}, run);
	return describe(&summary->awaited,
					obstacle_to(node, summary->awaited.first, true).standing >= DAY_STALE
						? "See the status of that table"
						: run);
}

static const char *
state_of(const Table *node, const Summary *summary, const char **detail)
{
	const char *run = "CALL warehouse_run()";
	const char *mend = psprintf("See warehouse_catalog.runs for the error, mend it, and %s", run);
	const char *name = quote_literal_cstr(node->name);
	DateADT newest = node->agenda->newest;

	if (node->problem != NULL)
	{
		*detail =
			psprintf("%s. %s", problem_describe(node),
					 node->problem->hint ? node->problem->hint : "Mend that, or define it again");
		return "broken";
	}
	if (summary->failed.days + summary->blocked.days > 0)
	{
		const Faults *faults = summary->failed.days > 0 ? &summary->failed : &summary->blocked;

		*detail = describe(
			faults,
			faults->is_finding
				? psprintf("Mend the rows or the check and %s, or see warehouse_accept", run)
				: mend);
		return summary->failed.days > 0 ? "failed" : "blocked";
	}
	if (newest == DATEVAL_NOBEGIN && summary->stale.days == 0)
	{
		*detail = summary->awaited.days > 0
					  ? describe_unbuilt(node, summary, summary->awaited.first, run)
					  : run;
		return "not built";
	}
	if (summary->stale.days > 0)
	{
		*detail = describe(&summary->stale, run);
		return "stale";
	}
	if (newest < node_yesterday(node))
	{
		*detail = describe_unbuilt(node, summary, newest + 1, run);
		return "behind";
	}
	if (summary->missing.days > 0)
	{
		*detail = describe(&summary->missing, run);
		return "incomplete";
	}
	if (summary->kept.days > 0)
	{
		*detail = describe(
			&summary->kept,
			psprintf("To leave it so, SELECT warehouse_accept(%s); to build it from what "
					 "is there, CALL warehouse_run('%s', rebuild => ARRAY[%s], force => true)",
					 name, day_text(summary->kept.first), name));
		return "kept";
	}
	*detail = remark_on(node, summary);
	return "fresh";
}

static void
put_status(FunctionCallInfo fcinfo, const Table *node)
{
	DateADT newest = node->agenda->newest;
	bool unbuilt = newest == DATEVAL_NOBEGIN;
	Summary summary = summarize(node);
	const char *detail;
	const char *state = state_of(node, &summary, &detail);
	Datum values[] = {
		ObjectIdGetDatum(node->relid),
		CStringGetTextDatum(node->methods->name),
		CStringGetTextDatum(state),
		DateADTGetDatum(newest),
		Int32GetDatum(unbuilt ? 0 : Max(node_yesterday(node) - newest, 0)),
		Int32GetDatum(summary.stale.days),
		Int32GetDatum(summary.failed.days),
		Int32GetDatum(summary.blocked.days),
		Int32GetDatum(summary.missing.days),
		TimestampTzGetDatum(summary.built_at),
		Int32GetDatum(summary.kept.days),
		CStringGetTextDatum(detail ? detail : ""),
		CStringGetTextDatum(day_states_json(node)),
	};
	bool nulls[lengthof(values)] = {
		[3] = unbuilt, [4] = unbuilt, [9] = summary.built_at == DT_NOBEGIN, [11] = detail == NULL};

	result_put_row(fcinfo, values, nulls);
}

PG_FUNCTION_INFO_V1(warehouse_node_status);
Datum
warehouse_node_status(PG_FUNCTION_ARGS)
{
	Graph *graph = graph_load();
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "warehouse status", ALLOCSET_DEFAULT_SIZES);
	ListCell *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	request_a_look(graph);
	MemoryContextSwitchTo(scratch);
	foreach (cell, graph->nodes)
	{
		review_node(lfirst(cell), STORE_NOTHING);
		review_inherit(lfirst(cell));
		put_status(fcinfo, lfirst(cell));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(graph->memory);
	return (Datum) 0;
}
