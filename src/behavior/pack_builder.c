/*
 * Collects rows, and lays them out as a pack.
 *
 * Rows wait in memory, since a field's width is known only after the last.  The same rows in the
 * same order always give the same bytes, which is how VACUUM tells that a pack need not be written.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "compat.h"

#include "behavior/pack_builder.h"
#include "behavior/pack_format.h"
#include "behavior/token_set.h"

/* A query pays a little for each pack, and VACUUM makes a whole one anew for a few changes. */
#define FULL_ROWS (256 * 1024)
#define FULL_BYTES ((size_t) 32 * 1024 * 1024)

#define MAX_DICTIONARY_BYTES ((size_t) 64 * 1024)

/* The strings of a row, together.  It is what TOAST leaves of a row, so few ever have more. */
#define MAX_ROW_STRINGS (BLCKSZ / 4)

#define FIRST_CAPACITY 1024

typedef struct WaitingString
{
	uint64 tag;
	uint32 size;
	uint32 code; /* if its column has a dictionary */
	uint8 bytes[FLEXIBLE_ARRAY_MEMBER];
} WaitingString;

typedef struct ColumnBuilder
{
	TokenFormat format;
	bool has_dictionary; /* until it grows too large */
	TokenSet dictionary;
	size_t dictionary_bytes;
} ColumnBuilder;

typedef struct UnpackedRow
{
	uint32 block;
	uint32 nulls;						/* a bit for each column */
	uint32 long_headers;				/* the same */
	Datum cells[FLEXIBLE_ARRAY_MEMBER]; /* the value, or a WaitingString */
} UnpackedRow;

struct PackBuilder
{
	int ncolumns;
	size_t row_size;
	char *rows;
	uint32 nrows;
	uint32 capacity;
	size_t string_bytes;
	MemoryContext strings;
	ColumnBuilder columns[INDEX_MAX_KEYS];
};

typedef struct SortedRow
{
	uint64 hash; /* the bucket and the hash's next bits, and in the lower half the row's number */
	int64 at;
} SortedRow;

/* The page that is being filled. */
typedef struct PageWriter
{
	uint8 bytes[PAGE_ROOM + PAGE_SLACK];
	uint32 nrows;
	uint32 strings_start;
	uint32 last_string[INDEX_MAX_KEYS]; /* the offset of each column's, or 0 */
} PageWriter;

static inline int
compare_sorted_rows(const SortedRow *a, const SortedRow *b)
{
	if (a->hash >> 32 != b->hash >> 32 || a->at == b->at)
		return (a->hash > b->hash) - (a->hash < b->hash);
	return a->at < b->at ? -1 : 1;
}

#define ST_SORT sort_rows
#define ST_ELEMENT_TYPE SortedRow
#define ST_COMPARE(a, b) compare_sorted_rows(a, b)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

PackBuilder *
pack_builder_create(TupleDesc columns)
{
	PackBuilder *builder = palloc0(sizeof(PackBuilder));

	StaticAssertStmt(INDEX_MAX_KEYS <= 32, "a row's NULLs must fit in 32 bits");
	builder->ncolumns = columns->natts;
	builder->row_size = offsetof(UnpackedRow, cells) + columns->natts * sizeof(Datum);
	builder->capacity = FIRST_CAPACITY;
	builder->rows = palloc(builder->capacity * builder->row_size);
	builder->strings =
		GenerationContextCreate(CurrentMemoryContext, "strings of a pack", ALLOCSET_DEFAULT_SIZES);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(columns, i);

		builder->columns[i] =
			(ColumnBuilder){.format = packed_format(attribute->attlen, attribute->attbyval),
							.has_dictionary = !attribute->attbyval && i != USER_KEY,
							.dictionary = token_set(0)};
	}
	return builder;
}

static inline UnpackedRow *
row_numbered(const PackBuilder *builder, uint32 number)
{
	return (UnpackedRow *) (builder->rows + number * builder->row_size);
}

static inline const WaitingString *
string_of_member(const TokenMember *member)
{
	return (const WaitingString *) (member->bytes - offsetof(WaitingString, bytes));
}

static inline Token
string_token(Datum cell)
{
	const WaitingString *string = (const WaitingString *) DatumGetPointer(cell);

	return (Token){string->tag, string->bytes, string->size};
}

