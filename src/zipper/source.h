/* Reading a zipper's source, with its values cast to the target's types. */
#ifndef WAREHOUSE_ZIPPER_SOURCE_H
#define WAREHOUSE_ZIPPER_SOURCE_H

#include "slice/row_hash.h"
#include "table/day_reader.h"
#include "zipper/zipper.h"

typedef struct Source
{
	Zipper *zipper;
	const char *name;
	DayReader *reader;

	TupleDesc columns; /* of the rows that a scan gives */
	int *positions;	   /* of the zipper's columns */
	RowHasher *key_hasher;

	int day_position;
	DayColumn day;
	int changed_position;
	DayColumn changed; /* if its type can hold a day */
	SortSupportData changed_order;
	int sequence_count;
	int *sequence_positions;
	SortSupport sequence_order;
	int deleted_position;
	ZipperColumn deleted;
	List *deleted_values; /* pointers to Datums */
} Source;

extern Source *source_prepare(Zipper *zipper, Relation relation);

extern DateADT source_row_day(Source *source, const Row *row, DateADT whole_source_day);
extern Moment source_row_moment(Source *source, const Row *row, DateADT day);
extern uint64 source_row_hash(Source *source, const Row *row, Moment moment);
extern Moment source_row_instant(Source *source, const Row *row);
extern DateADT source_check_instant(Source *source, const Row *row, Moment instant);
extern bool source_text_time(Source *source, const Row *row, int64 *time);
extern int source_compare_changed(Source *source, const Row *a, const Row *b);
extern bool source_has_deleted_value(const Source *source, Datum value);

static inline bool
source_row_is_deletion(const Source *source, const Row *row)
{
	int position = source->deleted_position;

	if (position == NO_POSITION || row->nulls[position])
		return false;
	return source->deleted_values != NIL ? source_has_deleted_value(source, row->values[position])
										 : row->values[position] != 0;
}

#endif
