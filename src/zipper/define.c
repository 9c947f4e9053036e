/* zip_define(): checks the arguments, and stores them for a new or an existing table. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "table/arguments.h"
#include "table/day_lookup.h"
#include "table/query.h"
#include "table/relation.h"
#include "zipper/dispatch.h"
#include "zipper/drift.h"
#include "zipper/receipts.h"
#include "zipper/source.h"
#include "zipper/spans.h"
#include "zipper/target.h"

enum
{
	ARG_TARGET,
	ARG_SOURCE,
	ARG_KEY,
	ARG_DAY_COLUMN,
	ARG_CHANGED_AT,
	ARG_MODE,
	ARG_GRAIN,
	ARG_DELETED_COLUMN,
	ARG_IGNORE,
	ARG_OVERWRITE,
	ARG_START_COLUMN,
	ARG_END_COLUMN,
	ARG_BOUNDS,
	ARG_OPEN_END,
	ARG_SEQUENCE,
	ARG_DELETED_VALUES,
	ARG_PARTIAL,
	ARG_PLACEHOLDER,
	ARG_MAX_GAP_DAYS,
	ARG_FIRST_START
};

#define refuse(...) ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), __VA_ARGS__)

/* Returns whether an argument with two choices is the second. */
static bool
choose(FunctionCallInfo fcinfo, int number, const char *name, const char *first, const char *second)
{
	char *value = argument_require_text(fcinfo, number, name);

	if (pg_strcasecmp(value, first) != 0 && pg_strcasecmp(value, second) != 0)
		refuse(errmsg("unknown %s \"%s\"", name, value),
			   errhint("Use '%s' or '%s'.", first, second));
	return pg_strcasecmp(value, second) == 0;
}

static char *
new_column_name(FunctionCallInfo fcinfo, int number, const char *parameter)
{
	char *name = argument_require_text(fcinfo, number, parameter);

	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN)
		refuse(errmsg("\"%s\" must be a name of 1 to %d bytes", parameter, NAMEDATALEN - 1));
	return name;
}

static char *
default_day_column(const ZipperDefinition *definition, Relation source)
{
	char *partition_key = presumed_day_column(source);

	if (partition_key != NULL && !names_contain(definition->key, partition_key))
		return partition_key;
	if (!definition->snapshots && definition->changed_at != NULL &&
		day_type_of(column_require(source, definition->changed_at)->atttypid) != DAY_TYPE_NONE)
		return definition->changed_at;
	return NULL;
}

static ZipperDefinition
read_arguments(FunctionCallInfo fcinfo, Relation source)
{
	ZipperDefinition definition = {
		.source = relation_sql_name(RelationGetRelid(source)),
		.key = argument_names(fcinfo, ARG_KEY, "key"),
		.day_column = argument_text(fcinfo, ARG_DAY_COLUMN),
		.changed_at = argument_text(fcinfo, ARG_CHANGED_AT),
		.snapshots = choose(fcinfo, ARG_MODE, "mode", "changes", "snapshot"),
		.instant = choose(fcinfo, ARG_GRAIN, "grain", "day", "instant"),
		.deleted_column = argument_text(fcinfo, ARG_DELETED_COLUMN),
		.ignore = argument_names(fcinfo, ARG_IGNORE, "ignore"),
		.overwrite = argument_names(fcinfo, ARG_OVERWRITE, "overwrite"),
		.start_column = new_column_name(fcinfo, ARG_START_COLUMN, "start_column"),
		.end_column = new_column_name(fcinfo, ARG_END_COLUMN, "end_column"),
		.open_end = argument_text(fcinfo, ARG_OPEN_END),
		.adopted_through = DATEVAL_NOBEGIN,
		.inexact_from = DATEVAL_NOEND,
		.sequence = argument_names(fcinfo, ARG_SEQUENCE, "sequence"),
		.deleted_values = argument_names(fcinfo, ARG_DELETED_VALUES, "deleted_values"),
		.partial = argument_names(fcinfo, ARG_PARTIAL, "partial"),
		.placeholder = argument_text(fcinfo, ARG_PLACEHOLDER),
		.max_gap_days = PG_ARGISNULL(ARG_MAX_GAP_DAYS) ? 1 : PG_GETARG_INT32(ARG_MAX_GAP_DAYS),
		.first_start = argument_day(fcinfo, ARG_FIRST_START, "first_start", DATEVAL_NOEND),
	};

	definition.end_included = PG_ARGISNULL(ARG_BOUNDS)
								  ? !definition.instant
								  : choose(fcinfo, ARG_BOUNDS, "bounds", "[)", "[]");
	if (definition.day_column == NULL)
		definition.day_column = default_day_column(&definition, source);
	else if (definition.day_column[0] == '\0')
		definition.day_column = NULL;
	return definition;
}

