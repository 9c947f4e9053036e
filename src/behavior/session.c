/* session_number: a window function that counts the long gaps between rows. */
#include "postgres.h"

#include "windowapi.h"

#include "behavior/inputs.h"

typedef struct Sessions
{
	int64 number; /* 0 before the partition's first time */
	int64 latest;
} Sessions;

static Datum
next_session_number(FunctionCallInfo fcinfo, Oid time_type)
{
	WindowObject window = PG_WINDOW_OBJECT();
	Sessions *sessions = WinGetPartitionLocalMemory(window, sizeof(Sessions));
	NullableDatum time;
	NullableDatum gap;

	time.value = WinGetFuncArgCurrent(window, 0, &time.isnull);
	gap.value = WinGetFuncArgCurrent(window, 1, &gap.isnull);
	WinSetMarkPosition(window, WinGetCurrentPosition(window));

	uint64 longest = read_duration(gap, time_type, "gap");

	if (time.isnull)
		PG_RETURN_NULL();

	int64 at = read_time(time.value, time_type);

	if (sessions->number > 0 && at < sessions->latest)
		ereport(ERROR, errcode(ERRCODE_WINDOWING_ERROR),
				errmsg("session_number needs its rows in time order"),
				errhint("Write OVER (PARTITION BY user_id ORDER BY at)."));
	if (sessions->number == 0 || (uint64) at - (uint64) sessions->latest > longest)
		sessions->number++;
	sessions->latest = at;
	PG_RETURN_INT64(sessions->number);
}

PG_FUNCTION_INFO_V1(session_number_timestamp);
Datum
session_number_timestamp(PG_FUNCTION_ARGS)
{
	return next_session_number(fcinfo, TIMESTAMPOID);
}

PG_FUNCTION_INFO_V1(session_number_date);
Datum
session_number_date(PG_FUNCTION_ARGS)
{
	return next_session_number(fcinfo, DATEOID);
}

PG_FUNCTION_INFO_V1(session_number_bigint);
Datum
session_number_bigint(PG_FUNCTION_ARGS)
{
	return next_session_number(fcinfo, INT8OID);
}
