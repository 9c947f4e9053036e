/* Evaluates the conditions and outputs of a view's branch. */
#include "postgres.h"

#include "executor/executor.h"

#include "slice/row_maker.h"

struct RowMaker
{
	List *places;
	ExprContext *context;
	ExprState *conditions;
	ProjectionInfo *outputs;
};

RowMaker *
row_maker_create(const ViewBranch *branch, TupleDesc columns, List *places)
{
	RowMaker *maker = palloc(sizeof(RowMaker));
	TupleDesc inputs = CreateTemplateTupleDesc(list_length(places));
	TupleTableSlot *made = MakeSingleTupleTableSlot(view_branch_columns(branch), &TTSOpsVirtual);

	for (int i = 0; i < inputs->natts; i++)
		TupleDescCopyEntry(inputs, (AttrNumber) (i + 1), columns,
						   (AttrNumber) (list_nth_int(places, i) + 1));
	maker->places = places;
	maker->context = CreateStandaloneExprContext();
	maker->context->ecxt_scantuple =
		ExecStoreAllNullTuple(MakeSingleTupleTableSlot(inputs, &TTSOpsVirtual));
	maker->conditions = ExecInitQual(branch->conditions, NULL);
	maker->outputs = ExecBuildProjectionInfo(branch->outputs, maker->context, made, NULL, inputs);
	return maker;
}

TupleTableSlot *
row_maker_apply(RowMaker *maker, const Datum *values, const bool *nulls)
{
	TupleTableSlot *input = maker->context->ecxt_scantuple;
	ListCell *cell;

	ResetExprContext(maker->context);
	foreach (cell, maker->places)
	{
		input->tts_values[foreach_current_index(cell)] = values[lfirst_int(cell)];
		input->tts_isnull[foreach_current_index(cell)] = nulls[lfirst_int(cell)];
	}
	return ExecQual(maker->conditions, maker->context) ? ExecProject(maker->outputs) : NULL;
}
