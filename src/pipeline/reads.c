/* Finds the tables that a query reads, through views and SQL functions, and where it uses $1. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "executor/functions.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "pipeline/graph.h"
#include "table/arguments.h"

typedef struct Found
{
	List *relations;
	List *functions;
} Found;

static bool collect(Node *node, Found *found);

static void
add_relation(Oid relid, Found *found)
{
	if (list_member_oid(found->relations, relid))
		return;
	found->relations = lappend_oid(found->relations, relid);
	if (get_rel_relkind(relid) == RELKIND_VIEW)
	{
		Relation view = relation_open(relid, AccessShareLock);
		Query *query = copyObject(get_view_query(view));

		relation_close(view, NoLock);
		collect((Node *) query, found);
	}
}

/* A body kept as text is read only if its names mean here what they will when it runs. */
static Node *
function_body(HeapTuple function, FuncExpr *call)
{
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(function);
	bool isnull;
	Datum body = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosqlbody, &isnull);
	List *statements;
	char *sql;

	if (!isnull)
		return stringToNode(TextDatumGetCString(body));
	if (form->prolang != SQLlanguageId || form->prosecdef ||
		!heap_attisnull(function, Anum_pg_proc_proconfig, NULL))
		return NULL;
	sql = TextDatumGetCString(SysCacheGetAttr(PROCOID, function, Anum_pg_proc_prosrc, &isnull));
	statements = pg_parse_query(sql);
	if (list_length(statements) != 1 || !IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		return NULL;
	return (Node *) parse_analyze_withcb(
		linitial(statements), sql, (ParserSetupHook) sql_fn_parser_setup,
		prepare_sql_fn_parse_info(function, (Node *) call, call->inputcollid), NULL);
}

static void
add_function(FuncExpr *call, Found *found)
{
	HeapTuple function;

	if (call->funcid < FirstNormalObjectId || list_member_oid(found->functions, call->funcid))
		return;
	found->functions = lappend_oid(found->functions, call->funcid);
	function = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid));
	if (HeapTupleIsValid(function))
		collect(function_body(function, call), found);
}

static bool
collect(Node *node, Found *found)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		if (((RangeTblEntry *) node)->rtekind == RTE_RELATION)
			add_relation(((RangeTblEntry *) node)->relid, found);
		return false;
	}
	if (IsA(node, FuncExpr))
		add_function((FuncExpr *) node, found);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect, found, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, collect, found);
}

/* The OIDs of the relations that a user's query reads, views included. */
List *
relations_read(Query *query)
{
	Found found = {0};

	collect((Node *) query, &found);
	return found.relations;
}

static bool
collect_calls(Node *node, Found *found)
{
	if (node == NULL || IsA(node, Query))
		return false;
	if (IsA(node, FuncExpr))
		add_function((FuncExpr *) node, found);
	return expression_tree_walker(node, collect_calls, found);
}

/* What one level of a planned query reads in the functions that the planner could not inline. */
List *
relations_called(PlannerInfo *root)
{
	Found found = {0};

	query_tree_walker(root->parse, collect_calls, &found, 0);
	collect_calls((Node *) root->append_rel_list, &found);
	return found.relations;
}

/* The relation, and what it reads if it is a view. */
List *
relations_under(Oid relid)
{
	Found found = {0};

	add_relation(relid, &found);
	return found.relations;
}

static bool
mentions_day(Node *node, Node *ignored)
{
	if (node == NULL || node == ignored)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, mentions_day, ignored, 0);
	if (IsA(node, Param))
		return ((Param *) node)->paramkind == PARAM_EXTERN;
	return expression_tree_walker(node, mentions_day, ignored);
}

/* Whether the query returns the column, and uses $1 nowhere else. */
bool
day_is_only_in(Query *query, const char *column)
{
	ListCell *cell;

	foreach (cell, query->targetList)
	{
		TargetEntry *entry = lfirst(cell);

		if (!entry->resjunk && same_text(entry->resname, column))
			return !mentions_day((Node *) query, (Node *) entry);
	}
	return false;
}
