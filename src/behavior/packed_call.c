/*
 * One call of an aggregate over all users, answered from packs and from rows of the heap.
 *
 * It does for a page of rows what the transition function does for one, with the same functions.
 * The WHERE and FILTER narrow the selection, one term gives the times, and another the meaning of
 * the other arguments.  The heap's rows went through the transition function itself, and come as
 * its states.  Both are divided by the same hash of the user, so some buckets of each are a
 * portion.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "catalog/pg_aggregate.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/syscache.h"

#include "behavior/inputs.h"
#include "behavior/packed_call.h"
#include "behavior/user_portion.h"

#define BUCKETS_PER_HEAP_BUCKET (PACK_BUCKETS / MAX_BUCKETS)

struct PackedCall
{
	const UserAggregate *aggregate;
	TermScope *scope;
	FunctionCallInfo fcinfo; /* of the transition function, which is never called */
	ExprState **arguments;	 /* NULL for the state, the user and the time */
	AggregateCall *description;
	ExprState *time_argument;
	Oid time_type;
	List *conditions;
	Term *time;
	Term *meaning;
	RowPool *pool; /* it outlasts a run, since a process goes on with its file in the next */

	/* The run. */
	AggregateState state; /* it asks nothing until the first row */
	List *packs;
	UserRows *heap_rows;
	UserPortion *portion;
	PackCursor cursor;
	RowValues times;
	RowValues values;
};

/* NULL unless it is one of those over all users. */
const UserAggregate *
user_aggregate_of(Oid aggregate, Oid *transition)
{
	static const UserAggregate *const all[] = {&funnel_aggregate, &funnel_by_aggregate,
											   &cohort_aggregate, &paths_aggregate};
	FmgrInfo function;

	*transition =
		GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggtransfn, ObjectIdGetDatum(aggregate));
	fmgr_info(*transition, &function);
	for (int i = 0; i < lengthof(all); i++)
		if (function.fn_addr == all[i]->add)
			return all[i];
	return NULL;
}

