/* Values of any type as value::text gives them. */
#ifndef WAREHOUSE_TEXT_CAST_H
#define WAREHOUSE_TEXT_CAST_H

#include "executor/executor.h"

typedef struct TextCast
{
	ExprState *expression; /* NULL if the values are text already */
	ExprContext *context;
} TextCast;

extern TextCast text_cast_from(Oid type);

/* The value is not NULL, but a cast that a user wrote may make it so. */
static inline Datum
cast_to_text(const TextCast *cast, Datum value, bool *isnull)
{
	*isnull = false;
	if (cast->expression == NULL)
		return value;
	cast->context->caseValue_datum = value;
	cast->context->caseValue_isNull = false;
	return ExecEvalExpr(cast->expression, cast->context, isnull);
}

#endif
