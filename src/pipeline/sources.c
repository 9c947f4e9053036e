/* The view warehouse_catalog.sources, in which a feed that has died shows. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "catalog/access.h"
#include "citus/as_owner.h"
#include "pipeline/graph.h"
#include "slice/source.h"
#include "table/arguments.h"
#include "table/relation.h"

/* A source is looked at as one of its readers sees it. */
typedef struct Feed
{
	const Table *reader;
	Slicing slicing;
	DateADT newest;
} Feed;

/* By its partition key if it has one, and else by the column that its first reader goes by. */
static Feed
find_feed(const Graph *graph, const Table *source)
{
	Feed feed = {.slicing = {source->relid, source->shape.day_column}, .newest = DATEVAL_NOBEGIN};
	ListCell *node, *cell;

	foreach (node, graph->nodes)
	{
		foreach (cell, ((Table *) lfirst(node))->inputs)
		{
			const Input *input = lfirst(cell);

			if (!list_member_ptr(input->under, source))
				continue;
			if (feed.slicing.day_column == NULL && input->kind == READS_DAYS)
				feed = (Feed){
					NULL, {input->slicing.table, input->slicing.day_column}, DATEVAL_NOBEGIN};
			if (feed.reader == NULL)
			{
				feed.reader = lfirst(node);
				feed.slicing.defined_view = input->slicing.defined_view;
			}
		}
	}
	return feed;
}

static bool
find_newest_day(void *state)
{
	Feed *feed = state;

	feed->slicing.zone = feed->reader->definition.zone;
	feed->newest = slices_newest_day(&feed->slicing, node_yesterday(feed->reader) + 1);
	return false;
}

static void
put_source(FunctionCallInfo fcinfo, const Table *source, Feed *feed)
{
	SourceSettings settings =
		slicing_settings(&(Slicing){source->relid, .defined_view = feed->slicing.defined_view},
						 owner_of(feed->reader->relid));
	const char *column = feed->slicing.day_column;
	bool unknown = feed->newest == DATEVAL_NOBEGIN;
	Datum values[] = {
		ObjectIdGetDatum(source->relid),
		CStringGetTextDatum(past_name(settings.past)),
		Int32GetDatum(settings.watch_days),
		CStringGetTextDatum(column ? column : ""),
		DateADTGetDatum(feed->newest),
		Int32GetDatum(unknown ? 0 : Max(node_yesterday(feed->reader) - feed->newest, 0)),
	};
	bool nulls[] = {false,			false,	 settings.watch_days == WATCH_ALL_DAYS,
					column == NULL, unknown, unknown};

	result_put_row(fcinfo, values, nulls);
}

PG_FUNCTION_INFO_V1(warehouse_source_states);
Datum
warehouse_source_states(PG_FUNCTION_ARGS)
{
	Graph *graph = graph_load();
	ListCell *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach (cell, graph->tables)
	{
		const Table *source = lfirst(cell);
		Feed feed = find_feed(graph, source);

		if (source->methods != NULL || source->relkind == RELKIND_VIEW || feed.reader == NULL ||
			same_text(get_namespace_name(get_rel_namespace(source->relid)), CATALOG_SCHEMA))
			continue;

		/* A source that cannot be read has no newest day; its readers' status says why. */
		if (feed.slicing.day_column != NULL && source->relkind != RELKIND_FOREIGN_TABLE)
			run_as_owner(&feed.reader->definition, find_newest_day, &feed);
		put_source(fcinfo, source, &feed);
	}
	return (Datum) 0;
}