static void
ask(PackedCall *call, Question question)
{
	if (call->state.question.kind != ASK_NOTHING)
	{
		require_same_question(&call->state.question, &question);
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(call->scope->lasting);

	call->state.question = question;
	call->state.counter = question_counter(&question);
	MemoryContextSwitchTo(caller);
}

static inline bool
wants_question(const PackedCall *call)
{
	return call->description->varies || call->state.question.kind == ASK_NOTHING;
}

/* A TermFunction whose value is that of the row's event. */
static bool
evaluate_meaning(void *arg, MemoryContext memory, int64 *value)
{
	PackedCall *call = arg;
	FunctionCallInfo fcinfo = call->fcinfo;
	RowMeaning meaning = {0};

	for (int i = 0; i < fcinfo->nargs; i++)
		if (call->arguments[i] != NULL)
			fcinfo->args[i].value =
				ExecEvalExpr(call->arguments[i], call->scope->context, &fcinfo->args[i].isnull);
	if (wants_question(call))
		ask(call, call->description->read_question(fcinfo));

	bool matters = call->aggregate->read_meaning(fcinfo, &call->state.question, &meaning);

	*value = (int64) meaning.marks;
	if (matters && call->description->shape.details)
	{
		Event event = {.detail = remembering_detail(memory, meaning.marks,
													meaning.has_label ? &meaning.label : NULL)};

		*value = event.value;
	}
	return matters;
}

/* A TermFunction whose value is the time of the row's event. */
static bool
evaluate_time(void *arg, MemoryContext memory, int64 *value)
{
	PackedCall *call = arg;
	bool isnull;
	Datum time = ExecEvalExpr(call->time_argument, call->scope->context, &isnull);

	if (!isnull)
		*value = call->aggregate->read_day != NULL
					 ? call->aggregate->read_day(call->description, &call->state, time)
					 : read_time(time, call->time_type);
	return !isnull;
}

static FunctionCallInfo
transition_call(Oid transition, Oid collation, List *arguments, PlanState *node)
{
	List *all = lcons(makeNullConst(INTERNALOID, -1, InvalidOid), list_copy(arguments));
	FunctionCallInfo fcinfo = palloc0(SizeForFunctionCallInfo(list_length(all)));
	FmgrInfo *function = palloc(sizeof(FmgrInfo));

	fmgr_info(transition, function);
	fmgr_info_set_expr((Node *) makeFuncExpr(transition, INTERNALOID, all, InvalidOid, collation,
											 COERCE_EXPLICIT_CALL),
					   function);
	InitFunctionCallInfoData(*fcinfo, function, list_length(all), collation, (Node *) node, NULL);
	return fcinfo;
}

PackedCall *
packed_call_create(Oid aggregate, Oid collation, List *arguments, List *conditions,
				   TermScope *scope, PlanState *node)
{
	PackedCall *call = palloc0(sizeof(PackedCall));
	List *others = NIL;
	ListCell *cell;
	Oid transition;

	call->aggregate = user_aggregate_of(aggregate, &transition);
	call->scope = scope;
	call->conditions = conditions;
	call->fcinfo = transition_call(transition, collation, arguments, node);
	call->arguments = palloc0(call->fcinfo->nargs * sizeof(ExprState *));
	foreach (cell, arguments)
	{
		int arg = foreach_current_index(cell) + 1;

		if (arg == call->aggregate->time_arg)
		{
			call->time_argument = ExecInitExpr(lfirst(cell), node);
			call->time = time_term(scope, lfirst(cell), call->aggregate->read_day != NULL,
								   evaluate_time, call);
			call->time_type = getBaseType(exprType(lfirst(cell)));
		}
		else if (arg != call->aggregate->user_arg)
		{
			call->arguments[arg] = ExecInitExpr(lfirst(cell), node);
			call->fcinfo->args[arg].isnull =
				IsA(lfirst(cell), Const) && lfirst_node(Const, cell)->constisnull;
			others = lappend(others, lfirst(cell));
		}
	}
	call->meaning = function_term(scope, others, evaluate_meaning, call);
	return call;
}

/* The scope's lasting memory has been reset since the last run. */
void
packed_call_begin(PackedCall *call, List *packs)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(call));
	ListCell *cell;

	call->description = aggregate_call(call->fcinfo, call->aggregate->describe);
	if (call->pool == NULL)
		call->pool = row_pool_create(call->description->shape, false);
	MemoryContextSwitchTo(call->scope->lasting);
	call->state = (AggregateState){{ASK_NOTHING}, KEEP_COUNTER, NO_DAY};
	call->packs = packs;
	call->heap_rows = user_rows_create(call->pool);
	call->portion = portion_create(call->description->shape, call->aggregate->read_day != NULL,
								   packs, call->scope->passing);
	foreach (cell, call->conditions)
		term_restart(lfirst(cell), list_length(packs));
	term_restart(call->time, list_length(packs));
	term_restart(call->meaning, list_length(packs));
	MemoryContextSwitchTo(caller);
}

void
packed_call_add_state(PackedCall *call, StringInfo state)
{
	AggregateState header = serialized_header(state);

	Assert(header.keeping == KEEP_USER_ROWS);
	ask(call, header.question);
	call->state.last_day = Max(call->state.last_day, header.last_day);
	exported_shape(state);
	user_rows_import(call->heap_rows, state);
}

uint64
packed_call_heap_rows(const PackedCall *call)
{
	const UserRows *rows = call->heap_rows;
	uint64 count = rows->unsplit.nrows;

	for (uint32 i = 0; rows->nbuckets > 1 && i < rows->nbuckets; i++)
		count += rows->buckets[i].nrows;
	return count;
}

