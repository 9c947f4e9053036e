/*
 * Keeps the columns of a node as wide as their input.
 *
 * A column "follows" from when it is seen with its input's type, until the user
 * gives it another.  It is widened with its input, and any other change of the
 * input's type is an error, since the cast might round values.  Any other column
 * has the type that the user wants, and takes its values as INSERT would cast them.
 *
 * Types are remembered by name, so that they survive a dump.  The names are only
 * compared: a renamed type is the same in column and input, and is remembered anew.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/access.h"
#include "catalog/input_types.h"
#include "compat.h"
#include "table/alter.h"
#include "table/arguments.h"
#include "table/relation.h"
#include "table/widening.h"

enum
{
	COLUMN_TARGET,
	COLUMN_NAME,
	COLUMN_INPUT_TYPE,
	COLUMN_FOLLOWED_TYPE
};

typedef struct Follower
{
	Relation table;
	Occasion occasion;
	List *changes; /* for table_alter() */
	List *widened; /* the names of their columns */
} Follower;

static char *
type_name(ColumnType type)
{
	return format_type_extended(type.type, type.typmod,
								FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

static char *
type_shown(ColumnType type)
{
	return format_type_with_typemod(type.type, type.typmod);
}

static void
widen(Follower *follower, Form_pg_attribute column, ColumnType type)
{
	const char *table = RelationGetRelationName(follower->table);
	FormData_pg_attribute wide;

	if (!object_ownercheck_relation(RelationGetRelid(follower->table), GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only the owner of \"%s\" can widen column \"%s\" to %s", table,
					   NameStr(column->attname), type_shown(type)),
				errhint("Have the owner run this merge, or change the column's type."));
	ereport(NOTICE,
			errmsg("widening column \"%s\" of \"%s\" from %s to %s", NameStr(column->attname),
				   table, type_shown(column_type(column)), type_shown(type)));
	memcpy(&wide, column, ATTRIBUTE_FIXED_PART_SIZE);
	wide.atttypid = type.type;
	wide.atttypmod = type.typmod;
	follower->changes = lappend(follower->changes, column_type_change(&wide));
	follower->widened = lappend(follower->widened, pstrdup(NameStr(column->attname)));
}

static void
refuse_change(const Follower *follower, Form_pg_attribute column, ColumnType input)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("the input of column \"%s\" of \"%s\" has changed from %s to %s",
				   NameStr(column->attname), RelationGetRelationName(follower->table),
				   type_shown(column_type(column)), type_shown(input)),
			errdetail("A column follows its input only to a wider type."),
			type_widens(input, column_type(column))
				? errhint("Define the table again to keep the column's type, or change its type.")
				: errhint("Change the column's type, or cast the input back."));
}

/* Nothing says whether the user chose the narrower type, or the input has widened since. */
static void
warn_of_unknown_past(const Follower *follower, Form_pg_attribute column, ColumnType input)
{
	ereport(WARNING,
			errmsg("column \"%s\" of \"%s\" has type %s, which is narrower than its input's %s",
				   NameStr(column->attname), RelationGetRelationName(follower->table),
				   type_shown(column_type(column)), type_shown(input)),
			errdetail("It is taken to be your choice, and values are cast to it as before."),
			errhint("Give the column its input's type to have it follow the input."));
}

/* Returns the type that the column now has from its input, or NULL.  "last" may be NULL. */
static char *
follow_column(Follower *follower, Form_pg_attribute column, ColumnType input,
			  const CatalogRow *last)
{
	ColumnType stored = column_type(column);
	char *stored_name = type_name(stored);

	if (stored.type == input.type && stored.typmod == input.typmod)
		return stored_name;
	if (last == NULL && follower->occasion != AT_FIRST_DEFINITION && type_widens(stored, input))
		warn_of_unknown_past(follower, column, input);
	if (last == NULL || !same_text(catalog_get_text(last, COLUMN_FOLLOWED_TYPE), stored_name))
		return NULL;
	if (same_text(catalog_get_text(last, COLUMN_INPUT_TYPE), type_name(input)))
		return stored_name;
	if (type_widens(stored, input))
	{
		widen(follower, column, input);
		return type_name(input);
	}

	/* Defining the table again accepts a narrower input, whose values all fit. */
	if (follower->occasion == AT_BUILD || !type_widens(input, stored))
		refuse_change(follower, column, input);
	return stored_name;
}

static void
follow_and_remember(Follower *follower, Form_pg_attribute column, ColumnType input)
{
	Oid target = RelationGetRelid(follower->table);
	CatalogRow row = {.values[COLUMN_TARGET] = ObjectIdGetDatum(target)};
	ScanKeyData keys[2];
	CatalogScan scan;
	char *followed;
	bool found;

	catalog_set_text(&row, COLUMN_NAME, NameStr(column->attname));
	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ, target);
	ScanKeyInit(&keys[1], COLUMN_NAME + 1, BTEqualStrategyNumber, F_TEXTEQ,
				row.values[COLUMN_NAME]);
	catalog_scan_begin(&scan, "input_types", NULL, keys, lengthof(keys), true);
	found = catalog_scan_next(&scan, ForwardScanDirection);
	followed = follow_column(follower, column, input, found ? &scan.row : NULL);
	catalog_set_text(&row, COLUMN_INPUT_TYPE, type_name(input));
	catalog_set_text(&row, COLUMN_FOLLOWED_TYPE, followed);
	if (!found)
		catalog_scan_insert(&scan, &row);
	else if (!same_text(catalog_get_text(&scan.row, COLUMN_INPUT_TYPE), type_name(input)) ||
			 !same_text(catalog_get_text(&scan.row, COLUMN_FOLLOWED_TYPE), followed))
		catalog_scan_update(&scan, &row);
	catalog_scan_end(&scan);
}

/* A view over the column, or a value too large for the new type, makes ALTER TABLE fail. */
static void
describe_widening(void *names)
{
	errcontext("widening %s to follow the input", names_to_sql(names, ""));
}

void
input_types_follow(Oid target, TupleDesc input, Occasion occasion)
{
	Follower follower = {relation_require(target, ShareUpdateExclusiveLock), occasion};
	ErrorContextCallback context = {error_context_stack, describe_widening};

	for (int i = 0; i < input->natts; i++)
	{
		Form_pg_attribute given = TupleDescAttr(input, i);
		Form_pg_attribute column = column_find(follower.table, NameStr(given->attname));

		if (column != NULL && !column->attgenerated)
			follow_and_remember(&follower, column, column_type(given));
	}
	relation_close(follower.table, NoLock);

	context.arg = follower.widened;
	error_context_stack = &context;
	table_alter(target, follower.changes);
	error_context_stack = context.previous;
}
