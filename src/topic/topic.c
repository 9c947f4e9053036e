/* Reads and writes the definitions of topics. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/array.h"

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
	COLUMN_NEW_SOURCE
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
		.as_of =
			row.nulls[COLUMN_AS_OF] ? DATEVAL_NOBEGIN : DatumGetDateADT(row.values[COLUMN_AS_OF]),
		.unfilled = names_from_array(row.values[COLUMN_UNFILLED], "unfilled"),
		.new_source = DatumGetBool(row.values[COLUMN_NEW_SOURCE]),
	};
	return true;
}

void
topic_store(const Topic *topic)
{
	CatalogRow row = {
		.values[COLUMN_TARGET] = ObjectIdGetDatum(topic->target),
		.values[COLUMN_PRIVATE_TABLE] = ObjectIdGetDatum(topic->sums),
		.values[COLUMN_KEY] = names_to_array(topic->key),
		.values[COLUMN_MEASURES] = names_to_array(topic->measures),
		.values[COLUMN_WINDOWS] = windows_to_array(topic->windows),
		.values[COLUMN_LATEST] = names_to_array(topic->latest),
		.values[COLUMN_AS_OF] = DateADTGetDatum(topic->as_of),
		.nulls[COLUMN_AS_OF] = DATE_IS_NOBEGIN(topic->as_of),
		.values[COLUMN_UNFILLED] = names_to_array(topic->unfilled),
		.values[COLUMN_NEW_SOURCE] = BoolGetDatum(topic->new_source),
	};

	catalog_set_text(&row, COLUMN_SOURCE, topic->source);
	catalog_set_text(&row, COLUMN_DAY_COLUMN, topic->day_column);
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
	topic->windows = windows_from_array(windows_to_array(topic->windows));
	wire_require(topic->key != NIL);
}

/* Even with no window the newest day is kept, since every merge reads it again. */
DateADT
topic_first_kept_day(const Topic *topic, DateADT as_of)
{
	return topic->windows != NIL ? as_of - llast_int(topic->windows) + 1 : as_of;
}
