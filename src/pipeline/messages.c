/* Reports each step as it ends, and sums up the failures in the error that ends the run. */
#include "postgres.h"

#include "utils/timestamp.h"

#include "pipeline/check.h"
#include "pipeline/messages.h"

#define FAILURES_LISTED 20

void
failures_begin(Failures *failures)
{
	*failures = (Failures){CurrentMemoryContext};
	initStringInfo(&failures->others);
}

/* Without naming the step's own table and day a second time. */
static const char *
cause_of_failure(const Build *build)
{
	const CheckFailure *failure = build->failed_check;

	if (failure != NULL && failure->returned_rows && failure->table == build->step->node &&
		failure->day == build->step->day)
		return psprintf("check \"%s\" failed", failure->check->name);
	return build->error->message;
}

static void
note_failure(Failures *failures, const Build *build)
{
	MemoryContext previous = MemoryContextSwitchTo(failures->memory);
	const Step *step = build->step;
	const ErrorData *error = build->error;
	ErrorData *shown = palloc0(sizeof(ErrorData));

	shown->sqlerrcode = error->sqlerrcode;
	shown->message = psprintf("could not build %s for %s: %s", step->node->name,
							  day_text(step->day), cause_of_failure(build));
	shown->detail = error->detail ? pstrdup(error->detail) : NULL;
	shown->hint = error->hint ? pstrdup(error->hint) : NULL;
	if (++failures->failed == 1)
		failures->first = shown;
	else if (failures->failed <= FAILURES_LISTED)
		appendStringInfo(&failures->others, "\nAlso %s", shown->message);
	MemoryContextSwitchTo(previous);

	shown->elevel = WARNING;
	ThrowErrorData(shown);
}

static char *
days_text(const Step *step)
{
	if (list_length(step->days) == 1)
		return day_text(step->day);
	return psprintf("%s to %s", day_text(linitial_int(step->days)), day_text(step->day));
}

void
report_step(Failures *failures, const Build *build, TimestampTz started, int steps_left)
{
	const Step *step = build->step;
	const char *name = step->node->name;
	const char *days = days_text(step);

	failures->waiting += step->action == ACTION_WAIT;
	if (build->error != NULL)
		note_failure(failures, build);
	else if (step->action == ACTION_SKIP)
		ereport(NOTICE, errmsg("%s: skipped: %s", name, step->reason));
	else if (step->action == ACTION_LEAVE)
		ereport(NOTICE, errmsg("%s %s: kept as it is: %s", name, days, step->reason));
	else if (step->action == ACTION_WAIT)
		ereport(NOTICE, errmsg("%s %s: skipped for now: %s", name, days, step->reason));
	else if (build->days == NIL)
		ereport(NOTICE, errmsg("%s %s: passed over: %s", name, days, step->reason));
	else
		ereport(NOTICE, errmsg("%s %s: %lld row%s in %ld ms (%s), %d step%s left", name, days,
							   (long long) build->rows, build->rows == 1 ? "" : "s",
							   TimestampDifferenceMilliseconds(started, GetCurrentTimestamp()),
							   step->reason, steps_left, steps_left == 1 ? "" : "s"));
}

/* NULL if no step failed. */
ErrorData *
failures_summarize(Failures *failures)
{
	ErrorData *error = failures->first;
	StringInfoData detail;

	if (error == NULL)
		return NULL;
	initStringInfo(&detail);
	appendStringInfoString(&detail, error->detail ? error->detail : "");
	appendStringInfoString(&detail, failures->others.data);
	if (failures->failed > 1 || failures->waiting > 0)
		appendStringInfo(&detail, "\nSteps that failed: %d; skipped: %d.", failures->failed,
						 failures->waiting);
	error->elevel = ERROR;
	error->detail = detail.len == 0 ? NULL : detail.data + (detail.data[0] == '\n');
	if (error->hint == NULL)
		error->hint = "What was built is committed. The next run tries the rest again.";
	return error;
}
