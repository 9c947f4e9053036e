/* Collects rows, and lays them out as a pack. */
#ifndef WAREHOUSE_PACK_BUILDER_H
#define WAREHOUSE_PACK_BUILDER_H

#include "access/tupdesc.h"
#include "lib/stringinfo.h"

typedef struct PackBuilder PackBuilder;

/* The bytes of a pack.  The header is padded to whole pages. */
typedef struct PackImage
{
	StringInfoData bytes;
	uint32 header_size;
	uint8 code_bits[INDEX_MAX_KEYS]; /* of each column; 64 if codes do not tell its values apart */
} PackImage;

/* Everything is allocated in the current memory context, which must be the builder's alone. */
extern PackBuilder *pack_builder_create(TupleDesc columns);
extern bool pack_builder_add(PackBuilder *builder, uint32 block, const Datum *values,
							 const bool *nulls);
extern uint32 pack_builder_rows(const PackBuilder *builder);
extern void pack_builder_truncate(PackBuilder *builder, uint32 nrows);
extern bool pack_builder_is_full(const PackBuilder *builder);
extern PackImage pack_builder_finish(PackBuilder *builder);

#endif
