/* paths: what users did after some event. */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/array.h"

#include "table/arguments.h"

#include "behavior/aggregate.h"
#include "behavior/inputs.h"
#include "behavior/text_cast.h"

#define KNOWN_NAMES 512

enum PathsArgument
{
	USER_ARG = 1,
	TIME_ARG,
	EVENT_ARG,
	STARTS_ARG,
	DEPTH_ARG,
	GAP_ARG
};

/* The text of an event that is passed by value, such as a code or an enum. */
typedef struct KnownName
{
	Datum event;
	Token name; /* its bytes are NULL in an unused entry */
	uint8 bytes[NAMEDATALEN];
} KnownName;

typedef struct PathsCall
{
	AggregateCall base;
	Oid time_type;
	TextCast cast;
	TokenFormat names;
	KnownName *known; /* NULL unless events are passed by value */
} PathsCall;

static Question
read_question(FunctionCallInfo fcinfo)
{
	const PathsCall *call = fcinfo->flinfo->fn_extra;
	int depth = DatumGetInt32(argument_require(fcinfo, DEPTH_ARG, "depth"));

	if (depth < 1 || depth > MAX_DEPTH)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"depth\" must be from 1 to %d, not %d", MAX_DEPTH, depth));
	return (Question){
		ASK_PATHS, .paths = {read_duration(fcinfo->args[GAP_ARG], call->time_type, "gap"), depth}};
}

static AggregateCall *
describe(FunctionCallInfo fcinfo)
{
	PathsCall *call = palloc0(sizeof(PathsCall));
	Oid event_type = get_fn_expr_argtype(fcinfo->flinfo, EVENT_ARG);

	call->time_type = getBaseType(get_fn_expr_argtype(fcinfo->flinfo, TIME_ARG));
	call->cast = text_cast_from(event_type);
	call->names = token_format(EVENT_NAME_TYPE);
	if (get_typbyval(event_type))
		call->known = palloc0(KNOWN_NAMES * sizeof(KnownName));
	call->base = (AggregateCall){.read_question = read_question,
								 .varies = !argument_is_constant(fcinfo, DEPTH_ARG) ||
										   !argument_is_constant(fcinfo, GAP_ARG),
								 .keeping = KEEP_USER_ROWS,
								 .shape = {argument_token_type(fcinfo, USER_ARG, "user_id"),
										   stored_time_size(call->time_type), .details = true}};
	return &call->base;
}

/* False if the event's text is NULL. */
static inline bool
name_event(PathsCall *call, Datum event, Token *name)
{
	KnownName *known =
		call->known != NULL ? &call->known[murmurhash32((uint32) event) % KNOWN_NAMES] : NULL;
	bool isnull;

	if (known != NULL && known->event == event && known->name.bytes != NULL)
	{
		*name = known->name;
		return true;
	}

	Datum text = cast_to_text(&call->cast, event, &isnull);

	if (isnull)
		return false;
	*name = token_of_bytes(&call->names, text);
	if (known != NULL && name->size <= sizeof(known->bytes))
	{
		known->event = event;
		known->name = (Token){name->tag, memcpy(known->bytes, name->bytes, name->size), name->size};
	}
	return true;
}

static pg_attribute_always_inline bool
read_meaning(FunctionCallInfo fcinfo, const Question *question, RowMeaning *meaning)
{
	meaning->marks = read_conditions(fcinfo, STARTS_ARG, 1) * PATH_STARTS;
	meaning->has_label = true;
	return !PG_ARGISNULL(EVENT_ARG) &&
		   name_event(fcinfo->flinfo->fn_extra, PG_GETARG_DATUM(EVENT_ARG), &meaning->label);
}

PG_FUNCTION_INFO_V1(paths_add);
Datum
paths_add(PG_FUNCTION_ARGS)
{
	AggregateState *state = aggregate_state(fcinfo, describe);
	const PathsCall *call = fcinfo->flinfo->fn_extra;
	RowMeaning meaning;

	if (likely(!PG_ARGISNULL(USER_ARG) && !PG_ARGISNULL(TIME_ARG)) &&
		read_meaning(fcinfo, &state->question, &meaning))
		user_rows_add_detail(state->rows, PG_GETARG_DATUM(USER_ARG),
							 read_time(PG_GETARG_DATUM(TIME_ARG), call->time_type), meaning.marks,
							 &meaning.label);
	PG_RETURN_POINTER(state);
}

const UserAggregate paths_aggregate = {paths_add, describe, USER_ARG, TIME_ARG, read_meaning};

PG_FUNCTION_INFO_V1(paths_final);
Datum
paths_final(PG_FUNCTION_ARGS)
{
	Oid cell_type = get_element_type(get_fn_expr_rettype(fcinfo->flinfo));

	if (PG_ARGISNULL(0))
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(cell_type));
	return path_counter_result(aggregate_count((AggregateState *) PG_GETARG_POINTER(0)), cell_type);
}
