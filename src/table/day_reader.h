/* Reading some days of a source, with its values cast to a target's types. */
#ifndef WAREHOUSE_DAY_READER_H
#define WAREHOUSE_DAY_READER_H

#include "day/day_column.h"
#include "table/casts.h"
#include "table/tuple_codec.h"

#define NO_POSITION (-1)

typedef struct DayReader
{
	Oid source;
	char *query; /* with no WHERE */
	RowCasts *casts;
	TupleCodec *codec; /* of the rows that it gives */
	DayColumn *day_column;
	int day_position;
	bool rows_are_here; /* the caller may say that no shards stand behind the source's heaps */
} DayReader;

/* The row is deformed.  What a callback allocates is freed after each row. */
typedef void (*DayCallback)(void *state, TupleTableSlot *row, DateADT day);

/*
 * Selects the named columns, and casts them as row_casts_make() does.  The day is
 * read before the cast.  With NO_POSITION, every row belongs to a scan's last day.
 */
extern DayReader *day_reader_make(Relation source, List *names, Relation target,
								  const Form_pg_attribute *cast_to, DayColumn *day_column,
								  int day_position);

/* Reads ascending DayRanges with the active snapshot, taken after lock_for_reading(). */
extern void day_reader_scan(DayReader *reader, List *ranges, DayCallback callback, void *state);

/* The planner's estimate for that scan. */
extern Cost day_reader_cost(const DayReader *reader, List *ranges);

/*
 * The open heaps that have the rows of those days, if their tuples are the reader's rows as
 * they stand, the role may read them, and no index might do better.  Otherwise NIL.
 */
extern List *day_reader_open_heaps(const DayReader *reader, List *ranges);
extern void heaps_close(List *heaps);

/*
 * Deforms a row of such a heap, and sets its day if there is a day column.  Returns false if
 * the row has none, and notes if it is malformed rather than NULL.
 */
extern bool day_reader_deform(const DayReader *reader, TupleTableSlot *row, DateADT *day,
							  bool *is_malformed);

/* Raises the error for a malformed day, if a query for these days would meet one. */
extern void day_reader_refuse_malformed(DayReader *reader, List *ranges);

#endif
