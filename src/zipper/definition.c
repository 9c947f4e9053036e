/* Keeps warehouse_catalog.zipper_definitions. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "catalog/access.h"
#include "table/arguments.h"
#include "zipper/definition.h"

enum
{
	COLUMN_TARGET,
	COLUMN_SOURCE,
	COLUMN_KEY,
	COLUMN_DAY_COLUMN,
	COLUMN_CHANGED_AT,
	COLUMN_MODE,
	COLUMN_GRAIN,
	COLUMN_DELETED_COLUMN,
	COLUMN_IGNORE,
	COLUMN_OVERWRITE,
	COLUMN_START_COLUMN,
	COLUMN_END_COLUMN,
	COLUMN_BOUNDS,
	COLUMN_OPEN_END,
	COLUMN_DAY_SEPARATOR,
	COLUMN_CARRIED,
	COLUMN_LEFT_OUT,
	COLUMN_ADOPTED_THROUGH,
	COLUMN_DAYS_AHEAD,
	COLUMN_HAD_ROWS,
	COLUMN_INEXACT_FROM,
	COLUMN_SEQUENCE,
	COLUMN_DELETED_VALUES,
	COLUMN_PARTIAL,
	COLUMN_PLACEHOLDER,
	COLUMN_MAX_GAP_DAYS,
	COLUMN_FIRST_START
};

static bool
column_is(const CatalogRow *row, int column, const char *value)
{
	return strcmp(catalog_get_text(row, column), value) == 0;
}

static DateADT
get_day(const CatalogRow *row, int column, DateADT if_null)
{
	return row->nulls[column] ? if_null : DatumGetDateADT(row->values[column]);
}

static void
set_day(CatalogRow *row, int column, DateADT day)
{
	row->values[column] = DateADTGetDatum(day);
	row->nulls[column] = DATE_NOT_FINITE(day);
}

void
zipper_definition_load(Oid target, ZipperDefinition *definition)
{
	CatalogRow row;

	definition_require(target, ZIPPER_KIND, "zip_define", &definition->common);
	if (!catalog_find("zipper_definitions", target, &row))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the definition of zipper \"%s\" is incomplete", get_rel_name(target)),
				errhint("Call warehouse_forget, then zip_define."));
	definition->source = catalog_get_text(&row, COLUMN_SOURCE);
	definition->key = names_from_array(row.values[COLUMN_KEY], "key");
	definition->day_column = catalog_get_text(&row, COLUMN_DAY_COLUMN);
	definition->changed_at = catalog_get_text(&row, COLUMN_CHANGED_AT);
	definition->snapshots = column_is(&row, COLUMN_MODE, "snapshot");
	definition->instant = column_is(&row, COLUMN_GRAIN, "instant");
	definition->deleted_column = catalog_get_text(&row, COLUMN_DELETED_COLUMN);
	definition->ignore = names_from_array(row.values[COLUMN_IGNORE], "ignore");
	definition->overwrite = names_from_array(row.values[COLUMN_OVERWRITE], "overwrite");
	definition->start_column = catalog_get_text(&row, COLUMN_START_COLUMN);
	definition->end_column = catalog_get_text(&row, COLUMN_END_COLUMN);
	definition->end_included = column_is(&row, COLUMN_BOUNDS, "[]");
	definition->open_end = catalog_get_text(&row, COLUMN_OPEN_END);
	definition->day_format = (DayFormat) catalog_get_text(&row, COLUMN_DAY_SEPARATOR)[0];
	definition->carried = names_from_array(row.values[COLUMN_CARRIED], "carried");
	definition->left_out = names_from_array(row.values[COLUMN_LEFT_OUT], "left_out");
	definition->adopted_through = get_day(&row, COLUMN_ADOPTED_THROUGH, DATEVAL_NOBEGIN);
	definition->days_ahead = DatumGetInt32(row.values[COLUMN_DAYS_AHEAD]);
	definition->had_rows = DatumGetBool(row.values[COLUMN_HAD_ROWS]);
	definition->inexact_from = get_day(&row, COLUMN_INEXACT_FROM, DATEVAL_NOEND);
	definition->sequence = names_from_array(row.values[COLUMN_SEQUENCE], "sequence");
	definition->deleted_values =
		names_from_array(row.values[COLUMN_DELETED_VALUES], "deleted_values");
	definition->partial = names_from_array(row.values[COLUMN_PARTIAL], "partial");
	definition->placeholder = catalog_get_text(&row, COLUMN_PLACEHOLDER);
	definition->max_gap_days = DatumGetInt32(row.values[COLUMN_MAX_GAP_DAYS]);
	definition->first_start = get_day(&row, COLUMN_FIRST_START, DATEVAL_NOEND);
}

void
zipper_definition_store(const ZipperDefinition *definition)
{
	char separator[] = {(char) definition->day_format, '\0'};
	CatalogRow row = {
		.values[COLUMN_TARGET] = ObjectIdGetDatum(definition->common.target),
		.values[COLUMN_KEY] = names_to_array(definition->key),
		.values[COLUMN_IGNORE] = names_to_array(definition->ignore),
		.values[COLUMN_OVERWRITE] = names_to_array(definition->overwrite),
		.values[COLUMN_CARRIED] = names_to_array(definition->carried),
		.values[COLUMN_LEFT_OUT] = names_to_array(definition->left_out),
		.values[COLUMN_DAYS_AHEAD] = Int32GetDatum(definition->days_ahead),
		.values[COLUMN_HAD_ROWS] = BoolGetDatum(definition->had_rows),
		.values[COLUMN_SEQUENCE] = names_to_array(definition->sequence),
		.values[COLUMN_DELETED_VALUES] = names_to_array(definition->deleted_values),
		.values[COLUMN_PARTIAL] = names_to_array(definition->partial),
		.values[COLUMN_MAX_GAP_DAYS] = Int32GetDatum(definition->max_gap_days),
	};

	set_day(&row, COLUMN_ADOPTED_THROUGH, definition->adopted_through);
	set_day(&row, COLUMN_INEXACT_FROM, definition->inexact_from);
	set_day(&row, COLUMN_FIRST_START, definition->first_start);
	catalog_set_text(&row, COLUMN_PLACEHOLDER, definition->placeholder);
	catalog_set_text(&row, COLUMN_SOURCE, definition->source);
	catalog_set_text(&row, COLUMN_DAY_COLUMN, definition->day_column);
	catalog_set_text(&row, COLUMN_CHANGED_AT, definition->changed_at);
	catalog_set_text(&row, COLUMN_MODE, definition->snapshots ? "snapshot" : "changes");
	catalog_set_text(&row, COLUMN_GRAIN, definition->instant ? "instant" : "day");
	catalog_set_text(&row, COLUMN_DELETED_COLUMN, definition->deleted_column);
	catalog_set_text(&row, COLUMN_START_COLUMN, definition->start_column);
	catalog_set_text(&row, COLUMN_END_COLUMN, definition->end_column);
	catalog_set_text(&row, COLUMN_BOUNDS, definition->end_included ? "[]" : "[)");
	catalog_set_text(&row, COLUMN_OPEN_END, definition->open_end);
	catalog_set_text(&row, COLUMN_DAY_SEPARATOR, separator);
	catalog_store("zipper_definitions", &row);
}

/* What a shard needs to know.  It is held to the same constraints as a stored definition. */
void
wire_zipper_definition(Wire *wire, ZipperDefinition *definition)
{
	int format = definition->day_format;

	wire_definition(wire, &definition->common);
	wire_text(wire, &definition->source);
	wire_names(wire, &definition->key);
	wire_optional_text(wire, &definition->day_column);
	wire_optional_text(wire, &definition->changed_at);
	wire_bool(wire, &definition->snapshots);
	wire_bool(wire, &definition->instant);
	wire_optional_text(wire, &definition->deleted_column);
	wire_names(wire, &definition->ignore);
	wire_names(wire, &definition->overwrite);
	wire_text(wire, &definition->start_column);
	wire_text(wire, &definition->end_column);
	wire_bool(wire, &definition->end_included);
	wire_optional_text(wire, &definition->open_end);
	wire_int(wire, &format);
	wire_names(wire, &definition->carried);
	wire_names(wire, &definition->sequence);
	wire_names(wire, &definition->deleted_values);
	wire_names(wire, &definition->partial);
	wire_optional_text(wire, &definition->placeholder);
	wire_day(wire, &definition->first_start);
	definition->day_format = (DayFormat) format;

	wire_require(definition->key != NIL && list_length(definition->key) <= MAX_KEY_COLUMNS);
	wire_require(format == DAY_FORMAT_COMPACT || format == DAY_FORMAT_ISO ||
				 format == DAY_FORMAT_SLASH);
	wire_require(!DATE_IS_NOBEGIN(definition->first_start));
	wire_require(!definition->instant ||
				 (definition->changed_at != NULL && !definition->end_included));
}