static void
check_choices(const ZipperDefinition *definition)
{
	if (list_length(definition->key) < 1 || list_length(definition->key) > MAX_KEY_COLUMNS)
		refuse(errmsg("\"key\" must name 1 to %d columns", MAX_KEY_COLUMNS));
	if (definition->instant && definition->changed_at == NULL)
		refuse(errmsg("instant grain needs changed_at"));
	if (definition->instant && definition->end_included)
		refuse(errmsg("instant grain needs bounds '[)'"),
			   errdetail("A version lasts up to, not including, the next change."));
	if (definition->deleted_values != NIL && definition->deleted_column == NULL)
		refuse(errmsg("\"deleted_values\" needs a deleted_column"));
	if (definition->placeholder != NULL && definition->partial == NIL)
		refuse(errmsg("\"placeholder\" needs the columns that have it, in \"partial\""));
	if (definition->partial != NIL && definition->snapshots)
		refuse(errmsg("\"partial\" needs mode 'changes'"),
			   errdetail("A snapshot gives each key's whole row."));
	if (definition->max_gap_days < 1)
		refuse(errmsg("\"max_gap_days\" must be at least 1"));
	if (definition->max_gap_days > 1 && !definition->snapshots)
		refuse(errmsg("\"max_gap_days\" needs mode 'snapshot'"),
			   errdetail("In a change log, a day with no rows is a day with no changes."));
}

/* Collects pairs of a column and the parameter that names it, refusing a second mention. */
static List *
claim(List *claims, const char *parameter, List *names)
{
	ListCell *cell;

	foreach (cell, names)
	{
		char *name = lfirst(cell);

		for (int i = 0; name != NULL && i < list_length(claims); i += 2)
		{
			if (strcmp(list_nth(claims, i), name) == 0)
				refuse(errmsg("column \"%s\" cannot be in both \"%s\" and \"%s\"", name,
							  (char *) list_nth(claims, i + 1), parameter));
		}
		if (name != NULL)
			claims = lappend(lappend(claims, name), (char *) parameter);
	}
	return claims;
}

/* "known" are columns that the zipper has carried, which may be ignored after they have gone. */
static void
check_column_roles(const ZipperDefinition *definition, Relation source, List *known)
{
	List *claims = claim(NIL, "key", definition->key);
	ListCell *cell;

	claims = claim(claims, "overwrite", definition->overwrite);
	claim(list_copy(claims), "ignore", definition->ignore);
	claims = claim(claims, "deleted_column", list_make1(definition->deleted_column));
	claim(claim(list_copy(claims), "changed_at", list_make1(definition->changed_at)), "sequence",
		  definition->sequence);
	claims = claim(claims, "day_column", list_make1(definition->day_column));
	for (int i = 0; i < list_length(claims); i += 2)
		column_require(source, list_nth(claims, i));
	foreach (cell, definition->ignore)
	{
		if (!names_contain(known, lfirst(cell)))
			column_require(source, lfirst(cell));
	}

	claims = claim(claim(NIL, "key", definition->key), "partial", definition->partial);
	claim(list_copy(claims), "changed_at", list_make1(definition->changed_at));
	claim(list_copy(claims), "day_column", list_make1(definition->day_column));
	claim(claim(claims, "sequence", definition->sequence), "deleted_column",
		  list_make1(definition->deleted_column));
	foreach (cell, definition->partial)
		column_require(source, lfirst(cell));

	claims = claim(claim(NIL, "key", definition->key), "overwrite", definition->overwrite);
	claim(claim(claims, "start_column", list_make1(definition->start_column)), "end_column",
		  list_make1(definition->end_column));
}

