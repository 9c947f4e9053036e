/* Reading a zipper's source, with its values cast to the target's types. */
#ifndef WAREHOUSE_ZIPPER_SOURCE_H
#define WAREHOUSE_ZIPPER_SOURCE_H

#include "table/day_reader.h"
#include "zipper/zipper.h"

typedef struct Source
{
	Zipper *zipper;
	const char *name;
	DayReader *reader;

	TupleDesc columns; /* of the rows that a scan gives */
	int *positions;	   /* of the zipper's columns */

	int day_position;
	DayColumn day;
	int changed_position;
	DayColumn changed; /* if its type can hold a day */
	SortSupportData changed_order;
	int deleted_position;
} Source;

extern Source *source_prepare(Zipper *zipper, Relation relation);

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
