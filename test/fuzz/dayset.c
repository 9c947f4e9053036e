/* Reads each input as a dayset's text and as its bytes.  What is accepted must survive both forms.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "behavior/dayset_format.h"

#include "fuzz.h"

static void
check_days_print(DayBlock block)
{
	for (uint32 bits = block.bits; bits != 0; bits &= bits - 1)
	{
		int32 day = block.first + pg_rightmost_one_pos32(bits), parsed;
		char printed[TIME_TEXT_SIZE];
		Cursor text = {printed, print_day(printed, day, DAY_FORMAT_ISO)};

		assert(parse_day(&text, &parsed) && text.next == text.end && parsed == day);
	}
}

/* Equality compares bytes, so only the bytes that the encoder writes may be accepted. */
static bool
read_as_bytes(const uint8 *data, size_t size)
{
	DayBlock *blocks = malloc(dayset_most_blocks(size) * sizeof(DayBlock));
	size_t count;
	bool accepted = dayset_decode(data, size, blocks, &count) == NULL;

	if (accepted)
	{
		uint8 *encoded = malloc(dayset_most_bytes(count));

		assert(dayset_encode(blocks, count, encoded) == size && memcmp(encoded, data, size) == 0);
		for (size_t i = 0; i < count; i++)
			check_days_print(blocks[i]);
		free(encoded);
	}
	free(blocks);
	return accepted;
}

static void
read_as_text(Cursor text)
{
	DayBlock *blocks = malloc(most_list_elements(text) * sizeof(DayBlock));
	uint8 *encoded = malloc(dayset_most_bytes(1));
	size_t count;

	if (dayset_parse(&text, blocks, &count) == NULL)
		for (size_t i = 0; i < count; i++)
			assert(read_as_bytes(encoded, dayset_encode(&blocks[i], 1, encoded)));
	assert(text.next <= text.end);
	free(encoded);
	free(blocks);
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	read_as_text((Cursor){(const char *) data, (const char *) data + size});
	read_as_bytes(data, size);
	return 0;
}
