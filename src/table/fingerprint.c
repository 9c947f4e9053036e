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

/* Each value's image starts with its length or one of these, so that no two rows share one. */
#define MARK_NULL 255
#define MARK_HASHED 254
#define MARK_PREFIX 253

static inline Fingerprint
hash_bytes_128(const void *bytes, size_t length)
{
	XXH128_hash_t hash = XXH3_128bits(bytes, length);

	return (Fingerprint){hash.low64, hash.high64};
}

static inline char *
append_hash(char *into, const void *bytes, size_t length)
{
	Fingerprint hash = hash_bytes_128(bytes, length);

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
	if (count > 0)
		slot_getallattrs(row);
	for (int i = 0; i < count; i++)
		end = append_column(image, end, row, columns[i]);
	return hash_bytes_128(image, end - image);
}

Fingerprint
fingerprint_row(TupleTableSlot *row, const int *columns, int count)
{
	char image[IMAGE_SIZE];

	return finish_image(image, image, row, columns, count);
}

/* The length of each value follows from the NULLs and the data itself. */
static inline Fingerprint
hash_prefix(HeapTuple tuple, int count, int size)
{
	Fingerprint hash = hash_bytes_128((char *) tuple->t_data + tuple->t_data->t_hoff, size);

	for (int i = 0; HeapTupleHasNulls(tuple) && i < BITMAPLEN(count); i++)
	{
		int within = i < count / BITS_PER_BYTE ? 0xFF : (1 << count % BITS_PER_BYTE) - 1;
		uint64 words[] = {hash.low, hash.high, ~tuple->t_data->t_bits[i] & within, i};

		if (words[2] != 0)
			hash = hash_bytes_128(words, sizeof(words));
	}
	return hash;
}

Fingerprint
fingerprint_prefixed_row(TupleTableSlot *row, HeapTuple tuple, const RowPrefix *prefix,
						 const int *other_columns, int count)
{
	char image[IMAGE_SIZE];
	char *end = image;
	int size = tuple_prefix_size(prefix->codec, tuple, prefix->count);

	if (size >= 0)
	{
		Fingerprint hash = hash_prefix(tuple, prefix->count, size);

		if (count == 0)
			return hash;
		*end = (char) MARK_PREFIX;
		end = (char *) memcpy(end + 1, &hash, sizeof(hash)) + sizeof(hash);
	}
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
	Fingerprint hash = hash_bytes_128(tuple->t_data->t_bits, tuple->t_len - SizeofHeapTupleHeader);

	if (is_copy)
		heap_freetuple(tuple);
	return hash;
}
