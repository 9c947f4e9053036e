/*
 * Reads each input as a pack: the start of a header, its columns, and a page.  Whatever is accepted
 * must lead only to bytes of the header and of the page.
 */
#include "postgres.h"

#include "behavior/pack_format.h"

#include "fuzz.h"

#define START_SIZE offsetof(PackHeader, buckets)
#define FIXED_SIZE offsetof(PackHeader, columns)

static volatile uint8 last_byte;

static void
touch(Token string)
{
	if (string.size > 0)
		last_byte = string.bytes[0] ^ string.bytes[string.size - 1];
}

static void
read_column(const PackHeader *header, const PackColumn *column, const uint8 *page)
{
	const uint8 *next = (const uint8 *) header;
	uint32 nrows = page_row_count(header, page);
	Token string;

	for (uint64 code = 0; column->coding == CODING_DICTIONARY && code <= column->last_code; code++)
	{
		string = token_locate(code == 0 ? next + column->dictionary : next);
		touch(string);
		next = string.bytes + string.size;
	}
	for (uint32 i = 0; i < nrows; i++)
	{
		const uint8 *row = page + FIRST_ROW_OFFSET + (size_t) i * header->row_size;

		assert(field_read(column->null, row) <= 1 && field_read(column->long_header, row) <= 1);
		assert(field_read(header->block, row) >> MAX_BLOCK_BITS == 0);
		if (locate_string(page, PAGE_ROOM, field_read(column->code, row), &string))
		{
			assert(string.bytes + string.size <= page + PAGE_ROOM);
			touch(string);
		}
	}
}

/* The buckets are many, and zeros will do for them.  The page is the input over and over. */
int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	if (size < START_SIZE)
		return 0;

	size_t header_size = FIXED_SIZE + size - START_SIZE;
	PackHeader *header = calloc(header_size, 1);
	uint8 *page = malloc(PAGE_ROOM + PAGE_SLACK);

	memcpy(header, data, START_SIZE);
	memcpy((uint8 *) header + FIXED_SIZE, data + START_SIZE, size - START_SIZE);
	if (pack_header_is_valid(header, header_size))
	{
		for (size_t i = 0; i < PAGE_ROOM + PAGE_SLACK; i++)
			page[i] = data[size - 1 - i % size];
		for (uint32 i = 0; i < header->ncolumns; i++)
			read_column(header, &header->columns[i], page);
	}
	free(page);
	free(header);
	return 0;
}
