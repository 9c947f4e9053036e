/* Resolves a zipper's columns, and compares rows by them. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "table/arguments.h"
#include "table/relation.h"
#include "zipper/zipper.h"

ZipperColumn
zipper_column(char *name, Form_pg_attribute attribute)
{
	TypeCacheEntry *type = lookup_type_cache(attribute->atttypid, TYPECACHE_EQ_OPR_FINFO);

	return (ZipperColumn){name, attribute, OidIsValid(type->eq_opr) ? &type->eq_opr_finfo : NULL};
}

static void
add_parse_context(void *message)
{
	errcontext("%s", (char *) message);
}

/* Reads one of zip_define's parameters as a value of the column's type. */
Datum
column_parse(const ZipperColumn *column, char *text, const char *parameter)
{
	ErrorContextCallback context = {
		error_context_stack, add_parse_context,
		psprintf("reading \"%s\" as a value of column \"%s\"", parameter, column->name)};
	Oid input, input_parameter;
	Datum value;

	getTypeInputInfo(getBaseType(column->attribute->atttypid), &input, &input_parameter);
	error_context_stack = &context;
	value = OidInputFunctionCall(input, text, input_parameter, -1);
	error_context_stack = context.previous;
	return value;
}

static void
add_column(Zipper *zipper, char *name)
{
	char *placeholder = zipper->definition->placeholder;
	ZipperColumn *column = &zipper->columns[zipper->column_count++];

	*column = zipper_column(name, column_require(zipper->table, name));
	if (!names_contain(zipper->definition->partial, name))
		return;
	column->is_partial = zipper->has_partial_columns = true;
	column->placeholder.isnull = placeholder == NULL;
	if (placeholder != NULL)
		column->placeholder.value = column_parse(column, placeholder, "placeholder");
}

static void
add_key_column(Zipper *zipper, char *name)
{
	SortSupport order = &zipper->key_order[zipper->column_count];
	Form_pg_attribute column = column_require(zipper->table, name);
	Oid collation = column->attcollation;

	/* Sorting only has to bring equal keys together, and bytes compare fastest. */
	if (OidIsValid(collation) && get_collation_isdeterministic(collation))
		collation = C_COLLATION_OID;
	sort_support_for(order, column->atttypid, collation);
	if (order->comparator == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("key column \"%s\" of \"%s\" has type %s, which has no order", name,
					   zipper->name, format_type_be(column->atttypid)),
				errhint("Use a type that a primary key can have."));
	add_column(zipper, name);
}

Zipper *
zipper_open(Relation table, ZipperDefinition *definition)
{
	Zipper *zipper = palloc0(sizeof(Zipper));
	ListCell *cell;

	zipper->definition = definition;
	zipper->table = table;
	zipper->name = pstrdup(RelationGetRelationName(table));
	periods_init(&zipper->periods, table, definition);
	zipper->columns = palloc(sizeof(ZipperColumn) *
							 (list_length(definition->key) + list_length(definition->carried)));
	zipper->key_order = palloc0(sizeof(SortSupportData) * list_length(definition->key));
	foreach (cell, definition->key)
		add_key_column(zipper, lfirst(cell));
	zipper->key_end = zipper->compared_end = zipper->overwritten_end = zipper->column_count;
	return zipper;
}

static int
add_columns_that_are(Zipper *zipper, bool overwritten, bool ignored)
{
	ZipperDefinition *definition = zipper->definition;
	ListCell *cell;

	foreach (cell, definition->carried)
	{
		char *name = lfirst(cell);

		if (!names_contain(definition->key, name) &&
			names_contain(definition->overwrite, name) == overwritten &&
			zipper_column_is_ignored(definition, name) == ignored)
			add_column(zipper, name);
	}
	return zipper->column_count;
}

void
zipper_add_columns(Zipper *zipper)
{
	zipper->compared_end = add_columns_that_are(zipper, false, false);
	zipper->overwritten_end = add_columns_that_are(zipper, true, false);
	zipper->in_order = positions_in_order(add_columns_that_are(zipper, false, true));
}

int *
positions_in_order(int count)
{
	int *positions = palloc(sizeof(int) * count);

	for (int i = 0; i < count; i++)
		positions[i] = i;
	return positions;
}

/* The copy outlives the slot's contents. */
Row
row_copy_from_slot(TupleTableSlot *slot, const TupleCodec *codec, const int *positions)
{
	int count = slot->tts_tupleDescriptor->natts;
	Datum *values = palloc((sizeof(Datum) + sizeof(bool)) * count);
	Row row = {values, (bool *) (values + count), positions};

	tuple_deform(codec, ExecCopySlotHeapTuple(slot), count, row.values, row.nulls);
	return row;
}

bool
values_agree(const ZipperColumn *column, Datum a, Datum b)
{
	Form_pg_attribute attribute = column->attribute;

	if (a == b)
		return true;
	if (column->equal == NULL)
		return datum_image_eq(a, b, attribute->attbyval, attribute->attlen);
	return DatumGetBool(FunctionCall2Coll(column->equal, attribute->attcollation, a, b));
}

