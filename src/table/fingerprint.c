/* Hashes the contents of a row with xxHash. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "fmgr.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "compat.h"
#include "table/fingerprint.h"

#define IMAGE_SIZE 2048
#define LONGEST_INLINE 200
#define LONGEST_PREFIX 1500

/* Each value's image starts with its length or one of these, so that no two rows share one. */
#define MARK_NULL 255
#define MARK_HASHED 254
#define MARK_PREFIX 253

typedef struct PrefixColumn
{
	int16 length;
	int16 align_mask;
} PrefixColumn;

struct RowPrefix
{
	int count;
	PrefixColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

static inline char *
append_hash(char *into, const void *bytes, size_t length)
{
	XXH128_hash_t hash = XXH3_128bits(bytes, length);

	*into = (char) MARK_HASHED;
	memcpy(into + 1, &hash, sizeof(hash));
	return into + 1 + sizeof(hash);
}

static inline char *
append_bytes(char *into, const void *bytes, size_t length)
{
	if (length > LONGEST_INLINE)
		return append_hash(into, bytes, length);
	*into = (char) length;
	memcpy(into + 1, bytes, length);
	return into + 1 + length;
}

static inline char *
append_varlena(char *into, struct varlena *stored)
{
	struct varlena *value = stored;

	if (unlikely(VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored)))
		value = detoast_attr(stored);
	into = append_bytes(into, VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
	if (value != stored)
		pfree(value);
	return into;
}

static inline char *
append_column(char *image, char *end, TupleTableSlot *row, int number)
{
	Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, number);
	Datum value = row->tts_values[number];

	if (unlikely(end > image + IMAGE_SIZE - LONGEST_INLINE - 1))
		end = append_hash(image, image, end - image);

	if (row->tts_isnull[number])
	{
		*end = (char) MARK_NULL;
		return end + 1;
	}
	if (column->attbyval)
		return append_bytes(end, &value, sizeof(value));
	if (column->attlen == -1)
		return append_varlena(end, (struct varlena *) DatumGetPointer(value));
	return append_bytes(end, DatumGetPointer(value),
						column->attlen > 0 ? column->attlen : strlen(DatumGetCString(value)));
}

static Fingerprint
finish_image(char *image, char *end, TupleTableSlot *row, const int *columns, int count)
{
	XXH128_hash_t hash;

	if (count > 0)
		slot_getallattrs(row);
	for (int i = 0; i < count; i++)
		end = append_column(image, end, row, columns[i]);
	hash = XXH3_128bits(image, end - image);
	return (Fingerprint){hash.low64, hash.high64};
}

Fingerprint
fingerprint_row(TupleTableSlot *row, const int *columns, int count)
{
	char image[IMAGE_SIZE];

	return finish_image(image, image, row, columns, count);
}

RowPrefix *
row_prefix(TupleDesc columns, int count)
{
	RowPrefix *prefix = palloc(offsetof(RowPrefix, columns) + sizeof(PrefixColumn) * count);

	prefix->count = count;
	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		prefix->columns[i] =
			(PrefixColumn){column->attlen, (int16) (att_align_nominal(1, column->attalign) - 1)};
	}
	return prefix;
}

/* The length of the prefix's data, or -1 if another copy of it might be toasted differently. */
static inline int
prefix_length(HeapTuple tuple, const RowPrefix *prefix)
{
	const char *data = (const char *) tuple->t_data + tuple->t_data->t_hoff;
	const bits8 *present = HeapTupleHasNulls(tuple) ? tuple->t_data->t_bits : NULL;
	int length = 0;

	if (HeapTupleHeaderGetNatts(tuple->t_data) < prefix->count)
		return -1;
	for (int i = 0; i < prefix->count; i++)
	{
		PrefixColumn column = prefix->columns[i];

		if (present != NULL && att_isnull(i, present))
			continue;
		if (column.length > 0)
			length = ((length + column.align_mask) & ~column.align_mask) + column.length;
		else if (column.length != -1 || VARATT_IS_EXTERNAL(data + length))
			return -1;
		else if (VARATT_IS_SHORT(data + length))
			length += VARSIZE_SHORT(data + length);
		else
		{
			length = (length + column.align_mask) & ~column.align_mask;
			if (VARATT_IS_COMPRESSED(data + length))
				return -1;
			length += VARSIZE(data + length);
		}
	}
	return length <= LONGEST_PREFIX ? length : -1;
}

/* The data's length follows from the bitmap and the data itself. */
static inline char *
append_prefix(char *end, HeapTuple tuple, int count, int length)
{
	int bytes = BITMAPLEN(count);

	*end++ = (char) MARK_PREFIX;
	for (int i = 0; i < bytes; i++)
	{
		int beyond = i < count / BITS_PER_BYTE ? 0 : 0xFF << count % BITS_PER_BYTE;

		*end++ = (char) (HeapTupleHasNulls(tuple) ? tuple->t_data->t_bits[i] | beyond : 0xFF);
	}
	memcpy(end, (const char *) tuple->t_data + tuple->t_data->t_hoff, length);
	return end + length;
}

Fingerprint
fingerprint_prefixed_row(TupleTableSlot *row, HeapTuple tuple, const RowPrefix *prefix,
						 const int *other_columns, int count)
{
	char image[IMAGE_SIZE];
	char *end = image;
	int length = prefix_length(tuple, prefix);

	if (length >= 0)
		end = append_prefix(end, tuple, prefix->count, length);
	else
	{
		slot_getallattrs(row);
		for (int i = 0; i < prefix->count; i++)
			end = append_column(image, end, row, i);
	}
	return finish_image(image, end, row, other_columns, count);
}

/* Hashes the null bitmap and the data, which follow the header. */
Fingerprint
fingerprint_stored_row(TupleTableSlot *row)
{
	bool is_copy;
	HeapTuple tuple = ExecFetchSlotHeapTuple(row, false, &is_copy);
	XXH128_hash_t hash = XXH3_128bits(tuple->t_data->t_bits, tuple->t_len - SizeofHeapTupleHeader);

	if (is_copy)
		heap_freetuple(tuple);
	return (Fingerprint){hash.low64, hash.high64};
}
