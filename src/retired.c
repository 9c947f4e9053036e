/*
 * Functions that the previous release declares and this one does not.  Until the update, a call
 * of one must ask for it, rather than report a symbol that is missing.
 */
#include "postgres.h"

#include "fmgr.h"

#include "table/extension.h"

#define RETIRED(name)                                                                              \
	PG_FUNCTION_INFO_V1(name);                                                                     \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		require_current_version();                                                                 \
		elog(ERROR, "function %s has been removed", #name);                                        \
	}

RETIRED(cohort_add_row)
RETIRED(cohort_combine)
RETIRED(cohort_serialize)
RETIRED(funnel_combine)
RETIRED(funnel_serialize)
RETIRED(spill_support)
RETIRED(trail_combine)
RETIRED(trail_serialize)
RETIRED(window_funnel_combine)
RETIRED(window_funnel_serialize)
