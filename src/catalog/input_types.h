/* Keeping the columns of a node as wide as those of its source or query. */
#ifndef WAREHOUSE_INPUT_TYPES_H
#define WAREHOUSE_INPUT_TYPES_H

#include "access/tupdesc.h"

typedef enum Occasion
{
	AT_FIRST_DEFINITION,
	AT_REDEFINITION,
	AT_BUILD
} Occasion;

/*
 * Columns are matched by name, and those that the table lacks are passed over.
 * The caller may write the table, and does not have it open: it may be altered.
 */
extern void input_types_follow(Oid target, TupleDesc input, Occasion occasion);

#endif
