/*
 * The requests and replies that travel between a coordinator and its shards.
 *
 * Each function writes its value to a wire that is being written, and sets it
 * from one that is being read, so a message's layout is stated once.  Anyone can
 * send a request, so reading checks what it reads.
 */
#ifndef WAREHOUSE_WIRE_H
#define WAREHOUSE_WIRE_H

#include "lib/stringinfo.h"

#include "catalog/definition.h"
#include "table/day_tally.h"

typedef struct Wire
{
	StringInfoData bytes;
	bool reading;
} Wire;

extern Wire *wire_for_writing(void);
extern Wire *wire_for_reading(Datum message);
extern Datum wire_message(const Wire *wire);
extern void wire_require(bool well_formed);

extern void wire_int64(Wire *wire, int64 *value);
extern void wire_int(Wire *wire, int *value);
extern void wire_bool(Wire *wire, bool *value);
extern void wire_day(Wire *wire, DateADT *day);
extern void wire_text(Wire *wire, char **text);
extern void wire_optional_text(Wire *wire, char **text);
extern void wire_definition(Wire *wire, Definition *definition);

extern void wire_names(Wire *wire, List **names);
extern void wire_integers(Wire *wire, List **integers);
extern void wire_ranges(Wire *wire, List **ranges);

/*
 * Reading adds to the list, so the replies of all shards sum up in it.  A tally
 * has "size" bytes; whatever follows its DayTally must be int64 counts.
 */
extern void wire_tallies(Wire *wire, List **tallies, Size size);

#endif
