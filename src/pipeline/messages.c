/* Reports each step as it ends, and sums up the failures in the error that ends the run. */
#include "postgres.h"

#include "pipeline/messages.h"

#define FAILURES_LISTED 20

void
failures_begin(Failures *failures)
{
	*failures = (Failures){CurrentMemoryContext};
	initStringInfo(&failures->others);
}

static char *
copy_of(const char *text)
{
	return text != NULL ? pstrdup(text) : NULL;
}

static ErrorData *
warning_of(const News *news)
{
	ErrorData *warning = palloc0(sizeof(ErrorData));

	warning->elevel = WARNING;
	warning->sqlerrcode = news->sqlerrcode;
	warning->message = pstrdup(news->message);
	warning->detail = copy_of(news->detail);
	warning->hint = copy_of(news->hint);
	return warning;
}

static void
remember(Failures *failures, const Table *table, const News *news)
{
	MemoryContext previous = MemoryContextSwitchTo(failures->memory);

	alert_add(&failures->alert, table, news);
	failures->waiting += news->kind == NEWS_WAITING;
	if (news->kind == NEWS_FAILED && ++failures->failed == 1)
		failures->first = warning_of(news);
	else if (news->kind == NEWS_FAILED && failures->failed <= FAILURES_LISTED)
		appendStringInfo(&failures->others, "\nAlso %s", news->message);
	MemoryContextSwitchTo(previous);
}

/* "steps_left" are those of the whole run. */
void
report_news(Failures *failures, const Table *table, const News *news, int steps_left)
{
	remember(failures, table, news);
	if (news->sqlerrcode != 0)
		ThrowErrorData(warning_of(news));
	else if (news->kind == NEWS_BUILT)
		ereport(NOTICE, errmsg("%s, %d step%s left", news->message, steps_left,
							   steps_left == 1 ? "" : "s"));
	else if (news->message != NULL)
		ereport(NOTICE, errmsg("%s", news->message));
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
