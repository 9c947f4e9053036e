/* Reading the arguments that the behavior functions have in common. */
#ifndef WAREHOUSE_INPUTS_H
#define WAREHOUSE_INPUTS_H

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "compat.h"

#include "behavior/chain.h"

/* Where a call of a funnel aggregate has its arguments.  The window is always argument 1. */
typedef struct FunnelCall
{
	Oid time_type;
	int mode_arg; /* 0 if there is none */
	int first_step;
	int nsteps;
	bool constant; /* the window and the mode are the same for every row */
} FunnelCall;

extern MemoryContext aggregate_context(FunctionCallInfo fcinfo);
extern bool argument_is_constant(FunctionCallInfo fcinfo, int arg);
extern void require_constant(bool same, const char *name);
extern bool open_partial_state(FunctionCallInfo fcinfo, StringInfo in);
extern Datum unchanged_state(FunctionCallInfo fcinfo);
extern void refuse_infinity(void);

extern uint64 read_duration(NullableDatum duration, Oid time_type, const char *name);
extern int count_conditions(FunctionCallInfo fcinfo, int first, const char *noun);
extern FunnelRule make_rule(NullableDatum within, Oid time_type, NullableDatum mode, int nsteps);
extern void require_same_rule(const FunnelRule *a, const FunnelRule *b);
extern FunnelCall describe_funnel_call(FunctionCallInfo fcinfo, int time_arg);
extern FunnelRule read_rule(FunctionCallInfo fcinfo, const FunnelCall *call);
extern void check_row_rule(FunctionCallInfo fcinfo, const FunnelCall *call, const FunnelRule *rule);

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

/* A bit for each of the boolean arguments that is true. */
static inline uint32
read_conditions(FunctionCallInfo fcinfo, int first, int count)
{
	uint32 bits = 0;

	for (const NullableDatum *arg = fcinfo->args + first + count; count-- > 0;)
	{
		arg--;
		bits = 2 * bits + (DatumGetBool(arg->value) > arg->isnull);
	}
	return bits;
}

#endif
