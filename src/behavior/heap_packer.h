/* Copies runs of a heap's blocks into packs. */
#ifndef WAREHOUSE_HEAP_PACKER_H
#define WAREHOUSE_HEAP_PACKER_H

#include "executor/tuptable.h"

#include "behavior/index_directory.h"
#include "behavior/pack_builder.h"

typedef struct HeapPacker
{
	Relation index;
	BlockWatch watch;
	BlockNumber nblocks;
	TupleTableSlot *row;
	int last_attribute;
	double live_rows; /* in all the blocks that it has read */
} HeapPacker;

extern void heap_packer_begin(HeapPacker *packer, Relation heap, Relation index,
							  BufferAccessStrategy strategy);
extern PackEntry pack_ranges(HeapPacker *packer, uint32 first, uint32 limit, PackedRange *ranges,
							 PackImage *image);
extern void heap_packer_end(HeapPacker *packer);

#endif
