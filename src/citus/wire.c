/*
 * Writes and reads the messages between a coordinator and its shards.  Every number takes eight
 * bytes, and a text or list starts with its length.  A message names no version: all nodes run
 * the same release, and none is ever stored.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "citus/wire.h"
#include "compat.h"
#include "table/arguments.h"

/* Looking back from the first day, or on from the last, goes a little past them. */
#define DAY_MARGIN 366

Wire *
wire_for_writing(void)
{
	Wire *wire = palloc0(sizeof(Wire));

	initStringInfo(&wire->bytes);
	return wire;
}

Wire *
wire_for_reading(Datum message)
{
	bytea *bytes = DatumGetByteaPP(message);
	Wire *wire = wire_for_writing();

	appendBinaryStringInfo(&wire->bytes, VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
	wire->reading = true;
	return wire;
}

/* What was written, as a bytea. */
Datum
wire_message(const Wire *wire)
{
	Assert(!wire->reading);
	return PointerGetDatum(cstring_to_text_with_len(wire->bytes.data, wire->bytes.len));
}

void
wire_require(bool well_formed)
{
	if (!well_formed)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("malformed message between coordinator and shard"),
				errhint("Install the same release of warehouse on every node."));
}

static bool
has_left(const Wire *wire, int bytes)
{
	return bytes >= 0 && bytes <= wire->bytes.len - wire->bytes.cursor;
}

void
wire_int64(Wire *wire, int64 *value)
{
	CHECK_FOR_INTERRUPTS();
	if (!wire->reading)
	{
		pq_sendint64(&wire->bytes, *value);
		return;
	}
	wire_require(has_left(wire, sizeof(int64)));
	*value = pq_getmsgint64(&wire->bytes);
}

/* Returns the value given, or the one read. */
static int64
pass(Wire *wire, int64 value)
{
	int64 passed = value;

	wire_int64(wire, &passed);
	return wire->reading ? passed : value;
}

void
wire_int(Wire *wire, int *value)
{
	*value = (int) pass(wire, *value);
}

void
wire_bool(Wire *wire, bool *value)
{
	*value = pass(wire, *value) != 0;
}

/* An open end, or a day near enough to the valid ones for arithmetic on it to be safe. */
static void
require_day(DateADT day)
{
	wire_require(DATE_NOT_FINITE(day) ||
				 (day >= FIRST_DAY - DAY_MARGIN && day <= LAST_DAY + DAY_MARGIN));
}

void
wire_day(Wire *wire, DateADT *day)
{
	wire_int(wire, day);
	require_day(*day);
}

void
wire_text(Wire *wire, char **text)
{
	int length = (int) pass(wire, wire->reading ? 0 : (int64) strlen(*text));
	const char *bytes;

	if (!wire->reading)
	{
		appendBinaryStringInfo(&wire->bytes, *text, length);
		return;
	}
	wire_require(has_left(wire, length));
	bytes = pq_getmsgbytes(&wire->bytes, length);
	pg_verifymbstr(bytes, length, false);
	*text = pnstrdup(bytes, length);
}

void
wire_optional_text(Wire *wire, char **text)
{
	if (pass(wire, *text != NULL))
		wire_text(wire, text);
	else
		*text = NULL;
}

/* Only its settings. */
void
wire_definition(Wire *wire, Definition *definition)
{
	char *zone = wire->reading ? NULL : pstrdup(pg_get_timezone_name(definition->zone));

	wire_text(wire, &zone);
	wire_text(wire, &definition->date_order);
	wire_text(wire, &definition->search_path);
	definition->zone = pg_tzset(zone);
	if (definition->zone == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" is not known on this node", zone));
}

void
wire_names(Wire *wire, List **names)
{
	int64 count = pass(wire, list_length(*names));

	for (int i = 0; i < count; i++)
	{
		char *name = wire->reading ? NULL : list_nth(*names, i);

		wire_text(wire, &name);
		if (wire->reading)
			*names = lappend(*names, name);
	}

	/* This refuses what the same list would be refused for as an argument. */
	if (wire->reading)
		*names = names_from_array(names_to_array(*names), "request");
}

void
wire_integers(Wire *wire, List **integers)
{
	int64 count = pass(wire, list_length(*integers));

	for (int i = 0; i < count; i++)
	{
		if (wire->reading)
			*integers = lappend_int(*integers, (int) pass(wire, 0));
		else
			pass(wire, list_nth_int(*integers, i));
	}
}

void
wire_ranges(Wire *wire, List **ranges)
{
	int64 count = pass(wire, list_length(*ranges));

	for (int i = 0; i < count; i++)
	{
		DayRange *range;

		if (wire->reading)
			*ranges = lappend(*ranges, day_range(0, 0));
		range = list_nth(*ranges, i);
		wire_day(wire, &range->first);
		wire_day(wire, &range->last);
		wire_require(range->first <= range->last && !DATE_IS_NOEND(range->first) &&
					 !DATE_IS_NOBEGIN(range->last));
	}
}

void
wire_tallies(Wire *wire, List **tallies, Size size)
{
	int64 count = pass(wire, list_length(*tallies));

	Assert(size >= sizeof(DayTally) && size % sizeof(int64) == 0);
	for (int i = 0; i < count; i++)
	{
		DayTally *tally = wire->reading ? day_tally_enter(tallies, (DateADT) pass(wire, 0), size)
										: list_nth(*tallies, i);
		int64 *counts = (int64 *) (tally + 1);
		DayTally part = *tally;

		if (!wire->reading)
			pass(wire, tally->day);
		wire_int64(wire, &part.rows);
		wire_int64(wire, (int64 *) &part.fingerprint.low);
		wire_int64(wire, (int64 *) &part.fingerprint.high);
		if (wire->reading)
		{
			tally->rows += part.rows;
			fingerprint_add(&tally->fingerprint, part.fingerprint);
		}
		for (int k = 0; k < (size - sizeof(DayTally)) / sizeof(int64); k++)
			counts[k] = pass(wire, counts[k]) + (wire->reading ? counts[k] : 0);
	}
}
