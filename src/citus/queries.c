/* What it takes to run a user's query on Citus workers, and to keep its rows there. */
#include "postgres.h"

#include "access/transam.h"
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

#include "citus/shards.h"
#include "table/query.h"
#include "table/relation.h"

/*
 * Workers would make days of instants and texts by their own time zone and date order.
 * Citus passes SET LOCAL on to the transaction's connections, and to those that it
 * opens later, but only from within a transaction block, a procedure or a DO block.
 */
void
shards_share_settings(void)
{
	char *zone, *block;
	int level;

	if (!citus_has_workers())
		return;
	zone = pstrdup(pg_get_timezone_name(session_timezone));
	block = psprintf("BEGIN SET LOCAL timezone TO %s; SET LOCAL datestyle TO 'ISO, %s'; END",
					 quote_literal_cstr(zone), current_date_order());
	level = NewGUCNestLevel();
	setting_override("citus.propagate_set_commands", "local");

	/* Having been saved, the settings here are not changed by the SET. */
	setting_override("datestyle", pstrdup(GetConfigOption("datestyle", false, false)));
	setting_override("timezone", zone);
	query_execute(psprintf("DO %s", quote_literal_cstr(block)), NULL);
	AtEOXact_GUC(true, level);
}

/* Until the settings are restored, Citus lets PostgreSQL's planner see every query. */
void
shards_plan_in_full(void)
{
	if (citus_is_present())
		setting_override("citus.enable_fast_path_router_planner", "off");
}

static bool
has_outer_join(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_outer_join, NULL, 0);
	return (IsA(node, JoinExpr) && IS_OUTER_JOIN(((JoinExpr *) node)->jointype)) ||
		   expression_tree_walker(node, has_outer_join, NULL);
}

static bool
returns_column(const Query *query, const char *name)
{
	ListCell *cell;

	foreach (cell, query->targetList)
	{
		TargetEntry *entry = lfirst(cell);

		if (!entry->resjunk && strcmp(entry->resname, name) == 0)
			return true;
	}
	return false;
}

/*
 * A user's query in parentheses, for INSERT ... SELECT into a table distributed on
 * "column".  Citus would silently leave out rows that an outer join makes NULL there.
 */
char *
shards_subquery(const char *sql, Query *query, const char *column, const DateADT *day)
{
	char *subquery = query_in_parentheses(sql, query);

	if (column != NULL && returns_column(query, column) &&
		has_outer_join((Node *) QueryRewrite(copyObject(query)), NULL) &&
		query_execute_for_day(psprintf("SELECT 1 FROM %s q WHERE q.%s IS NULL LIMIT 1", subquery,
									   quote_identifier(column)),
							  NULL, day) > 0)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the query returns NULL in distribution column \"%s\"", column),
				errhint("Leave such rows out, or distribute the table on another column."));
	return subquery;
}

/* Citus cannot distribute a temporary table, so the caller drops it. */
static Oid
create_local_scratch(Oid model, const char *definition, const NamedRows *rows)
{
	Oid schema = get_rel_namespace(model);
	char *name = ChooseRelationName("warehouse_rows", NULL, psprintf("%u", model), schema, false);

	query_execute(psprintf("CREATE UNLOGGED TABLE %s %s",
						   quote_qualified_identifier(get_namespace_name(schema), name),
						   definition),
				  rows);
	return get_relname_relid(name, schema);
}

/*
 * A table for rows on their way into the model.  If "column" can serve as its
 * distribution column, its shards lie beside the model's.
 */
Oid
shards_create_scratch(Oid model, TupleDesc columns, const char *column)
{
	Oid scratch = create_local_scratch(
		model, psprintf("(%s) USING heap", column_declarations(columns)), NULL);
	char *model_column = shard_column(model);

	if (model_column == NULL || get_atttype(scratch, get_attnum(scratch, column)) ==
									get_atttype(model, get_attnum(model, model_column)))
		shards_place_like(scratch, model, column);
	return scratch;
}

void
shards_drop_scratch(Oid scratch)
{
	query_execute(psprintf("DROP TABLE %s", relation_sql_name(scratch)), NULL);
}

/*
 * Runs "insert", which ends in FROM, on some rows.  A statement that writes shards
 * cannot read named rows, so there they pass through a local table.
 */
uint64
shards_insert_rows(Oid table, const char *insert, const NamedRows *rows)
{
	Oid scratch;
	uint64 inserted;

	if (!is_sharded(table))
		return query_execute(psprintf("%s %s", insert, rows->name), rows);
	scratch = create_local_scratch(table, psprintf("USING heap AS TABLE %s", rows->name), rows);
	inserted = query_execute(psprintf("%s %s", insert, relation_sql_name(scratch)), NULL);
	shards_drop_scratch(scratch);
	return inserted;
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
			   (table ? entry->relid == *(Oid *) table ||
							relation_is_part_of(entry->relid, *(Oid *) table)
					  : is_sharded(entry->relid));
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
