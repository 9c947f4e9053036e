/* The bytes and the text of a dayset.  Equal sets have equal bytes. */
#include "postgres.h"

#include "behavior/bytes.h"
#include "behavior/dayset_format.h"

#define DAYSET_VERSION 1

/* Block numbers, and so the gaps between them, take a varint of at most this size. */
#define MAX_GAP_SIZE 4
#define MAX_GAP ((UINT64CONST(1) << 7 * MAX_GAP_SIZE) - 1)

typedef struct ParsedDays
{
	DayBlock *blocks;
	size_t count;
} ParsedDays;

size_t
dayset_most_blocks(size_t size)
{
	return size / (1 + sizeof(uint32));
}

size_t
dayset_most_bytes(size_t count)
{
	return 1 + count * (MAX_GAP_SIZE + sizeof(uint32));
}

/* Checks everything.  There must be room for dayset_most_blocks. */
const char *
dayset_decode(const uint8 *data, size_t size, DayBlock *blocks, size_t *count)
{
	const uint8 *end = data + size;
	DayBlock *block = blocks;
	int64 first = 0;

	if (size == 0 || *data++ != DAYSET_VERSION)
		return "Its format version is unknown.";
	for (; data < end; block++, data += sizeof(uint32))
	{
		uint64 gap;

		if (!read_varint(&data, end, &gap) || gap > MAX_GAP || end - data < sizeof(uint32))
			return "A block of days is unreadable.";
		first += BLOCK_DAYS * (block == blocks ? unzigzag(gap) : (int64) gap + 1);
		if (first <= MIN_DATE - BLOCK_DAYS || first > MAX_DATE)
			return "A day is out of range.";
		*block = (DayBlock){(int32) first, load32(data)};
		if (block->bits == 0)
			return "A block of days is empty.";
	}
	*count = block - blocks;
	if (*count > 0 &&
		(bits_from(blocks[0], MIN_DATE) != blocks[0].bits || bits_from(block[-1], MAX_DATE + 1)))
		return "A day is out of range.";
	return NULL;
}

static const char *
parse_element(Cursor *text, void *arg)
{
	ParsedDays *parsed = arg;
	int32 day;

	if (!parse_day(text, &day))
		return "Expected a valid date such as 2024-09-23.";
	parsed->blocks[parsed->count++] = block_of_day(day);
	return NULL;
}

/* Gives a block for each day, in the text's order.  There must be room for most_list_elements. */
const char *
dayset_parse(Cursor *text, DayBlock *blocks, size_t *count)
{
	ParsedDays parsed = {.blocks = blocks};
	const char *problem = parse_list(text, parse_element, &parsed);

	*count = parsed.count;
	return problem;
}

/* Takes distinct, non-empty blocks in order, and returns the size. */
size_t
dayset_encode(const DayBlock *blocks, size_t count, uint8 *out)
{
	uint8 *next = out;

	*next++ = DAYSET_VERSION;
	for (size_t i = 0; i < count; i++)
	{
		int64 number = blocks[i].first / BLOCK_DAYS;

		next = store_varint(next, i == 0 ? zigzag(number)
										 : number - blocks[i - 1].first / BLOCK_DAYS - 1);
		store32(next, blocks[i].bits);
		next += sizeof(uint32);
	}
	return next - out;
}
