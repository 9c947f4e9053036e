/* The table of methods for each kind of node.  No other file of the planner asks for a kind. */
#include "postgres.h"

#include "pipeline/erase_nodes.h"
#include "pipeline/file_nodes.h"
#include "pipeline/kinds.h"
#include "pipeline/merge_nodes.h"
#include "pipeline/model_nodes.h"
#include "table/arguments.h"

/* Each new day may need a partition, and a transaction's locks are limited. */
#define UPSERT_DAYS_AT_ONCE 64

static const NodeMethods zipper_methods = {
	.name = "zipper",
	.has_days = true,
	.accumulates = true,
	.days_at_once = PG_INT32_MAX,
	.passes_held_days = true,
	.load = zipper_node_load,
	.compare = zipper_node_compare,
	.build = zipper_node_build,
	.accept = zipper_node_accept,
	.erase = zipper_node_erase,
};

static const NodeMethods topic_methods = {
	.name = "topic",
	.has_days = true,
	.accumulates = true,
	.days_at_once = PG_INT32_MAX,
	.load = topic_node_load,
	.compare = topic_node_compare,
	.build = topic_node_build,
	.accept = topic_node_accept,
	.erase = topic_node_erase,
};

static const NodeMethods model_methods[] = {
	[MODEL_DAILY] =
		{
			.name = "daily",
			.has_days = true,
			.load = model_node_load,
			.compare = model_node_compare,
			.build = daily_node_build,
			.prepare = daily_node_prepare,
			.accept = model_node_accept,
			.erase = model_node_erase,
		},
	[MODEL_TABLE] =
		{
			.name = "table",
			.load = model_node_load,
			.compare = model_node_compare,
			.build = table_node_build,
			.accept = model_node_accept,
			.erase = model_node_erase,
		},
	[MODEL_UPSERT] =
		{
			.name = "upsert",
			.has_days = true,
			.accumulates = true,
			.days_at_once = UPSERT_DAYS_AT_ONCE,
			.load = model_node_load,
			.compare = model_node_compare,
			.build = upsert_node_build,
			.accept = model_node_accept,
			.erase = upsert_node_erase,
		},
};

static const NodeMethods daily_file_methods = {
	.name = "file",
	.has_days = true,
	.reads_files = true,
	.load = file_node_load,
	.compare = file_node_compare,
	.build = file_node_build,
	.accept = file_node_accept,
	.erase = model_node_erase,
};

static const NodeMethods whole_file_methods = {
	.name = "file",
	.reads_files = true,
	.load = file_node_load,
	.compare = file_node_compare,
	.build = file_node_build,
	.accept = file_node_accept,
	.erase = model_node_erase,
};

bool
node_load(Table *table)
{
	const char *kind = table->definition.kind;

	if (same_text(kind, zipper_methods.name))
		table->methods = &zipper_methods;
	else if (same_text(kind, topic_methods.name))
		table->methods = &topic_methods;
	else if (same_text(kind, "model") && (table->model = model_find(table->relid)) != NULL)
		table->methods = &model_methods[table->model->kind];
	else if (same_text(kind, "file") && (table->feed = feed_find(table->relid)) != NULL)
		table->methods = table->feed->day_column ? &daily_file_methods : &whole_file_methods;
	else
		return false;
	table->methods->load(table);
	return true;
}
