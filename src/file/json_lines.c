/* Parses a line as jsonb, and gives each column the text of its key's value. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"

#include "file/headings.h"
#include "file/json_lines.h"

#define KNOWN_KEYS 1024

typedef enum ValueForm
{
	AS_TEXT, /* as ->> gives it */
	AS_JSON,
	AS_ARRAY
} ValueForm;

typedef struct KnownKey
{
	int length;
	int column;
	char text[NAMEDATALEN];
} KnownKey;

struct JsonMapping
{
	ColumnFinder *finder;
	ValueForm *forms;
	int document;
	KnownKey known[KNOWN_KEYS]; /* by hash: lines repeat their keys, and matching one is slow */
};

JsonMapping *
json_mapping(TupleDesc columns)
{
	JsonMapping *mapping = palloc0(sizeof(JsonMapping));

	mapping->finder = column_finder(columns);
	mapping->forms = palloc0(sizeof(ValueForm) * columns->natts);
	mapping->document = NO_COLUMN;
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		Oid type = column->attisdropped ? InvalidOid : getBaseType(column->atttypid);

		mapping->forms[i] = type == JSONBOID || type == JSONOID ? AS_JSON
							: type_is_array(type)				? AS_ARRAY
																: AS_TEXT;
		if (column->atttypid == JSONBOID && namestrcmp(&column->attname, DOCUMENT_COLUMN) == 0)
			mapping->document = i;
	}
	return mapping;
}

static int
column_of_key(JsonMapping *mapping, const char *key, int length)
{
	KnownKey *known;

	if (length == 0 || length > NAMEDATALEN)
		return column_of_heading(mapping->finder, key, length);
	known = &mapping->known[hash_bytes((const unsigned char *) key, length) % KNOWN_KEYS];
	if (known->length != length || memcmp(known->text, key, length) != 0)
	{
		known->column = column_of_heading(mapping->finder, key, length);
		known->length = length;
		memcpy(known->text, key, length);
	}
	return known->column;
}

static char *value_text(JsonbValue *value, ValueForm form);

static char *
array_text(JsonbContainer *array)
{
	StringInfoData text;

	check_stack_depth();
	initStringInfo(&text);
	appendStringInfoChar(&text, '{');
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
	{
		JsonbValue *element = getIthJsonbValueFromContainer(array, i);
		const char *at = value_text(element, AS_ARRAY);

		if (i > 0)
			appendStringInfoChar(&text, ',');
		if (at == NULL ||
			(element->type == jbvBinary && JsonContainerIsArray(element->val.binary.data)))
		{
			appendStringInfoString(&text, at != NULL ? at : "NULL");
			continue;
		}
		appendStringInfoChar(&text, '"');
		for (; *at != '\0'; at++)
		{
			if (*at == '"' || *at == '\\')
				appendStringInfoChar(&text, '\\');
			appendStringInfoChar(&text, *at);
		}
		appendStringInfoChar(&text, '"');
	}
	appendStringInfoChar(&text, '}');
	return text.data;
}

/* NULL for null. */
static char *
value_text(JsonbValue *value, ValueForm form)
{
	Jsonb *whole;

	if (value->type == jbvNull)
		return NULL;
	if (value->type == jbvString && form != AS_JSON)
		return pnstrdup(value->val.string.val, value->val.string.len);
	if (value->type == jbvNumeric)
		return DatumGetCString(
			DirectFunctionCall1(numeric_out, NumericGetDatum(value->val.numeric)));
	if (value->type == jbvBinary && form == AS_ARRAY &&
		JsonContainerIsArray(value->val.binary.data))
		return array_text(value->val.binary.data);
	whole = JsonbValueToJsonb(value);
	return JsonbToCString(NULL, &whole->root, (int) VARSIZE(whole));
}

static Jsonb *
parse_object(const char *line)
{
	Jsonb *document = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(line)));

	if (!JB_ROOT_IS_OBJECT(document))
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the line is not a JSON object"),
				errhint("JSON Lines has one object on each line, and no array around them."));
	return document;
}

static bool
next_pair(JsonbIterator **pairs, JsonbValue *key, JsonbValue *value)
{
	JsonbIteratorToken token;

	while ((token = JsonbIteratorNext(pairs, key, true)) != WJB_KEY && token != WJB_DONE)
		;
	return token == WJB_KEY && JsonbIteratorNext(pairs, value, true) == WJB_VALUE;
}

List *
json_line_keys(const char *line)
{
	JsonbIterator *pairs = JsonbIteratorInit(&parse_object(line)->root);
	JsonbValue key, value;
	List *keys = NIL;

	while (next_pair(&pairs, &key, &value))
		keys = lappend(keys, pnstrdup(key.val.string.val, key.val.string.len));
	return keys;
}

void
json_line_fill(JsonMapping *mapping, const char *line, RowFiller *filler)
{
	Jsonb *document = parse_object(line);
	JsonbIterator *pairs = JsonbIteratorInit(&document->root);
	JsonbValue key, value;
	bool is_taken = mapping->document != NO_COLUMN;

	if (is_taken)
		filler_set_value(filler, mapping->document, JsonbPGetDatum(document));
	while (next_pair(&pairs, &key, &value))
	{
		int column = column_of_key(mapping, key.val.string.val, key.val.string.len);

		if (column == NO_COLUMN || column == mapping->document)
			continue;
		filler_set_text(filler, column, value_text(&value, mapping->forms[column]));
		is_taken = true;
	}
	if (!is_taken && JB_ROOT_COUNT(document) > 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("none of its keys names a column"),
			errhint("Add a column for a key, or a column \"" DOCUMENT_COLUMN "\" of type jsonb."));
}
