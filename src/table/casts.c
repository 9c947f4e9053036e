/* Converts values to the types of a table's columns, as INSERT does. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "table/casts.h"

/* Converts a value as INSERT does. */
Expr *
assignment_cast(Expr *value, Relation table, Form_pg_attribute column)
{
	Oid type = exprType((Node *) value);
	Node *cast =
		coerce_to_target_type(NULL, (Node *) value, type, column->atttypid, column->atttypmod,
							  COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (cast == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of \"%s\" has type %s, but its values have type %s",
					   NameStr(column->attname), RelationGetRelationName(table),
					   format_type_be(column->atttypid), format_type_be(type)),
				errhint("Cast the values, or change the column's type."));
	assign_expr_collations(NULL, cast);
	return expression_planner((Expr *) cast);
}

/* What INSERT gives a column that it omits.  Even a NULL is cast, since a domain may refuse it. */
Expr *
column_default(Relation table, Form_pg_attribute column)
{
	Node *value = build_column_default(table, column->attnum);

	if (value == NULL)
		return assignment_cast((Expr *) makeNullConst(UNKNOWNOID, -1, InvalidOid), table, column);
	return expression_planner((Expr *) value);
}

RowCasts *
row_casts_make(TupleDesc from, Relation table, const Form_pg_attribute *to)
{
	RowCasts *casts = palloc0(sizeof(RowCasts));

	casts->columns = CreateTupleDescCopy(from);
	casts->parallel_safe = true;
	casts->casts = palloc0(sizeof(ExprState *) * from->natts);
	for (int i = 0; i < from->natts; i++)
	{
		Form_pg_attribute given = TupleDescAttr(from, i);
		AttrNumber number = (AttrNumber) (i + 1);
		Var *value;

		if (to[i] == NULL || !needs_cast(given, to[i]))
			continue;
		value = makeVar(1, number, given->atttypid, given->atttypmod, given->attcollation, 0);
		casts->casts[i] = ExecInitExpr(assignment_cast((Expr *) value, table, to[i]), NULL);
		casts->parallel_safe &= Max(given->atttypid, to[i]->atttypid) < FirstNormalObjectId;
		TupleDescInitEntry(casts->columns, number, NameStr(given->attname), to[i]->atttypid,
						   to[i]->atttypmod, 0);
		TupleDescInitEntryCollation(casts->columns, number, to[i]->attcollation);
		if (casts->row == NULL)
		{
			casts->row = MakeSingleTupleTableSlot(casts->columns, &TTSOpsVirtual);
			casts->context = CreateStandaloneExprContext();
		}
	}
	return casts;
}

/* PostgreSQL's own errors name only the type. */
static void
describe_failed_cast(void *name)
{
	errcontext("casting the source's %s to the type in the target", quote_identifier(name));
}

TupleTableSlot *
row_cast(RowCasts *casts, TupleTableSlot *row)
{
	ErrorContextCallback context = {error_context_stack, describe_failed_cast};
	TupleTableSlot *result = casts->row;

	slot_getallattrs(row);
	if (result == NULL)
		return row;
	ExecClearTuple(result);
	casts->context->ecxt_scantuple = row;
	error_context_stack = &context;
	for (int i = 0; i < casts->columns->natts; i++)
	{
		result->tts_values[i] = row->tts_values[i];
		result->tts_isnull[i] = row->tts_isnull[i];
		if (casts->casts[i] == NULL)
			continue;
		context.arg = NameStr(TupleDescAttr(casts->columns, i)->attname);
		result->tts_values[i] =
			ExecEvalExpr(casts->casts[i], casts->context, &result->tts_isnull[i]);
	}
	error_context_stack = context.previous;
	return ExecStoreVirtualTuple(result);
}