/* Whether zip_define() was given the same arguments. */
bool
zipper_definitions_agree(const ZipperDefinition *a, const ZipperDefinition *b)
{
	return same_text(a->source, b->source) && names_same_set(a->key, b->key) &&
		   same_text(a->day_column, b->day_column) && same_text(a->changed_at, b->changed_at) &&
		   a->snapshots == b->snapshots && a->instant == b->instant &&
		   same_text(a->deleted_column, b->deleted_column) &&
		   names_same_set(a->ignore, b->ignore) && names_same_set(a->overwrite, b->overwrite) &&
		   same_text(a->start_column, b->start_column) && same_text(a->end_column, b->end_column) &&
		   a->end_included == b->end_included && same_text(a->open_end, b->open_end) &&
		   same_text(names_to_sql(a->sequence, ""), names_to_sql(b->sequence, "")) &&
		   names_same_set(a->deleted_values, b->deleted_values) &&
		   names_same_set(a->partial, b->partial) && same_text(a->placeholder, b->placeholder) &&
		   a->max_gap_days == b->max_gap_days && a->first_start == b->first_start;
}

bool
zipper_column_orders_rows(const ZipperDefinition *definition, const char *name)
{
	return same_text(definition->changed_at, name) || names_contain(definition->sequence, name);
}

/* A source column that only says when or what happened: a target need not have it. */
bool
zipper_column_is_marker(const ZipperDefinition *definition, const char *name)
{
	return same_text(definition->deleted_column, name) ||
		   (same_text(definition->day_column, name) && !same_text(definition->changed_at, name));
}

bool
zipper_column_is_ignored(const ZipperDefinition *definition, const char *name)
{
	return names_contain(definition->ignore, name) || zipper_column_is_marker(definition, name) ||
		   zipper_column_orders_rows(definition, name);
}

List *
zipper_filled_columns(const ZipperDefinition *definition)
{
	return list_concat(list_make2(definition->start_column, definition->end_column),
					   definition->carried);
}
