/* funnel_by: a funnel for each segment that users entered by. */
#include "postgres.h"

#include "utils/array.h"

#include "behavior/aggregate.h"
#include "behavior/funnel_arguments.h"
#include "behavior/text_cast.h"

enum FunnelByArgument
{
	SEGMENT_ARG = 1,
	WITHIN_ARG,
	USER_ARG,
	TIME_ARG
};

typedef struct FunnelByCall
{
	AggregateCall base;
	FunnelArguments arguments;
	TokenType segment_type;
	TokenFormat segments;
	TextCast from_literal; /* a bare literal has no type yet, and is taken as text */
} FunnelByCall;

static Question
read_question(FunctionCallInfo fcinfo)
{
	const FunnelByCall *call = fcinfo->flinfo->fn_extra;
	FunnelRule rule = read_funnel_rule(fcinfo, &call->arguments);

	refuse_any_order(&rule, "funnel_by");
	return (Question){ASK_SEGMENTS,
					  .segments = {rule, call->segment_type, call->arguments.time_type}};
}

static AggregateCall *
describe(FunctionCallInfo fcinfo)
{
	FunnelByCall *call = palloc0(sizeof(FunnelByCall));

	call->arguments = funnel_arguments(fcinfo, WITHIN_ARG, TIME_ARG);
	if (get_fn_expr_argtype(fcinfo->flinfo, SEGMENT_ARG) == UNKNOWNOID)
	{
		call->from_literal = text_cast_from(UNKNOWNOID);
		call->segment_type = (TokenType){TEXTOID, C_COLLATION_OID};
	}
	else
		call->segment_type = argument_token_type(fcinfo, SEGMENT_ARG, "segment");
	segment_order(call->segment_type.oid);
	call->segments = token_format(call->segment_type);
	call->base =
		(AggregateCall){.read_question = read_question,
						.varies = call->arguments.varies,
						.keeping = KEEP_USER_ROWS,
						.shape = {argument_token_type(fcinfo, USER_ARG, "user_id"),
								  stored_time_size(call->arguments.time_type), .details = true}};
	return &call->base;
}

static pg_attribute_always_inline bool
read_meaning(FunctionCallInfo fcinfo, const Question *question, RowMeaning *meaning)
{
	const FunnelByCall *call = fcinfo->flinfo->fn_extra;
	bool isnull;

	meaning->marks = read_funnel_marks(fcinfo, &call->arguments);
	meaning->has_label = (meaning->marks & STEP_MARK(0)) && !PG_ARGISNULL(SEGMENT_ARG);
	if (meaning->has_label)
		meaning->label =
			token_of(&call->segments,
					 cast_to_text(&call->from_literal, PG_GETARG_DATUM(SEGMENT_ARG), &isnull));
	return row_matters(&question->segments.funnel, meaning->marks);
}

PG_FUNCTION_INFO_V1(funnel_by_add);
Datum
funnel_by_add(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe);
	const FunnelByCall *call = fcinfo->flinfo->fn_extra;
	RowMeaning meaning;

	if (unlikely(PG_ARGISNULL(USER_ARG) || PG_ARGISNULL(TIME_ARG)))
		PG_RETURN_POINTER(state);

	int64 at = read_time(PG_GETARG_DATUM(TIME_ARG), call->arguments.time_type);

	if (read_meaning(fcinfo, &state->question, &meaning))
		user_rows_add_detail(state->rows, PG_GETARG_DATUM(USER_ARG), at, meaning.marks,
							 meaning.has_label ? &meaning.label : NULL);
	PG_RETURN_POINTER(state);
}

const UserAggregate funnel_by_aggregate = {funnel_by_add, describe,		USER_ARG,
										   TIME_ARG,	  read_meaning, .reads_all_times = true};

PG_FUNCTION_INFO_V1(funnel_by_final);
Datum
funnel_by_final(PG_FUNCTION_ARGS)
{
	Oid cell_type = get_element_type(get_fn_expr_rettype(fcinfo->flinfo));

	/* Bad steps are an error even without rows. */
	aggregate_call(fcinfo, describe);
	if (PG_ARGISNULL(0))
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(cell_type));
	return segment_counter_result(aggregate_count((AggregateState *) PG_GETARG_POINTER(0)),
								  cell_type);
}
