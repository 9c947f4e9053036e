/* Reads and writes the definitions of topics. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "catalog/access.h"
#include "table/arguments.h"
#include "topic/topic.h"

#define LONGEST_WINDOW 36600

enum
{
	COLUMN_TARGET,
	COLUMN_PRIVATE_TABLE,
	COLUMN_SOURCE,
	COLUMN_DAY_COLUMN,
	COLUMN_KEY,
	COLUMN_MEASURES,
	COLUMN_WINDOWS,
	COLUMN_LATEST,
	COLUMN_AS_OF,
	COLUMN_UNFILLED,
	COLUMN_NEW_SOURCE,
	COLUMN_BASE_DAY,
	COLUMN_RECOVERED_THROUGH,
	COLUMN_KEPT_DAY,
	COLUMN_KEPT_UNTIL,
	COLUMN_KEPT_CAUSE
};

/* Ascending, and each once. */
List *
windows_from_array(Datum array)
{
	ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(array), 0, NULL);
	List *windows = NIL;
	Datum days;
	bool isnull;

	while (array_iterate(iterator, &days, &isnull))
	{
		if (isnull)
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("\"windows\" must not contain NULL"));
		if (DatumGetInt32(days) < 1 || DatumGetInt32(days) > LONGEST_WINDOW)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("a window of %d days is out of range", DatumGetInt32(days)),
					errhint("A window has from 1 to %d days.", LONGEST_WINDOW));
		windows = list_append_unique_int(windows, DatumGetInt32(days));
		if (list_length(windows) > MaxHeapAttributeNumber)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("\"windows\" has more than %d lengths", MaxHeapAttributeNumber));
	}
	list_sort(windows, list_int_cmp);
	return windows;
}

static Datum
windows_to_array(List *windows)
{
	Datum *days = palloc(sizeof(Datum) * list_length(windows));

	for (int i = 0; i < list_length(windows); i++)
		days[i] = Int32GetDatum(list_nth_int(windows, i));
	return PointerGetDatum(
		construct_array(days, list_length(windows), INT4OID, sizeof(int32), true, TYPALIGN_INT));
}

static DateADT
get_day(const CatalogRow *row, int column)
{
	return row->nulls[column] ? DATEVAL_NOBEGIN : DatumGetDateADT(row->values[column]);
}

static void
set_day(CatalogRow *row, int column, DateADT day)
{
	row->values[column] = DateADTGetDatum(day);
	row->nulls[column] = DATE_IS_NOBEGIN(day);
}

bool
topic_find(Oid target, Topic *topic)
{
	CatalogRow row;

	if (!catalog_find("topics", target, &row))
		return false;
	*topic = (Topic){
		.target = target,
		.sums = DatumGetObjectId(row.values[COLUMN_PRIVATE_TABLE]),
		.source = catalog_get_text(&row, COLUMN_SOURCE),
		.day_column = catalog_get_text(&row, COLUMN_DAY_COLUMN),
		.key = names_from_array(row.values[COLUMN_KEY], "key"),
		.measures = names_from_array(row.values[COLUMN_MEASURES], "measures"),
		.windows = windows_from_array(row.values[COLUMN_WINDOWS]),
		.latest = names_from_array(row.values[COLUMN_LATEST], "latest"),
		.as_of = get_day(&row, COLUMN_AS_OF),
		.base_day = get_day(&row, COLUMN_BASE_DAY),
		.recovered_through = get_day(&row, COLUMN_RECOVERED_THROUGH),
		.shortfall = {catalog_get_text(&row, COLUMN_KEPT_CAUSE), get_day(&row, COLUMN_KEPT_DAY),
					  get_day(&row, COLUMN_KEPT_UNTIL)},
		.has_base = !row.nulls[COLUMN_BASE_DAY] || row.nulls[COLUMN_AS_OF],
		.unfilled = names_from_array(row.values[COLUMN_UNFILLED], "unfilled"),
		.reads_anew = DatumGetBool(row.values[COLUMN_NEW_SOURCE]),
	};
	return true;
}

void
topic_require(Oid target, Definition *definition, Topic *topic)
{
	definition_require(target, "topic", "topic_define", definition);
	if (!topic_find(target, topic))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the definition of topic \"%s\" is missing", get_rel_name(target)),
				errhint("Call topic_define again."));
}

void
topic_store(const Topic *topic)
{
	Shortfall shortfall = topic->shortfall.cause
							  ? topic->shortfall
							  : (Shortfall){NULL, DATEVAL_NOBEGIN, DATEVAL_NOBEGIN};
	CatalogRow row = {
		.values[COLUMN_TARGET] = ObjectIdGetDatum(topic->target),
		.values[COLUMN_PRIVATE_TABLE] = ObjectIdGetDatum(topic->sums),
		.values[COLUMN_KEY] = names_to_array(topic->key),
		.values[COLUMN_MEASURES] = names_to_array(topic->measures),
		.values[COLUMN_WINDOWS] = windows_to_array(topic->windows),
		.values[COLUMN_LATEST] = names_to_array(topic->latest),
		.values[COLUMN_BASE_DAY] = DateADTGetDatum(topic->base_day),
		.nulls[COLUMN_BASE_DAY] = !topic->has_base,
		.values[COLUMN_UNFILLED] = names_to_array(topic->unfilled),
		.values[COLUMN_NEW_SOURCE] = BoolGetDatum(topic->reads_anew),
	};

	catalog_set_text(&row, COLUMN_SOURCE, topic->source);
	catalog_set_text(&row, COLUMN_DAY_COLUMN, topic->day_column);
	set_day(&row, COLUMN_AS_OF, topic->as_of);
	set_day(&row, COLUMN_RECOVERED_THROUGH, topic->recovered_through);
	set_day(&row, COLUMN_KEPT_DAY, shortfall.day);
	set_day(&row, COLUMN_KEPT_UNTIL, shortfall.until);
	catalog_set_text(&row, COLUMN_KEPT_CAUSE, shortfall.cause);
	catalog_store("topics", &row);
}

/* What a shard needs to know. */
void
wire_topic(Wire *wire, Topic *topic)
{
	wire_text(wire, &topic->source);
	wire_text(wire, &topic->day_column);
	wire_names(wire, &topic->key);
	wire_names(wire, &topic->measures);
	wire_integers(wire, &topic->windows);
	wire_names(wire, &topic->latest);
	wire_day(wire, &topic->recovered_through);
	topic->windows = windows_from_array(windows_to_array(topic->windows));
	wire_require(topic->key != NIL);
}

List *
topic_source_columns(const Topic *topic)
{
	List *names = lappend(list_copy(topic->key), topic->day_column);

	return list_concat(list_concat(names, topic->measures), topic->latest);
}

int
topic_longest_window(const Topic *topic)
{
	return topic->windows != NIL ? llast_int(topic->windows) : 0;
}
