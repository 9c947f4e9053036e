/* Finds the values that a key's overwrite columns should have, and puts them in its versions. */
#include "postgres.h"

#include "utils/datum.h"

#include "zipper/overwrite.h"

static void
replace_value(const Zipper *zipper, Row *values, const Row *row, int column)
{
	Form_pg_attribute attribute = zipper->columns[column].attribute;

	if (!values->nulls[column] && !attribute->attbyval)
		pfree(DatumGetPointer(values->values[column]));
	values->nulls[column] = row_is_null(row, column);
	if (!values->nulls[column])
		values->values[column] =
			datumCopy(row_value(row, column), attribute->attbyval, attribute->attlen);
}

/*
 * Those of the key's newest row that is no deletion, and that row's moment; NULL if
 * there is none.  A column for which every row has a placeholder is as in "stored".
 * Rows before "from" do not count, since later ones than they may not have been read.
 *
 * In a snapshot a row that lost its day does not count: the table keeps no
 * trace of it, so an older snapshot could not know that it is older.
 */
Row *
newest_overwritten_values(KeyRows *rows, Moment from, const Row *stored, Moment *moment)
{
	const Zipper *zipper = rows->source->zipper;
	Row *values = NULL;

	while (rows->head != NULL)
	{
		const SourceRow *row = key_rows_next(rows);
		bool is_first = values == NULL;

		if (row->deletion || row->moment < from ||
			(zipper->definition->snapshots && rows->head != NULL && rows->head->day == row->day))
			continue;
		if (is_first)
			values = row_of_nulls(zipper);
		for (int i = zipper->compared_end; i < zipper->overwritten_end; i++)
		{
			if (!row_has_placeholder(zipper, &row->row, i))
				replace_value(zipper, values, &row->row, i);
			else if (is_first && stored != NULL)
				replace_value(zipper, values, stored, i);
		}
		*moment = row->moment;
	}
	key_rows_rewind(rows);
	return values;
}

/* The row itself if it has these values already, or else a new one. */
Row *
row_with_overwritten(const Zipper *zipper, Row *row, const Row *values)
{
	Row *result;

	if (overwritten_columns_agree(zipper, row, values))
		return row;
	result = row_of_nulls(zipper);
	for (int i = 0; i < zipper->column_count; i++)
	{
		const Row *from = i >= zipper->compared_end && i < zipper->overwritten_end ? values : row;

		result->values[i] = row_value(from, i);
		result->nulls[i] = row_is_null(from, i);
	}
	return result;
}