/* IS NOT DISTINCT FROM, over the columns from first up to end. */
bool
rows_agree(const Zipper *zipper, const Row *a, const Row *b, int first, int end)
{
	for (int i = first; i < end; i++)
	{
		if (row_is_null(a, i) != row_is_null(b, i) ||
			(!row_is_null(a, i) &&
			 !values_agree(&zipper->columns[i], row_value(a, i), row_value(b, i))))
			return false;
	}
	return true;
}

Row *
row_of_nulls(const Zipper *zipper)
{
	int count = zipper->column_count;
	Row *row = palloc(sizeof(Row));

	*row =
		(Row){palloc(sizeof(Datum) * count), memset(palloc(count), true, count), zipper->in_order};
	return row;
}

static void
copy_value(const Zipper *zipper, Row *to, const Row *from, int column)
{
	Form_pg_attribute attribute = zipper->columns[column].attribute;

	row_is_null(to, column) = row_is_null(from, column);
	if (!row_is_null(from, column))
		row_value(to, column) =
			datumCopy(row_value(from, column), attribute->attbyval, attribute->attlen);
}

/* With all its values, in the current memory context. */
Row *
row_copy(const Zipper *zipper, const Row *row)
{
	Row *copy = row_of_nulls(zipper);

	for (int i = 0; i < zipper->column_count; i++)
		copy_value(zipper, copy, row, i);
	return copy;
}

bool
row_has_placeholder(const Zipper *zipper, const Row *row, int column)
{
	const ZipperColumn *partial = &zipper->columns[column];

	if (!partial->is_partial || row_is_null(row, column) != partial->placeholder.isnull)
		return false;
	return row_is_null(row, column) ||
		   values_agree(partial, row_value(row, column), partial->placeholder.value);
}

/* With no row before, they become NULL.  The values last as long as the row does. */
void
row_fill_placeholders(const Zipper *zipper, Row *row, const Row *before)
{
	MemoryContext previous;

	if (!zipper->has_partial_columns)
		return;
	previous = MemoryContextSwitchTo(GetMemoryChunkContext(row->values));
	for (int i = zipper->key_end; i < zipper->column_count; i++)
	{
		if (!row_has_placeholder(zipper, row, i))
			continue;
		if (before != NULL)
			copy_value(zipper, row, before, i);
		else
			row_is_null(row, i) = true;
	}
	MemoryContextSwitchTo(previous);
}

int
key_compare(const Zipper *zipper, const Row *a, const Row *b)
{
	for (int i = 0; i < zipper->key_end; i++)
	{
		int order = ApplySortComparator(row_value(a, i), row_is_null(a, i), row_value(b, i),
										row_is_null(b, i), &zipper->key_order[i]);

		if (order != 0)
			return order;
	}
	return 0;
}

/* Equal keys get equal hashes.  Columns whose type has no hash function add nothing. */
uint64
key_hash(const Zipper *zipper, const Row *row)
{
	uint64 hash = 0;

	for (int i = 0; i < zipper->key_end; i++)
	{
		Form_pg_attribute attribute = zipper->columns[i].attribute;
		TypeCacheEntry *type = lookup_type_cache(attribute->atttypid, TYPECACHE_HASH_PROC_FINFO);

		if (OidIsValid(type->hash_proc) && !row_is_null(row, i))
			hash = hash_combine64(hash, DatumGetUInt32(FunctionCall1Coll(&type->hash_proc_finfo,
																		 attribute->attcollation,
																		 row_value(row, i))));
	}
	return hash;
}

const char *
key_null_column(const Zipper *zipper, const Row *row)
{
	for (int i = 0; i < zipper->key_end; i++)
	{
		if (row_is_null(row, i))
			return zipper->columns[i].name;
	}
	return NULL;
}

char *
key_values_text(const Zipper *zipper, const Row *row)
{
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < zipper->key_end; i++)
	{
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(zipper->columns[i].attribute->atttypid, &output, &is_varlena);
		appendStringInfo(&text, "%s%s", i > 0 ? ", " : "",
						 row_is_null(row, i) ? "null"
											 : OidOutputFunctionCall(output, row_value(row, i)));
	}
	return text.data;
}

/* As PostgreSQL shows a key in its own errors. */
char *
key_text(const Zipper *zipper, const Row *row)
{
	return psprintf("(%s)=(%s)", names_to_sql(zipper->definition->key, ""),
					key_values_text(zipper, row));
}

/* Sorts rows of the given layout as key_compare() orders them. */
KeySort *
zipper_sort_begin(const Zipper *zipper, TupleDesc columns, const int *positions, int kilobytes)
{
	return key_sort_begin(columns, zipper->key_end, positions, zipper->key_order, kilobytes);
}

/* Kilobytes for one of the things that share maintenance_work_mem. */
int
memory_share(double fraction)
{
	return Max((int) (maintenance_work_mem * fraction), 64);
}
