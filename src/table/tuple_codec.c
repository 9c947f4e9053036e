/*
 * Forms and deforms heap tuples.
 *
 * PostgreSQL's own functions decide anew, for each value, what its column's length,
 * alignment and storage imply, and go over a row twice to form it.  That is a fifth of
 * a bulk load.  These decide once, and hand the rare rows over to them.  The results
 * are the same to the byte, but for the fields that storing a tuple sets.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "compat.h"
#include "table/tuple_codec.h"

/* Longer rows are rare, and mostly toasted. */
#define LONGEST_FORMED 2048

typedef enum ValueStorage
{
	STORED_IN_1,
	STORED_IN_2,
	STORED_IN_4,
	STORED_IN_8,
	STORED_FIXED,
	STORED_VARLENA
} ValueStorage;

typedef struct CodecColumn
{
	uint8 storage;
	bool is_packable;
	uint16 align_mask;
	int32 length;
} CodecColumn;

struct TupleCodec
{
	TupleDesc columns;
	int count; /* of the columns before the first C string, which no table has */
	CodecColumn items[FLEXIBLE_ARRAY_MEMBER];
};

TupleCodec *
tuple_codec_create(TupleDesc columns)
{
	TupleCodec *codec = palloc(offsetof(TupleCodec, items) + sizeof(CodecColumn) * columns->natts);

	codec->columns = columns;
	for (codec->count = 0; codec->count < columns->natts; codec->count++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, codec->count);

		if (column->attlen < -1)
			break;
		codec->items[codec->count] = (CodecColumn){
			.storage = column->attbyval		? STORED_IN_1 + __builtin_ctz(column->attlen)
					   : column->attlen > 0 ? STORED_FIXED
											: STORED_VARLENA,
			.is_packable = column->attstorage != TYPSTORAGE_PLAIN,
			.align_mask = att_align_nominal(1, column->attalign) - 1,
			.length = column->attlen,
		};
	}
	return codec;
}

static inline Size
aligned(Size offset, CodecColumn column)
{
	return (offset + column.align_mask) & ~(Size) column.align_mask;
}

/* Returns the new size of the data, or 0 if the value is not for us.  Padding is zeroes. */
static inline Size
put_value(char *data, Size size, CodecColumn column, Datum value)
{
	const char *bytes = DatumGetPointer(value);
	Size length = column.length;

	memset(data + size, 0, MAXIMUM_ALIGNOF);
	if (column.storage <= STORED_IN_8)
	{
		size = aligned(size, column);
		store_att_byval(data + size, value, column.length);
		return size + length;
	}
	if (column.storage == STORED_VARLENA)
	{
		if (unlikely(VARATT_IS_EXTERNAL(bytes)))
			return 0;
		length = VARSIZE_ANY(bytes);
		if (VARATT_IS_SHORT(bytes))
			column.align_mask = 0;
		else if (column.is_packable && VARATT_CAN_MAKE_SHORT(bytes))
		{
			SET_VARSIZE_SHORT(data + size++, VARATT_CONVERTED_SHORT_SIZE(bytes));
			bytes += VARHDRSZ;
			length -= VARHDRSZ;
			column.align_mask = 0;
		}
	}
	size = aligned(size, column);
	if (unlikely(size + length > LONGEST_FORMED))
		return 0;
	memcpy(data + size, bytes, length);
	return size + length;
}

static bool
pg_attribute_unused()
	is_as_postgres_forms_it(HeapTuple tuple, TupleDesc columns, Datum *values, bool *nulls)
{
	HeapTuple theirs = heap_form_tuple(columns, values, nulls);
	Size skipped = offsetof(HeapTupleHeaderData, t_infomask2);
	bool is_same;

	theirs->t_data->t_infomask &= ~HEAP_XACT_MASK;
	is_same = tuple->t_len == theirs->t_len &&
			  memcmp((char *) tuple->t_data + skipped, (char *) theirs->t_data + skipped,
					 tuple->t_len - skipped) == 0;
	heap_freetuple(theirs);
	return is_same;
}

