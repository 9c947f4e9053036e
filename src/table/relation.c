/* Finds tables and columns, and checks that the caller may use them. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "compat.h"
#include "table/arguments.h"
#include "table/relation.h"

static void
report_missing(Oid relid)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("relation with OID %u does not exist", relid));
}

static char *
existing_name(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		report_missing(relid);
	return name;
}

/* Quoted and qualified, for SQL and for remembering a source. */
char *
relation_sql_name(Oid relid)
{
	char *name = existing_name(relid);

	return quote_qualified_identifier(get_namespace_name_or_temp(get_rel_namespace(relid)), name);
}

/* Reads a name as SQL would; the table need not exist. */
RangeVar *
relation_parse_name(const char *name)
{
	return makeRangeVarFromNameList(parse_qualified_name(name));
}

Relation
relation_require(Oid relid, LOCKMODE lock)
{
	Relation relation = try_relation_open(relid, lock);

	if (relation == NULL)
		report_missing(relid);
	return relation;
}

/* Opens the source that a definition is given. */
Relation
source_require(Oid relid)
{
	Relation source = relation_require(relid, AccessShareLock);
	char kind = source->rd_rel->relkind;

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_VIEW &&
		kind != RELKIND_MATVIEW && kind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("source \"%s\" is not a table or view", RelationGetRelationName(source)));
	return source;
}

/* Opens the source that the definition of target remembers. */
Relation
source_open(const char *sql_name, Oid target)
{
	Relation source =
		relation_openrv_extended(relation_parse_name(sql_name), AccessShareLock, true);

	if (source == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("source %s of \"%s\" does not exist", sql_name, get_rel_name(target)),
				errhint("Create it again, or define \"%s\" with another source.",
						get_rel_name(target)));
	return source;
}

Form_pg_attribute
column_find(Relation relation, const char *name)
{
	TupleDesc columns = RelationGetDescr(relation);

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped && strcmp(NameStr(column->attname), name) == 0)
			return column;
	}
	return NULL;
}

Form_pg_attribute
column_require(Relation relation, const char *name)
{
	Form_pg_attribute column = column_find(relation, name);

	if (column == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of \"%s\" does not exist", name,
					   RelationGetRelationName(relation)),
				errhint("Give column names exactly as they are stored, without quotes."));
	return column;
}

List *
relation_column_names(Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	List *names = names_of_columns(RelationGetDescr(relation));

	relation_close(relation, NoLock);
	return names;
}

/* Name, type and collation, for CREATE TABLE. */
char *
column_declaration(Form_pg_attribute column)
{
	char *sql =
		psprintf("%s %s", quote_identifier(NameStr(column->attname)),
				 format_type_extended(column->atttypid, column->atttypmod,
									  FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));

	if (OidIsValid(column->attcollation) &&
		column->attcollation != get_typcollation(column->atttypid))
		return psprintf("%s COLLATE %s", sql, generate_collation_name(column->attcollation));
	return sql;
}

char *
column_declarations(TupleDesc columns)
{
	List *declarations = NIL;

	for (int i = 0; i < columns->natts; i++)
		declarations = lappend(declarations, column_declaration(TupleDescAttr(columns, i)));
	return join_with_commas(declarations);
}

/* Gives a column of a row description the name, and the type and collation of the model. */
void
column_describe(TupleDesc columns, int position, const char *name, Form_pg_attribute model)
{
	AttrNumber number = (AttrNumber) (position + 1);

	TupleDescInitEntry(columns, number, name, model->atttypid, model->atttypmod, 0);
	TupleDescInitEntryCollation(columns, number, model->attcollation);
}

/* Describes a row of some of the relation's columns. */
TupleDesc
columns_named(Relation relation, List *names)
{
	TupleDesc columns = CreateTemplateTupleDesc(list_length(names));

	for (int i = 0; i < columns->natts; i++)
		column_describe(columns, i, list_nth(names, i),
						column_require(relation, list_nth(names, i)));
	return columns;
}

/*
 * SQL that says that rows "a" and "b" have the same value of a table's key, given what
 * each calls its columns.  A type's own equality is used, whatever schema that is in.
 */
char *
same_key(Oid table, List *key, const char *a, List *a_names, const char *b, List *b_names)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < list_length(key); i++)
	{
		Oid type = get_atttype(table, get_attnum(table, list_nth(key, i)));

		appendStringInfoString(&sql, i > 0 ? " AND " : "");
		generate_operator_clause(&sql, quote_qualified_identifier(a, list_nth(a_names, i)), type,
								 lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr,
								 quote_qualified_identifier(b, list_nth(b_names, i)), type);
	}
	return sql.data;
}

/* Whether a trigger, a rule or a policy has a say in each row that is written. */
bool
table_watches_rows(Relation table)
{
	return table->trigdesc != NULL || table->rd_rules != NULL ||
		   check_enable_rls(RelationGetRelid(table), InvalidOid, true) == RLS_ENABLED;
}

/* Whether writing its heap directly does all that a statement would. */
bool
table_is_plain(Relation table)
{
	return table->rd_rel->relkind == RELKIND_RELATION &&
		   table->rd_tableam == GetHeapamTableAmRoutine() &&
		   !has_subclass(RelationGetRelid(table)) && !table_watches_rows(table);
}

/* InvalidOid if the table is gone. */
Oid
owner_of(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

void
require_owner(Oid relid)
{
	char *name = existing_name(relid);

	if (!object_ownercheck_relation(relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)), name);
}

/* Every one of the rights, on the whole table. */
void
require_rights(Oid relid, AclMode rights)
{
	char *name = existing_name(relid);

	if (pg_class_aclmask(relid, GetUserId(), rights, ACLMASK_ALL) != rights)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(get_rel_relkind(relid)), name);
}

void
require_all_rows_visible(Oid relid)
{
	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("row security may hide rows of \"%s\"", get_rel_name(relid)),
				errdetail("Hidden rows would be taken for missing ones."),
				errhint("Call this as a role to which the table's policies do not apply."));
}

/* A writer must see what was committed while it waited for its lock. */
void
require_read_committed(const char *function)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("%s cannot run above the READ COMMITTED isolation level", function),
				errhint("Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED."));
}

/* Temporary tables vanish without the event that removes their definition. */
void
require_lasting_table(Relation relation)
{
	char kind = relation->rd_rel->relkind;

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table", RelationGetRelationName(relation)),
				errhint("The target must be a plain or partitioned table."));
	if (relation->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("\"%s\" is a temporary table", RelationGetRelationName(relation)),
				errhint("Use a permanent or unlogged table as the target."));
}

/* Whether it is a partition or a child of the other, at any depth. */
bool
relation_is_part_of(Oid part, Oid whole)
{
	return typeInheritsFrom(get_rel_type_id(part), get_rel_type_id(whole));
}

/* Whether a query or cursor of this connection stands in the way of replacing the storage. */
bool
relation_is_in_use_here(Oid relid)
{
	Relation relation = relation_open(relid, AccessShareLock);
	bool in_use = relation->rd_refcnt > 1 || AfterTriggerPendingOnRel(relid);

	relation_close(relation, AccessShareLock);
	return in_use;
}
