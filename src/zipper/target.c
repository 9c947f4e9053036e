/* Creates a zipper's table, or checks that an existing one can serve. */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/namespace.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/query.h"
#include "table/relation.h"
#include "zipper/dispatch.h"
#include "zipper/finder.h"
#include "zipper/target.h"

/* Room on the page lets a version be closed without touching the index. */
#define FILL_FACTOR 90

static char *
primary_key_sql(const ZipperDefinition *definition)
{
	return psprintf("PRIMARY KEY (%s, %s)", names_to_sql(definition->key, ""),
					quote_identifier(definition->start_column));
}

static const char *
bound_type(const ZipperDefinition *definition, Relation source)
{
	if (!definition->instant)
		return "pg_catalog.date";
	if (day_type_of(column_require(source, definition->changed_at)->atttypid) ==
		DAY_TYPE_TIMESTAMPTZ)
		return "pg_catalog.timestamptz";
	return "pg_catalog.timestamp";
}

Oid
target_create(RangeVar *name, const ZipperDefinition *definition, Relation source)
{
	Oid schema = RangeVarGetCreationNamespace(name);
	TupleDesc columns = RelationGetDescr(source);
	const char *type = bound_type(definition, source);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE TABLE %s (",
					 quote_qualified_identifier(get_namespace_name(schema), name->relname));
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		const char *column_name = NameStr(column->attname);

		if (column->attisdropped || zipper_column_is_marker(definition, column_name))
			continue;
		if (strcmp(column_name, definition->start_column) == 0 ||
			strcmp(column_name, definition->end_column) == 0)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("\"%s\" has a column \"%s\" of its own", RelationGetRelationName(source),
						   column_name),
					errhint("Choose other names with start_column and end_column."));
		appendStringInfo(&sql, "%s, ", column_declaration(column));
	}
	appendStringInfo(&sql, "%s %s, %s %s, %s) USING heap WITH (fillfactor = %d)",
					 quote_identifier(definition->start_column), type,
					 quote_identifier(definition->end_column), type, primary_key_sql(definition),
					 FILL_FACTOR);
	query_execute(sql.data, NULL);
	return get_relname_relid(name->relname, schema);
}

/* For an empty table: a primary key made for the old key would refuse the new one's rows. */
void
target_replace_key(Oid target, const ZipperDefinition *old, const ZipperDefinition *new)
{
	Oid constraint;
	Bitmapset *columns = get_primary_key_attnos(target, false, &constraint);
	List *names = NIL;

	for (int member = -1; (member = bms_next_member(columns, member)) >= 0;)
		names =
			lappend(names, get_attname(target, member + FirstLowInvalidHeapAttributeNumber, false));
	if (names_same_set(names, lappend(list_copy(old->key), old->start_column)))
		query_execute(
			psprintf("ALTER TABLE %s DROP CONSTRAINT %s, ADD %s", relation_sql_name(target),
					 quote_identifier(get_constraint_name(constraint)), primary_key_sql(new)),
			NULL);
}

/* Text bounds are written as the table's rows have them, or else as the open end is. */
DayFormat
target_day_format(Relation target, const ZipperDefinition *definition)
{
	Form_pg_attribute start = column_require(target, definition->start_column);
	const char *open_end = definition->open_end ? definition->open_end : "";
	int length = start->atttypmod - VARHDRSZ;
	DayColumn column;

	day_column_init(&column, target, definition->start_column, definition->common.zone);
	if (column.type != DAY_TYPE_TEXT || take_format_from_rows(&column, RelationGetRelid(target)))
		return column.format;
	if (strspn(open_end, "0123456789") == strlen("YYYYMMDD") ||
		(length > 0 && length < strlen("YYYY-MM-DD")))
		return DAY_FORMAT_COMPACT;
	return strchr(open_end, '/') ? DAY_FORMAT_SLASH : DAY_FORMAT_ISO;
}

static void
refuse_problem(void *state, const char *problem, const char *key, const char *detail)
{
	Zipper *zipper = state;

	ereport(
		ERROR, errcode(ERRCODE_DATA_EXCEPTION),
		errmsg("cannot adopt \"%s\": %s at key %s", zipper->name, problem, key),
		errdetail("It has %s.", detail),
		errhint("Repair the rows, or check that key, grain, bounds and open_end describe them."));
}

/* dbt can record a deletion as one more version, which we would take for a key that is there. */
static void
refuse_deletion_records(Relation target)
{
	char *name = relation_sql_name(RelationGetRelid(target));
	const char *is_deleted =
		"pg_catalog.lower(dbt_is_deleted::pg_catalog.text) OPERATOR(pg_catalog.=) 'true'";

	if (column_find(target, "dbt_is_deleted") != NULL && any_rows(name, is_deleted))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot adopt \"%s\": it has dbt's records of deletions",
					   RelationGetRelationName(target)),
				errdetail("In a zipper, a key that is deleted has no version. The version before "
						  "each record already ends at the deletion."),
				errhint("Run DELETE FROM %1$s WHERE dbt_is_deleted = 'True', and ALTER TABLE %1$s "
						"ALTER dbt_is_deleted SET DEFAULT 'False'.",
						name));
}

/* Returns the day of the table's latest change, or DATEVAL_NOBEGIN if it is empty. */
DateADT
target_adopt(Relation target, ZipperDefinition *definition)
{
	Zipper *zipper = zipper_open(target, definition);
	DateADT latest = dispatch_audit(zipper, true, refuse_problem, zipper);
	Leaves *leaves = leaves_open(zipper, ShareRowExclusiveLock);

	if (!names_contain(definition->carried, "dbt_is_deleted"))
		refuse_deletion_records(target);
	if (!leaves_have_key_index(leaves))
		ereport(NOTICE,
				errmsg("\"%s\" has no index on its key, so every merge will scan it", zipper->name),
				errhint("Create one on (%s, %s).", names_to_sql(definition->key, ""),
						quote_identifier(definition->start_column)));
	leaves_close(leaves);
	return latest;
}
