/* Matches an index with a key, and looks keys up in it. */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "table/key_index.h"

bool
index_column_is(Relation index, int place, Form_pg_attribute column)
{
	return index->rd_index->indkey.values[place] == column->attnum &&
		   index->rd_indcollation[place] == column->attcollation &&
		   index->rd_opfamily[place] ==
			   lookup_type_cache(column->atttypid, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

/* Pairs a column of the index with one of the key's that no earlier column holds. */
static bool
match_column(KeyIndex *key, TupleDesc columns, const int *positions, int place)
{
	Relation index = key->index;
	Oid type = index->rd_opcintype[place];

	for (int i = 0; i < key->count; i++)
	{
		bool taken = false;

		for (int earlier = 0; earlier < place; earlier++)
			taken |= key->columns[earlier] == i;
		if (taken || !index_column_is(index, place, TupleDescAttr(columns, positions[i])))
			continue;
		key->columns[place] = i;
		ScanKeyEntryInitialize(&key->keys[place], 0, (AttrNumber) (place + 1),
							   BTEqualStrategyNumber, InvalidOid, index->rd_indcollation[place],
							   get_opcode(get_opfamily_member(index->rd_opfamily[place], type, type,
															  BTEqualStrategyNumber)),
							   (Datum) 0);
		return true;
	}
	return false;
}

KeyIndex *
key_index_open(Relation table, Oid index_id, const int *positions, int count)
{
	KeyIndex *key = palloc0(sizeof(KeyIndex));
	Relation index = index_open(index_id, AccessShareLock);
	bool suits = index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisvalid &&
				 IndexRelationGetNumberOfKeyAttributes(index) >= count &&
				 RelationGetIndexPredicate(index) == NIL;

	key->index = index;
	key->count = count;
	for (int place = 0; suits && place < count; place++)
		suits = match_column(key, RelationGetDescr(table), positions, place);
	if (suits)
		return key;
	key_index_close(key);
	return NULL;
}

void
key_index_seek(KeyIndex *index, const Datum *values, const int *positions)
{
	for (int i = 0; i < index->count; i++)
		index->keys[i].sk_argument =
			values[positions ? positions[index->columns[i]] : index->columns[i]];
	index_rescan(index->scan, index->keys, index->count, NULL, 0);
}

void
key_index_close(KeyIndex *index)
{
	if (index->scan != NULL)
		index_endscan(index->scan);
	index_close(index->index, AccessShareLock);
	pfree(index);
}
