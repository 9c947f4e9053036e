/* Sorts references to versions by their key, within a memory limit. */
#ifndef WAREHOUSE_ZIPPER_VERSION_SORT_H
#define WAREHOUSE_ZIPPER_VERSION_SORT_H

#include "zipper/leaves.h"

typedef struct VersionSort
{
	/* The version at the head, once sorted.  The key lasts until the next advance. */
	bool done;
	Row key;
	Version version;

	Leaves *leaves;
	KeySort *sort;
	int *positions;
} VersionSort;

/* A growing array of one key's versions. */
typedef struct Versions
{
	Version *items;
	int count;
	int capacity;
} Versions;

extern VersionSort *version_sort_begin(Leaves *leaves, int kilobytes);
extern void version_sort_add(VersionSort *sort, const Version *version);
extern void version_sort_finish(VersionSort *sort);
extern void version_sort_advance(VersionSort *sort);
extern Row version_sort_copy_key(VersionSort *sort);
extern void version_sort_take(VersionSort *sort, const Row *key, Versions *versions);
extern void version_sort_end(VersionSort *sort);

extern void versions_append(Versions *versions, const Version *version);
extern void versions_order(Versions *versions);

#endif
