/* A B-tree that leads with a key's columns, in any order. */
#ifndef WAREHOUSE_KEY_INDEX_H
#define WAREHOUSE_KEY_INDEX_H

#include "access/genam.h"

typedef struct KeyIndex
{
	Relation index;
	IndexScanDesc scan; /* begun by the caller */
	int count;
	int columns[INDEX_MAX_KEYS]; /* which of the key's columns each of the index's holds */
	ScanKeyData keys[INDEX_MAX_KEYS];
} KeyIndex;

/* The key is the table's columns at "positions".  NULL if the index cannot find every key. */
extern KeyIndex *key_index_open(Relation table, Oid index, const int *positions, int count);

/* Starts the scan again at a key, whose values are at "positions", or with NULL come first. */
extern void key_index_seek(KeyIndex *index, const Datum *values, const int *positions);
extern void key_index_close(KeyIndex *index);

/* Whether an index column finds and orders values as the table column's type does. */
extern bool index_column_is(Relation index, int place, Form_pg_attribute column);

#endif
