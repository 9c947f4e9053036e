/*
 * A view that gains a column has not changed for those who do not read it.  So a
 * fingerprint leaves out the columns of views, and of their subqueries and CTEs,
 * that nothing above refers to.
 *
 * A query is walked from the columns that are wanted of it.  Those that it wants
 * of each view are added up, and the view is walked again whenever they grow.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "reading/pruning.h"
#include "table/query.h"

/* Stands for all columns, as it does in a Var. */
#define WHOLE_ROW 0

/* A view, subquery or CTE. */
typedef struct Part
{
	Query *query;
	Oid view; /* that it is, or is in */
	struct Part *parent;
	Pruning *pruning;
	Bitmapset *wanted;
} Part;

struct Pruning
{
	List *parts;
	List *whole;
};

static bool want_columns_in(Node *node, Part *part);

/* Whether it decides which rows there are, whatever becomes of its value. */
static bool
shapes_rows(const Query *query, const TargetEntry *entry)
{
	return entry->ressortgroupref != 0 || query->setOperations != NULL ||
		   (query->hasAggs && query->groupClause == NIL) ||
		   expression_returns_set((Node *) entry->expr);
}

static bool
is_wanted(const Part *part, const TargetEntry *entry)
{
	return bms_is_member(WHOLE_ROW, part->wanted) || bms_is_member(entry->resno, part->wanted) ||
		   shapes_rows(part->query, entry);
}

static Part *
find_part(const Pruning *pruning, const Query *query, Oid view)
{
	ListCell *cell;

	foreach (cell, pruning->parts)
	{
		Part *part = lfirst(cell);

		if (query != NULL ? part->query == query : part->view == view && part->parent == NULL)
			return part;
	}
	return NULL;
}

static void want_of_entry(Part *part, RangeTblEntry *entry, AttrNumber column);

/* All but the select list counts, whichever columns are wanted. */
static Part *
add_part(Part outline)
{
	Part *part = memcpy(palloc(sizeof(Part)), &outline, sizeof(Part));
	Query *query = part->query;
	ListCell *cell;

	check_stack_depth();
	part->pruning->parts = lappend(part->pruning->parts, part);
	want_columns_in((Node *) list_make5(query->jointree, query->havingQual, query->limitOffset,
										query->limitCount, query->windowClause),
					part);
	foreach (cell, query->targetList)
	{
		if (shapes_rows(query, lfirst(cell)))
			want_columns_in(lfirst(cell), part);
	}
	foreach (cell, query->rtable)
	{
		RangeTblEntry *entry = lfirst(cell);

		want_columns_in(
			(Node *) list_make3(entry->functions, entry->tablefunc, entry->values_lists), part);
		if (entry->inFromCl || entry->rtekind != RTE_RELATION)
			want_of_entry(part, entry, query->setOperations != NULL ? WHOLE_ROW : MaxAttrNumber);
	}
	return part;
}

static void
want_of_part(Part *part, AttrNumber column)
{
	ListCell *cell;

	if (bms_is_member(column, part->wanted))
		return;
	part->wanted = bms_add_member(part->wanted, column);
	foreach (cell, part->query->targetList)
	{
		if (column == WHOLE_ROW || lfirst_node(TargetEntry, cell)->resno == column)
			want_columns_in(lfirst(cell), part);
	}
}

static Part *
part_within(Part *parent, Query *query)
{
	Part *part = find_part(parent->pruning, query, InvalidOid);

	return part != NULL ? part : add_part((Part){query, parent->view, parent, parent->pruning});
}

static Part *
part_of_cte(Part *part, const RangeTblEntry *entry)
{
	for (Index level = entry->ctelevelsup; level > 0; level--)
		part = part->parent;
	return part_within(part, (Query *) query_cte(part->query, entry->ctename)->ctequery);
}

/* With a column that it does not have, this only takes in what picks its rows. */
static void
want_of_entry(Part *part, RangeTblEntry *entry, AttrNumber column)
{
	Pruning *pruning = part->pruning;
	List *expressions = expressions_behind(entry);
	Part *view;

	if (expressions != NIL && column <= list_length(expressions))
		want_columns_in(
			column == WHOLE_ROW ? (Node *) expressions : list_nth(expressions, column - 1), part);
	else if (entry->rtekind == RTE_SUBQUERY)
		want_of_part(part_within(part, entry->subquery), column);
	else if (entry->rtekind == RTE_CTE)
		want_of_part(part_of_cte(part, entry), column);
	else if (entry->rtekind == RTE_RELATION && get_rel_relkind(entry->relid) == RELKIND_VIEW)
	{
		if ((view = find_part(pruning, NULL, entry->relid)) == NULL)
			view = add_part((Part){view_query(entry->relid), entry->relid, NULL, pruning});
		want_of_part(view, column);
	}
}

static bool
want_columns_in(Node *node, Part *part)
{
	if (node != NULL && IsA(node, Query))
		want_of_part(part_within(part, (Query *) node), WHOLE_ROW);
	else if (node != NULL && IsA(node, Var))
	{
		const Var *column = (Var *) node;

		for (Index level = column->varlevelsup; level > 0; level--)
			part = part->parent;
		want_of_entry(part, rt_fetch(column->varno, part->query->rtable),
					  Max(column->varattno, WHOLE_ROW));
	}
	else
		return expression_tree_walker(node, want_columns_in, part);
	return false;
}

/* Printing passes over junk. */
static void
prune(const Part *part)
{
	ListCell *cell;

	foreach (cell, part->query->targetList)
	{
		TargetEntry *entry = lfirst(cell);

		if (is_wanted(part, entry))
			continue;
		entry->expr = (Expr *) makeNullConst(INT4OID, -1, InvalidOid);
		entry->resjunk = true;
	}
}

Pruning *
pruning_of(const Query *query, List *whole)
{
	Pruning *pruning = palloc(sizeof(Pruning));
	ListCell *cell;

	*pruning = (Pruning){NIL, whole};
	want_of_part(add_part((Part){unconstify(Query *, query), InvalidOid, NULL, pruning}),
				 WHOLE_ROW);
	foreach (cell, pruning->parts)
	{
		if (OidIsValid(((Part *) lfirst(cell))->view))
			prune(lfirst(cell));
	}
	return pruning;
}

Query *
pruned_view(Pruning *pruning, Oid view)
{
	Part *part = find_part(pruning, NULL, view);

	return part != NULL && !list_member_oid(pruning->whole, view) ? part->query : view_query(view);
}
