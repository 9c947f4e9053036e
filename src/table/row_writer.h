/* Adds many rows to a table in batches, as COPY does. */
#ifndef WAREHOUSE_ROW_WRITER_H
#define WAREHOUSE_ROW_WRITER_H

#include "executor/tuptable.h"
#include "nodes/execnodes.h"
#include "utils/relcache.h"

#include "table/casts.h"

typedef struct RowWriter RowWriter;

/*
 * For a table_is_plain().  The caller checks rights.  "given" says for each column whether the
 * caller sets it; the rest take their defaults.  Constraints are those of "table".
 *
 * With "storage" the rows go there instead, with the table_multi_insert()
 * options given, and no index learns of them: the caller rebuilds the indexes.
 * It is a heap with the table's columns, or the table itself.
 */
extern RowWriter *row_writer_begin(Relation table, const bool *given, Relation storage,
								   int options);

/* For rows that only move: they are stored as given, without defaults or checks. */
extern void row_writer_trust_rows(RowWriter *writer);

/* Set the given columns of this slot's arrays, then call row_writer_put(). */
extern TupleTableSlot *row_writer_slot(RowWriter *writer);
extern void row_writer_put(RowWriter *writer);
extern int64 row_writer_end(RowWriter *writer);

/* Computes all the generated columns of a row, and checks its constraints. */
extern void row_complete(ResultRelInfo *target, TupleTableSlot *row, EState *estate);

/* Sets a slot's columns at "positions".  Its arrays are read once, since any store may alias them.
 */
static inline void
slot_set_columns(TupleTableSlot *row, const int *positions, int count, const Datum *values,
				 const bool *nulls)
{
	Datum *row_values = row->tts_values;
	bool *row_nulls = row->tts_isnull;

	for (int i = 0; i < count; i++)
	{
		int position = positions[i];

		row_values[position] = values[i];
		row_nulls[position] = nulls[i];
	}
}

#endif
