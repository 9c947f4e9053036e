/*
 * The bytes and the text of a dayset; docs/trails.md gives the layout.  These functions work on
 * plain buffers.  They return NULL, or a sentence that says what is wrong with the input.
 */
#ifndef WAREHOUSE_DAYSET_FORMAT_H
#define WAREHOUSE_DAYSET_FORMAT_H

#include "behavior/list_text.h"

#define BLOCK_DAYS 32

/* Bit i stands for the day "first" + i.  A set is its non-empty blocks in order. */
typedef struct DayBlock
{
	int32 first; /* a multiple of BLOCK_DAYS */
	uint32 bits;
} DayBlock;

extern size_t dayset_most_blocks(size_t size);
extern const char *dayset_decode(const uint8 *data, size_t size, DayBlock *blocks, size_t *count);
extern const char *dayset_parse(Cursor *text, DayBlock *blocks, size_t *count);

extern size_t dayset_most_bytes(size_t count);
extern size_t dayset_encode(const DayBlock *blocks, size_t count, uint8 *out);

static inline DayBlock
block_of_day(int32 day)
{
	return (DayBlock){day & -BLOCK_DAYS, 1U << (day & (BLOCK_DAYS - 1))};
}

/* The block's bits for the days from one on, which may lie outside it. */
static inline uint32
bits_from(DayBlock block, int64 day)
{
	int64 skipped = Max(0, Min(day - block.first, BLOCK_DAYS));

	return block.bits & (uint32) (PG_UINT64_MAX << skipped);
}

#endif
