/*
 * Creates and reshapes a node's private table.  It is an ordinary table beside the
 * node, with the same owner, so it is dumped and can be distributed as the node is.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "table/alter.h"
#include "table/private_table.h"
#include "table/query.h"
#include "table/relation.h"

/* Default privileges would let readers keep these rows after losing the node's. */
static void
revoke_grants(Oid table)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	bool isnull;
	Datum grants = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &isnull);
	Oid *roles;

	if (isnull)
		return;
	query_execute(psprintf("REVOKE ALL ON %s FROM PUBLIC", relation_sql_name(table)), NULL);
	for (int i = aclmembers(DatumGetAclP(grants), &roles) - 1; i >= 0; i--)
	{
		if (roles[i] != GetUserId())
			query_execute(psprintf("REVOKE ALL ON %s FROM %s", relation_sql_name(table),
								   quote_identifier(GetUserNameFromId(roles[i], false))),
						  NULL);
	}
}

static Oid
create_table(Relation target, const PrivateTable *shape)
{
	Oid schema = RelationGetNamespace(target);
	char *name =
		ChooseRelationName(RelationGetRelationName(target), NULL, shape->suffix, schema, false);
	char *sql_name = quote_qualified_identifier(get_namespace_name(schema), name);
	bool unlogged = target->rd_rel->relpersistence == RELPERSISTENCE_UNLOGGED;
	Oid table;

	query_execute(psprintf("CREATE %sTABLE %s (%s) USING heap", unlogged ? "UNLOGGED " : "",
						   sql_name, column_declarations(shape->columns)),
				  NULL);
	if (shape->indexed)
		query_execute(psprintf("CREATE INDEX ON %s (%s)", sql_name, shape->own_column), NULL);
	query_execute(psprintf("ALTER TABLE %s %s", sql_name, shape->setup), NULL);
	query_execute(
		psprintf("COMMENT ON TABLE %s IS %s", sql_name, quote_literal_cstr(shape->comment)), NULL);
	table = get_relname_relid(name, schema);
	revoke_grants(table);
	return table;
}

/* The subcommands of ALTER TABLE that give the table just these columns. */
static List *
column_changes(TupleDesc columns, Relation table)
{
	List *changes = NIL;
	Bitmapset *wanted = NULL;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		Form_pg_attribute stored = column_find(table, NameStr(column->attname));

		if (stored == NULL)
			changes = lappend(changes, psprintf("ADD %s", column_declaration(column)));
		else
		{
			wanted = bms_add_member(wanted, stored->attnum);
			if (stored->atttypid != column->atttypid || stored->atttypmod != column->atttypmod ||
				stored->attcollation != column->attcollation)
				changes = lappend(changes, column_type_change(column));
		}
	}
	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute stored = TupleDescAttr(RelationGetDescr(table), i);

		if (!stored->attisdropped && !bms_is_member(stored->attnum, wanted))
			changes =
				lappend(changes, psprintf("DROP %s", quote_identifier(NameStr(stored->attname))));
	}
	return changes;
}

char *
owner_change(Oid table, Oid owner)
{
	return psprintf("ALTER TABLE %s OWNER TO %s", relation_sql_name(table),
					quote_identifier(GetUserNameFromId(owner, false)));
}

Oid
private_table_prepare(Relation target, Oid table, const PrivateTable *shape)
{
	Relation existing = OidIsValid(table) ? try_table_open(table, RowExclusiveLock) : NULL;
	List *changes;

	if (existing == NULL)
		return create_table(target, shape);
	if (existing->rd_rel->relowner != target->rd_rel->relowner)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" and its %s have different owners", RelationGetRelationName(target),
					   shape->contents),
				errhint("Run %s.", owner_change(table, target->rd_rel->relowner)));

	/* Any other table would lose its columns here. */
	column_require(existing, shape->own_column);
	changes = column_changes(shape->columns, existing);
	table_close(existing, NoLock);
	table_alter(table, changes);
	return table;
}
