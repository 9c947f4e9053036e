/* Finds the stored versions of keys that arrive in key order. */
#ifndef WAREHOUSE_ZIPPER_FINDER_H
#define WAREHOUSE_ZIPPER_FINDER_H

#include "zipper/version_sort.h"

typedef struct Finder Finder;

extern Finder *finder_begin(Leaves *leaves, int64 keys, Moment earliest);
extern Versions finder_find(Finder *finder, const Row *key, Moment since);
extern Versions finder_find_all(Finder *finder, const Row *key);
extern void finder_end(Finder *finder);

extern bool leaves_have_key_index(Leaves *leaves);

#endif
