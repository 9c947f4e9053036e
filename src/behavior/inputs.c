/* Reading the arguments that the behavior functions have in common. */
#include "postgres.h"

#include "common/int.h"
#include "nodes/execnodes.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"

#include "behavior/inputs.h"

/* Where a state may live.  Outside an aggregate, the first argument could be anything. */
MemoryContext
aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("this function can only be called as part of an aggregate"));
	return context;
}

/* What the query has for a transition function's argument, or NULL if that is not known. */
static Node *
argument_expression(FunctionCallInfo fcinfo, int arg)
{
	Aggref *aggref = AggGetAggref(fcinfo);

	if (fcinfo->context != NULL && IsA(fcinfo->context, CustomScanState))
		return list_nth(castNode(FuncExpr, fcinfo->flinfo->fn_expr)->args, arg);

	/* Another aggregate may be calling ours, with arguments of its own. */
	if (aggref == NULL || DO_AGGSPLIT_COMBINE(aggref->aggsplit) ||
		list_length(aggref->args) != PG_NARGS() - 1)
		return NULL;
	return (Node *) list_nth_node(TargetEntry, aggref->args, arg - 1)->expr;
}

/* Whether a transition function's argument is known to be the same in every row of the query. */
bool
argument_is_constant(FunctionCallInfo fcinfo, int arg)
{
	Node *expr = argument_expression(fcinfo, arg);

	return expr != NULL &&
		   (IsA(expr, Const) || (IsA(expr, Param) && ((Param *) expr)->paramkind == PARAM_EXTERN));
}

/*
 * The call's collation is that of all its arguments together, so one that ignores the case of a
 * segment would also merge users.  A window function cannot tell which call it serves, and must
 * do with it.
 */
TokenType
argument_token_type(FunctionCallInfo fcinfo, int arg, const char *name)
{
	Node *expr = argument_expression(fcinfo, arg);
	TokenType type = {get_fn_expr_argtype(fcinfo->flinfo, arg),
					  expr != NULL ? exprCollation(expr) : PG_GET_COLLATION()};

	if (!has_tokens(type.oid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("values of \"%s\" of type %s cannot be told apart", name,
					   format_type_be(type.oid)),
				errdetail("The type has no default hash operator class."),
				errhint("Cast \"%s\" to text.", name));
	return type;
}

void
require_constant(bool same, const char *name)
{
	if (!same)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" must be the same for all rows of a group", name),
				errhint("Pass a constant, or add the expression to GROUP BY."));
}

/* The result of a transition or combine function that has nothing to add. */
Datum
unchanged_state(FunctionCallInfo fcinfo)
{
	fcinfo->isnull = PG_ARGISNULL(0);
	return PG_GETARG_DATUM(0);
}

void
refuse_infinity(void)
{
	ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			errmsg("the time or day of an event cannot be infinite"),
			errhint("Leave such rows out with isfinite()."));
}

static void
require_not_negative(int64 value, const char *name)
{
	if (value < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" cannot be negative", name), errhint("Pass NULL for no limit."));
}

/* A window or a gap in the unit of the time type.  One too long to express has no limit. */
uint64
read_duration(NullableDatum duration, Oid time_type, const char *name)
{
	if (duration.isnull)
		return NO_LIMIT;
	if (time_type == INT8OID)
	{
		require_not_negative(DatumGetInt64(duration.value), name);
		return DatumGetInt64(duration.value);
	}

	const Interval *interval = DatumGetIntervalP(duration.value);
	int64 days = interval->day + interval->time / USECS_PER_DAY;
	int64 rest = interval->time % USECS_PER_DAY;
	uint64 total;

	if (interval->month != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" cannot be given in months or years", name),
				errdetail("Months differ in length."),
				errhint("Use days, such as '30 days', or NULL for no limit."));
	if (rest < 0)
	{
		days--;
		rest += USECS_PER_DAY;
	}
	require_not_negative(days, name);
	if (time_type == DATEOID)
		return days;
	if (pg_mul_u64_overflow(days, USECS_PER_DAY, &total) ||
		pg_add_u64_overflow(total, rest, &total))
		return NO_LIMIT;
	return total;
}

void
check_condition_count(int count, const char *noun)
{
	if (count < 1 || count > MAX_STEPS)
		ereport(ERROR,
				errcode(count < 1 ? ERRCODE_INVALID_PARAMETER_VALUE : ERRCODE_TOO_MANY_ARGUMENTS),
				errmsg("there must be 1 to %d %ss, not %d", MAX_STEPS, noun, count));
}

/* Checks that an argument that was declared as "any" is a boolean. */
void
require_condition(FunctionCallInfo fcinfo, int arg, const char *noun, int number)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, arg);

	if (getBaseType(type) != BOOLOID && !(type == UNKNOWNOID && PG_ARGISNULL(arg)))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s %d must be of type boolean, not %s", noun, number, format_type_be(type)),
				errhint("Write each %s as an argument of its own, such as event = 'pay'.", noun));
}
