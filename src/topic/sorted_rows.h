/* Rows that are put in any order and read back sorted, in bounded memory. */
#ifndef WAREHOUSE_TOPIC_SORTED_ROWS_H
#define WAREHOUSE_TOPIC_SORTED_ROWS_H

#include "executor/tuptable.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"

#include "topic/totals.h"

typedef struct SortedRows
{
	Tuplesortstate *sort;
	TupleTableSlot *input;
	TupleTableSlot *output;
	int64 count;
	Row row; /* the one being read, until the next step */
	bool has_row;
} SortedRows;

/* The columns start with a key and a day, and the order is by both. */
extern SortedRows *sorted_rows_begin(TupleDesc columns, int keys);
extern void sorted_rows_put(SortedRows *rows, Row row);
extern void sorted_rows_put_query(SortedRows *rows, const char *sql);
extern void sorted_rows_start_reading(SortedRows *rows);
extern void sorted_rows_step(SortedRows *rows);
extern void sorted_rows_end(SortedRows *rows);

extern void sort_support_for(SortSupport order, Form_pg_attribute column);

#endif
