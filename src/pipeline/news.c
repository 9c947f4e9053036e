/* Puts the outcome of a step into words, and news into bytes. */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "utils/timestamp.h"

#include "pipeline/check.h"
#include "pipeline/news.h"

static News
news_of_failure(const Build *build)
{
	const Step *step = build->step;
	const CheckFailure *failure = build->failed_check;
	const char *cause = build->error->message;

	/* The step's own table and day are not named a second time. */
	if (failure != NULL && failure->rows > 0 && failure->table == step->node &&
		failure->day == step->day)
		cause = psprintf("check \"%s\" failed", failure->check->name);
	return (News){
		NEWS_FAILED,
		step->day,
		.days = 1,
		.check = failure ? failure->check->name : NULL,
		.sqlerrcode = build->error->sqlerrcode,
		.message =
			psprintf("could not build %s for %s: %s", step->node->name, day_text(step->day), cause),
		.detail = build->error->detail,
		.hint = build->error->hint,
	};
}

static char *
days_text(const Step *step)
{
	if (list_length(step->days) == 1)
		return day_text(step->day);
	return psprintf("%s to %s", day_text(linitial_int(step->days)), day_text(step->day));
}

News
news_of_step(const Build *build, TimestampTz started)
{
	const Step *step = build->step;
	const char *name = step->node->name;
	const char *days = days_text(step);
	News news = {step->action == ACTION_WAIT ? NEWS_WAITING : NEWS_UNBUILT, step->day, .days = 1};

	if (build->error != NULL)
		return news_of_failure(build);
	if (step->action == ACTION_SKIP)
		news.message = psprintf("%s: skipped: %s", name, step->reason);
	else if (step->action == ACTION_LEAVE)
		news.message = psprintf("%s %s: kept as it is: %s", name, days, step->reason);
	else if (step->action == ACTION_WAIT)
		news.message = psprintf("%s %s: skipped for now: %s", name, days, step->reason);
	else if (build->days == NIL)
		news.message = psprintf("%s %s: passed over: %s", name, days, step->reason);
	else
	{
		news.kind = NEWS_BUILT;
		news.message =
			psprintf("%s %s: %lld row%s in %ld ms (%s)", name, days, (long long) build->rows,
					 build->rows == 1 ? "" : "s",
					 TimestampDifferenceMilliseconds(started, GetCurrentTimestamp()), step->reason);
	}
	return news;
}

#define TEXTS_OF(news)                                                                             \
	{                                                                                              \
		&(news).check, &(news).message, &(news).detail, &(news).hint                               \
	}

/* The struct as it is, and then each text that it points to. */
void
news_write(StringInfo bytes, const News *news)
{
	const char *const *texts[] = TEXTS_OF(*news);

	appendBinaryStringInfo(bytes, (const char *) news, sizeof(News));
	for (int i = 0; i < lengthof(texts); i++)
	{
		if (*texts[i] != NULL)
			appendBinaryStringInfo(bytes, *texts[i], (int) strlen(*texts[i]) + 1);
	}
}

/* Its texts point into the bytes. */
News
news_read(StringInfo bytes)
{
	News news;
	const char **texts[] = TEXTS_OF(news);

	pq_copymsgbytes(bytes, (char *) &news, sizeof(News));
	for (int i = 0; i < lengthof(texts); i++)
	{
		if (*texts[i] != NULL)
			*texts[i] = pq_getmsgrawstring(bytes);
	}
	return news;
}
