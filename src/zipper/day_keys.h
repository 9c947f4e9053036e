/* The keys that the days of a source have, as hashes of each row's key and moment. */
#ifndef WAREHOUSE_ZIPPER_DAY_KEYS_H
#define WAREHOUSE_ZIPPER_DAY_KEYS_H

#include "citus/wire.h"
#include "zipper/definition.h"

/* A day of no more rows always keeps its list. */
#define SMALL_DAY_ROWS 1024

/* It begins as a DayTally does. */
typedef struct DayKeys
{
	DateADT day;
	int64 rows;
	uint64 sum;
	uint64 *list; /* a hash for each row, in no order; NULL if there was no room for them */
	int capacity;
} DayKeys;

/* The keys of the days that one pass reads. */
typedef struct KeyCensus
{
	MemoryContext memory;
	int64 room; /* for more hashes of days that are not small */
	List *days; /* DayKeys */
	DayKeys *recent;
} KeyCensus;

/* Rows that were read, and that a day lacks or cannot be proved to have. */
typedef struct MissingRows
{
	int64 count;
	bool left_rivals; /* the day still has other rows of the same key and moment */
} MissingRows;

extern KeyCensus census_begin(const ZipperDefinition *definition);
extern DayKeys *census_day(KeyCensus *census, DateADT day);
extern void census_add(KeyCensus *census, DateADT day, uint64 hash);

/* Reading adds to the census. */
extern void wire_census(Wire *wire, KeyCensus *census);

/* Stores them as all that the zipper has read of the day. */
extern void day_keys_store(Oid target, const DayKeys *now);

/* Adds them to the stored ones instead. */
extern MissingRows day_keys_store_more(Oid target, DayKeys *now);

/* Keeps only their count and sum. */
extern void day_keys_forget_list(Oid target, DateADT day);
extern void day_keys_delete(Oid target);

#endif
