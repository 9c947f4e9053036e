/*
 * allocate(): splits a total among the rows of a window partition by largest
 * remainder.  It counts in whole units of the last decimal place, exactly.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/numeric.h"
#include "windowapi.h"

#include "common/compat.h"

#define LARGEST_SCALE 1000

enum
{
	ARGUMENT_TOTAL,
	ARGUMENT_WEIGHT,
	ARGUMENT_SCALE
};

typedef struct Share
{
	Numeric units; /* at first, the row's weight */
	Numeric remainder;
	bool gets_leftover;
} Share;

typedef struct Allocation
{
	bool ready;
	Share *shares; /* NULL if the total is */
	Numeric unit;  /* with the sign of the total */
} Allocation;

/* What a call keeps from one partition to the next. */
typedef struct Constants
{
	Numeric zero;
	Numeric one;
	int scale;
	Numeric unit;
	Numeric units_in_one;
	MemoryContext scratch;
} Constants;

static inline int
compare(Numeric a, Numeric b)
{
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(a), NumericGetDatum(b)));
}

/* The largest remainder first, and then the window's order. */
static inline int
compare_claims(Share *const *a, Share *const *b)
{
	int order = compare((*b)->remainder, (*a)->remainder);

	return order != 0 ? order : (*a > *b) - (*a < *b);
}

typedef Share *Claim;

#define ST_SORT sort_claims
#define ST_ELEMENT_TYPE Claim
#define ST_COMPARE(a, b) compare_claims(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static char *
shown(Numeric value)
{
	return value ? DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(value)))
				 : "NULL";
}

static Numeric
keep(MemoryContext memory, Numeric value)
{
	return memcpy(MemoryContextAlloc(memory, VARSIZE(value)), value, VARSIZE(value));
}

static Numeric
power_of_ten(MemoryContext memory, int exponent)
{
	Datum text = CStringGetDatum(psprintf("1e%d", exponent));

	return keep(memory, DatumGetNumeric(DirectFunctionCall3(
							numeric_in, text, ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1))));
}

static Constants *
constants_for(FmgrInfo *call, int scale)
{
	Constants *constants = call->fn_extra;

	if (scale < -LARGEST_SCALE || scale > LARGEST_SCALE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"scale\" must be from %d to %d", -LARGEST_SCALE, LARGEST_SCALE));
	if (constants == NULL)
	{
		constants = call->fn_extra = MemoryContextAllocZero(call->fn_mcxt, sizeof(Constants));
		constants->zero = keep(call->fn_mcxt, int64_to_numeric(0));
		constants->one = keep(call->fn_mcxt, int64_to_numeric(1));
		constants->scratch =
			AllocSetContextCreate(call->fn_mcxt, "warehouse allocate", ALLOCSET_DEFAULT_SIZES);
	}
	else if (constants->scale == scale)
		return constants;
	else
	{
		pfree(constants->unit);
		pfree(constants->units_in_one);
	}
	constants->scale = scale;
	constants->unit = power_of_ten(call->fn_mcxt, -scale);
	constants->units_in_one = power_of_ten(call->fn_mcxt, scale);
	return constants;
}

static Datum
argument_at(WindowObject window, int argument, int64 row, bool *isnull)
{
	return WinGetFuncArgInPartition(window, argument, (int) row, WINDOW_SEEK_HEAD, false, isnull,
									NULL);
}

static Numeric
number_at(WindowObject window, int argument, int64 row, const char *name)
{
	bool isnull;
	Datum datum = argument_at(window, argument, row, &isnull);
	Numeric value = isnull ? NULL : DatumGetNumeric(datum);

	if (value != NULL && (numeric_is_nan(value) || numeric_is_inf(value)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" must be a finite number, not %s", name, shown(value)));
	return value;
}

static int
scale_at(WindowObject window, int64 row)
{
	bool isnull;
	Datum scale = argument_at(window, ARGUMENT_SCALE, row, &isnull);

	if (isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("\"scale\" must not be NULL"));
	return DatumGetInt32(scale);
}

static void
require_same_terms(WindowObject window, int64 row, Numeric total, int scale)
{
	Numeric other = number_at(window, ARGUMENT_TOTAL, row, "total");

	if (total != NULL && other != NULL ? compare(total, other) != 0 : total != other)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"total\" must be the same in every row of a partition"),
				errdetail("It is %s in one row and %s in another.", shown(total), shown(other)),
				errhint("Partition the window by what the total belongs to."));
	if (scale_at(window, row) != scale)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"scale\" must be the same in every row of a partition"));
}

