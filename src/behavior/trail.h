/* The trail type: one user's events in time order. */
#ifndef WAREHOUSE_TRAIL_H
#define WAREHOUSE_TRAIL_H

#include "fmgr.h"

#include "compat.h"

#include "behavior/stored.h"
#include "behavior/trail_format.h"

/* Checks the header only, which is enough to read the events safely. */
static inline void
open_trail_value(Datum datum, Trail *trail, int sqlstate)
{
	const bytea *value = DatumGetByteaPP(datum);
	const char *problem =
		trail_open((const uint8 *) VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value), trail);

	if (unlikely(problem != NULL))
		refuse_bytes("trail", problem, sqlstate);
}

#endif
