/*
 * A token is a value of any hashable type, such as a user, as bytes that can be stored, hashed and
 * compared without the type's help wherever that gives the type's own answer.
 */
#ifndef WAREHOUSE_TOKEN_H
#define WAREHOUSE_TOKEN_H

#include "fmgr.h"

#include "behavior/bytes.h"

/* A length byte that stands for four more. */
#define LONG_TOKEN 255

typedef enum TokenKind
{
	TOKEN_INTEGER, /* its significant bytes */
	TOKEN_BYTES,   /* a value that equals another only byte for byte */
	TOKEN_OPAQUE   /* eight bytes of hash, then a value that only its type can compare */
} TokenKind;

/* What another process needs to make the same TokenFormat. */
typedef struct TokenType
{
	Oid oid;
	Oid collation;
} TokenType;

typedef struct TokenFormat
{
	TokenKind kind;
	uint64 integer_mask;
	Oid collation;
	int16 typlen;
	bool typbyval;
	FmgrInfo *hash;
	FmgrInfo *equal;
} TokenFormat;

typedef struct Token
{
	uint64 tag;			/* the bytes themselves if there are at most eight, else a hash of them */
	const uint8 *bytes; /* may be NULL if the tag says it all */
	uint32 size;
} Token;

extern bool has_tokens(Oid type);
extern TokenFormat token_format(TokenType type);
extern Token token_of_bytes(const TokenFormat *format, Datum value);
extern Datum token_value(const TokenFormat *format, Token token);
extern uint64 long_token_tag(const TokenFormat *format, const uint8 *bytes, uint32 size);
extern bool opaque_tokens_equal(const TokenFormat *format, Token a, Token b);

static inline Token
integer_token(const TokenFormat *format, Datum value)
{
	uint64 bits = value & format->integer_mask;

	return (Token){.tag = bits, .size = byte_width(bits)};
}

/* Enough of a token to store it: it has a tag only if that is its bytes. */
static inline Token
token_of_string(const uint8 *bytes, uint32 size)
{
	Token token = {.bytes = bytes, .size = size};

	for (uint32 i = 0; size <= sizeof(uint64) && i < size; i++)
		token.tag |= (uint64) bytes[i] << 8 * i;
	return token;
}

/* The token may point into the datum or the current memory context. */
static inline Token
token_of(const TokenFormat *format, Datum value)
{
	if (format->kind == TOKEN_INTEGER)
		return integer_token(format, value);
	return token_of_bytes(format, value);
}

/* The order of bytea, for tokens that have their bytes. */
static inline int
compare_token_bytes(Token a, Token b)
{
	int order = memcmp(a.bytes, b.bytes, Min(a.size, b.size));

	return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool
tokens_equal(const TokenFormat *format, Token a, Token b)
{
	if (a.tag != b.tag)
		return false;
	if (a.size == b.size && (a.size <= sizeof(uint64) || memcmp(a.bytes, b.bytes, a.size) == 0))
		return true;
	return format->kind == TOKEN_OPAQUE && opaque_tokens_equal(format, a, b);
}

/* A stored token is its length, then its bytes. */
static inline size_t
token_stored_size(const Token *token)
{
	return (token->size < LONG_TOKEN ? 1 : 5) + (size_t) token->size;
}

/* May write up to eight bytes too many. */
static inline void
token_store(uint8 *to, const Token *token)
{
	*to++ = Min(token->size, LONG_TOKEN);
	if (token->bytes == NULL || token->size <= sizeof(uint64))
	{
		store64(to, token->tag);
		return;
	}
	if (token->size >= LONG_TOKEN)
	{
		store32(to, token->size);
		to += sizeof(uint32);
	}
	memcpy(to, token->bytes, token->size);
}

/* A stored token, still without its tag. */
static inline Token
token_locate(const uint8 *stored)
{
	if (unlikely(*stored == LONG_TOKEN))
		return (Token){.bytes = stored + 5, .size = load32(stored + 1)};
	return (Token){.bytes = stored + 1, .size = *stored};
}

/* Completes a located token.  May read up to eight bytes beyond it. */
static inline Token
token_with_tag(const TokenFormat *format, Token token)
{
	if (token.size > sizeof(uint64))
		token.tag = long_token_tag(format, token.bytes, token.size);
	else if (token.size > 0)
		token.tag = load64(token.bytes) & low_bytes((int) token.size);
	return token;
}

#endif
