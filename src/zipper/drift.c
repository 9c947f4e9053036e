/* Follows the source's columns as they come, go and widen. */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "table/arguments.h"
#include "table/query.h"
#include "table/relation.h"
#include "zipper/drift.h"

/* The source's columns, less those that the target works out for itself. */
static List *
offered_columns(const ZipperDefinition *definition, Relation target, Relation source)
{
	TupleDesc columns = RelationGetDescr(source);
	List *names = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		char *name = NameStr(TupleDescAttr(columns, i)->attname);
		Form_pg_attribute stored = column_find(target, name);

		if (!TupleDescAttr(columns, i)->attisdropped && !(stored && stored->attgenerated) &&
			strcmp(name, definition->start_column) != 0 &&
			strcmp(name, definition->end_column) != 0)
			names = lappend(names, pstrdup(name));
	}
	return names;
}

/* Takes the tables as they are: what the target lacks now stays left out. */
void
drift_match_columns(ZipperDefinition *definition, Relation target, Relation source)
{
	ListCell *cell;

	definition->carried = definition->left_out = NIL;
	foreach (cell, offered_columns(definition, target, source))
	{
		char *name = lfirst(cell);

		if (column_find(target, name) != NULL)
			definition->carried = lappend(definition->carried, name);
		else if (!zipper_column_is_marker(definition, name))
			definition->left_out = lappend(definition->left_out, name);
	}
}

/* A column that one side lost may have been renamed, and guessing would rewrite every key. */
void
drift_refuse_losses(const ZipperDefinition *definition, Relation target, Relation source)
{
	const char *target_name = RelationGetRelationName(target);
	ListCell *cell;

	foreach (cell, definition->carried)
	{
		const char *name = lfirst(cell);
		bool in_source = column_find(source, name) != NULL;
		bool in_target = column_find(target, name) != NULL;

		if (in_target && !in_source && !zipper_column_is_ignored(definition, name))
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" has gone from \"%s\", the source of \"%s\"", name,
					   RelationGetRelationName(source), target_name),
				errhint("Bring it back, rename or drop it in \"%s\" too, or add it to \"ignore\" "
						"with zip_define.",
						target_name));
		if (in_source && !in_target && !zipper_column_is_marker(definition, name))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" has gone from \"%s\", but not from its source", name,
						   target_name),
					errhint("Bring it back, or call zip_define again to leave it out."));
	}
}

/* Older versions get NULL, which a domain might refuse or replace with its default. */
static char *
declaration_without_domain(Form_pg_attribute column)
{
	FormData_pg_attribute plain;

	memcpy(&plain, column, ATTRIBUTE_FIXED_PART_SIZE);
	plain.atttypid = getBaseTypeAndTypmod(column->atttypid, &plain.atttypmod);
	return column_declaration(&plain);
}

/* ALTER TABLE wants the table closed. */
static Relation
add_column(Relation target, Form_pg_attribute column)
{
	Oid relid = RelationGetRelid(target);
	char *table = pstrdup(RelationGetRelationName(target));

	if (!object_ownercheck_relation(relid, GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only the owner of \"%s\" can add the source's new column \"%s\"", table,
					   NameStr(column->attname)),
				errhint("Have the owner run this merge, or add the column."));
	table_close(target, NoLock);
	query_execute(psprintf("ALTER TABLE %s ADD COLUMN %s", relation_sql_name(relid),
						   declaration_without_domain(column)),
				  NULL);
	ereport(NOTICE, errmsg("added column \"%s\" to \"%s\"", NameStr(column->attname), table));
	return table_open(relid, NoLock);
}

/* Returns the target open again. */
Relation
drift_follow_types(const ZipperDefinition *definition, Relation target, Relation source,
				   Occasion occasion)
{
	Oid relid = RelationGetRelid(target);
	List *names = offered_columns(definition, target, source);

	table_close(target, NoLock);
	input_types_follow(relid, columns_named(source, names), occasion);
	return table_open(relid, NoLock);
}

/* Adds the source's new columns to the target and widens others.  Returns it open again. */
Relation
drift_follow(ZipperDefinition *definition, Relation target, Relation source)
{
	List *carried = NIL;
	ListCell *cell;

	drift_refuse_losses(definition, target, source);
	foreach (cell, offered_columns(definition, target, source))
	{
		char *name = lfirst(cell);

		if (column_find(target, name) == NULL)
		{
			if (names_contain(definition->left_out, name) ||
				zipper_column_is_marker(definition, name))
				continue;
			target = add_column(target, column_require(source, name));
		}
		carried = lappend(carried, name);
	}
	if (!names_same_set(carried, definition->carried))
	{
		definition->carried = carried;
		zipper_definition_store(definition);
	}
	return drift_follow_types(definition, target, source, AT_BUILD);
}
