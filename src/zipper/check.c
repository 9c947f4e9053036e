/* zip_check(): lists damaged history, and source rows that no merge has read. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "table/day_tally.h"
#include "table/relation.h"
#include "table/snapshot.h"
#include "zipper/call.h"
#include "zipper/dispatch.h"

static void
return_problem(void *state, const char *problem, const char *key, const char *detail)
{
	ReturnSetInfo *result = state;
	Datum values[] = {CStringGetTextDatum(problem), CStringGetTextDatum(key ? key : ""),
					  CStringGetTextDatum(detail)};
	bool nulls[] = {false, key == NULL, false};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static void
check_source(const ZipperDefinition *definition, ReturnSetInfo *result)
{
	LedgerDay *merged = ledger_newest_built(definition->common.target);
	DateADT newest = merged != NULL ? merged->day : FIRST_DAY - 1;
	int64 unreadable = 0;
	ListCell *cell;

	foreach (cell, zipper_count_source(
					   definition, list_make1(day_range(DATEVAL_NOBEGIN, Max(newest, FIRST_DAY))),
					   &unreadable))
	{
		DayTally *tally = lfirst(cell);
		LedgerDay *day;
		int64 read;

		if (tally->day > newest || tally->day <= definition->adopted_through)
			continue;
		day = ledger_find(definition->common.target, tally->day);
		read = day != NULL && day->built ? day->rows : 0;
		if (tally->rows > read)
			return_problem(result, "unread rows", NULL,
						   psprintf("%s holds %lld rows for %s, and %lld were read",
									definition->source, (long long) tally->rows,
									day_text(tally->day), (long long) read));
	}
	if (unreadable > 0)
		return_problem(result, "unreadable day", NULL,
					   psprintf("%s holds %lld rows whose %s is NULL or not a day",
								definition->source, (long long) unreadable,
								definition->day_column));
}

PG_FUNCTION_INFO_V1(zip_check);
Datum
zip_check(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Oid target = PG_GETARG_OID(0);
	ZipperCall call;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	require_rights(target, ACL_SELECT);
	zipper_call_begin(&call, relation_require(target, AccessShareLock));
	shards_connect(target);
	dispatch_audit(zipper_open(call.table, &call.definition), false, return_problem, result);
	if (call.definition.day_column != NULL)
	{
		lock_for_reading(
			RangeVarGetRelid(relation_parse_name(call.definition.source), NoLock, true));
		snapshot_push_fresh();
		check_source(&call.definition, result);
		PopActiveSnapshot();
	}
	zipper_call_end(&call);
	PG_RETURN_VOID();
}
