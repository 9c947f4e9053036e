/*
 * Keeps the settings of sources, and finds whose ledgers speak for a table.
 *
 * A source often belongs to another role, so SELECT is enough to define it.
 * But 'follow' can erase a reader's history, so such a definition holds only for
 * the tables of the role that made it.  The owner's holds for everyone else.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/partition.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/access.h"
#include "catalog/definition.h"
#include "compat.h"
#include "slice/source.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/query.h"
#include "table/relation.h"

#define EVERY_ROLE ""
#define MAX_WATCH_DAYS 36525

enum
{
	COLUMN_TARGET,
	COLUMN_ROLE,
	COLUMN_PAST,
	COLUMN_WATCH_DAYS,
	COLUMN_INHERITED
};

static const char *const past_names[] = {
	[PAST_CAREFUL] = "careful", [PAST_FOLLOW] = "follow", [PAST_FREEZE] = "freeze"};

const char *
past_name(Past past)
{
	return past_names[past];
}

static Past
past_from_name(const char *name)
{
	for (int past = 0; past < lengthof(past_names); past++)
	{
		if (strcmp(name, past_names[past]) == 0)
			return past;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" is not a setting of \"past\"", name),
			errhint("Use 'careful', 'follow' or 'freeze'."));
}

static bool
add_tables_in(Node *node, List **tables)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, add_tables_in, tables, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, add_tables_in, tables);
	if (((RangeTblEntry *) node)->rtekind == RTE_RELATION)
		*tables = list_append_unique_oid(*tables, ((RangeTblEntry *) node)->relid);
	return false;
}

/* What a view names, or the table that a partition is part of. */
static List *
tables_behind(Oid table)
{
	List *tables = NIL;

	if (get_rel_relispartition(table))
		return list_make1_oid(get_partition_parent(table, true));
	if (get_rel_relkind(table) != RELKIND_VIEW)
		return NIL;
	add_tables_in((Node *) view_query(table), &tables);

	/* Before PostgreSQL 16, a view's query names the view. */
	return list_delete_oid(tables, table);
}

static List *
with_tables_behind(Oid table, bool with_parents)
{
	List *tables = list_make1_oid(table);

	for (int i = 0; i < list_length(tables); i++)
	{
		Oid next = list_nth_oid(tables, i);

		if (with_parents || !get_rel_relispartition(next))
			tables = list_concat_unique_oid(tables, tables_behind(next));
	}
	return tables;
}

/* The table itself, and those under it if it is a view. */
List *
source_tables(Oid table)
{
	return with_tables_behind(table, false);
}

/* Those too that any of them is a partition of. */
List *
source_ledgers(Oid table)
{
	return with_tables_behind(table, true);
}

/* Whether the table has settings of its own that hold for the role. */
static bool
find_settings(Oid table, Oid role, SourceSettings *settings)
{
	CatalogScan scan;
	bool found = false;

	/* EVERY_ROLE comes first, so a role's own settings replace the owner's. */
	catalog_scan_target(&scan, "source_settings", table, false);
	while (catalog_scan_next(&scan, ForwardScanDirection))
	{
		char *definer = catalog_get_text(&scan.row, COLUMN_ROLE);
		Oid definer_id = get_role_oid(definer, true);

		if (strcmp(definer, EVERY_ROLE) != 0 &&
			!(OidIsValid(definer_id) && has_privs_of_role(definer_id, role)))
			continue;
		found = true;
		settings->is_default = false;
		settings->past = past_from_name(catalog_get_text(&scan.row, COLUMN_PAST));
		settings->watch_days = scan.row.nulls[COLUMN_WATCH_DAYS]
								   ? WATCH_ALL_DAYS
								   : DatumGetInt32(scan.row.values[COLUMN_WATCH_DAYS]);
	}
	catalog_scan_end(&scan);
	return found;
}

