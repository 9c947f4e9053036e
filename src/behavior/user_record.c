/* Turns users of any hashable type into keys, and compares those. */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"

#include "behavior/user_record.h"

static KeyKind
key_kind(const TypeCacheEntry *type, Oid collation)
{
	switch (type->eq_opr_finfo.fn_oid)
	{
		case F_INT2EQ:
		case F_INT4EQ:
		case F_INT8EQ:
		case F_OIDEQ:
			return type->typbyval ? KEY_INTEGER : KEY_BYTES;
		case F_UUID_EQ:
		case F_BYTEAEQ:
			return KEY_BYTES;
		case F_TEXTEQ:
			if (OidIsValid(collation) && get_collation_isdeterministic(collation))
				return KEY_BYTES;
			return KEY_OPAQUE;
		default:
			return KEY_OPAQUE;
	}
}

void
record_format_init(RecordFormat *format, RecordShape shape)
{
	TypeCacheEntry *type = lookup_type_cache(getBaseType(shape.user_type),
											 TYPECACHE_EQ_OPR_FINFO | TYPECACHE_HASH_PROC_FINFO);

	if (!OidIsValid(type->hash_proc) || !OidIsValid(type->eq_opr))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("users of type %s cannot be told apart", format_type_be(shape.user_type)),
				errdetail("The type has no default hash operator class."),
				errhint("Cast \"user_id\" to text."));
	*format = (RecordFormat){
		.shape = shape,
		.key_offset = shape.time_size + shape.steps_size,
		.steps_mask = shape.steps_size > 0 ? (uint32) low_bytes(shape.steps_size) : 0,
		.integer_mask = type->typbyval ? low_bytes(type->typlen) : 0,
		.kind = key_kind(type, shape.collation),
		.typlen = type->typlen,
		.typbyval = type->typbyval,
		.hash = &type->hash_proc_finfo,
		.equal = &type->eq_opr_finfo,
	};
}

static UserKey
make_opaque_key(const RecordFormat *format, Datum user)
{
	if (format->typlen == -1)
		user = PointerGetDatum(PG_DETOAST_DATUM(user));

	size_t size = format->typbyval ? sizeof(Datum) : datumGetSize(user, false, format->typlen);
	uint8 *bytes = palloc(sizeof(uint64) + size);
	uint32 hash = DatumGetUInt32(FunctionCall1Coll(format->hash, format->shape.collation, user));

	store64(bytes, hash);
	memcpy(bytes + sizeof(uint64), format->typbyval ? (Pointer) &user : DatumGetPointer(user),
		   size);
	return (UserKey){hash, bytes, sizeof(uint64) + size};
}

/* The key may point into the datum or the current memory context. */
UserKey
make_user_key(const RecordFormat *format, Datum user)
{
	if (format->kind == KEY_INTEGER)
		return integer_key(format, user);
	if (format->kind == KEY_OPAQUE)
		return make_opaque_key(format, user);

	UserKey key = {.bytes = (const uint8 *) DatumGetPointer(user), .size = format->typlen};

	if (format->typlen == -1)
	{
		const bytea *value = DatumGetByteaPP(user);

		key.bytes = (const uint8 *) VARDATA_ANY(value);
		key.size = VARSIZE_ANY_EXHDR(value);
	}
	if (key.size > sizeof(uint64))
		key.tag = long_key_tag(format, key.bytes, key.size);
	else
		for (uint32 i = 0; i < key.size; i++)
			key.tag |= (uint64) key.bytes[i] << 8 * i;
	return key;
}

uint64
long_key_tag(const RecordFormat *format, const uint8 *bytes, uint32 size)
{
	return format->kind == KEY_OPAQUE ? load64(bytes) : XXH3_64bits(bytes, size);
}

/* An aligned copy of the key's value. */
static Datum
opaque_value(const RecordFormat *format, const uint8 *key, uint32 key_size)
{
	size_t size = key_size - sizeof(uint64);
	Datum *copy = memcpy(palloc(size), key + sizeof(uint64), size);

	return format->typbyval ? *copy : PointerGetDatum(copy);
}

/* Equal values may differ in their bytes, as the numbers 1.0 and 1.00 do. */
bool
opaque_keys_equal(const RecordFormat *format, const uint8 *a, uint32 a_size, const uint8 *b,
				  uint32 b_size)
{
	return DatumGetBool(FunctionCall2Coll(format->equal, format->shape.collation,
										  opaque_value(format, a, a_size),
										  opaque_value(format, b, b_size)));
}
