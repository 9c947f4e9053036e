/*
 * Splits a total exactly, counting in units of its last decimal place.
 *
 * Each row gets its exact share rounded down.  That leaves fewer units than there are rows, and
 * they go, one each, to the rows with the largest remainders.
 *
 * Money nearly always fits 64-bit integers, so those are tried first.  Anything
 * else, bad input included, is left to numeric arithmetic.
 */
#include "postgres.h"

#include "common/int.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "analysis/shares.h"
#include "compat.h"

/* The short form of a stored numeric, which pg_upgrade keeps the same in every version. */
#define FORM_MASK 0xC000
#define FORM_SHORT 0x8000
#define IS_NEGATIVE 0x2000
#define PLACES_OF(header) (((header) >> 7) & 0x3F)
#define FIRST_POWER_OF(header) (((header) &0x3F) - ((header) &0x40))
#define DIGIT_BASE 10000
#define DIGIT_PLACES 4

typedef union ShareAmount
{
	int64 small;
	Numeric large;
} ShareAmount;

typedef struct ShareClaim
{
	ShareAmount remainder;
	int row;
} ShareClaim;

struct Shares
{
	int scale;
	bool negative;
	Numeric unit; /* with the total's sign; NULL if the amounts are small */
	ShareAmount *units;
};

char *
number_text(Numeric value)
{
	return value ? DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(value)))
				 : "NULL";
}

static inline int
compare(Numeric a, Numeric b)
{
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(a), NumericGetDatum(b)));
}

/* The largest remainder first. */
static inline int
compare_claims(const ShareClaim *a, const ShareClaim *b, const Shares *shares)
{
	int order = shares->unit != NULL ? compare(b->remainder.large, a->remainder.large)
									 : (b->remainder.small > a->remainder.small) -
										   (b->remainder.small < a->remainder.small);

	return order != 0 ? order : a->row - b->row;
}

#define ST_SORT sort_claims
#define ST_ELEMENT_TYPE ShareClaim
#define ST_COMPARE(a, b, shares) compare_claims(a, b, shares)
#define ST_COMPARE_ARG_TYPE const Shares
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static inline uint16
header_of(Numeric value)
{
	return *(uint16 *) VARDATA(value);
}

/* The value times ten to the power of "places", if that is a whole number that fits. */
static bool
to_integer(Numeric value, int places, int64 *result)
{
	uint16 header = header_of(value);
	const int16 *digits = (const int16 *) VARDATA(value) + 1;
	int count = (VARSIZE(value) - VARHDRSZ) / sizeof(int16) - 1;
	int power = DIGIT_PLACES * (FIRST_POWER_OF(header) - count + 1) + places;
	int64 number = 0;

	if ((header & FORM_MASK) != FORM_SHORT)
		return false;
	for (int i = 0; i < count; i++)
	{
		if (pg_mul_s64_overflow(number, DIGIT_BASE, &number) ||
			pg_add_s64_overflow(number, digits[i], &number))
			return false;
	}
	for (; number != 0 && power > 0; power--)
	{
		if (pg_mul_s64_overflow(number, 10, &number))
			return false;
	}
	for (; number != 0 && power < 0; power++, number /= 10)
	{
		if (number % 10 != 0)
			return false;
	}
	*result = header & IS_NEGATIVE ? -number : number;
	return true;
}

/* False if a number does not fit, or is not allowed. */
static bool
split_small(Shares *shares, Numeric total, Numeric *weights, ShareClaim *claims, int count)
{
	ShareAmount *units = shares->units;
	int places = 0;
	int64 whole;
	int64 sum = 0;
	int64 left;

	if (!to_integer(total, shares->scale, &whole))
		return false;
	shares->negative = whole < 0;
	left = whole = whole < 0 ? -whole : whole;

	for (int i = 0; i < count; i++)
		places = Max(places, weights[i] ? PLACES_OF(header_of(weights[i])) : 0);
	for (int i = 0; i < count; i++)
	{
		int64 weight = 0;

		CHECK_FOR_INTERRUPTS();
		if ((weights[i] != NULL && !to_integer(weights[i], places, &weight)) || weight < 0 ||
			pg_add_s64_overflow(sum, weight, &sum) ||
			pg_mul_s64_overflow(whole, weight, &units[i].small))
			return false;
	}
	for (int i = 0; i < count; i++)
	{
		int64 claim = sum > 0 ? units[i].small : whole;
		int64 divisor = sum > 0 ? sum : count;

		units[i].small = claim / divisor;
		claims[i] = (ShareClaim){{.small = claim % divisor}, i};
		left -= units[i].small;
	}
	Assert(left >= 0 && left < count);
	if (left > 0)
		sort_claims(claims, count, shares);
	for (int i = 0; i < left; i++)
		units[claims[i].row].small++;
	return true;
}