SourceSettings
source_settings(Oid table, Oid role)
{
	SourceSettings settings = {PAST_CAREFUL, WATCH_ALL_DAYS, true};
	ListCell *cell;

	check_stack_depth();
	if (find_settings(table, role, &settings))
		return settings;
	foreach (cell, tables_behind(table))
	{
		SourceSettings behind = source_settings(lfirst_oid(cell), role);

		if (foreach_current_index(cell) == 0)
			settings = behind;
		settings.is_default &= behind.is_default;
		settings.past = past_most_careful(settings.past, behind.past);
		if (settings.watch_days != WATCH_ALL_DAYS &&
			(behind.watch_days == WATCH_ALL_DAYS || behind.watch_days > settings.watch_days))
			settings.watch_days = behind.watch_days;
	}
	return settings;
}

SourceSettings
slicing_settings(const Slicing *slicing, Oid role)
{
	return source_settings(
		OidIsValid(slicing->defined_view) ? slicing->defined_view : slicing->table, role);
}

bool
source_is_defined(Oid table, Oid role)
{
	return find_settings(table, role, &(SourceSettings){0});
}

Past
source_past(Oid table)
{
	return source_settings(table, GetUserId()).past;
}

/* What is inherited never replaces what was defined. */
static void
store_settings(Oid table, const char *role, SourceSettings settings, bool inherited)
{
	CatalogRow row = {.values = {[COLUMN_TARGET] = ObjectIdGetDatum(table),
								 [COLUMN_WATCH_DAYS] = Int32GetDatum(settings.watch_days),
								 [COLUMN_INHERITED] = BoolGetDatum(inherited)},
					  .nulls[COLUMN_WATCH_DAYS] = settings.watch_days == WATCH_ALL_DAYS};
	ScanKeyData keys[2];
	CatalogScan scan;

	catalog_set_text(&row, COLUMN_ROLE, role);
	catalog_set_text(&row, COLUMN_PAST, past_name(settings.past));
	LockDatabaseObject(catalog_relid("source_settings"), table, 0, ExclusiveLock);
	ScanKeyInit(&keys[0], COLUMN_TARGET + 1, BTEqualStrategyNumber, F_OIDEQ,
				row.values[COLUMN_TARGET]);
	ScanKeyInit(&keys[1], COLUMN_ROLE + 1, BTEqualStrategyNumber, F_TEXTEQ,
				row.values[COLUMN_ROLE]);
	catalog_scan_begin(&scan, "source_settings", NULL, keys, lengthof(keys), true);
	if (!catalog_scan_next(&scan, ForwardScanDirection))
		catalog_scan_insert(&scan, &row);
	else if (!inherited || DatumGetBool(scan.row.values[COLUMN_INHERITED]))
		catalog_scan_update(&scan, &row);
	catalog_scan_end(&scan);
}

/* Gives a table model the setting of its sources, unless it has one of its own. */
void
source_inherit(Oid table, Past past)
{
	if (source_settings(table, InvalidOid).past != past)
		store_settings(table, EVERY_ROLE, (SourceSettings){past, WATCH_ALL_DAYS}, true);
}

/* For a role whose tables had read another table of that name under this setting. */
void
source_restore(Oid table, Oid role, Past past)
{
	store_settings(table,
				   object_ownercheck_relation(table, role) ? EVERY_ROLE
														   : GetUserNameFromId(role, false),
				   (SourceSettings){past, WATCH_ALL_DAYS}, true);
}

