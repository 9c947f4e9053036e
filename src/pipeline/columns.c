/* Adds the columns that a model's query has gained, and refuses or drops those that it has lost. */
#include "postgres.h"

#include "access/relation.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "pipeline/columns.h"
#include "table/arguments.h"
#include "table/casts.h"
#include "table/query.h"
#include "table/relation.h"

/* A daily model fills in its day column, whether the query returns it or not. */
static List *
lost_columns(const Model *model, TupleDesc columns, List *before)
{
	List *returned = names_of_columns(columns);
	List *lost = NIL;
	ListCell *cell;

	foreach (cell, before)
	{
		char *name = lfirst(cell);

		if (!names_contain(returned, name) &&
			get_attnum(model->target, name) != InvalidAttrNumber &&
			!(model->kind == MODEL_DAILY && same_text(name, model->day_column)))
			lost = lappend(lost, name);
	}
	return lost;
}

/* Dropping such a column would lose its history, and keeping it would give readers NULLs. */
void
columns_require_returned(const Model *model, TupleDesc columns, List *before)
{
	List *lost = model->kind != MODEL_TABLE ? lost_columns(model, columns, before) : NIL;

	if (lost != NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("the query of \"%s\" no longer returns column \"%s\"",
					   get_rel_name(model->target), (char *) linitial(lost)),
				errhint("Drop or rename the column in the table, or call model_define with "
						"force => true to drop it."));
}

static void
require_assignable(Relation table, Form_pg_attribute given, Form_pg_attribute column)
{
	if (column->attgenerated)
		ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
				errmsg("column \"%s\" of \"%s\" is generated", NameStr(column->attname),
					   RelationGetRelationName(table)),
				errhint("Leave it out of the query."));
	assignment_cast(
		(Expr *) makeVar(1, 1, given->atttypid, given->atttypmod, given->attcollation, 0), table,
		column);
}

void
columns_fit(const Model *model, TupleDesc columns, List *before, bool force)
{
	Relation table;
	StringInfoData changes;
	ListCell *cell;

	if (!force)
		columns_require_returned(model, columns, before);
	table = relation_open(model->target, AccessShareLock);
	initStringInfo(&changes);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute given = TupleDescAttr(columns, i);
		Form_pg_attribute column = column_find(table, NameStr(given->attname));

		if (same_text(NameStr(given->attname), model->deleted_column) && column == NULL)
			continue;
		if (column != NULL)
		{
			require_assignable(table, given, column);
			continue;
		}
		ereport(NOTICE, errmsg("adding column \"%s\" to \"%s\"", NameStr(given->attname),
							   RelationGetRelationName(table)));
		appendStringInfo(&changes, ", ADD COLUMN %s", column_declaration(given));
	}
	foreach (cell, lost_columns(model, columns, before))
	{
		ereport(NOTICE, errmsg("dropping column \"%s\" from \"%s\"", (char *) lfirst(cell),
							   RelationGetRelationName(table)));
		appendStringInfo(&changes, ", DROP COLUMN %s", quote_identifier(lfirst(cell)));
	}
	relation_close(table, NoLock);
	if (changes.len > 0)
		query_execute(
			psprintf("ALTER TABLE %s%s", relation_sql_name(model->target), changes.data + 1), NULL);
}
