/* Hashes the contents of a row with xxHash. */
#include "postgres.h"

#include "access/detoast.h"
#include "fmgr.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/compat.h"
#include "common/fingerprint.h"

#define IMAGE_SIZE 2048
#define LONGEST_INLINE 200

/* Each value's image starts with its length or one of these, so that no two rows share one. */
#define MARK_NULL 255
#define MARK_HASHED 254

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

Fingerprint
fingerprint_row(TupleTableSlot *row, const int *columns, int count)
{
	char image[IMAGE_SIZE];
	char *end = image;
	XXH128_hash_t hash;

	slot_getallattrs(row);
	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, columns[i]);
		Datum value = row->tts_values[columns[i]];

		if (unlikely(end > image + IMAGE_SIZE - LONGEST_INLINE - 1))
			end = append_hash(image, image, end - image);

		if (row->tts_isnull[columns[i]])
			*end++ = (char) MARK_NULL;
		else if (column->attbyval)
		{
			*end = (char) column->attlen;
			memcpy(end + 1, &value, sizeof(value));
			end += 1 + sizeof(value);
		}
		else if (column->attlen == -1)
			end = append_varlena(end, (struct varlena *) DatumGetPointer(value));
		else
			end =
				append_bytes(end, DatumGetPointer(value),
							 column->attlen > 0 ? column->attlen : strlen(DatumGetCString(value)));
	}
	hash = XXH3_128bits(image, end - image);
	return (Fingerprint){hash.low64, hash.high64};
}
