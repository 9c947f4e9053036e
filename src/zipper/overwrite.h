/* The overwrite (type 1) columns, which are the same in every version of a key. */
#ifndef WAREHOUSE_ZIPPER_OVERWRITE_H
#define WAREHOUSE_ZIPPER_OVERWRITE_H

#include "zipper/key_rows.h"

static inline bool
has_overwritten_columns(const Zipper *zipper)
{
	return zipper->overwritten_end > zipper->compared_end;
}

static inline bool
overwritten_columns_agree(const Zipper *zipper, const Row *a, const Row *b)
{
	return rows_agree(zipper, a, b, zipper->compared_end, zipper->overwritten_end);
}

extern Row *newest_overwritten_values(KeyRows *rows, Moment from, const Row *stored,
									  Moment *moment);
extern Row *row_with_overwritten(const Zipper *zipper, Row *row, const Row *values);

#endif
