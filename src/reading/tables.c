/* Notes each use of a table or view, and gives what is known of its columns. */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "compat.h"
#include "reading/names.h"
#include "reading/walk.h"
#include "table/query.h"

/* Each mention of a CTE, view or function is walked anew, so a short query can be huge. */
#define MAX_ORIGINS 4000

static TableUse *
add_use(QueryWalk *walk, Oid table)
{
	TableUse *use = palloc0(sizeof(TableUse));

	use->table = table;
	use->origin = walk->origin_count++;
	use->is_in_function = walk->open_functions != NIL;
	walk->uses = lappend(walk->uses, use);
	return use;
}

Variable *
make_variable(int origin, AttrNumber attnum, Oid type)
{
	Variable *variable = palloc(sizeof(Variable));

	*variable = (Variable){.origin = origin, .attnum = attnum, .type = day_type_of(type)};
	return variable;
}

static Variable *
variable_of(TableUse *use, AttrNumber attnum, Oid type)
{
	ListCell *cell;

	foreach (cell, use->variables)
	{
		if (((Variable *) lfirst(cell))->attnum == attnum)
			return lfirst(cell);
	}
	use->variables = lappend(use->variables, make_variable(use->origin, attnum, type));
	return llast(use->variables);
}

/*
 * Notes that the tables among these relations are read in ways that cannot be seen.
 * For all we know, their rows are tested against the arguments.
 */
void
use_opaquely(QueryWalk *walk, List *relations, List *arguments)
{
	ListCell *cell;

	foreach (cell, relations)
	{
		TableUse *use;
		Known *row;
		Test *test;

		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_VIEW)
			continue;
		use = add_use(walk, lfirst_oid(cell));
		use->is_opaque = use->is_in_function = true;
		row = known_of_variable(variable_of(use, InvalidAttrNumber, RECORDOID), RECORDOID);
		known_mark_used(row);
		test = palloc(sizeof(Test));
		*test = (Test){lcons(row, list_copy(arguments)), TIME_EQUAL, true};
		walk->tests = lappend(walk->tests, test);
	}
}

List *
known_of_each(Scope *scope, List *expressions)
{
	List *result = NIL;
	ListCell *cell;

	foreach (cell, expressions)
	{
		/* A join has NULL for a column that was dropped. */
		if (lfirst(cell) != NULL)
			result = lappend(result, known_of(scope, lfirst(cell)));
	}
	return result;
}

Known *
known_of_column(Scope *scope, Var *column)
{
	List *expressions, *outputs;
	Known *known;

	for (Index level = column->varlevelsup; level > 0; level--)
		scope = scope->parent;
	if (scope->tables[column->varno] != NULL && column->varattno >= 0)
		return known_of_variable(
			variable_of(scope->tables[column->varno], column->varattno, column->vartype),
			column->vartype);

	expressions = expressions_behind(rt_fetch(column->varno, scope->query->rtable));
	if (expressions != NIL && column->varattno > 0)
		return known_of(scope, list_nth(expressions, column->varattno - 1));
	outputs =
		expressions != NIL ? known_of_each(scope, expressions) : scope->outputs[column->varno];
	if (column->varattno <= 0 || column->varattno > list_length(outputs))
		return known_from(column->vartype, outputs);
	known = known_copy(list_nth(outputs, column->varattno - 1));
	known->type = column->vartype;
	return known;
}

bool
is_over_budget(QueryWalk *walk)
{
	walk->is_partial |= walk->origin_count > MAX_ORIGINS;
	return walk->is_partial;
}

static bool
any_table_is_hidden(QueryWalk *walk, Origins origins)
{
	ListCell *cell;

	foreach (cell, walk->uses)
	{
		TableUse *use = lfirst(cell);

		if (origins_include(origins, use->origin) &&
			(pg_class_aclcheck(use->table, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
			 object_aclcheck_schema(get_rel_namespace(use->table), GetUserId(), ACL_USAGE) !=
				 ACLCHECK_OK ||
			 check_enable_rls(use->table, InvalidOid, true) != RLS_NONE))
			return true;
	}
	return false;
}

/* Whether each value is a known function of one column, whatever the rest of its row holds. */
bool
is_traceable(const Known *value)
{
	ListCell *cell;

	foreach (cell, value->choices)
	{
		if (((Choice *) lfirst(cell))->term == NULL)
			return false;
	}
	return value->choices != NIL && !value->is_conditional;
}

/*
 * A view's column as its reader sees it.  Where the view itself may have to be
 * sliced, the value is the view's own variable, which equals what is under it.
 */
static Known *
known_through_view(TableUse *view, AttrNumber attnum, const Known *inner)
{
	Variable *variable = variable_of(view, attnum, inner->type);
	Known *own = known_of_variable(variable, inner->type);
	Known *known = known_copy(inner);

	known->variables = lappend(list_copy(inner->variables), variable);
	if (own->choices != NIL && inner->variables != NIL &&
		(view->hides_tables || !is_traceable(inner)))
	{
		((Choice *) linitial(own->choices))->when = formula_of_order(own, TIME_EQUAL, inner);
		known->choices = own->choices;
		known->is_conditional = false;
		known->if_null = formula_and(inner->if_null, own->if_null);
	}
	return known;
}

Rowset *
rows_of_relation(Scope *scope, int index, RangeTblEntry *entry)
{
	QueryWalk *walk = scope->walk;
	Rowset *table = rowset_begin(walk, ROWS_TABLE);
	TableUse *use = table->use = add_use(walk, entry->relid);
	Rowset *rows;
	ListCell *cell;

	rowset_end(walk, table);
	if (get_rel_relkind(use->table) != RELKIND_VIEW ||
		list_member_oid(walk->open_views, use->table) || is_over_budget(walk))
	{
		scope->tables[index] = use;
		return table;
	}

	rows = rowset_over(walk, ROWS_JOIN, table);
	walk->open_views = lappend_oid(walk->open_views, use->table);
	rows->right = rows_of_query((Scope){walk, view_query(use->table)});
	walk->open_views = list_delete_last(walk->open_views);
	rows->facts = rows->right->facts;

	use->is_view = true;
	use->inner = rows->right->origins;
	use->outputs = rows->right->outputs;
	use->hides_tables = any_table_is_hidden(walk, use->inner);
	foreach (cell, use->outputs)
		rows->outputs = lappend(
			rows->outputs,
			known_through_view(use, (AttrNumber) (foreach_current_index(cell) + 1), lfirst(cell)));
	return rowset_end(walk, rows);
}
