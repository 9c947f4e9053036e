/* Turns values of any hashable type into tokens, and compares those. */
#include "postgres.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "catalog/pg_type_d.h"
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
		case F_BOOLEQ:
		case F_DATE_EQ:
		case F_ENUM_EQ:
		case F_INT2EQ:
		case F_INT4EQ:
		case F_INT8EQ:
		case F_OIDEQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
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

static TypeCacheEntry *
hashing_of(Oid type)
{
	return lookup_type_cache(getBaseType(type), TYPECACHE_EQ_OPR_FINFO | TYPECACHE_HASH_PROC_FINFO);
}

/* Whether an anonymous row can be hashed shows only in its values, so hash_record has to tell. */
bool
has_tokens(Oid type)
{
	const TypeCacheEntry *entry = hashing_of(type);

	return OidIsValid(entry->eq_opr) && (OidIsValid(entry->hash_proc) || type == RECORDOID);
}

/* The format stays valid as long as the current memory context. */
TokenFormat
token_format(TokenType type)
{
	TypeCacheEntry *entry = hashing_of(type.oid);
	FmgrInfo *hash = &entry->hash_proc_finfo;

	Assert(has_tokens(type.oid));
	if (type.oid == RECORDOID)
	{
		hash = palloc(sizeof(FmgrInfo));
		fmgr_info(F_HASH_RECORD, hash);
	}
	return (TokenFormat){.kind = token_kind(entry, type.collation),
						 .integer_mask = entry->typbyval ? low_bytes(entry->typlen) : 0,
						 .collation = type.collation,
						 .typlen = entry->typlen,
						 .typbyval = entry->typbyval,
						 .hash = hash,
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

/* token_of, for all but integers. */
Token
token_of_bytes(const TokenFormat *format, Datum value)
{
	Assert(format->kind != TOKEN_INTEGER);
	if (format->kind == TOKEN_OPAQUE)
		return opaque_token(format, value);

	const bytea *string = format->typlen == -1 ? DatumGetByteaPP(value) : NULL;
	Token token =
		string != NULL
			? token_of_string((const uint8 *) VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string))
			: token_of_string((const uint8 *) DatumGetPointer(value), format->typlen);

	if (token.size > sizeof(uint64))
		token.tag = long_token_tag(format, token.bytes, token.size);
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

/* The value that the token was made of, in the current memory context. */
Datum
token_value(const TokenFormat *format, Token token)
{
	if (format->kind == TOKEN_OPAQUE)
		return opaque_value(format, token);
	if (format->kind == TOKEN_INTEGER)
	{
		/* A datum repeats the sign of a shorter integer in its other bits. */
		int spare = 64 - 8 * format->typlen;

		return (Datum) ((int64) (token.tag << spare) >> spare);
	}
	if (format->typlen == -1)
		return PointerGetDatum(
			cstring_to_text_with_len((const char *) token.bytes, (int) token.size));
	return PointerGetDatum(memcpy(palloc(token.size), token.bytes, token.size));
}

/* Equal values may differ in their bytes, as the numbers 1.0 and 1.00 do. */
bool
opaque_tokens_equal(const TokenFormat *format, Token a, Token b)
{
	return DatumGetBool(FunctionCall2Coll(format->equal, format->collation, opaque_value(format, a),
										  opaque_value(format, b)));
}
