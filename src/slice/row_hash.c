/*
 * Hashes rows by their values.
 *
 * A row is written out as an "image", which xxHash then hashes.  Most values go
 * in as their bytes.  But some bytes are OIDs, which a restore changes: those of
 * an enum, of a regclass, and in the header of an array, a composite or a range.
 * Such values go in by name, or part by part.  Every part says where it ends, so
 * no two rows share an image.
 *
 * An image is made of whole words, since a processor stalls on reading a word
 * that was just written in pieces.  Only its hash is stored, but that is dumped,
 * so the format must never change.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/arrayaccess.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/float.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "compat.h"
#include "slice/row_hash.h"
#include "table/session.h"

#define IMAGE_WORDS 256
#define LONGEST_INLINE 200

/* The most words that are put between two calls of make_room(). */
#define ROOM_WORDS (2 + LONGEST_INLINE / sizeof(uint64))

/* The lowest byte of the first word of some bytes is their number, or this. */
#define MARK_HASHED 254

/* This is followed by 1 for NULL, and by 0 if it stands for itself. */
#define ESCAPE_WORD UINT64CONST(0x80000000000001FF)

typedef enum ValueForm
{
	FORM_INTEGER, /* any value that fits in a Datum */
	FORM_VARLENA,
	FORM_FIXED,
	FORM_FLOAT4,
	FORM_FLOAT8,
	FORM_ENUM,
	FORM_PRINTED,
	FORM_ARRAY,
	FORM_COMPOSITE,
	FORM_RANGE,
	FORM_MULTIRANGE
} ValueForm;

typedef struct EnumLabel
{
	Oid oid; /* first, for oid_cmp() */
	uint64 hash;
} EnumLabel;

typedef struct ValueHasher
{
	ValueForm form;
	int16 length;
	int place; /* among the columns of a row or a composite */
	TypeCacheEntry *type;
	TupleDesc fields;
	int count;				   /* of parts or labels */
	struct ValueHasher *parts; /* fields; or the one kind of element or bound */
	EnumLabel *labels;
} ValueHasher;

struct RowHasher
{
	int count;
	ValueHasher *columns;
	uint64 version;
	bool has_names; /* of objects that can be renamed at any time */
	uint64 image[IMAGE_WORDS];
};

Fingerprint
fingerprint_bytes(const void *bytes, size_t length)
{
	XXH128_hash_t hash = XXH3_128bits(bytes, length);

	return (Fingerprint){hash.low64, hash.high64};
}

static void init_value(RowHasher *hasher, ValueHasher *value, Oid type);

static void
init_labels(RowHasher *hasher, ValueHasher *value)
{
	CatCList *labels = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(value->type->type_id));

	value->count = labels->n_members;
	value->labels = palloc(sizeof(EnumLabel) * value->count);
	for (int i = 0; i < value->count; i++)
	{
		Form_pg_enum label = (Form_pg_enum) GETSTRUCT(&labels->members[i]->tuple);
		const char *name = NameStr(label->enumlabel);

		value->labels[i] = (EnumLabel){label->oid, fingerprint_bytes(name, strlen(name)).low};
	}
	ReleaseSysCacheList(labels);
	qsort(value->labels, value->count, sizeof(EnumLabel), oid_cmp);
	for (int i = 0; i < value->count; i++)
		hasher->version = hash_combine64(hasher->version, value->labels[i].hash);
}

static void
init_fields(RowHasher *hasher, ValueHasher *value)
{
	value->fields = lookup_rowtype_tupdesc_copy(value->type->type_id, -1);
	value->parts = palloc0(sizeof(ValueHasher) * value->fields->natts);
	for (int i = 0; i < value->fields->natts; i++)
	{
		Form_pg_attribute field = TupleDescAttr(value->fields, i);

		if (field->attisdropped)
			continue;
		hasher->version = hash_combine64(hasher->version, i);
		value->parts[value->count].place = i;
		init_value(hasher, &value->parts[value->count++], field->atttypid);
	}
}

static ValueForm
form_of(const TypeCacheEntry *type)
{
	switch (type->type_id)
	{
		case FLOAT4OID:
			return FORM_FLOAT4;
		case FLOAT8OID:
			return FORM_FLOAT8;
		case ACLITEMOID:
		case REGCLASSOID:
		case REGCOLLATIONOID:
		case REGCONFIGOID:
		case REGDICTIONARYOID:
		case REGNAMESPACEOID:
		case REGOPERATOROID:
		case REGOPEROID:
		case REGPROCEDUREOID:
		case REGPROCOID:
		case REGROLEOID:
		case REGTYPEOID:
		case TSQUERYOID: /* it has padding, and flags that its text does not fix */
			return FORM_PRINTED;
		default:
			break;
	}
	switch (type->typtype)
	{
		case TYPTYPE_ENUM:
			return FORM_ENUM;
		case TYPTYPE_COMPOSITE:
			return FORM_COMPOSITE;
		case TYPTYPE_RANGE:
			return FORM_RANGE;
		case TYPTYPE_MULTIRANGE:
			return FORM_MULTIRANGE;
		default:
			break;
	}
	if (type->typbyval)
		return FORM_INTEGER;
	if (type->typlen > 0)
		return FORM_FIXED;
	return OidIsValid(get_element_type(type->type_id)) ? FORM_ARRAY : FORM_VARLENA;
}

