/* What it takes to run a user's query on Citus workers, and to keep its rows there. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/partition.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "common/query.h"
#include "common/shards.h"

/* Those of definition_enter() that Citus does not fix on its connections itself. */
static const char *const shared_settings[] = {"timezone", "intervalstyle", "bytea_output"};

/* Citus passes SET LOCAL on to the transaction's connections, and to those it opens later. */
static void
set_on_workers(bool to_default)
{
	int level;

	if (!citus_has_workers())
		return;
	level = NewGUCNestLevel();
	setting_override("citus.propagate_set_commands", "local");
	for (int i = 0; i < lengthof(shared_settings); i++)
	{
		const char *name = shared_settings[i];
		char *value = pstrdup(GetConfigOption(name, false, false));

		/* Saving it first undoes the SET here. */
		setting_override(name, value);
		query_execute(psprintf("SET LOCAL %s TO %s", name,
							   to_default ? "DEFAULT" : quote_literal_cstr(value)),
					  NULL);
	}
	AtEOXact_GUC(true, level);
}

/* Workers would otherwise turn an instant into a day in their own time zone. */
void
shards_share_settings(void)
{
	set_on_workers(false);
}

void
shards_unshare_settings(void)
{
	set_on_workers(true);
}

/* Until the settings are restored, Citus lets PostgreSQL's planner see every query. */
void
shards_plan_in_full(void)
{
	if (citus_is_present())
		setting_override("citus.enable_fast_path_router_planner", "off");
}

/*
 * A table for rows on their way into the model, with its shards beside the
 * model's.  Citus cannot distribute a temporary table.  Returns its SQL name.
 */
char *
shards_create_scratch(Oid model, const char *columns, const char *column)
{
	Oid schema = get_rel_namespace(model);
	char *name = ChooseRelationName("warehouse_rows", NULL, psprintf("%u", model), schema, false);
	char *scratch = quote_qualified_identifier(get_namespace_name(schema), name);

	query_execute(psprintf("CREATE UNLOGGED TABLE %s (%s) USING heap", scratch, columns), NULL);
	shards_place_like(get_relname_relid(name, schema), model, column);
	return scratch;
}

void
shards_drop_scratch(const char *scratch)
{
	query_execute(psprintf("DROP TABLE %s", scratch), NULL);
}

/* A function that a user wrote in SQL or a procedural language. */
static bool
may_run_queries(Oid function, void *unused)
{
	HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc entry = (Form_pg_proc) GETSTRUCT(tuple);

	return function >= FirstNormalObjectId && entry->provolatile != PROVOLATILE_IMMUTABLE &&
		   entry->prolang != ClanguageId && entry->prolang != INTERNALlanguageId;
}

static bool
is_part_of(Oid relid, Oid table)
{
	return relid == table ||
		   (get_rel_relispartition(relid) && list_member_oid(get_partition_ancestors(relid), table));
}

/* "table" points to an OID, or is NULL for any sharded table. */
static bool
reads_table(Node *node, void *table)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		RangeTblEntry *entry = (RangeTblEntry *) node;

		return entry->rtekind == RTE_RELATION &&
			   (table ? is_part_of(entry->relid, *(Oid *) table) : is_sharded(entry->relid));
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, reads_table, table, QTW_EXAMINE_RTES_BEFORE);
	if (table != NULL && check_functions_in_node(node, may_run_queries, NULL))
		return true;
	return expression_tree_walker(node, reads_table, table);
}

/* Through views and functions too.  The query is not yet rewritten. */
bool
query_may_read(Query *query, Oid table)
{
	return reads_table((Node *) QueryRewrite(copyObject(query)), &table);
}

/* For a query that is rewritten. */
bool
query_reads_shards(Query *query)
{
	return reads_table((Node *) query, NULL);
}
