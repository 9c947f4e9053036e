/* Reading the arguments that the behavior functions have in common. */
#ifndef WAREHOUSE_INPUTS_H
#define WAREHOUSE_INPUTS_H

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "compat.h"

#include "behavior/funnel_rule.h"
#include "behavior/token.h"

extern MemoryContext aggregate_context(FunctionCallInfo fcinfo);
extern bool argument_is_constant(FunctionCallInfo fcinfo, int arg);
extern TokenType argument_token_type(FunctionCallInfo fcinfo, int arg, const char *name);
extern void require_constant(bool same, const char *name);
extern Datum unchanged_state(FunctionCallInfo fcinfo);
extern void refuse_infinity(void);

extern uint64 read_duration(NullableDatum duration, Oid time_type, const char *name);
extern void require_condition(FunctionCallInfo fcinfo, int arg, const char *noun, int number);
extern void check_condition_count(int count, const char *noun);

/* The bytes that hold any result of read_time. */
static inline int
stored_time_size(Oid type)
{
	return type == DATEOID ? sizeof(int32) : sizeof(int64);
}

/* A time in its type's own unit: days, microseconds or plain numbers. */
static inline int64
read_time(Datum datum, Oid type)
{
	if (type == DATEOID)
	{
		if (unlikely(DATE_NOT_FINITE(DatumGetDateADT(datum))))
			refuse_infinity();
		return DatumGetDateADT(datum);
	}
	if (unlikely(TIMESTAMP_NOT_FINITE(DatumGetInt64(datum))) && type != INT8OID)
		refuse_infinity();
	return DatumGetInt64(datum);
}

static inline bool
is_true(const NullableDatum *condition)
{
	return DatumGetBool(condition->value) > condition->isnull;
}

/* A bit for each of the boolean arguments that is true. */
static inline uint32
read_conditions(FunctionCallInfo fcinfo, int first, int count)
{
	uint32 bits = 0;

	for (const NullableDatum *arg = fcinfo->args + first + count; count-- > 0;)
	{
		arg--;
		bits = 2 * bits + is_true(arg);
	}
	return bits;
}

#endif