/* Each weight is evaluated once, since it may be volatile.  Returns their sum. */
static Numeric
read_weights(WindowObject window, const Constants *constants, Numeric total, Share *shares,
			 int64 count)
{
	MemoryContext memory = MemoryContextSwitchTo(constants->scratch);
	Numeric sum = keep(memory, constants->zero);

	for (int64 i = 0; i < count; i++)
	{
		Numeric weight = number_at(window, ARGUMENT_WEIGHT, i, "weight");
		Numeric earlier = sum;

		CHECK_FOR_INTERRUPTS();
		if (weight != NULL && compare(weight, constants->zero) < 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"weight\" must not be negative, but is %s", shown(weight)),
					errhint("Use abs(weight), or greatest(weight, 0)."));
		shares[i] = (Share){.units = keep(memory, weight ? weight : constants->zero)};
		sum = keep(memory, numeric_add_opt_error(earlier, shares[i].units, NULL));
		pfree(earlier);
		if (i > 0)
			require_same_terms(window, i, total, constants->scale);
		MemoryContextReset(constants->scratch);
	}
	MemoryContextSwitchTo(memory);
	return sum;
}

/* The size of the total, in units. */
static Numeric
count_units(const Constants *constants, Numeric total)
{
	Datum exact = DirectFunctionCall1(
		numeric_abs, NumericGetDatum(numeric_mul_opt_error(total, constants->units_in_one, NULL)));
	Numeric units = DatumGetNumeric(DirectFunctionCall2(numeric_trunc, exact, Int32GetDatum(0)));

	if (compare(units, DatumGetNumeric(exact)) != 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("shares with a scale of %d cannot sum to %s", constants->scale, shown(total)),
			errhint("Round the total, or pass a greater scale."));
	return units;
}

/* Turns each weight into whole units and a remainder.  Returns the units left over. */
static int64
divide(const Constants *constants, Numeric units, Numeric weights, Share *shares, int64 count)
{
	bool equally = compare(weights, constants->zero) == 0;
	MemoryContext memory = CurrentMemoryContext;
	Numeric left = keep(memory, units);

	if (equally)
		weights = int64_to_numeric(count);
	MemoryContextSwitchTo(constants->scratch);
	for (Share *share = shares; share < shares + count; share++)
	{
		Numeric claim = equally ? units : numeric_mul_opt_error(units, share->units, NULL);
		Numeric whole = DatumGetNumeric(DirectFunctionCall2(
			numeric_div_trunc, NumericGetDatum(claim), NumericGetDatum(weights)));
		Numeric earlier = left;

		CHECK_FOR_INTERRUPTS();
		pfree(share->units);
		share->units = keep(memory, whole);
		share->remainder =
			keep(memory,
				 numeric_sub_opt_error(claim, numeric_mul_opt_error(whole, weights, NULL), NULL));
		left = keep(memory, numeric_sub_opt_error(earlier, whole, NULL));
		pfree(earlier);
		MemoryContextReset(constants->scratch);
	}
	MemoryContextSwitchTo(memory);
	return numeric_int4_opt_error(left, NULL);
}

static void
give_leftovers(Share *shares, int64 count, int64 leftovers)
{
	Claim *claims;

	if (leftovers == 0)
		return;
	claims = palloc_extended(sizeof(Claim) * count, MCXT_ALLOC_HUGE);
	for (int64 i = 0; i < count; i++)
		claims[i] = &shares[i];
	sort_claims(claims, count);
	for (int64 i = 0; i < leftovers; i++)
		claims[i]->gets_leftover = true;
	pfree(claims);
}

static void
allocate_partition(FmgrInfo *call, WindowObject window, Allocation *allocation)
{
	int64 count = WinGetPartitionRowCount(window);
	Constants *constants = constants_for(call, scale_at(window, 0));
	Numeric total = number_at(window, ARGUMENT_TOTAL, 0, "total");
	Share *shares;
	Numeric weights;

	if (count > PG_INT32_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot allocate among more than %d rows", PG_INT32_MAX));
	if (total != NULL)
		total = keep(CurrentMemoryContext, total);
	shares = palloc_extended(sizeof(Share) * count, MCXT_ALLOC_HUGE);
	weights = read_weights(window, constants, total, shares, count);
	if (total == NULL)
		return;

	give_leftovers(shares, count,
				   divide(constants, count_units(constants, total), weights, shares, count));
	allocation->shares = shares;
	allocation->unit = compare(total, constants->zero) >= 0
						   ? constants->unit
						   : numeric_sub_opt_error(constants->zero, constants->unit, NULL);
}

PG_FUNCTION_INFO_V1(warehouse_allocate);
Datum
warehouse_allocate(PG_FUNCTION_ARGS)
{
	WindowObject window = PG_WINDOW_OBJECT();
	Allocation *allocation = WinGetPartitionLocalMemory(window, sizeof(Allocation));
	Share *share;
	Numeric units;

	if (!allocation->ready)
	{
		MemoryContext previous = MemoryContextSwitchTo(GetMemoryChunkContext(allocation));

		allocate_partition(fcinfo->flinfo, window, allocation);
		allocation->ready = true;
		MemoryContextSwitchTo(previous);
	}
	if (allocation->shares == NULL)
		PG_RETURN_NULL();

	share = &allocation->shares[WinGetCurrentPosition(window)];
	units = share->units;
	if (share->gets_leftover)
		units = numeric_add_opt_error(units, ((Constants *) fcinfo->flinfo->fn_extra)->one, NULL);
	PG_RETURN_NUMERIC(numeric_mul_opt_error(units, allocation->unit, NULL));
}
