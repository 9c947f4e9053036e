/*
 * Any role may LISTEN, so an alert holds only what every role can read in
 * warehouse_catalog: names, days and counts.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/async.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/json.h"

#include "pipeline/alert.h"

/* NOTIFY takes less than 8,000 bytes, and the totals come last. */
#define ROOM_FOR_TABLES 7800

/* The days of one table that share a fate. */
typedef struct Incident
{
	const Table *table;
	NewsKind kind;
	DateADT first_day;
	int days;
	char *check; /* the first that failed, or NULL */
} Incident;

/* The incident lives in the current memory context. */
void
alert_add(Alert *alert, const Table *table, const News *news)
{
	Incident *incident = NULL;

	if (news->kind != NEWS_FAILED && news->kind != NEWS_KEPT && news->kind != NEWS_REFUTED)
		return;
	for (int i = list_length(alert->incidents) - 1; i >= 0 && incident == NULL; i--)
	{
		Incident *earlier = list_nth(alert->incidents, i);

		if (earlier->table != table)
			break;
		if (earlier->kind == news->kind)
			incident = earlier;
	}
	if (incident == NULL)
	{
		incident = palloc(sizeof(Incident));
		*incident = (Incident){table, news->kind, news->day};
		alert->incidents = lappend(alert->incidents, incident);
	}
	incident->first_day = Min(incident->first_day, news->day);
	incident->days += news->days;
	if (incident->check == NULL && news->check != NULL)
		incident->check = pstrdup(news->check);
	alert->has_news |= !news->is_repeat;
}

static void
append_incident(StringInfo json, const Incident *incident)
{
	appendStringInfoString(json, "{\"target\": ");
	escape_json(json, incident->table->name);
	appendStringInfo(json, ", \"state\": \"%s\", \"first_day\": \"%s\", \"days\": %d",
					 incident->kind == NEWS_KEPT ? "kept" : "failed", day_text(incident->first_day),
					 incident->days);
	if (incident->check != NULL)
	{
		appendStringInfoString(json, ", \"check\": ");
		escape_json(json, incident->check);
	}
	appendStringInfoChar(json, '}');
}

/* It goes out when the transaction commits. */
void
alert_send(const Alert *alert, TimestampTz run_started)
{
	StringInfoData json;
	int failed = 0, kept = 0, listed = 0;
	ListCell *cell;

	if (alert->incidents == NIL)
		return;
	initStringInfo(&json);
	appendStringInfoString(&json, "{\"database\": ");
	escape_json(&json, get_database_name(MyDatabaseId));
	appendStringInfo(
		&json, ", \"run_started_at\": \"%s\", \"tables\": [",
		JsonEncodeDateTime(NULL, TimestampTzGetDatum(run_started), TIMESTAMPTZOID, NULL));
	foreach (cell, alert->incidents)
	{
		const Incident *incident = lfirst(cell);
		int before = json.len;

		*(incident->kind == NEWS_KEPT ? &kept : &failed) += incident->days;
		appendStringInfoString(&json, listed > 0 ? ", " : "");
		append_incident(&json, incident);
		if (json.len <= ROOM_FOR_TABLES)
			listed++;
		else
			json.len = before;
	}
	appendStringInfo(&json, "], \"unlisted\": %d, \"failed_days\": %d, \"kept_days\": %d}",
					 list_length(alert->incidents) - listed, failed, kept);
	Async_Notify("warehouse", json.data);
}