PG_FUNCTION_INFO_V1(warehouse_source_define);
Datum
warehouse_source_define(PG_FUNCTION_ARGS)
{
	Oid table = DatumGetObjectId(argument_require(fcinfo, 0, "source"));
	SourceSettings settings = {past_from_name(argument_require_text(fcinfo, 1, "past")),
							   PG_ARGISNULL(2) ? WATCH_ALL_DAYS : PG_GETARG_INT32(2)};
	Relation source;
	bool is_owner;

	PreventCommandIfReadOnly("source_define()");
	if (!PG_ARGISNULL(2) && (settings.watch_days < 0 || settings.watch_days > MAX_WATCH_DAYS))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"watch_days\" must be between 0 and %d", MAX_WATCH_DAYS),
				errhint("Leave it out to compare every day."));
	source = source_require(table);
	if (source->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("source \"%s\" is temporary", RelationGetRelationName(source)));
	relation_close(source, NoLock);
	is_owner = object_ownercheck_relation(table, GetUserId());
	if (!is_owner &&
		pg_attribute_aclcheck_all(table, GetUserId(), ACL_SELECT, ACLMASK_ANY) != ACLCHECK_OK)
		require_rights(table, ACL_SELECT);
	store_settings(table, is_owner ? EVERY_ROLE : GetUserNameFromId(GetUserId(), false), settings,
				   false);
	PG_RETURN_VOID();
}

/* A column of the table's row in warehouse_catalog.models, or NULL. */
char *
source_model_text(Oid table, const char *column)
{
	CatalogScan scan;
	char *text = NULL;

	catalog_scan_target(&scan, "models", table, false);
	if (catalog_scan_next(&scan, ForwardScanDirection))
		text = catalog_get_text(&scan.row, column_require(scan.table, column)->attnum - 1);
	catalog_scan_end(&scan);
	return text;
}

static HomeColumn
home_column_of_view(Relation view, const char *preferred)
{
	HomeColumn found = {0}, behind = {0};
	Oid behind_table = InvalidOid;
	ListCell *cell;

	foreach (cell, view_query(RelationGetRelid(view))->targetList)
	{
		TargetEntry *entry = lfirst(cell);
		char *name;

		if (entry->resjunk || !OidIsValid(entry->resorigtbl) || entry->resorigcol <= 0)
			continue;
		if (entry->resorigtbl != behind_table)
			behind = home_column(behind_table = entry->resorigtbl, NULL);
		name = get_attname(RelationGetRelid(view), entry->resno, false);
		if (behind.name != NULL && get_attnum(behind_table, behind.name) == entry->resorigcol &&
			(found.name == NULL || same_text(name, preferred)))
			found = (HomeColumn){name, behind.zone};
	}
	return found;
}

/* A model's day column, or else the partition key.  A view with several gives "preferred". */
HomeColumn
home_column(Oid table, const char *preferred)
{
	Relation relation = relation_require(table, AccessShareLock);
	HomeColumn home = {0};
	Definition definition;

	check_stack_depth();
	if (relation->rd_rel->relkind == RELKIND_VIEW)
		home = home_column_of_view(relation, preferred);
	else
	{
		home.name = source_model_text(table, "day_column");
		if (home.name == NULL || column_find(relation, home.name) == NULL)
			home.name = presumed_day_column(relation);
		if (home.name == NULL && relation->rd_rel->relispartition)
			home = home_column(get_partition_parent(table, true), NULL);
		else if (home.name != NULL && definition_find(table, &definition))
			home.zone = definition.zone;
	}
	relation_close(relation, NoLock);
	return home;
}

/* The home column if it cuts the table otherwise than the slicing does, and the role may read it.
 */
HomeColumn
other_home_column(const Slicing *slicing)
{
	HomeColumn home = home_column(slicing->table, slicing->day_column);
	AttrNumber number = home.name ? get_attnum(slicing->table, home.name) : InvalidAttrNumber;
	DayType type = home.name ? day_type_of(get_atttype(slicing->table, number)) : DAY_TYPE_NONE;

	if (home.zone == NULL)
		home.zone = slicing->zone;
	if (type == DAY_TYPE_NONE || slicing->end_column != NULL ||
		(same_text(home.name, slicing->day_column) &&
		 (home.zone == slicing->zone || type != DAY_TYPE_TIMESTAMPTZ)) ||
		(pg_class_aclcheck(slicing->table, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
		 pg_attribute_aclcheck(slicing->table, number, GetUserId(), ACL_SELECT) != ACLCHECK_OK))
		return (HomeColumn){0};
	return home;
}
