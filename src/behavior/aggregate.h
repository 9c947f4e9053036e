/* The state of an aggregate: starting it, and passing it between processes. */
#ifndef WAREHOUSE_AGGREGATE_H
#define WAREHOUSE_AGGREGATE_H

#include "behavior/question.h"
#include "behavior/user_rows.h"

#define NO_DAY PG_INT32_MIN

/* What a group keeps until its result is asked for. */
typedef enum Keeping
{
	KEEP_EVENTS,	/* the rows of one user, in memory */
	KEEP_USER_ROWS, /* the rows of many users, still to be grouped */
	KEEP_COUNTER	/* a counter; each input holds whole users */
} Keeping;

typedef struct AggregateState
{
	Question question;
	Keeping keeping;
	int32 last_day; /* for cohorts: the latest of any input, or NO_DAY */
	union			/* what precedes this is serialized as it is */
	{
		EventList events;
		UserRows *rows;
		UserCounter *counter;
	};
} AggregateState;

/* One call in a query, kept in fn_extra.  An aggregate may put fields of its own after these. */
typedef struct AggregateCall
{
	Question (*read_question)(FunctionCallInfo fcinfo); /* NULL if nothing is asked */
	bool varies; /* the question's arguments may differ between rows, so each must be checked */
	Keeping keeping;
	RecordShape shape; /* for KEEP_USER_ROWS */
	RowPool *pool;
} AggregateCall;

/* Checks the types of the arguments, and allocates the call in the current memory context. */
typedef AggregateCall *(*CallDescriber)(FunctionCallInfo fcinfo);

/* What a row's arguments say of it, apart from its user and its time. */
typedef struct RowMeaning
{
	uint64 marks;
	bool has_label;
	Token label;
} RowMeaning;

/* The steps of a transition function over all users, so that the index can take them in bulk. */
typedef struct UserAggregate
{
	PGFunction add;
	CallDescriber describe;
	int user_arg;
	int time_arg;

	/* False if the row gives no event. */
	bool (*read_meaning)(FunctionCallInfo fcinfo, const Question *question, RowMeaning *meaning);

	/* The time of the row's event, if it depends only on the day.  NULL if read_time gives it. */
	int64 (*read_day)(AggregateCall *call, AggregateState *state, Datum time);

	bool reads_all_times; /* also those of rows that give no event */
} UserAggregate;

extern const UserAggregate funnel_aggregate, funnel_by_aggregate, cohort_aggregate, paths_aggregate;

extern void *aggregate_call(FunctionCallInfo fcinfo, CallDescriber describe);
extern AggregateState *aggregate_begin(FunctionCallInfo fcinfo, CallDescriber describe);
extern void aggregate_check_row(FunctionCallInfo fcinfo);
extern UserCounter *aggregate_count(AggregateState *state);
extern bytea *aggregate_serialize(AggregateState *state);
extern AggregateState serialized_header(StringInfo in);

/* The state that a transition function adds its row to.  It also fills fn_extra. */
static inline AggregateState *
aggregate_state(FunctionCallInfo fcinfo, CallDescriber describe)
{
	if (unlikely(PG_ARGISNULL(0)))
		return aggregate_begin(fcinfo, describe);
	if (unlikely(((const AggregateCall *) fcinfo->flinfo->fn_extra)->varies))
		aggregate_check_row(fcinfo);
	return (AggregateState *) PG_GETARG_POINTER(0);
}

#endif
