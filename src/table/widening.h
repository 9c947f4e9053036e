/* Which changes of type lose nothing. */
#ifndef WAREHOUSE_WIDENING_H
#define WAREHOUSE_WIDENING_H

#include "catalog/pg_attribute.h"

/* A column's type with its length or precision, and without any domain. */
typedef struct ColumnType
{
	Oid type;
	int32 typmod;
} ColumnType;

extern ColumnType column_type(Form_pg_attribute column);

/* Whether the cast never rounds or cuts a value.  It may refuse one that is too large. */
extern bool type_widens(ColumnType from, ColumnType to);

#endif
