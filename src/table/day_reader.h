/* Reading some days of a source, with its values cast to a target's types. */
#ifndef WAREHOUSE_DAY_READER_H
#define WAREHOUSE_DAY_READER_H

#include "day/day_column.h"
#include "table/casts.h"

#define NO_POSITION (-1)

typedef struct DayReader
{
	char *query; /* with no WHERE */
	RowCasts *casts;
	DayColumn *day_column;
	int day_position;
	TupleTableSlot *uncast; /* during a callback, its row as the source has it */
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

/* A page's rows are stored last to first, which the processor does not foresee. */
static inline void
prefetch_following_rows(TupleTableSlot *slot)
{
	if (TTS_IS_BUFFERTUPLE(slot))
	{
		HeapTuple tuple = ((BufferHeapTupleTableSlot *) slot)->base.tuple;
		const char *ahead = (const char *) tuple->t_data - 1024;

		for (uint32 offset = 0; offset < tuple->t_len; offset += 64)
			__builtin_prefetch(ahead + offset);
	}
}

#endif
