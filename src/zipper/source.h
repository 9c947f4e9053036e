/* Reading a zipper's source, with its values cast to the target's types. */
#ifndef WAREHOUSE_ZIPPER_SOURCE_H
#define WAREHOUSE_ZIPPER_SOURCE_H

#include "zipper/zipper.h"

#define NO_POSITION (-1)

typedef struct Source
{
	Zipper *zipper;
	const char *name;
	char *query; /* with no WHERE */

	TupleDesc columns; /* of the rows that a scan gives */
	int *positions;	   /* of the zipper's columns */
	ProjectionInfo *casts;
	char *cast_names;
	ExprContext *context;

	int day_position;
	DayColumn day;
	int changed_position;
	DayColumn changed; /* if its type can hold a day */
	SortSupportData changed_order;
	int deleted_position;
} Source;

/* What a callback allocates is freed after each row. */
typedef void (*SourceCallback)(void *state, TupleTableSlot *row, DateADT day);

extern Source *source_prepare(Zipper *zipper, Relation relation);
extern void source_scan(Source *source, List *ranges, SourceCallback callback, void *state);
extern Cost source_scan_cost(Source *source, List *ranges);

extern DateADT source_row_day(Source *source, const Row *row, DateADT whole_source_day);
extern Moment source_row_moment(Source *source, const Row *row, DateADT day);
extern int source_compare_changed(Source *source, const Row *a, const Row *b);

static inline bool
source_row_is_deletion(const Source *source, const Row *row)
{
	int position = source->deleted_position;

	return position != NO_POSITION && !row->nulls[position] && row->values[position] != 0;
}

#endif
