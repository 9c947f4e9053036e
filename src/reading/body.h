/* The queries in a function's body. */
#ifndef WAREHOUSE_READING_BODY_H
#define WAREHOUSE_READING_BODY_H

#include "access/htup.h"
#include "nodes/parsenodes.h"

#include "catalog/definition.h"

typedef struct FunctionBody
{
	List *queries;		 /* a Param numbered after the arguments is a local variable */
	bool is_one_query;	 /* whose rows are the function's result */
	List *opaque;		 /* the relations that its other statements name */
	Bitmapset *assigned; /* the arguments, from 0, that it may give another value */
} FunctionBody;

/* Call it under function_enter(). */
extern FunctionBody function_body(HeapTuple function, FuncExpr *call, const Definition *definition);

#endif