/* Returns a lasting copy of the token, which is shared if the column has a dictionary. */
static const WaitingString *
keep_string(PackBuilder *builder, ColumnBuilder *column, Token token)
{
	uint32 known = column->dictionary.count;
	uint32 number = 0;

	if (column->has_dictionary)
	{
		number = token_set_add(&column->dictionary, &column->format, token);
		if (number <= known)
			return string_of_member(&column->dictionary.members[number]);
	}

	size_t size = offsetof(WaitingString, bytes) + token.size;
	WaitingString *string = MemoryContextAlloc(builder->strings, size);

	*string = (WaitingString){token.tag, token.size, known};
	memcpy(string->bytes, token.bytes, token.size);
	builder->string_bytes += size;
	if (number != 0)
	{
		column->dictionary.members[number].bytes = string->bytes;
		column->dictionary_bytes += token_stored_size(&token);
		column->has_dictionary =
			number <= MAX_DICTIONARY_CODES && column->dictionary_bytes <= MAX_DICTIONARY_BYTES;
	}
	return string;
}

/* False if the row's values are toasted or too long. */
bool
pack_builder_add(PackBuilder *builder, uint32 block, const Datum *values, const bool *nulls)
{
	size_t string_bytes = 0;

	if (builder->nrows == builder->capacity)
	{
		builder->capacity += builder->capacity / 2;
		builder->rows = repalloc(builder->rows, builder->capacity * builder->row_size);
	}

	UnpackedRow *row = row_numbered(builder, builder->nrows);

	*row = (UnpackedRow){block};
	for (int i = 0; i < builder->ncolumns; i++)
	{
		ColumnBuilder *column = &builder->columns[i];

		row->nulls |= (uint32) nulls[i] << i;
		row->cells[i] = nulls[i] ? 0 : values[i];
		if (nulls[i] || column->format.typbyval)
			continue;
		if (column->format.typlen == -1 && (VARATT_IS_EXTERNAL(DatumGetPointer(values[i])) ||
											VARATT_IS_COMPRESSED(DatumGetPointer(values[i]))))
			return false;

		Token token = token_of_bytes(&column->format, values[i]);

		row->long_headers |= (uint32) (column->format.typlen == -1 && has_long_header(values[i]))
							 << i;
		string_bytes += token_stored_size(&token);
		if (string_bytes > MAX_ROW_STRINGS)
			return false;
		row->cells[i] = PointerGetDatum(keep_string(builder, column, token));
	}
	builder->nrows++;
	return true;
}

uint32
pack_builder_rows(const PackBuilder *builder)
{
	return builder->nrows;
}

/* Takes back the latest rows. */
void
pack_builder_truncate(PackBuilder *builder, uint32 nrows)
{
	Assert(nrows <= builder->nrows);
	builder->nrows = nrows;
}

/* Laying the rows out takes about as much memory again. */
bool
pack_builder_is_full(const PackBuilder *builder)
{
	return builder->nrows >= FULL_ROWS ||
		   builder->nrows * builder->row_size + builder->string_bytes >=
			   Min(FULL_BYTES, (size_t) maintenance_work_mem * 1024 / 2);
}

