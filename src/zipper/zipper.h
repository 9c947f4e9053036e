/* An open zipper table: its columns, and how their values compare. */
#ifndef WAREHOUSE_ZIPPER_H
#define WAREHOUSE_ZIPPER_H

#include "executor/tuptable.h"

#include "table/key_sort.h"
#include "zipper/periods.h"

/* The primary key also holds the start. */
#define MAX_KEY_COLUMNS (INDEX_MAX_KEYS - 1)

typedef struct ZipperColumn
{
	char *name;
	Form_pg_attribute attribute;
	FmgrInfo *equal; /* NULL: compared by content */
} ZipperColumn;

/*
 * The columns are ordered by what a merge does with them: the key, those that
 * are compared, those that are overwritten, and those that are ignored.  Until
 * zipper_add_columns() there is only the key.
 */
typedef struct Zipper
{
	ZipperDefinition *definition;
	Relation table;
	const char *name;
	Periods periods;

	ZipperColumn *columns;
	int key_end;
	int compared_end;
	int overwritten_end;
	int column_count;
	SortSupport key_order;
} Zipper;

/* The zipper's columns within a row of any layout. */
struct Row
{
	Datum *values;
	bool *nulls;
	const int *positions;
};

#define row_value(row, column) ((row)->values[(row)->positions[column]])
#define row_is_null(row, column) ((row)->nulls[(row)->positions[column]])

static inline Row
row_in_slot(TupleTableSlot *slot, const int *positions)
{
	slot_getallattrs(slot);
	return (Row){slot->tts_values, slot->tts_isnull, positions};
}

extern int *positions_in_order(int count);
extern Row row_copy_from_slot(TupleTableSlot *slot, const int *positions);

extern Zipper *zipper_open(Relation table, ZipperDefinition *definition);
extern void zipper_add_columns(Zipper *zipper);

extern bool rows_agree(const Zipper *zipper, const Row *a, const Row *b, int first, int end);
extern int key_compare(const Zipper *zipper, const Row *a, const Row *b);
extern uint64 key_hash(const Zipper *zipper, const Row *row);
extern const char *key_null_column(const Zipper *zipper, const Row *row);
extern char *key_values_text(const Zipper *zipper, const Row *row);
extern char *key_text(const Zipper *zipper, const Row *row);
extern KeySort *zipper_sort_begin(const Zipper *zipper, TupleDesc columns, const int *positions,
								  int kilobytes);
extern int memory_share(double fraction);

#endif