HeapTuple
tuple_form(const TupleCodec *codec, Datum *values, bool *nulls)
{
	TupleDesc columns = codec->columns;
	int count = columns->natts;
	uint64 data[LONGEST_FORMED / sizeof(uint64) + 4];
	Size size = 0, header_size = SizeofHeapTupleHeader;
	uint16 flags = 0;
	HeapTuple tuple;
	HeapTupleHeader header;

	if (unlikely(codec->count < count || count > MaxTupleAttributeNumber))
		return heap_form_tuple(columns, values, nulls);
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
		{
			flags |= HEAP_HASNULL;
			continue;
		}
		flags |= codec->items[i].storage == STORED_VARLENA ? HEAP_HASVARWIDTH : 0;
		size = put_value((char *) data, size, codec->items[i], values[i]);
		if (unlikely(size == 0 || size > LONGEST_FORMED))
			return heap_form_tuple(columns, values, nulls);
	}

	header_size = MAXALIGN(header_size + (flags & HEAP_HASNULL ? BITMAPLEN(count) : 0));
	tuple = palloc(HEAPTUPLESIZE + header_size + size);
	header = memset((char *) tuple + HEAPTUPLESIZE, 0, header_size);
	*tuple = (HeapTupleData){.t_len = header_size + size, .t_data = header};
	ItemPointerSetInvalid(&tuple->t_self);
	HeapTupleHeaderSetNatts(header, count);
	header->t_infomask = flags;
	header->t_hoff = header_size;
	for (int i = 0; (flags & HEAP_HASNULL) && i < count; i++)
		header->t_bits[i / BITS_PER_BYTE] |= !nulls[i] << i % BITS_PER_BYTE;
	memcpy((char *) header + header_size, data, size);
	Assert(is_as_postgres_forms_it(tuple, columns, values, nulls));
	return tuple;
}

void
tuple_deform(const TupleCodec *codec, HeapTuple tuple, int count, Datum *values, bool *nulls)
{
	const char *data = (const char *) tuple->t_data + tuple->t_data->t_hoff;
	const bits8 *present = HeapTupleHasNulls(tuple) ? tuple->t_data->t_bits : NULL;
	Size offset = 0;

	/* Columns that were added since it was written have their values in the catalog. */
	if (unlikely(count > Min(codec->count, HeapTupleHeaderGetNatts(tuple->t_data))))
	{
		heap_deform_tuple(tuple, codec->columns, values, nulls);
		return;
	}
	memset(nulls, false, count);
	for (int i = 0; i < count; i++)
	{
		CodecColumn column = codec->items[i];

		if (present != NULL && att_isnull(i, present))
		{
			values[i] = 0;
			nulls[i] = true;
		}
		else if (column.storage != STORED_VARLENA)
		{
			offset = aligned(offset, column);
			values[i] = fetch_att(data + offset, column.storage != STORED_FIXED, column.length);
			offset += column.length;
		}
		else
		{
			if (unlikely(!VARATT_NOT_PAD_BYTE(data + offset)))
				offset = aligned(offset, column);
			values[i] = PointerGetDatum(data + offset);
			offset += VARSIZE_ANY(data + offset);
		}
	}
}

int
tuple_prefix_size(const TupleCodec *codec, HeapTuple tuple, int count)
{
	const char *data = (const char *) tuple->t_data + tuple->t_data->t_hoff;
	const bits8 *present = HeapTupleHasNulls(tuple) ? tuple->t_data->t_bits : NULL;
	Size size = 0;

	if (count > Min(codec->count, HeapTupleHeaderGetNatts(tuple->t_data)))
		return -1;
	for (int i = 0; i < count; i++)
	{
		CodecColumn column = codec->items[i];

		if (present != NULL && att_isnull(i, present))
			continue;
		if (column.storage != STORED_VARLENA)
			size = aligned(size, column) + column.length;
		else if (VARATT_IS_EXTERNAL(data + size))
			return -1;
		else if (VARATT_IS_SHORT(data + size))
			size += VARSIZE_SHORT(data + size);
		else
		{
			size = aligned(size, column);
			if (VARATT_IS_COMPRESSED(data + size))
				return -1;
			size += VARSIZE(data + size);
		}
	}
	return (int) size;
}
