/* allocate(): gathers a window partition's weights, and hands each row its share. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "windowapi.h"

#include "analysis/shares.h"

#define LARGEST_SCALE 1000

enum
{
	ARGUMENT_TOTAL,
	ARGUMENT_WEIGHT,
	ARGUMENT_SCALE
};

typedef struct Allocation
{
	bool ready;
	Shares *shares; /* NULL if the total is */
} Allocation;

static Datum
argument_at(WindowObject window, int argument, int row, bool *isnull)
{
	return WinGetFuncArgInPartition(window, argument, row, WINDOW_SEEK_HEAD, false, isnull, NULL);
}

/* A copy in the given context, or NULL. */
static Numeric
number_at(WindowObject window, int argument, int row, MemoryContext memory)
{
	bool isnull;
	Datum datum = argument_at(window, argument, row, &isnull);
	MemoryContext previous = MemoryContextSwitchTo(memory);
	Numeric value = isnull ? NULL : DatumGetNumericCopy(datum);

	MemoryContextSwitchTo(previous);
	return value;
}

static int
scale_at(WindowObject window, int row)
{
	bool isnull;
	int scale = DatumGetInt32(argument_at(window, ARGUMENT_SCALE, row, &isnull));

	if (isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("\"scale\" must not be NULL"));
	if (scale < -LARGEST_SCALE || scale > LARGEST_SCALE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"scale\" must be from %d to %d", -LARGEST_SCALE, LARGEST_SCALE));
	return scale;
}

static void
require_same_total(Numeric total, Numeric other)
{
	if (total == NULL || other == NULL
			? total == other
			: DatumGetBool(
				  DirectFunctionCall2(numeric_eq, NumericGetDatum(total), NumericGetDatum(other))))
		return;
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("\"total\" must be the same in every row of a partition"),
		errdetail("It is %s in one row and %s in another.", number_text(total), number_text(other)),
		errhint("Partition the window by what the total belongs to."));
}

/* Each weight is evaluated once, since it may be volatile. */
static Shares *
split_partition(FmgrInfo *call, WindowObject window, MemoryContext memory)
{
	MemoryContext scratch = call->fn_extra;
	int64 count = WinGetPartitionRowCount(window);
	bool total_may_vary = !get_fn_expr_arg_stable(call, ARGUMENT_TOTAL);
	bool scale_may_vary = !get_fn_expr_arg_stable(call, ARGUMENT_SCALE);
	int scale = scale_at(window, 0);
	Numeric total = number_at(window, ARGUMENT_TOTAL, 0, memory);
	Numeric *weights;

	if (count > PG_INT32_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot allocate among more than %d rows", PG_INT32_MAX));
	weights = MemoryContextAllocHuge(memory, sizeof(Numeric) * count);
	MemoryContextSwitchTo(scratch);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		weights[i] = number_at(window, ARGUMENT_WEIGHT, i, memory);
		if (i > 0 && total_may_vary)
			require_same_total(total, number_at(window, ARGUMENT_TOTAL, i, scratch));
		if (i > 0 && scale_may_vary && scale_at(window, i) != scale)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"scale\" must be the same in every row of a partition"));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(memory);
	return total != NULL ? shares_split(total, scale, weights, (int) count) : NULL;
}

PG_FUNCTION_INFO_V1(warehouse_allocate);
Datum
warehouse_allocate(PG_FUNCTION_ARGS)
{
	FmgrInfo *call = fcinfo->flinfo;
	WindowObject window = PG_WINDOW_OBJECT();
	Allocation *allocation = WinGetPartitionLocalMemory(window, sizeof(Allocation));

	if (call->fn_extra == NULL)
		call->fn_extra =
			AllocSetContextCreate(call->fn_mcxt, "warehouse allocate", ALLOCSET_DEFAULT_SIZES);
	if (!allocation->ready)
	{
		MemoryContext previous = CurrentMemoryContext;

		allocation->shares = split_partition(call, window, GetMemoryChunkContext(allocation));
		allocation->ready = true;
		MemoryContextSwitchTo(previous);
	}
	if (allocation->shares == NULL)
		PG_RETURN_NULL();
	PG_RETURN_NUMERIC(shares_get(allocation->shares, (int) WinGetCurrentPosition(window)));
}
