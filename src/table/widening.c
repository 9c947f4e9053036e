/*
 * Decides which changes of type lose nothing.  PostgreSQL's implicit casts cannot
 * tell: they include bigint to real, and text to varchar(1).
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "table/widening.h"

ColumnType
column_type(Form_pg_attribute column)
{
	ColumnType base = {.typmod = column->atttypmod};

	base.type = getBaseTypeAndTypmod(column->atttypid, &base.typmod);
	return base;
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_string(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

/* The digits after the point.  A typmod has them in its low eleven bits, with a sign. */
static int
scale_of(ColumnType number)
{
	int bits = (number.typmod - VARHDRSZ) & 0x7ff;

	if (is_integer(number.type))
		return 0;
	return number.typmod < 0 ? PG_INT32_MAX : bits < 0x400 ? bits : bits - 0x800;
}

/* For typmods that are a length or a number of digits, and -1 for no limit. */
static bool
limit_holds(int32 from, int32 to)
{
	return to < 0 || (from >= 0 && to >= from);
}

bool
type_widens(ColumnType from, ColumnType to)
{
	if (OidIsValid(get_element_type(from.type)) && OidIsValid(get_element_type(to.type)))
		return type_widens((ColumnType){get_element_type(from.type), from.typmod},
						   (ColumnType){get_element_type(to.type), to.typmod});
	switch (to.type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return is_integer(from.type) && get_typlen(from.type) <= get_typlen(to.type);
		case FLOAT4OID:
			return from.type == FLOAT4OID || from.type == INT2OID;
		case FLOAT8OID:
			return from.type == FLOAT8OID || from.type == FLOAT4OID || from.type == INT2OID ||
				   from.type == INT4OID;
		case NUMERICOID:
			if (from.type == NUMERICOID && scale_of(from) == scale_of(to))
				return limit_holds(from.typmod, to.typmod);
			return (from.type == NUMERICOID || is_integer(from.type)) &&
				   scale_of(from) <= scale_of(to);
		case TEXTOID:
		case VARCHAROID:
			return is_string(from.type) && limit_holds(from.typmod, to.typmod);
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return from.type == DATEOID ||
				   (from.type == to.type && limit_holds(from.typmod, to.typmod));
		case BPCHAROID:
		case VARBITOID:
		case TIMEOID:
		case TIMETZOID:
			return from.type == to.type && limit_holds(from.typmod, to.typmod);
		default:
			return from.type == to.type && (to.typmod < 0 || from.typmod == to.typmod);
	}
}
