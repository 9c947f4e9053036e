/* Keeps warehouse_catalog.models. */
#include "postgres.h"

#include "catalog/access.h"
#include "pipeline/model.h"
#include "table/arguments.h"

enum
{
	COLUMN_TARGET,
	COLUMN_QUERY,
	COLUMN_KIND,
	COLUMN_DAY_COLUMN,
	COLUMN_KEY,
	COLUMN_PERIOD,
	COLUMN_LOOKBACK_DAYS,
	COLUMN_READS_DAYS,
	COLUMN_FIRST_DAY,
	COLUMN_FOLLOWS,
	COLUMN_DELETED_COLUMN,
	COLUMN_DELETED_VALUES
};

static const char *const kind_names[] = {
	[MODEL_DAILY] = "daily", [MODEL_TABLE] = "table", [MODEL_UPSERT] = "upsert"};

ModelKind
model_kind_parse(const char *name)
{
	for (ModelKind kind = MODEL_DAILY; kind <= MODEL_UPSERT; kind++)
	{
		if (pg_strcasecmp(name, kind_names[kind]) == 0)
			return kind;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" is not a kind of model", name),
			errhint("Use 'daily', 'table' or 'upsert'."));
}

/* What the table's rows depend on for their meaning, if that differs. */
const char *
model_changed_shape(const Model *old, const Model *new)
{
	if (old->kind != new->kind)
		return "kind";
	if (!same_text(old->day_column, new->day_column))
		return "day column";
	if (new->kind == MODEL_UPSERT && !names_same_set(old->key, new->key))
		return "key";
	return NULL;
}

bool
model_equals(const Model *old, const Model *new)
{
	return model_changed_shape(old, new) == NULL && same_text(old->query, new->query) &&
		   names_same_set(old->key, new->key) && same_text(old->period, new->period) &&
		   old->lookback_days == new->lookback_days && old->reads_days == new->reads_days &&
		   old->first_day == new->first_day &&names_same_set(old->follows, new->follows) &&
		   same_text(old->deleted_column, new->deleted_column) &&
		   names_same_set(old->deleted_values, new->deleted_values);
}

/* With no days yet. */
UpsertOrder
model_upsert_order(const Model *model, pg_tz *zone)
{
	return (UpsertOrder){
		model->target,		   model->query,		  model->key, model->day_column,
		model->deleted_column, model->deleted_values, zone,		  .built = NO_DAYS};
}

Model *
model_find(Oid target)
{
	CatalogRow row;
	Model *model;

	if (!catalog_find("models", target, &row))
		return NULL;
	model = palloc(sizeof(Model));
	*model = (Model){
		.target = target,
		.query = catalog_get_text(&row, COLUMN_QUERY),
		.kind = model_kind_parse(catalog_get_text(&row, COLUMN_KIND)),
		.day_column = catalog_get_text(&row, COLUMN_DAY_COLUMN),
		.key = names_from_array(row.values[COLUMN_KEY], "key"),
		.period = catalog_get_text(&row, COLUMN_PERIOD),
		.lookback_days = DatumGetInt32(row.values[COLUMN_LOOKBACK_DAYS]),
		.reads_days = row.nulls[COLUMN_READS_DAYS] ? READS_DAYS_FROM_QUERY
												   : DatumGetInt32(row.values[COLUMN_READS_DAYS]),
		.first_day = row.nulls[COLUMN_FIRST_DAY] ? DATEVAL_NOBEGIN
												 : DatumGetDateADT(row.values[COLUMN_FIRST_DAY]),
		.since = DATEVAL_NOBEGIN,
		.follows = names_from_array(row.values[COLUMN_FOLLOWS], "follows"),
		.deleted_column = catalog_get_text(&row, COLUMN_DELETED_COLUMN),
		.deleted_values = names_from_array(row.values[COLUMN_DELETED_VALUES], "deleted_values"),
	};
	return model;
}

void
model_store(const Model *model)
{
	CatalogRow row = {
		.values[COLUMN_TARGET] = ObjectIdGetDatum(model->target),
		.values[COLUMN_KEY] = names_to_array(model->key),
		.values[COLUMN_LOOKBACK_DAYS] = Int32GetDatum(model->lookback_days),
		.values[COLUMN_READS_DAYS] = Int32GetDatum(model->reads_days),
		.nulls[COLUMN_READS_DAYS] = model->reads_days == READS_DAYS_FROM_QUERY,
		.values[COLUMN_FIRST_DAY] = DateADTGetDatum(model->first_day),
		.nulls[COLUMN_FIRST_DAY] = model->first_day == DATEVAL_NOBEGIN,
		.values[COLUMN_FOLLOWS] = names_to_array(model->follows),
		.values[COLUMN_DELETED_VALUES] = names_to_array(model->deleted_values),
	};

	catalog_set_text(&row, COLUMN_QUERY, model->query);
	catalog_set_text(&row, COLUMN_KIND, kind_names[model->kind]);
	catalog_set_text(&row, COLUMN_DAY_COLUMN, model->day_column);
	catalog_set_text(&row, COLUMN_PERIOD, model->period);
	catalog_set_text(&row, COLUMN_DELETED_COLUMN, model->deleted_column);
	catalog_store("models", &row);
}
