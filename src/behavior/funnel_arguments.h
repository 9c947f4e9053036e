/* The arguments of the funnel aggregates over rows. */
#ifndef WAREHOUSE_FUNNEL_ARGUMENTS_H
#define WAREHOUSE_FUNNEL_ARGUMENTS_H

#include "behavior/inputs.h"

/* The time is followed by the mode, if there is one, and then the conditions: steps and unless. */
typedef struct FunnelArguments
{
	Oid time_type;
	int within_arg;
	int mode_arg; /* 0 if there is none */
	int first_condition;
	int nconditions;
	int nsteps;
	uint64 *marks; /* for each condition; NULL if all are steps */
	bool varies;   /* the window or the mode may differ between rows */
} FunnelArguments;

extern FunnelArguments funnel_arguments(FunctionCallInfo fcinfo, int within_arg, int time_arg);
extern FunnelRule read_funnel_rule(FunctionCallInfo fcinfo, const FunnelArguments *arguments);
extern FunnelRule make_rule(NullableDatum within, Oid time_type, NullableDatum mode, int nsteps);
extern void refuse_any_order(const FunnelRule *rule, const char *with);

#define NO_MODE ((NullableDatum){.isnull = true})

/* The bytes that hold any row's marks. */
static inline int
funnel_marks_size(const FunnelArguments *arguments)
{
	return ((arguments->marks != NULL ? MAX_STEPS : 0) + arguments->nsteps + 7) / 8;
}

static inline uint64
read_funnel_marks(FunctionCallInfo fcinfo, const FunnelArguments *arguments)
{
	const NullableDatum *conditions = fcinfo->args + arguments->first_condition;
	uint64 marks = 0;

	if (likely(arguments->marks == NULL))
		return read_conditions(fcinfo, arguments->first_condition, arguments->nconditions);
	for (int i = 0; i < arguments->nconditions; i++)
		marks |= arguments->marks[i] & -(uint64) is_true(&conditions[i]);
	return marks;
}

#endif
