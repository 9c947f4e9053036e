/* Carries rows between a parent, its leaves and a tuplestore. */
#include "postgres.h"

#include "access/attmap.h"
#include "access/detoast.h"
#include "access/htup_details.h"

#include "compat.h"
#include "partition/rows.h"

/* For each column of "to", its number in "from", or 0 if it is dropped. */
AttrNumber *
columns_by_name(TupleDesc from, TupleDesc to)
{
	return attribute_map_by_name(from, to)->attnums;
}

/* Sets the arrays of a virtual slot, and leaves storing the row to the caller. */
void
copy_columns(TupleTableSlot *from, const AttrNumber *map, TupleTableSlot *to)
{
	slot_getallattrs(from);
	ExecClearTuple(to);
	for (int i = 0; i < to->tts_tupleDescriptor->natts; i++)
	{
		to->tts_isnull[i] = map[i] == 0 || from->tts_isnull[map[i] - 1];
		to->tts_values[i] = map[i] == 0 ? (Datum) 0 : from->tts_values[map[i] - 1];
	}
}

/* Long values are fetched, because the storage that holds them may be about to go. */
void
spool_row(Tuplestorestate *rows, TupleTableSlot *row)
{
	TupleDesc columns = row->tts_tupleDescriptor;
	Datum values[MaxTupleAttributeNumber];

	slot_getallattrs(row);
	for (int i = 0; i < columns->natts; i++)
	{
		values[i] = row->tts_values[i];
		if (!row->tts_isnull[i] && TupleDescAttr(columns, i)->attlen == -1 &&
			VARATT_IS_EXTERNAL(DatumGetPointer(values[i])))
			values[i] = PointerGetDatum(
				detoast_external_attr((struct varlena *) DatumGetPointer(values[i])));
	}
	tuplestore_putvalues(rows, columns, values, row->tts_isnull);
	for (int i = 0; i < columns->natts; i++)
	{
		if (values[i] != row->tts_values[i])
			pfree(DatumGetPointer(values[i]));
	}
}

/* A writer for rows whose defaults are already filled in. */
RowWriter *
writer_of_whole_rows(Relation leaf, Relation storage, int options)
{
	bool given[MaxHeapAttributeNumber];

	memset(given, true, sizeof(given));
	return row_writer_begin(leaf, given, storage, options);
}
