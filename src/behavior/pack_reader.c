/* Reads the rows of a pack that a snapshot may use, a page at a time. */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/rel.h"

#include "behavior/pack_reader.h"

void
report_damaged_pack(const PackReader *pack)
{
	report_damage(pack->index, pack->extent.first);
}

static bool
has_only_user_strings(const PackHeader *header)
{
	for (uint32 i = 0; i < header->ncolumns; i++)
		if ((header->columns[i].coding == CODING_IN_PAGE) != (i == USER_KEY))
			return false;
	return true;
}

/* The reader stays in the current memory context.  Its columns are the pack's, in their order. */
PackReader *
pack_reader_create(Relation index, const UsablePack *usable)
{
	const PackEntry *entry = &usable->entry;
	const PackHeader *header = extent_read(index, entry->extent, entry->header_size);
	PackReader *pack =
		palloc(offsetof(PackReader, columns) + usable->ncolumns * sizeof(ColumnReader));

	*pack = (PackReader){index, entry->extent, header, entry->header_size};
	if (!pack_header_is_valid(header, entry->header_size) ||
		header->ncolumns != IndexRelationGetNumberOfAttributes(index))
		report_damaged_pack(pack);
	pack->has_only_user_strings = has_only_user_strings(header);
	for (int i = 0; i < usable->ncolumns; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(index), usable->columns[i]);

		pack->columns[i] = (ColumnReader){header->columns[usable->columns[i]],
										  packed_format(attribute->attlen, attribute->attbyval)};
		if (attribute->attbyval != (pack->columns[i].stored.coding == CODING_NUMBER))
			report_damaged_pack(pack);
	}
	if (!usable->is_whole)
	{
		uint32 reachable = field_mask(header->block) / RANGE_BLOCKS + 1;

		pack->usable_blocks = palloc0(reachable * sizeof(uint64));
		memcpy(pack->usable_blocks, usable->blocks,
			   Min(reachable, entry->nranges) * sizeof(uint64));
	}
	return pack;
}

void
pack_cursor_begin(PackCursor *cursor, PackReader *pack, int first_bucket, int end_bucket)
{
	cursor->pack = pack;
	cursor->next = pack->header->buckets[first_bucket];
	cursor->rows_left = pack_rows_in(pack, first_bucket, end_bucket);
	cursor->row_size = pack->header->row_size;
	cursor->nselected = 0;
}

/* Lets go of the page.  A cursor that has come to its end has done so already. */
void
pack_cursor_end(PackCursor *cursor)
{
	page_release(&cursor->held);
}

/* Keeps the selected rows that "stays" says. */
void
pack_cursor_narrow(PackCursor *cursor)
{
	const int count = cursor->nselected;
	uint16 *next = cursor->selected;

	if (memchr(cursor->stays, false, count) == NULL)
		return;
	memset(cursor->stays + count, false, BATCH);
	for (int first = 0; first < count; first += BATCH)
	{
		uint64 stays = load64(cursor->stays + first);

#pragma GCC unroll 8
		for (int i = 0; i < BATCH; i++)
		{
			*next = cursor->selected[first + i];
			next += stays >> 8 * i & 1;
		}
	}
	cursor->nselected = (int) (next - cursor->selected);
}

static void
select_rows(PackCursor *cursor, uint32 first, uint32 count)
{
	static uint16 all_rows[MAX_PAGE_ROWS];
	const uint64 *usable = cursor->pack->usable_blocks;
	const FieldReader blocks = field_reader(cursor, cursor->pack->header->block);

	for (int row = 0; all_rows[MAX_PAGE_ROWS - 1] == 0; row++)
		all_rows[row] = row;
	memcpy(cursor->selected, all_rows + first, count * sizeof(uint16));
	cursor->nselected = (int) count;
	if (usable == NULL)
		return;
	for (uint32 i = 0; i < count; i++)
	{
		uint64 block = code_in_row(blocks, first + i);

		cursor->stays[i] = usable[block / RANGE_BLOCKS] >> block % RANGE_BLOCKS & 1;
	}
	pack_cursor_narrow(cursor);
}

/* Moves to the next page, and selects its usable rows, which may be none.  False after the last. */
bool
pack_cursor_next(PackCursor *cursor)
{
	PackReader *pack = cursor->pack;
	const uint32 first = cursor->next.row;

	if (cursor->rows_left == 0)
	{
		pack_cursor_end(cursor);
		return false;
	}

	cursor->page = page_hold(&cursor->held, pack->index, pack->extent,
							 pages_for(pack->header_size) + cursor->next.page, &pack->place);

	uint32 count = page_row_count(pack->header, cursor->page);

	if (first >= count)
		report_damaged_pack(pack);
	count = Min(count - first, cursor->rows_left);
	cursor->rows_left -= count;
	cursor->next = (BucketStart){.page = cursor->next.page + 1};
	select_rows(cursor, first, count);
	return true;
}

/* A varlena gets the shortest header that it can have. */
static Datum
string_value(const PackReader *pack, const ColumnReader *column, Token string)
{
	if (column->format.typlen > 0 && string.size != column->format.typlen)
		report_damaged_pack(pack);
	if (column->format.typlen != -1 || VARHDRSZ_SHORT + string.size > VARATT_SHORT_MAX)
		return token_value(&column->format, string);

	char *value = palloc(VARHDRSZ_SHORT + string.size);

	SET_VARSIZE_SHORT(value, VARHDRSZ_SHORT + string.size);
	memcpy(value + VARHDRSZ_SHORT, string.bytes, string.size);
	return PointerGetDatum(value);
}

static pg_noinline void
load_dictionary(PackReader *pack, ColumnReader *column)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(pack));
	const uint8 *next = (const uint8 *) pack->header + column->stored.dictionary;

	column->dictionary = palloc((column->stored.last_code + 1) * sizeof(Datum));
	for (uint64 code = 0; code <= column->stored.last_code; code++)
	{
		Token string = token_locate(next);

		column->dictionary[code] = string_value(pack, column, string);
		next = string.bytes + string.size;
	}
	MemoryContextSwitchTo(caller);
}

static inline Datum
value_of_code(const PackCursor *cursor, ColumnReader *column, uint64 code)
{
	if (column->stored.coding == CODING_NUMBER)
		return (Datum) number_of_code(&column->stored, code);
	if (column->stored.coding == CODING_IN_PAGE)
		return string_value(cursor->pack, column, page_string(cursor, code));
	if (unlikely(code > column->stored.last_code))
		report_damaged_pack(cursor->pack);
	if (unlikely(column->dictionary == NULL))
		load_dictionary(cursor->pack, column);
	return column->dictionary[code];
}

/* The value may be in the current memory context. */
Datum
pack_cursor_value(const PackCursor *cursor, int number, int row, bool *isnull)
{
	ColumnReader *column = &cursor->pack->columns[number];
	const uint8 *packed = cursor->page + FIRST_ROW_OFFSET + row * cursor->row_size;

	*isnull = column->stored.null.width > 0 && field_read(column->stored.null, packed) != 0;
	if (*isnull)
		return 0;

	Datum value = value_of_code(cursor, column, field_read(column->stored.code, packed));

	if (unlikely(column->stored.long_header.width > 0) && column->format.typlen == -1 &&
		field_read(column->stored.long_header, packed) != 0)
		return PointerGetDatum(PG_DETOAST_DATUM(value));
	return value;
}
