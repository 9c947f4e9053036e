/*
 * The bytes and the text of a trail; docs/trails.md gives the layout.  These functions work on
 * plain buffers.  They return NULL, or a sentence that says what is wrong with the input.
 */
#ifndef WAREHOUSE_TRAIL_FORMAT_H
#define WAREHOUSE_TRAIL_FORMAT_H

#include "behavior/bytes.h"
#include "behavior/list_text.h"
#include "behavior/events.h"

/* Times and event codes are each a column of equally wide distances from the least one. */
typedef struct TrailColumn
{
	int64 least;
	int width;
	const uint8 *data;
} TrailColumn;

typedef struct Trail
{
	size_t count;
	int unit_digits; /* times are multiples of ten to this power */
	uint64 unit;
	TrailColumn times;
	TrailColumn codes;
} Trail;

extern const char *trail_open(const uint8 *data, size_t size, Trail *trail);
extern const char *trail_validate(const Trail *trail);
extern const char *trail_parse(Cursor *text, Event *events, size_t *count);

extern size_t trail_plan(const Event *events, size_t count, Trail *layout);
extern void trail_encode(const Trail *layout, const Event *events, uint8 *out);

/* Loads the eight bytes that end with the value: a header of more than that precedes a column. */
static inline uint64
column_distance(const TrailColumn *column, size_t i)
{
	return load64(column->data + (i + 1) * column->width - 8) >> (64 - 8 * column->width);
}

static inline int64
trail_time(const Trail *trail, size_t i)
{
	return (int64) (trail->times.least + column_distance(&trail->times, i) * trail->unit);
}

static inline int64
trail_code(const Trail *trail, size_t i)
{
	return (int64) (trail->codes.least + column_distance(&trail->codes, i));
}

#endif