static void
init_part(RowHasher *hasher, ValueHasher *value, Oid type)
{
	value->parts = palloc0(sizeof(ValueHasher));
	init_value(hasher, value->parts, type);
}

static void
init_value(RowHasher *hasher, ValueHasher *value, Oid type)
{
	check_stack_depth();
	value->type =
		lookup_type_cache(getBaseType(type), TYPECACHE_RANGE_INFO | TYPECACHE_MULTIRANGE_INFO);
	value->length = value->type->typlen;
	value->form = form_of(value->type);
	hasher->version = hash_combine64(hasher->version, value->type->type_id);
	if (value->form == FORM_ENUM)
		init_labels(hasher, value);
	else if (value->form == FORM_COMPOSITE)
		init_fields(hasher, value);
	else if (value->form == FORM_ARRAY)
		init_part(hasher, value, get_element_type(value->type->type_id));
	else if (value->form == FORM_RANGE)
		init_part(hasher, value, value->type->rngelemtype->type_id);
	else if (value->form == FORM_MULTIRANGE)
		init_part(hasher, value, value->type->rngtype->type_id);
	else if (value->form == FORM_PRINTED)
		hasher->has_names |= value->type->type_id != TSQUERYOID;
}

RowHasher *
row_hasher_create(TupleDesc columns, const int *places, int count)
{
	RowHasher *hasher = palloc(sizeof(RowHasher));

	hasher->count = count;
	hasher->columns = palloc0(sizeof(ValueHasher) * count);
	hasher->version = count;
	hasher->has_names = false;
	for (int i = 0; i < count; i++)
	{
		hasher->columns[i].place = places[i];
		init_value(hasher, &hasher->columns[i], TupleDescAttr(columns, places[i])->atttypid);
	}
	return hasher;
}

uint64
row_hasher_version(const RowHasher *hasher)
{
	return hasher->has_names ? 0 : hasher->version | 1;
}

/* In what follows, "end" is the end of the image so far, and the new end is returned. */
static uint64 *
put_hash(uint64 *end, const void *bytes, size_t length)
{
	Fingerprint hash = fingerprint_bytes(bytes, length);

	end[0] = MARK_HASHED;
	end[1] = hash.low;
	end[2] = hash.high;
	return end + 3;
}

static inline uint64
read_four(const uint8 *bytes)
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32) bytes[3] << 24;
}

/* Fewer than eight bytes as a number, the first of them lowest.  The pieces may overlap. */
static inline uint64
read_short(const uint8 *bytes, size_t length)
{
	if (length >= 4)
		return read_four(bytes) | read_four(bytes + length - 4) << 8 * (length - 4);
	if (length == 0)
		return 0;
	return bytes[0] | (uint64) bytes[length / 2] << 8 * (length / 2) |
		   (uint64) bytes[length - 1] << 8 * (length - 1);
}

/* The odd bytes share a word with the length. */
static pg_attribute_always_inline uint64 *
put_bytes(uint64 *end, const void *bytes, size_t length)
{
	size_t odd = length % sizeof(uint64);

	if (unlikely(length > LONGEST_INLINE))
		return put_hash(end, bytes, length);
	*end++ = length | read_short(bytes, odd) << 8;
	for (size_t at = odd; at < length; at += sizeof(uint64))
		memcpy(end++, (const char *) bytes + at, sizeof(uint64));
	return end;
}

static inline uint64 *
put_word(uint64 *end, uint64 word)
{
	*end++ = word;
	if (unlikely(word == ESCAPE_WORD))
		*end++ = 0;
	return end;
}

/* A full image is replaced by its hash. */
static inline uint64 *
make_room(uint64 *image, uint64 *end)
{
	return unlikely(end > image + IMAGE_WORDS - ROOM_WORDS)
			   ? put_hash(image, image, sizeof(uint64) * (end - image))
			   : end;
}

/* A NaN that was computed has other bits than one that was read from a dump. */
static inline uint64 *
put_float(uint64 *end, float8 number)
{
	uint64 bits;

	memcpy(&bits, &number, sizeof(bits));
	return put_word(end, isnan(number) ? PG_UINT64_MAX : bits);
}

static uint64 *
put_label(uint64 *end, const ValueHasher *value, Oid oid)
{
	EnumLabel *label = bsearch(&oid, value->labels, value->count, sizeof(EnumLabel), oid_cmp);
	char *name;

	if (label != NULL)
		return put_word(end, label->hash);

	/* It was added after the labels were read. */
	name = DatumGetCString(DirectFunctionCall1(enum_out, ObjectIdGetDatum(oid)));
	return put_word(end, fingerprint_bytes(name, strlen(name)).low);
}