static void
apply_conditions(PackedCall *call)
{
	ListCell *cell;

	foreach (cell, call->conditions)
		term_apply(lfirst(cell), &call->cursor, &call->values);
}

static void
add_page(PackedCall *call)
{
	PackCursor *cursor = &call->cursor;

	apply_conditions(call);
	if (cursor->nselected == 0)
		return;

	/* The times may depend on the question. */
	if (unlikely(call->state.question.kind == ASK_NOTHING))
		term_apply_to_row(call->meaning, cursor, cursor->selected[0], call->values.of_row);

	bool times_first =
		call->aggregate->reads_all_times && !term_only_decodes(call->time, cursor->pack);

	if (times_first)
		term_apply(call->time, cursor, &call->times);
	term_apply(call->meaning, cursor, &call->values);
	if (!times_first)
		term_apply(call->time, cursor, &call->times);
	portion_add_page(call->portion, cursor, &call->times, &call->values);
}

/* False if the portion has overflowed. */
static bool
fill_portion(PackedCall *call, int first_bucket, int end_bucket)
{
	const UserRows *heap = call->heap_rows;
	uint32 first_of_heap = heap->nbuckets > 1 ? first_bucket / BUCKETS_PER_HEAP_BUCKET : 0;
	uint32 last_of_heap = heap->nbuckets > 1 ? (end_bucket - 1) / BUCKETS_PER_HEAP_BUCKET : 0;
	uint64 most_rows = 0;
	ListCell *cell;

	foreach (cell, call->packs)
		most_rows += pack_rows_in(lfirst(cell), first_bucket, end_bucket);
	for (uint32 i = first_of_heap; i <= last_of_heap; i++)
		most_rows += heap->buckets[i].nrows;
	portion_begin(call->portion, first_bucket, end_bucket, most_rows);
	foreach (cell, call->packs)
	{
		pack_cursor_begin(&call->cursor, lfirst(cell), first_bucket, end_bucket);
		while (!portion_has_overflowed(call->portion) && pack_cursor_next(&call->cursor))
			add_page(call);
	}
	pack_cursor_end(&call->cursor);
	for (uint32 i = first_of_heap; i <= last_of_heap; i++)
		portion_add_records(call->portion, &heap->buckets[i]);
	return !portion_has_overflowed(call->portion);
}

/* They count for nothing, but the transition function would still check their question. */
static void
ask_rows_without_user(PackedCall *call)
{
	PackCursor *cursor = &call->cursor;
	ListCell *cell;

	foreach (cell, call->packs)
	{
		pack_cursor_begin(cursor, lfirst(cell), NO_USER_BUCKET, NO_USER_BUCKET + 1);
		while (wants_question(call) && pack_cursor_next(cursor))
		{
			apply_conditions(call);
			term_apply(call->meaning, cursor, &call->values);
			MemoryContextReset(call->scope->passing);
		}
	}
	pack_cursor_end(cursor);
}

/* Counts the users of those buckets of a pack. */
void
packed_call_count(PackedCall *call, int first_bucket, int end_bucket)
{
	UserRows *heap = call->heap_rows;

	if (heap->unsplit.nrows > 0 && (heap->nbuckets > 1 || end_bucket - first_bucket < PACK_BUCKETS))
		user_rows_split(heap, MAX_BUCKETS);
	while (!fill_portion(call, first_bucket, end_bucket))
		CHECK_FOR_INTERRUPTS();
	portion_count(call->portion, call->state.counter);
	if (end_bucket == NO_USER_BUCKET)
		ask_rows_without_user(call);
}

bytea *
packed_call_result(PackedCall *call)
{
	return call->state.question.kind == ASK_NOTHING ? NULL : aggregate_serialize(&call->state);
}

/* Any process may read the files of the heap's rows, so the leader removes them, being the last. */
void
packed_call_end(PackedCall *call)
{
	if (call->pool != NULL)
		row_pool_close(call->pool, !IsParallelWorker());
}
