/* Finds the tables that a query reads, through views. */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "common/query.h"
#include "pipeline/graph.h"

static void add_relation(Oid relid, List **relids);

static bool
collect(Node *node, List **relids)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		if (((RangeTblEntry *) node)->rtekind == RTE_RELATION)
			add_relation(((RangeTblEntry *) node)->relid, relids);
		return false;
	}
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect, relids, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, collect, relids);
}

static void
add_relation(Oid relid, List **relids)
{
	if (list_member_oid(*relids, relid))
		return;
	*relids = lappend_oid(*relids, relid);
	if (get_rel_relkind(relid) == RELKIND_VIEW)
	{
		Relation view = relation_open(relid, AccessShareLock);
		Query *query = copyObject(get_view_query(view));

		relation_close(view, NoLock);
		collect((Node *) query, relids);
	}
}

/* The OIDs of the relations that a user's query reads, views included. */
List *
relations_read(const char *sql, bool *uses_day)
{
	List *relids = NIL;

	collect((Node *) query_analyze(sql, uses_day), &relids);
	return relids;
}

/* The relation, and what it reads if it is a view. */
List *
relations_under(Oid relid)
{
	List *relids = NIL;

	add_relation(relid, &relids);
	return relids;
}
