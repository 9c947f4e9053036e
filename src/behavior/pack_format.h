/*
 * A pack is a copy of the indexed columns of the rows in a run of heap blocks.  It is a header,
 * followed by pages of rows.
 *
 * Rows are ordered by a hash of the user, and then by time.  The top bits of the hash are the
 * row's bucket, and the header says where each bucket starts.  Rows without a user come last.
 *
 * All rows of a pack have one size, and each field is as many bits wide as its values there need.
 * A page has the number of its rows, then the rows, and at its end any strings that they point to.
 * Those run backwards from the end with no gaps, and neighbours in a column share an equal one.
 * Like PostgreSQL's own pages, the header is in the byte order of the machine.
 */
#ifndef WAREHOUSE_PACK_FORMAT_H
#define WAREHOUSE_PACK_FORMAT_H

#include "compat.h"

#include "behavior/token.h"

#define BUCKET_BITS 10
#define PACK_BUCKETS (1 << BUCKET_BITS)
#define NO_USER_BUCKET PACK_BUCKETS

#define MAX_BLOCK_BITS 15
#define MAX_PAGE_ROWS 2048
#define MAX_DICTIONARY_CODES 4096

/* The room in a page of the index.  Fields and strings are read by the word, so slack follows. */
#define PAGE_SLACK 16
#define PAGE_ROOM (BLCKSZ - 48 - PAGE_SLACK)
#define FIRST_ROW_OFFSET sizeof(uint32)

/* The columns of the index that are its keys. */
#define USER_KEY 0
#define TIME_KEY 1

typedef struct PackField
{
	uint16 offset; /* in the row */
	uint8 shift;
	uint8 width; /* 0 if the field is 0 in every row */
} PackField;

typedef enum Coding
{
	CODING_NUMBER,	   /* of types passed by value: the datum is least + code * step */
	CODING_DICTIONARY, /* the code is the number of a string in the header */
	CODING_IN_PAGE	   /* the code is the offset of a string in the row's page */
} Coding;

/* A string is the bytes of a value, stored as a token is. */
typedef struct PackColumn
{
	uint64 least;
	uint64 step;
	uint64 last_code;
	PackField code; /* 0 where the value is NULL */
	PackField null;
	PackField long_header; /* see has_long_header() */
	uint32 coding;
	uint32 dictionary; /* the offset of its first string in the header */
} PackColumn;

typedef struct BucketStart
{
	uint32 rows_before;
	uint16 page;
	uint16 row; /* in that page */
} BucketStart;

typedef struct PackHeader
{
	uint32 ncolumns;
	uint32 row_size;
	PackField block; /* where the row is in the heap, counted from the pack's first block */
	uint32 npages;
	BucketStart buckets[NO_USER_BUCKET + 2]; /* the last is the end of the rows */
	PackColumn columns[FLEXIBLE_ARRAY_MEMBER];
} PackHeader;

extern bool pack_header_is_valid(const PackHeader *header, size_t size);

/* A UserRows takes the top bits of the same product, so its buckets are runs of ours. */
static inline uint64
user_hash(uint64 tag)
{
	return tag * FIRST_MULTIPLIER;
}

static inline uint32
user_bucket(uint64 tag)
{
	return user_hash(tag) >> (64 - BUCKET_BITS);
}

/* How the index takes the values of a type: always by their bytes. */
static inline TokenFormat
packed_format(int16 typlen, bool typbyval)
{
	return (TokenFormat){.kind = typbyval ? TOKEN_INTEGER : TOKEN_BYTES,
						 .integer_mask = typbyval ? low_bytes(typlen) : 0,
						 .typlen = typlen,
						 .typbyval = typbyval};
}

/*
 * Whether a varlena has a longer header than it needs, as a heap's seldom have.  Any function can
 * tell, by pg_column_size(), so a pack gives each value back with the header that it had.
 */
static inline bool
has_long_header(Datum value)
{
	return VARATT_CAN_MAKE_SHORT(DatumGetPointer(value));
}

static inline uint64
field_mask(PackField field)
{
	return (PG_UINT64_MAX >> (-field.width & 63)) & -(uint64) (field.width != 0);
}

static inline uint64
field_read(PackField field, const uint8 *row)
{
	return load64(row + field.offset) >> field.shift & field_mask(field);
}

static inline uint64
number_of_code(const PackColumn *column, uint64 code)
{
	return column->least + code * column->step;
}

/* How many rows the page has, or 0 if it cannot have as many as it says. */
static inline uint32
page_row_count(const PackHeader *header, const uint8 *page)
{
	uint32 count = load32(page);

	return count <= MAX_PAGE_ROWS && FIRST_ROW_OFFSET + count * header->row_size <= PAGE_ROOM
			   ? count
			   : 0;
}

/* Locates the string at the offset.  False if it does not lie within the bytes. */
static inline bool
locate_string(const uint8 *bytes, size_t size, uint64 offset, Token *string)
{
	if (unlikely(offset >= size || (bytes[offset] == LONG_TOKEN && size - offset < 5)))
		return false;
	*string = token_locate(bytes + offset);
	return string->size <= (size_t) (bytes + size - string->bytes);
}

#endif