static uint64 *
put_printed(uint64 *end, const ValueHasher *value, Datum datum)
{
	int level = NewGUCNestLevel();
	Oid output;
	bool is_varlena;
	char *text;

	setting_override("search_path", "pg_catalog, pg_temp");
	setting_override("quote_all_identifiers", "off");
	getTypeOutputInfo(value->type->type_id, &output, &is_varlena);
	text = OidOutputFunctionCall(output, datum);
	AtEOXact_GUC(true, level);
	return put_bytes(end, text, strlen(text));
}

static uint64 *put_compound(uint64 *image, uint64 *end, const ValueHasher *value, Datum datum);

static pg_attribute_always_inline uint64 *
put_value(uint64 *image, uint64 *end, const ValueHasher *value, Datum datum, bool isnull)
{
	end = make_room(image, end);
	if (isnull)
	{
		end[0] = ESCAPE_WORD;
		end[1] = 1;
		return end + 2;
	}
	if (value->form == FORM_INTEGER)
	{
		/* Only the type's own bytes of a Datum are defined.  A widened integer keeps its image. */
		int unused = (int) (sizeof(int64) - value->length) * BITS_PER_BYTE;

		return put_word(end, (int64) ((uint64) datum << unused) >> unused);
	}
	if (value->form == FORM_VARLENA)
	{
		struct varlena *bytes = (struct varlena *) DatumGetPointer(datum);

		if (unlikely(VARATT_IS_EXTERNAL(bytes) || VARATT_IS_COMPRESSED(bytes)))
			bytes = detoast_attr(bytes);
		return put_bytes(end, VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
	}
	return put_compound(image, end, value, datum);
}

static uint64 *
put_array(uint64 *image, uint64 *end, const ValueHasher *element, AnyArrayType *array)
{
	int count = ArrayGetNItems(AARR_NDIM(array), AARR_DIMS(array));
	array_iter elements;

	end = put_bytes(end, AARR_DIMS(array), sizeof(int) * AARR_NDIM(array));
	end = put_bytes(end, AARR_LBOUND(array), sizeof(int) * AARR_NDIM(array));
	array_iter_setup(&elements, array);
	for (int i = 0; i < count; i++)
	{
		bool isnull;
		Datum datum = array_iter_next(&elements, &isnull, i, element->length,
									  element->type->typbyval, element->type->typalign);

		end = put_value(image, end, element, datum, isnull);
	}
	return end;
}

static uint64 *
put_composite(uint64 *image, uint64 *end, const ValueHasher *value, HeapTupleHeader header)
{
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};

	end = put_word(end, value->count);
	for (const ValueHasher *field = value->parts; field < value->parts + value->count; field++)
	{
		bool isnull;
		Datum datum = heap_getattr(&tuple, field->place + 1, value->fields, &isnull);

		end = put_value(image, end, field, datum, isnull);
	}
	return end;
}

static uint64 *
put_range(uint64 *image, uint64 *end, const ValueHasher *value, RangeType *range)
{
	RangeBound lower, upper;
	bool empty;

	range_deserialize(value->type, range, &lower, &upper, &empty);
	end = put_word(end, empty | lower.inclusive << 1 | upper.inclusive << 2);
	end = put_value(image, end, value->parts, lower.val, empty || lower.infinite);
	return put_value(image, end, value->parts, upper.val, empty || upper.infinite);
}

static uint64 *
put_multirange(uint64 *image, uint64 *end, const ValueHasher *range, MultirangeType *ranges)
{
	end = put_word(end, ranges->rangeCount);
	for (int i = 0; i < ranges->rangeCount; i++)
		end = put_range(image, make_room(image, end), range,
						multirange_get_range(range->type, ranges, i));
	return end;
}

/* The less common forms, which are kept out of the loop over columns. */
static uint64 *
put_compound(uint64 *image, uint64 *end, const ValueHasher *value, Datum datum)
{
	switch (value->form)
	{
		case FORM_FIXED:
			return put_bytes(end, DatumGetPointer(datum), value->length);
		case FORM_FLOAT4:
			return put_float(end, DatumGetFloat4(datum));
		case FORM_FLOAT8:
			return put_float(end, DatumGetFloat8(datum));
		case FORM_ENUM:
			return put_label(end, value, DatumGetObjectId(datum));
		case FORM_ARRAY:
			return put_array(image, end, value->parts, DatumGetAnyArrayP(datum));
		case FORM_COMPOSITE:
			return put_composite(image, end, value, DatumGetHeapTupleHeader(datum));
		case FORM_RANGE:
			return put_range(image, end, value, DatumGetRangeTypeP(datum));
		case FORM_MULTIRANGE:
			return put_multirange(image, end, value->parts, DatumGetMultirangeTypeP(datum));
		default:
			Assert(value->form == FORM_PRINTED);
			return put_printed(end, value, datum);
	}
}

Fingerprint
row_hash(RowHasher *hasher, const Datum *values, const bool *nulls)
{
	uint64 *image = hasher->image;
	uint64 *end = image;

	for (int i = 0; i < hasher->count; i++)
	{
		const ValueHasher *column = &hasher->columns[i];

		end = put_value(image, end, column, values[column->place], nulls[column->place]);
	}
	return fingerprint_bytes(image, sizeof(uint64) * (end - image));
}
