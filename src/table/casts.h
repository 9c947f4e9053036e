/* Converting values to the types of a table's columns, as INSERT does. */
#ifndef WAREHOUSE_CASTS_H
#define WAREHOUSE_CASTS_H

#include "nodes/execnodes.h"

extern Expr *assignment_cast(Expr *value, Relation table, Form_pg_attribute column);
extern Expr *column_default(Relation table, Form_pg_attribute column);

static inline bool
needs_cast(Form_pg_attribute from, Form_pg_attribute to)
{
	return from->atttypid != to->atttypid ||
		   (to->atttypmod >= 0 && from->atttypmod != to->atttypmod);
}

typedef struct RowCasts
{
	TupleDesc columns;	/* of a row that has been cast */
	bool parallel_safe; /* no cast runs a user's function */

	ExprState **casts;	 /* NULL where a column has the right type */
	TupleTableSlot *row; /* NULL if all have */
	ExprContext *context;
} RowCasts;

/* "to" has a column of the table for each of "from", or NULL for one that stays as it is. */
extern RowCasts *row_casts_make(TupleDesc from, Relation table, const Form_pg_attribute *to);

/* The result may be the row itself.  New values are in the current memory context. */
extern TupleTableSlot *row_cast(RowCasts *casts, TupleTableSlot *row);

#endif
