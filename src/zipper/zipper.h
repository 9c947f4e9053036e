/* An open zipper table: its columns, and how their values compare. */
#ifndef WAREHOUSE_ZIPPER_H
#define WAREHOUSE_ZIPPER_H

#include "executor/tuptable.h"

#include "table/key_sort.h"
#include "zipper/periods.h"

typedef struct ZipperColumn
{
	char *name;
	Form_pg_attribute attribute;
	FmgrInfo *equal; /* NULL: compared by content */
	bool is_partial;
	NullableDatum placeholder; /* in a partial column it means "as before" */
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
	int *in_order; /* the positions of a row that has just these columns */
	bool has_partial_columns;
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
extern Row row_copy_from_slot(TupleTableSlot *slot, const TupleCodec *codec, const int *positions);

extern Zipper *zipper_open(Relation table, ZipperDefinition *definition);
extern void zipper_add_columns(Zipper *zipper);

extern ZipperColumn zipper_column(char *name, Form_pg_attribute attribute);
extern Datum column_parse(const ZipperColumn *column, char *text, const char *parameter);
extern bool values_agree(const ZipperColumn *column, Datum a, Datum b);
extern bool rows_agree(const Zipper *zipper, const Row *a, const Row *b, int first, int end);
extern Row *row_of_nulls(const Zipper *zipper);
extern Row *row_copy(const Zipper *zipper, const Row *row);
extern bool row_has_placeholder(const Zipper *zipper, const Row *row, int column);
extern void row_fill_placeholders(const Zipper *zipper, Row *row, const Row *before);

/* Whether one version could stand for both.  NULL is a key that is absent. */
static inline bool
states_agree(const Zipper *zipper, const Row *a, const Row *b)
{
	return a == b || (a != NULL && b != NULL &&
					  rows_agree(zipper, a, b, zipper->key_end, zipper->compared_end));
}

extern int key_compare(const Zipper *zipper, const Row *a, const Row *b);
extern uint64 key_hash(const Zipper *zipper, const Row *row);
extern const char *key_null_column(const Zipper *zipper, const Row *row);
extern char *key_values_text(const Zipper *zipper, const Row *row);
extern char *key_text(const Zipper *zipper, const Row *row);
extern KeySort *zipper_sort_begin(const Zipper *zipper, TupleDesc columns, const int *positions,
								  int kilobytes);
extern int memory_share(double fraction);

#endif
