/* Checks the header of a pack, so that no field, code or bucket can lead outside its memory. */
#include "postgres.h"

#include "behavior/pack_format.h"

static bool
field_is_valid(PackField field, uint32 row_size, int max_width)
{
	return field.width <= max_width && field.shift < 8 && field.shift + field.width <= 64 &&
		   field.offset * 8 + field.shift + field.width <= row_size * 8;
}

static bool
dictionary_is_valid(const PackHeader *header, size_t size, const PackColumn *column)
{
	const uint8 *bytes = (const uint8 *) header;
	uint64 offset = column->dictionary;

	if (column->last_code >= MAX_DICTIONARY_CODES)
		return false;
	for (uint64 code = 0; code <= column->last_code; code++)
	{
		Token string;

		if (!locate_string(bytes, size, offset, &string))
			return false;
		offset = string.bytes + string.size - bytes;
	}
	return true;
}

static bool
column_is_valid(const PackHeader *header, size_t size, const PackColumn *column)
{
	return field_is_valid(column->code, header->row_size, 64) &&
		   field_is_valid(column->null, header->row_size, 1) &&
		   field_is_valid(column->long_header, header->row_size, 1) &&
		   column->coding <= CODING_IN_PAGE &&
		   (column->coding != CODING_DICTIONARY || dictionary_is_valid(header, size, column));
}

bool
pack_header_is_valid(const PackHeader *header, size_t size)
{
	if (size < offsetof(PackHeader, columns) || header->ncolumns <= TIME_KEY ||
		header->ncolumns > (size - offsetof(PackHeader, columns)) / sizeof(PackColumn) ||
		header->row_size == 0 || header->row_size > PAGE_ROOM ||
		header->columns[USER_KEY].code.shift != 0 ||
		!field_is_valid(header->block, header->row_size, MAX_BLOCK_BITS))
		return false;
	for (uint32 i = 0; i < header->ncolumns; i++)
		if (!column_is_valid(header, size, &header->columns[i]))
			return false;

	bool ascends = true;

	for (int i = 0; i <= NO_USER_BUCKET; i++)
		ascends &= header->buckets[i].rows_before <= header->buckets[i + 1].rows_before;
	return ascends;
}
