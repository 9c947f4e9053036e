/* heap_form_tuple() and heap_deform_tuple(), for many rows of the same columns. */
#ifndef WAREHOUSE_TUPLE_CODEC_H
#define WAREHOUSE_TUPLE_CODEC_H

#include "executor/tuptable.h"

#define buffer_tuple(slot) (((BufferHeapTupleTableSlot *) (slot))->base.tuple)

typedef struct TupleCodec TupleCodec;

/* The columns must outlast it. */
extern TupleCodec *tuple_codec_create(TupleDesc columns);

/* For storing: it is no composite value. */
extern HeapTuple tuple_form(const TupleCodec *codec, Datum *values, bool *nulls);

/* Sets at least the first "count" values.  The arrays have room for all the columns. */
extern void tuple_deform(const TupleCodec *codec, HeapTuple tuple, int count, Datum *values,
						 bool *nulls);

/* The bytes that its first columns take, or -1 if a copy might have them toasted differently. */
extern int tuple_prefix_size(const TupleCodec *codec, HeapTuple tuple, int count);

/* A page's rows are stored last to first, which the processor does not foresee. */
static inline void
prefetch_following_tuples(HeapTuple tuple)
{
	const char *ahead = (const char *) tuple->t_data - 1024;

	for (uint32 offset = 0; offset < tuple->t_len; offset += 64)
		__builtin_prefetch(ahead + offset);
}

#endif