static bool
table_has_columns(Relation table, List *names)
{
	ListCell *cell;

	foreach (cell, names)
	{
		if (column_find(table, lfirst(cell)) == NULL)
			return false;
	}
	return true;
}

/* A key whose columns were renamed is the same key. */
static void
refuse_contradiction(const ZipperDefinition *old, const ZipperDefinition *new, Relation target)
{
	const char *changed =
		old->instant != new->instant												 ? "grain"
		: old->end_included != new->end_included									 ? "bounds"
		: old->first_start != new->first_start										 ? "first_start"
		: !names_same_set(old->key, new->key) && table_has_columns(target, old->key) ? "key"
																					 : NULL;

	if (changed != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot change the %s of \"%s\", which has rows", changed,
					   RelationGetRelationName(target)),
				errhint("Drop the table, or convert its rows and call warehouse_forget."));
}

/* Everything that a merge would find wrong before it reads a row. */
static Zipper *
rehearse(ZipperDefinition *definition, Relation target, Relation source)
{
	Zipper *zipper = zipper_open(target, definition);
	Periods *periods = &zipper->periods;
	DayType bound = periods->start.column.type;
	bool holds_times = bound != DAY_TYPE_DATE && bound != DAY_TYPE_INT4 && bound != DAY_TYPE_INT8;
	ListCell *cell;

	foreach (cell, list_concat_copy(definition->overwrite, definition->partial))
		column_require(target, lfirst(cell));
	zipper_add_columns(zipper);
	source_prepare(zipper, source);
	if (definition->instant && !holds_times)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of \"%s\" cannot hold a time", definition->start_column,
					   zipper->name),
				errhint("Instant grain needs timestamp, timestamptz or text bounds."));
	if (periods->open_day <= day_today(definition->common.zone) + 1)
		refuse(errmsg("open_end \"%s\" is not in the future", definition->open_end));
	if (!DATE_IS_NOEND(definition->first_start) &&
		definition->first_start > day_today(definition->common.zone))
		refuse(errmsg("first_start %s is in the future", day_text(definition->first_start)));
	return zipper;
}

/* The rows must fit the definition.  With another open end, open versions would close far ahead. */
static DateADT
check_rows(ZipperDefinition *definition, Relation target, const LedgerDay *newest)
{
	DateADT latest = target_adopt(target, definition);
	DateADT limit = Max(day_today(definition->common.zone), newest ? newest->day : 0);

	if (latest > limit + 365)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot adopt \"%s\": it has a version that starts or ends far ahead, on %s",
					   RelationGetRelationName(target), day_text(Min(latest, LAST_DAY))),
				errhint("If that end marks the current versions, give it as open_end."));
	return latest;
}

/* Columns that the source gained since the last merge are not "left out": they will be added. */
static void
keep_what_was_learnt(ZipperDefinition *new, const ZipperDefinition *old, Relation target)
{
	ListCell *cell;

	new->adopted_through = old->adopted_through;
	new->days_ahead = old->days_ahead;
	if (!same_text(old->source, new->source) || !same_text(old->day_column, new->day_column) ||
		!same_text(old->changed_at, new->changed_at) || old->snapshots != new->snapshots)
	{
		spans_delete(RelationGetRelid(target), ALL_DAYS);
		day_keys_delete(RelationGetRelid(target));
	}
	if (strcmp(old->source, new->source) != 0)
		return;
	foreach (cell, new->left_out)
	{
		if (!names_contain(old->left_out, lfirst(cell)) &&
			!names_contain(old->carried, lfirst(cell)))
			new->left_out = foreach_delete_current(new->left_out, cell);
	}
	foreach (cell, old->carried)
	{
		if (column_find(target, lfirst(cell)) != NULL && !names_contain(new->carried, lfirst(cell)))
			new->carried = lappend(new->carried, lfirst(cell));
	}
}