/* A copy in the given context. */
static Numeric
keep(MemoryContext memory, Numeric value)
{
	return memcpy(MemoryContextAlloc(memory, VARSIZE(value)), value, VARSIZE(value));
}

/* Frees the sum that it replaces. */
static void
add_to(Numeric *sum, Numeric value)
{
	Numeric before = *sum;

	*sum = numeric_add_opt_error(before, value, NULL);
	pfree(before);
}

static Numeric
divide_whole(Numeric a, Numeric b)
{
	return DatumGetNumeric(
		DirectFunctionCall2(numeric_div_trunc, NumericGetDatum(a), NumericGetDatum(b)));
}

static void
require_finite(Numeric value, const char *name)
{
	if (numeric_is_nan(value) || numeric_is_inf(value))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" must be a finite number, not %s", name, number_text(value)));
}

static Numeric
sum_weights(Numeric *weights, int count, Numeric zero)
{
	Numeric sum = int64_to_numeric(0);

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (weights[i] == NULL)
			continue;
		require_finite(weights[i], "weight");
		if (compare(weights[i], zero) < 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"weight\" must not be negative, but is %s", number_text(weights[i])),
					errhint("Use abs(weight), or greatest(weight, 0)."));
		add_to(&sum, weights[i]);
	}
	return sum;
}

/* Sets the unit, and returns how many make the total. */
static Numeric
count_units(Shares *shares, Numeric total, Numeric zero)
{
	Numeric whole;

	require_finite(total, "total");
	shares->unit = int64_div_fast_to_numeric(compare(total, zero) < 0 ? -1 : 1, shares->scale);
	whole = divide_whole(total, shares->unit);
	if (compare(numeric_mul_opt_error(whole, shares->unit, NULL), total) != 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("shares with a scale of %d cannot sum to %s", shares->scale, number_text(total)),
			errhint("Round the total, or pass a greater scale."));
	return whole;
}

static void
split_large(Shares *shares, Numeric total, Numeric *weights, ShareClaim *claims, int count)
{
	Numeric zero = int64_to_numeric(0);
	Numeric one = int64_to_numeric(1);
	Numeric whole = count_units(shares, total, zero);
	Numeric sum = sum_weights(weights, count, zero);
	bool equally = compare(sum, zero) == 0;
	Numeric divisor = equally ? int64_to_numeric(count) : sum;
	Numeric given = int64_to_numeric(0);
	MemoryContext memory = CurrentMemoryContext;
	MemoryContext scratch =
		AllocSetContextCreate(memory, "warehouse shares", ALLOCSET_DEFAULT_SIZES);
	int left;

	for (int i = 0; i < count; i++)
	{
		Numeric claim;
		Numeric units;
		Numeric remainder;

		CHECK_FOR_INTERRUPTS();
		MemoryContextSwitchTo(scratch);
		claim =
			equally ? whole : numeric_mul_opt_error(whole, weights[i] ? weights[i] : zero, NULL);
		units = divide_whole(claim, divisor);
		remainder = numeric_sub_opt_error(claim, numeric_mul_opt_error(units, divisor, NULL), NULL);
		MemoryContextSwitchTo(memory);
		shares->units[i].large = keep(memory, units);
		claims[i] = (ShareClaim){{.large = keep(memory, remainder)}, i};
		add_to(&given, units);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);

	left = numeric_int4_opt_error(numeric_sub_opt_error(whole, given, NULL), NULL);
	Assert(left >= 0 && left < count);
	if (left > 0)
		sort_claims(claims, count, shares);
	for (int i = 0; i < left; i++)
		add_to(&shares->units[claims[i].row].large, one);
}

Shares *
shares_split(Numeric total, int scale, Numeric *weights, int count)
{
	Shares *shares = palloc(sizeof(Shares));
	ShareClaim *claims = palloc_extended(sizeof(ShareClaim) * count, MCXT_ALLOC_HUGE);

	*shares = (Shares){.scale = scale,
					   .units = palloc_extended(sizeof(ShareAmount) * count, MCXT_ALLOC_HUGE)};
	if (!split_small(shares, total, weights, claims, count))
		split_large(shares, total, weights, claims, count);
	pfree(claims);
	return shares;
}

Numeric
shares_get(const Shares *shares, int i)
{
	ShareAmount units = shares->units[i];

	if (shares->unit != NULL)
		return numeric_mul_opt_error(units.large, shares->unit, NULL);
	return int64_div_fast_to_numeric(shares->negative ? -units.small : units.small, shares->scale);
}
