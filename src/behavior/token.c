/* Turns values of any hashable type into tokens, and compares those. */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "compat.h"

#include "behavior/token.h"

/* An equality that is not recognised is left to the type, so a miss is never wrong. */
static TokenKind
token_kind(const TypeCacheEntry *type, Oid collation)
{
	switch (type->eq_opr_finfo.fn_oid)
	{
		case F_INT2EQ:
		case F_INT4EQ:
		case F_INT8EQ:
		case F_OIDEQ:
			return type->typbyval ? TOKEN_INTEGER : TOKEN_BYTES;
		case F_UUID_EQ:
		case F_BYTEAEQ:
			return TOKEN_BYTES;
		case F_TEXTEQ:
			if (OidIsValid(collation) && get_collation_isdeterministic(collation))
				return TOKEN_BYTES;
			return TOKEN_OPAQUE;
		default:
			return TOKEN_OPAQUE;
	}
}

TokenFormat
token_format(TokenType type)
{
	TypeCacheEntry *entry = lookup_type_cache(getBaseType(type.oid),
											  TYPECACHE_EQ_OPR_FINFO | TYPECACHE_HASH_PROC_FINFO);

	if (!OidIsValid(entry->hash_proc) || !OidIsValid(entry->eq_opr))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("users of type %s cannot be told apart", format_type_be(type.oid)),
				errdetail("The type has no default hash operator class."),
				errhint("Cast \"user_id\" to text."));
	return (TokenFormat){.kind = token_kind(entry, type.collation),
						 .integer_mask = entry->typbyval ? low_bytes(entry->typlen) : 0,
						 .collation = type.collation,
						 .typlen = entry->typlen,
						 .typbyval = entry->typbyval,
						 .hash = &entry->hash_proc_finfo,
						 .equal = &entry->eq_opr_finfo};
}

static Token
opaque_token(const TokenFormat *format, Datum value)
{
	if (format->typlen == -1)
		value = PointerGetDatum(PG_DETOAST_DATUM(value));

	size_t size = format->typbyval ? sizeof(Datum) : datumGetSize(value, false, format->typlen);
	uint8 *bytes = palloc(sizeof(uint64) + size);
	uint32 hash = DatumGetUInt32(FunctionCall1Coll(format->hash, format->collation, value));

	store64(bytes, hash);
	memcpy(bytes + sizeof(uint64), format->typbyval ? (Pointer) &value : DatumGetPointer(value),
		   size);
	return (Token){hash, bytes, sizeof(uint64) + size};
}

/* The token may point into the datum or the current memory context. */
Token
token_of(const TokenFormat *format, Datum value)
{
	if (format->kind == TOKEN_INTEGER)
		return integer_token(format, value);
	if (format->kind == TOKEN_OPAQUE)
		return opaque_token(format, value);

	Token token = {.bytes = (const uint8 *) DatumGetPointer(value), .size = format->typlen};

	if (format->typlen == -1)
	{
		const bytea *string = DatumGetByteaPP(value);

		token.bytes = (const uint8 *) VARDATA_ANY(string);
		token.size = VARSIZE_ANY_EXHDR(string);
	}
	if (token.size > sizeof(uint64))
		token.tag = long_token_tag(format, token.bytes, token.size);
	else
		for (uint32 i = 0; i < token.size; i++)
			token.tag |= (uint64) token.bytes[i] << 8 * i;
	return token;
}

uint64
long_token_tag(const TokenFormat *format, const uint8 *bytes, uint32 size)
{
	return format->kind == TOKEN_OPAQUE ? load64(bytes) : XXH3_64bits(bytes, size);
}

/* An aligned copy of the token's value. */
static Datum
opaque_value(const TokenFormat *format, Token token)
{
	size_t size = token.size - sizeof(uint64);
	Datum *copy = memcpy(palloc(size), token.bytes + sizeof(uint64), size);

	return format->typbyval ? *copy : PointerGetDatum(copy);
}

/* Equal values may differ in their bytes, as the numbers 1.0 and 1.00 do. */
bool
opaque_tokens_equal(const TokenFormat *format, Token a, Token b)
{
	return DatumGetBool(FunctionCall2Coll(format->equal, format->collation, opaque_value(format, a),
										  opaque_value(format, b)));
}