/* "old" is NULL for a table that is not yet a zipper.  Closes the table. */
static void
define_table(ZipperDefinition *new, const ZipperDefinition *old, Relation target, Relation source)
{
	Oid relid = RelationGetRelid(target);
	LedgerDay *newest = old ? ledger_newest_built(relid) : NULL;
	DateADT latest;
	int settings;

	shards_lock(relid);
	definition_store(relid, ZIPPER_KIND, &new->common);
	settings = definition_enter(&new->common);
	lock_for_reading(relid);
	snapshot_push_fresh();
	new->day_format = target_day_format(target, new);
	drift_match_columns(new, target, source);
	new->had_rows = dispatch_has_rows(rehearse(new, target, source));
	if (old != NULL && new->had_rows)
		refuse_contradiction(old, new, target);
	latest = check_rows(new, target, newest);
	if (old != NULL)
		keep_what_was_learnt(new, old, target);
	relation_close(target, NoLock);

	/* The new definition applies from the newest merged day on. */
	if (newest != NULL && new->had_rows)
	{
		new->inexact_from = old->inexact_from;
		zipper_read_again(new, newest->day, DATEVAL_NOEND);
	}
	else
	{
		receipts_keep_only(relid, NIL);
		spans_delete(relid, ALL_DAYS);
		day_keys_delete(relid);
		ledger_unbuild(relid, DATEVAL_NOBEGIN, DATEVAL_NOEND);
		new->adopted_through = latest;
		if (new->had_rows)
			ledger_record_built(relid, latest, ROWS_UNKNOWN, NULL);
		else if (old != NULL && !names_same_set(old->key, new->key))
			target_replace_key(relid, old, new);
	}
	zipper_definition_store(new);
	PopActiveSnapshot();
	definition_leave(settings);
}

PG_FUNCTION_INFO_V1(zip_define);
Datum
zip_define(PG_FUNCTION_ARGS)
{
	RangeVar *name = relation_parse_name(argument_require_text(fcinfo, ARG_TARGET, "target"));
	Relation source =
		source_require(DatumGetObjectId(argument_require(fcinfo, ARG_SOURCE, "source")));
	ZipperDefinition new = read_arguments(fcinfo, source);
	ZipperDefinition old = {0};
	Oid relid = RangeVarGetRelid(name, NoLock, true);
	Relation target = NULL;
	bool defined = false;

	check_choices(&new);
	if (relid == RelationGetRelid(source))
		refuse(errmsg("\"%s\" cannot be its own source", name->relname));
	if (OidIsValid(relid))
	{
		target = target_open_for_write(relid, 0, ShareRowExclusiveLock, "zip_define");
		definition_find(relid, &old.common);
		defined = same_text(old.common.kind, ZIPPER_KIND);
	}
	if (defined)
		zipper_definition_load(relid, &old);
	check_column_roles(&new, source, list_concat_copy(old.carried, old.ignore));
	if (target == NULL)
	{
		relid = target_create(name, &new, source);
		shards_follow_source(relid, RelationGetRelid(source), new.key);
		target = target_open_for_write(relid, 0, ShareRowExclusiveLock, "zip_define");
	}
	require_lasting_table(target);
	shards_require_source(relid, RelationGetRelid(source), new.key);
	target =
		drift_follow_types(&new, target, source, defined ? AT_REDEFINITION : AT_FIRST_DEFINITION);

	if (defined && zipper_definitions_agree(&old, &new) && table_has_columns(target, old.carried))
		relation_close(target, NoLock);
	else
		define_table(&new, defined ? &old : NULL, target, source);
	relation_close(source, NoLock);
	PG_RETURN_OID(relid);
}
