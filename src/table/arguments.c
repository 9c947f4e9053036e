/* Fetches the arguments of SQL functions that are not strict, and builds their results. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "day/day.h"
#include "table/arguments.h"
#include "table/extension.h"

/* An older declaration of the function may pass fewer arguments. */
static bool
is_null(FunctionCallInfo fcinfo, int number)
{
	require_current_version();
	Assert(number < PG_NARGS());
	return PG_ARGISNULL(number);
}

Datum
argument_require(FunctionCallInfo fcinfo, int number, const char *name)
{
	if (is_null(fcinfo, number))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("\"%s\" must not be NULL", name));
	return PG_GETARG_DATUM(number);
}

char *
argument_text(FunctionCallInfo fcinfo, int number)
{
	return is_null(fcinfo, number) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(number));
}

char *
argument_require_text(FunctionCallInfo fcinfo, int number, const char *name)
{
	return TextDatumGetCString(argument_require(fcinfo, number, name));
}

DateADT
argument_day(FunctionCallInfo fcinfo, int number, const char *name, DateADT otherwise)
{
	if (is_null(fcinfo, number))
		return otherwise;
	day_require_valid(PG_GETARG_DATEADT(number), name);
	return PG_GETARG_DATEADT(number);
}

/* NULL is an empty list. */
List *
argument_names(FunctionCallInfo fcinfo, int number, const char *name)
{
	return is_null(fcinfo, number) ? NIL : names_from_array(PG_GETARG_DATUM(number), name);
}

/* The result of a function with OUT parameters. */
Datum
result_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	TupleDesc columns;

	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls));
}

/* For a function that has called InitMaterializedSRF(). */
void
result_put_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

List *
names_of_columns(TupleDesc columns)
{
	List *names = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		if (!TupleDescAttr(columns, i)->attisdropped)
			names = lappend(names, pstrdup(NameStr(TupleDescAttr(columns, i)->attname)));
	}
	return names;
}

List *
names_union(List *a, List *b)
{
	List *names = list_copy(a);
	ListCell *cell;

	foreach (cell, b)
	{
		if (!names_contain(names, lfirst(cell)))
			names = lappend(names, lfirst(cell));
	}
	return names;
}

/* For list_sort(). */
int
names_compare(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

List *
names_from_array(Datum array, const char *what)
{
	List *names = NIL;
	Datum *elements;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements,
					  &nulls, &count);
	if (count > MaxHeapAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"%s\" has more than %d names", what, MaxHeapAttributeNumber));
	for (int i = 0; i < count; i++)
	{
		char *name;

		if (nulls[i])
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("\"%s\" must not contain NULL", what));
		name = TextDatumGetCString(elements[i]);
		if (names_contain(names, name))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"%s\" names \"%s\" twice", what, name));
		names = lappend(names, name);
	}
	return names;
}

Datum
names_to_array(List *names)
{
	Datum *elements = palloc(sizeof(Datum) * list_length(names));
	ListCell *cell;

	foreach (cell, names)
		elements[foreach_current_index(cell)] = CStringGetTextDatum(lfirst(cell));
	return PointerGetDatum(
		construct_array(elements, list_length(names), TEXTOID, -1, false, TYPALIGN_INT));
}

bool
names_contain(List *names, const char *name)
{
	ListCell *cell;

	foreach (cell, names)
	{
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	}
	return false;
}

bool
names_same_set(List *a, List *b)
{
	ListCell *cell;

	foreach (cell, a)
	{
		if (!names_contain(b, lfirst(cell)))
			return false;
	}
	return list_length(a) == list_length(b);
}

/* Quoted and separated by commas, each after the prefix: "t." or "". */
char *
names_to_sql(List *names, const char *prefix)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (cell, names)
		appendStringInfo(&sql, "%s%s%s", sql.len > 0 ? ", " : "", prefix,
						 quote_identifier(lfirst(cell)));
	return sql.data;
}

char *
join_with_commas(List *parts)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (cell, parts)
		appendStringInfo(&sql, "%s%s", sql.len > 0 ? ", " : "", (char *) lfirst(cell));
	return sql.data;
}

/* Either may be NULL. */
bool
same_text(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}
