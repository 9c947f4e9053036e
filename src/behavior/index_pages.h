/* The pages of a behavior index: its root, and extents of pages that never change. */
#ifndef WAREHOUSE_INDEX_PAGES_H
#define WAREHOUSE_INDEX_PAGES_H

#include "access/transam.h"
#include "common/relpath.h"
#include "storage/block.h"
#include "storage/buf.h"
#include "utils/relcache.h"

#include "behavior/pack_format.h"

#define ROOT_BLOCK 0

/* Bytes in neighbouring pages, PAGE_ROOM in each. */
typedef struct IndexExtent
{
	uint64 id; /* a hash of the bytes, which each of the pages repeats */
	BlockNumber first;
	uint32 size;
} IndexExtent;

typedef struct IndexRoot
{
	IndexExtent directory; /* empty if nothing is packed */
	uint64 heap_file;	   /* the directory speaks of this one */

	/* For the planner. */
	uint32 covered_blocks;
	BlockNumber visible_blocks;		 /* of the heap, by its visibility map */
	uint8 code_bits[INDEX_MAX_KEYS]; /* of each column, in the largest pack */

	/* A snapshot that can lead to an older root has an xmin no later than this. */
	FullTransactionId published_at;
} IndexRoot;

/* A page of an extent that is being read.  Zeros hold none. */
typedef struct HeldPage
{
	Buffer buffer;
	uint8 copy[PAGE_ROOM + PAGE_SLACK];
} HeldPage;

/* How far a reader has come in an extent, where it never goes back.  Zeros are the start. */
typedef struct ExtentPlace
{
	uint32 checked_pages; /* those before this that it will still read have the right checksum */
	Buffer buffer;		  /* where the last of them was */
	int direction;		  /* 1 or -1: on which side of that buffer the next page is expected */
} ExtentPlace;

extern IndexExtent extent_of_bytes(const void *bytes, size_t size);
extern void extent_write(Relation index, IndexExtent extent, const void *bytes);
extern void *extent_read(Relation index, IndexExtent extent, size_t size);
extern const uint8 *page_hold(HeldPage *page, Relation index, IndexExtent extent, uint32 number,
							  ExtentPlace *place);
extern void page_release(HeldPage *page);

extern void root_create(Relation index, ForkNumber fork);
extern IndexRoot root_read(Relation index);
extern void root_publish(Relation index, IndexRoot root);

extern void report_damage(Relation index, BlockNumber block) __attribute__((noreturn));

static inline uint32
pages_for(size_t size)
{
	return (size + PAGE_ROOM - 1) / PAGE_ROOM;
}

#endif
