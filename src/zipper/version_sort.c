/* Sorts references to versions by key: each is the key's columns, then a period and a place. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "zipper/version_sort.h"

enum
{
	FIELD_START,
	FIELD_END,
	FIELD_PLACE,
	FIELD_COUNT
};

VersionSort *
version_sort_begin(Leaves *leaves, int kilobytes)
{
	Zipper *zipper = leaves->zipper;
	VersionSort *sort = palloc0(sizeof(VersionSort));
	TupleDesc columns = CreateTemplateTupleDesc(zipper->key_end + FIELD_COUNT);

	for (int i = 0; i < columns->natts; i++)
		TupleDescInitEntry(columns, (AttrNumber) (i + 1), NULL,
						   i < zipper->key_end ? zipper->columns[i].attribute->atttypid : INT8OID,
						   -1, 0);
	sort->positions = positions_in_order(zipper->key_end);
	sort->leaves = leaves;
	sort->sort = zipper_sort_begin(zipper, columns, sort->positions, kilobytes);
	return sort;
}

/* The version's row must be in its leaf's slot. */
void
version_sort_add(VersionSort *sort, const Version *version)
{
	int key_end = sort->leaves->zipper->key_end;
	Leaf *leaf = version->leaf;
	TupleTableSlot *input = ExecClearTuple(sort->sort->input);
	Datum *fields = input->tts_values + key_end;

	for (int i = 0; i < key_end; i++)
		input->tts_values[i] =
			slot_getattr(leaf->slot, leaf->positions[i] + 1, &input->tts_isnull[i]);
	fields[FIELD_START] = Int64GetDatum(version->period.start);
	fields[FIELD_END] = Int64GetDatum(version->period.end);
	fields[FIELD_PLACE] = Int64GetDatum((int64) leaf->number << 48 |
										(int64) ItemPointerGetBlockNumber(&version->tid) << 16 |
										ItemPointerGetOffsetNumber(&version->tid));
	key_sort_put(sort->sort, ExecStoreVirtualTuple(input));
}

static void
read_head(VersionSort *sort)
{
	Datum *fields = sort->sort->row->tts_values + sort->leaves->zipper->key_end;
	int64 place;

	sort->done = sort->sort->done;
	if (sort->done)
		return;
	sort->key = row_in_slot(sort->sort->row, sort->positions);
	place = DatumGetInt64(fields[FIELD_PLACE]);
	sort->version.leaf = &sort->leaves->items[place >> 48];
	ItemPointerSet(&sort->version.tid, (BlockNumber) (place >> 16), (OffsetNumber) place);
	sort->version.period =
		(Period){DatumGetInt64(fields[FIELD_START]), DatumGetInt64(fields[FIELD_END])};
}

void
version_sort_finish(VersionSort *sort)
{
	key_sort_finish(sort->sort);
	read_head(sort);
}

void
version_sort_advance(VersionSort *sort)
{
	key_sort_step(sort->sort);
	read_head(sort);
}

Row
version_sort_copy_key(VersionSort *sort)
{
	return row_copy_from_slot(sort->sort->row, sort->sort->codec, sort->positions);
}

/* Advances past a key, adding its versions to the array. */
void
version_sort_take(VersionSort *sort, const Row *key, Versions *versions)
{
	for (; !sort->done; version_sort_advance(sort))
	{
		int order = key_compare(sort->leaves->zipper, &sort->key, key);

		if (order > 0)
			return;
		if (order == 0)
			versions_append(versions, &sort->version);
	}
}

void
version_sort_end(VersionSort *sort)
{
	key_sort_end(sort->sort);
}

void
versions_append(Versions *versions, const Version *version)
{
	if (versions->capacity == 0)
	{
		versions->capacity = 4;
		versions->items = palloc(sizeof(Version) * versions->capacity);
	}
	else if (versions->count == versions->capacity)
	{
		versions->capacity *= 2;
		versions->items = repalloc_huge(versions->items, sizeof(Version) * versions->capacity);
	}
	versions->items[versions->count++] = *version;
}

static inline int
compare_periods(const Version *a, const Version *b)
{
	if (a->period.start != b->period.start)
		return a->period.start < b->period.start ? -1 : 1;
	return (a->period.end > b->period.end) - (a->period.end < b->period.end);
}

#define ST_SORT sort_versions
#define ST_ELEMENT_TYPE Version
#define ST_COMPARE(a, b) compare_periods(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
versions_order(Versions *versions)
{
	if (versions->count > 1)
		sort_versions(versions->items, versions->count);
}