static uint64
common_divisor(uint64 a, uint64 b)
{
	while (b != 0)
	{
		uint64 rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* The step is what makes times in whole seconds twenty bits narrower. */
static void
choose_numbers(const PackBuilder *builder, int number, PackColumn *column)
{
	int64 least = PG_INT64_MAX, greatest = PG_INT64_MIN;
	uint64 step = 0;

	for (uint32 i = 0; i < builder->nrows; i++)
	{
		const UnpackedRow *row = row_numbered(builder, i);
		int64 value = (int64) row->cells[number];

		if (row->nulls >> number & 1)
			continue;
		if (step != 1 && least <= greatest)
			step = common_divisor((uint64) Max(value, least) - (uint64) Min(value, least), step);
		least = Min(least, value);
		greatest = Max(greatest, value);
	}
	column->coding = CODING_NUMBER;
	column->step = Max(step, 1);
	if (least <= greatest)
	{
		column->least = least;
		column->last_code = ((uint64) greatest - (uint64) least) / column->step;
	}
}

/* Gives a field the next bits of the row.  A wide one starts a byte, so that one load has it all.
 */
static PackField
place_field(uint32 *used_bits, uint64 last_code)
{
	uint32 width = last_code == 0 ? 0 : pg_leftmost_one_pos64(last_code) + 1;
	uint32 start = *used_bits % 8 + width > 64 ? TYPEALIGN(8, *used_bits) : *used_bits;

	*used_bits = start + width;
	return width == 0 ? (PackField){0} : (PackField){start / 8, start % 8, width};
}

static void
append_string(StringInfo out, Token string)
{
	enlargeStringInfo(out, (int) (token_stored_size(&string) + sizeof(uint64)));
	token_store((uint8 *) out->data + out->len, &string);
	out->len += (int) token_stored_size(&string);
}

/* Fills in all but where the rows are, and appends the dictionaries to the image. */
static void
choose_fields(const PackBuilder *builder, PackHeader *header, StringInfo image)
{
	uint32 used_bits = 0;
	uint32 nulls = 0, long_headers = 0;

	for (uint32 i = 0; i < builder->nrows; i++)
	{
		nulls |= row_numbered(builder, i)->nulls;
		long_headers |= row_numbered(builder, i)->long_headers;
	}
	header->ncolumns = builder->ncolumns;
	for (int i = 0; i < builder->ncolumns; i++)
	{
		const ColumnBuilder *source = &builder->columns[i];
		PackColumn *column = &header->columns[i];

		if (source->format.typbyval)
			choose_numbers(builder, i, column);
		else if (source->has_dictionary && source->dictionary.count > 0)
		{
			*column = (PackColumn){.last_code = source->dictionary.count - 1,
								   .coding = CODING_DICTIONARY,
								   .dictionary = image->len};
			for (uint32 number = 1; number <= source->dictionary.count; number++)
				append_string(image, member_token(&source->dictionary.members[number]));
		}
		else
			*column = (PackColumn){.last_code = PAGE_ROOM - 1, .coding = CODING_IN_PAGE};
		column->code = place_field(&used_bits, column->last_code);
		column->null = place_field(&used_bits, nulls >> i & 1);
		column->long_header = place_field(&used_bits, long_headers >> i & 1);
	}
	header->block = place_field(&used_bits, row_numbered(builder, builder->nrows - 1)->block);
	header->row_size = Max((used_bits + 7) / 8, 1);
}

static inline uint32
bucket_of_row(SortedRow row)
{
	return row.hash >> (63 - BUCKET_BITS);
}

static inline SortedRow
sort_key(const PackBuilder *builder, uint32 number)
{
	const UnpackedRow *row = row_numbered(builder, number);
	const TokenFormat *users = &builder->columns[USER_KEY].format;
	Datum user = row->cells[USER_KEY];
	uint64 hash = UINT64CONST(1) << 31;

	if (!(row->nulls >> USER_KEY & 1))
		hash = user_hash((users->typbyval ? integer_token(users, user) : string_token(user)).tag) >>
			   33;
	return (SortedRow){hash << 32 | number, (int64) row->cells[TIME_KEY]};
}

/* Also sets the rows before each bucket. */
static SortedRow *
sorted_rows(const PackBuilder *builder, BucketStart *buckets)
{
	SortedRow *rows = palloc(builder->nrows * sizeof(SortedRow));
	uint32 next[NO_USER_BUCKET + 1];

	for (uint32 i = 0; i < builder->nrows; i++)
		buckets[bucket_of_row(sort_key(builder, i)) + 1].rows_before++;
	for (int bucket = 0; bucket <= NO_USER_BUCKET; bucket++)
	{
		next[bucket] = buckets[bucket].rows_before;
		buckets[bucket + 1].rows_before += next[bucket];
	}
	for (uint32 i = 0; i < builder->nrows; i++)
	{
		SortedRow row = sort_key(builder, i);

		rows[next[bucket_of_row(row)]++] = row;
	}
	for (int bucket = 0; bucket < NO_USER_BUCKET; bucket++)
	{
		sort_rows(rows + buckets[bucket].rows_before, next[bucket] - buckets[bucket].rows_before);
		CHECK_FOR_INTERRUPTS();
	}
	return rows;
}

static inline void
field_write(PackField field, uint8 *row, uint64 code)
{
	Assert((code & ~field_mask(field)) == 0);
	store64(row + field.offset, load64(row + field.offset) | code << field.shift);
}

static inline bool
has_own_string(const PackHeader *header, const UnpackedRow *row, int column)
{
	return header->columns[column].coding == CODING_IN_PAGE && !(row->nulls >> column & 1);
}

static bool
page_has_room(const PageWriter *page, const PackHeader *header, const UnpackedRow *row)
{
	size_t end = FIRST_ROW_OFFSET + (page->nrows + 1) * header->row_size;

	for (int i = 0; i < header->ncolumns; i++)
		if (has_own_string(header, row, i))
		{
			Token string = string_token(row->cells[i]);

			end += token_stored_size(&string);
		}
	return page->nrows < MAX_PAGE_ROWS && end <= page->strings_start;
}

/* Returns the string's offset.  The rows of a user are neighbours, and so share theirs. */
static uint32
page_add_string(PageWriter *page, int column, Token string)
{
	uint8 stored[MAX_ROW_STRINGS + sizeof(uint64)];
	size_t size = token_stored_size(&string);
	uint32 *last = &page->last_string[column];

	if (*last != 0 && compare_token_bytes(token_locate(page->bytes + *last), string) == 0)
		return *last;
	token_store(stored, &string);
	page->strings_start -= size;
	memcpy(page->bytes + page->strings_start, stored, size);
	return *last = page->strings_start;
}

static void
page_add_row(PageWriter *page, const PackHeader *header, const UnpackedRow *row)
{
	uint8 *packed = page->bytes + FIRST_ROW_OFFSET + (size_t) page->nrows++ * header->row_size;

	for (int i = 0; i < header->ncolumns; i++)
	{
		const PackColumn *column = &header->columns[i];
		Datum cell = row->cells[i];

		if (row->long_headers >> i & 1)
			field_write(column->long_header, packed, 1);
		if (row->nulls >> i & 1)
			field_write(column->null, packed, 1);
		else if (column->coding == CODING_NUMBER)
			field_write(column->code, packed, ((uint64) cell - column->least) / column->step);
		else if (column->coding == CODING_DICTIONARY)
			field_write(column->code, packed, ((WaitingString *) DatumGetPointer(cell))->code);
		else
			field_write(column->code, packed, page_add_string(page, i, string_token(cell)));
	}
	field_write(header->block, packed, row->block);
}

static void
end_page(PageWriter *page, PackHeader *header, StringInfo image)
{
	store32(page->bytes, page->nrows);
	appendBinaryStringInfo(image, (const char *) page->bytes, PAGE_ROOM);
	*page = (PageWriter){.strings_start = PAGE_ROOM};
	header->npages++;
	CHECK_FOR_INTERRUPTS();
}

static void
append_zeros(StringInfo out, size_t count)
{
	enlargeStringInfo(out, (int) count);
	memset(out->data + out->len, 0, count);
	out->len += (int) count;
}

/* There must be a row, and the rows must have come in the order of their blocks. */
PackImage
pack_builder_finish(PackBuilder *builder)
{
	size_t fixed_size = offsetof(PackHeader, columns) + builder->ncolumns * sizeof(PackColumn);
	PackHeader *header = palloc0(fixed_size);
	PageWriter page = {.strings_start = PAGE_ROOM};
	PackImage image = {0};

	Assert(builder->nrows > 0);
	initStringInfo(&image.bytes);
	append_zeros(&image.bytes, fixed_size);
	choose_fields(builder, header, &image.bytes);
	image.header_size = image.bytes.len;
	for (int i = 0; i < builder->ncolumns; i++)
		image.code_bits[i] = header->columns[i].coding == CODING_IN_PAGE
								 ? 64
								 : header->columns[i].code.width + header->columns[i].null.width +
									   header->columns[i].long_header.width;
	append_zeros(&image.bytes, PAGE_ROOM - 1 - (image.header_size - 1) % PAGE_ROOM);

	const SortedRow *sorted = sorted_rows(builder, header->buckets);
	BucketStart *bucket = header->buckets;

	for (uint32 i = 0; i < builder->nrows; i++)
	{
		const UnpackedRow *row = row_numbered(builder, (uint32) sorted[i].hash);

		__builtin_prefetch(
			row_numbered(builder, (uint32) sorted[Min(i + 16, builder->nrows - 1)].hash));
		if (!page_has_room(&page, header, row))
			end_page(&page, header, &image.bytes);
		for (; bucket->rows_before == i; bucket++)
			*bucket = (BucketStart){i, header->npages, page.nrows};
		page_add_row(&page, header, row);
	}
	end_page(&page, header, &image.bytes);
	Assert(header->npages <= PG_UINT16_MAX);
	memcpy(image.bytes.data, header, fixed_size);
	return image;
}
