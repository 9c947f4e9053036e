/* Reads the rows of a pack that a snapshot may use, a page at a time. */
#ifndef WAREHOUSE_PACK_READER_H
#define WAREHOUSE_PACK_READER_H

#include "behavior/index_directory.h"

/*
 * Where speculative store bypass is off, as in many virtual machines, a load waits until the place
 * of every earlier store is known.  So the loops over rows either store to places that are known
 * ahead, or load what this many rows need before they store.
 */
#define BATCH 8

/* A pack, and which of its blocks hold for a snapshot.  It can be copied to another process. */
typedef struct UsablePack
{
	PackEntry entry;
	Oid index;
	bool is_whole; /* it has no rows of other blocks */
	int ncolumns;
	uint8 columns[INDEX_MAX_KEYS];		  /* those of the index that are to be read */
	uint64 blocks[FLEXIBLE_ARRAY_MEMBER]; /* for each of its ranges */
} UsablePack;

typedef struct ColumnReader
{
	PackColumn stored;
	TokenFormat format;
	Datum *dictionary; /* made on first use */
} ColumnReader;

typedef struct PackReader
{
	Relation index;
	IndexExtent extent;
	const PackHeader *header;
	uint32 header_size;
	ExtentPlace place;
	bool has_only_user_strings; /* its pages have strings of users, and of nothing else */
	uint64 *usable_blocks;		/* NULL if all are */
	int number;					/* the caller's to use */
	ColumnReader columns[FLEXIBLE_ARRAY_MEMBER];
} PackReader;

/*
 * Goes through some buckets of a pack, but never back to ones that its reader has skipped.  It
 * holds one page, and a selection of the page's rows.
 */
typedef struct PackCursor
{
	PackReader *pack;
	BucketStart next;
	uint32 rows_left;
	size_t row_size;
	int nselected;
	const uint8 *page;
	uint16 selected[MAX_PAGE_ROWS + BATCH];
	uint8 stays[MAX_PAGE_ROWS +
				BATCH]; /* 0 or 1 for pack_cursor_narrow, in the order of "selected" */
	HeldPage held;
} PackCursor;

typedef enum ValuesKind
{
	VALUES_BY_ROW,	 /* of_row[row] */
	VALUES_BY_CODE,	 /* of_code[code], and the same for all rows if the field has no bits */
	VALUES_OF_COLUMN /* the number that the code stands for */
} ValuesKind;

/* A number for each selected row of a page.  What is cheap to work out is left to its user. */
typedef struct RowValues
{
	ValuesKind kind;
	PackField code;
	const int64 *of_code;
	const PackColumn *column;
	int64 of_row[MAX_PAGE_ROWS];
} RowValues;

extern PackReader *pack_reader_create(Relation index, const UsablePack *usable);
extern void pack_cursor_begin(PackCursor *cursor, PackReader *pack, int first_bucket,
							  int end_bucket);
extern bool pack_cursor_next(PackCursor *cursor);
extern void pack_cursor_narrow(PackCursor *cursor);
extern void pack_cursor_end(PackCursor *cursor);
extern Datum pack_cursor_value(const PackCursor *cursor, int column, int row, bool *isnull);
extern void report_damaged_pack(const PackReader *pack) __attribute__((noreturn));

static inline size_t
usable_pack_size(const PackEntry *entry)
{
	return offsetof(UsablePack, blocks) + entry->nranges * sizeof(uint64);
}

static inline uint32
pack_rows_in(const PackReader *pack, int first_bucket, int end_bucket)
{
	return pack->header->buckets[end_bucket].rows_before -
		   pack->header->buckets[first_bucket].rows_before;
}

/* The string that a code of CODING_IN_PAGE stands for, still without its tag. */
static inline Token
page_string(const PackCursor *cursor, uint64 code)
{
	Token string;

	if (unlikely(!locate_string(cursor->page, PAGE_ROOM, code, &string)))
		report_damaged_pack(cursor->pack);
	return string;
}

/* Reads one field of many rows, with all that it needs in registers. */
typedef struct FieldReader
{
	const uint8 *first;
	size_t row_size;
	int shift;
	uint64 mask;
} FieldReader;

static inline FieldReader
field_reader(const PackCursor *cursor, PackField field)
{
	return (FieldReader){cursor->page + FIRST_ROW_OFFSET + field.offset, cursor->row_size,
						 field.shift, field_mask(field)};
}

static inline uint64
code_in_row(FieldReader field, size_t row)
{
	return load64(field.first + row * field.row_size) >> field.shift & field.mask;
}

/* Reads RowValues of a kind that is known when compiling, likewise. */
typedef struct ValueReader
{
	ValuesKind kind;
	FieldReader codes;
	const int64 *table;
	uint64 least, step;
} ValueReader;

static pg_attribute_always_inline ValueReader
value_reader(const PackCursor *cursor, const RowValues *values, ValuesKind kind)
{
	Assert(kind == values->kind);
	if (kind == VALUES_BY_ROW)
		return (ValueReader){kind, .table = values->of_row};
	if (kind == VALUES_BY_CODE)
		return (ValueReader){kind, field_reader(cursor, values->code), values->of_code};
	return (ValueReader){kind, field_reader(cursor, values->column->code), NULL,
						 values->column->least, values->column->step};
}

static pg_attribute_always_inline int64
value_in_row(ValueReader values, size_t row)
{
	if (values.kind == VALUES_BY_ROW)
		return values.table[row];

	uint64 code = code_in_row(values.codes, row);

	return values.kind == VALUES_BY_CODE ? values.table[code]
										 : (int64) (values.least + code * values.step);
}

static inline bool
values_are_alike(const RowValues *values)
{
	return values->kind == VALUES_BY_CODE && values->code.width == 0;
}

#endif
