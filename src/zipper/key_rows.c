/*
 * Puts the rows of one key in order: by moment, changed_at and sequence, and last
 * by content, so that the order never depends on the scan.
 *
 * Nearly every key has a few rows, which are sorted in an array.  One whose rows
 * outgrow their share of memory is "spilled" to a sort of its own, by columns
 * that give the same order.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "zipper/key_rows.h"

/* The columns that a spilled row gains. */
enum
{
	SPILL_MOMENT,
	SPILL_TEXT_TIME,
	SPILL_CHANGED_AT,
	SPILL_CONTENT,
	SPILL_DAY,
	SPILL_COLUMNS
};

/* The head, the row last returned and the one before it are in use at once. */
#define ROWS_IN_USE 4

struct RowSpill
{
	Tuplesortstate *sort;
	TupleTableSlot *input;
	TupleTableSlot *output;
	TupleCodec *codec;
	MemoryContext memory[ROWS_IN_USE];
	int turn;
};

static int
compare_times(const SourceRow *a, const SourceRow *b, Source *source)
{
	if (a->moment != b->moment)
		return a->moment < b->moment ? -1 : 1;

	/* At instant grain too, since the bounds may be coarser than changed_at. */
	return source_compare_changed(source, &a->row, &b->row);
}

static int64
content_hash(const Zipper *zipper, const Row *row)
{
	uint64 hash = 0;

	for (int i = 0; i < zipper->column_count; i++)
	{
		Form_pg_attribute column = zipper->columns[i].attribute;

		hash = hash_combine64(
			hash, row_is_null(row, i)
					  ? 0
					  : datum_image_hash(row_value(row, i), column->attbyval, column->attlen));
	}
	return (int64) hash;
}

static inline int
compare_rows(const SourceRow *a, const SourceRow *b, Source *source)
{
	int order = compare_times(a, b, source);
	int64 a_hash, b_hash;

	if (order != 0)
		return order;
	a_hash = content_hash(source->zipper, &a->row);
	b_hash = content_hash(source->zipper, &b->row);
	if (a_hash != b_hash)
		return a_hash < b_hash ? -1 : 1;
	return (a->day > b->day) - (a->day < b->day);
}

#define ST_SORT sort_rows
#define ST_ELEMENT_TYPE SourceRow
#define ST_COMPARE(a, b, source) compare_rows(a, b, source)
#define ST_COMPARE_ARG_TYPE Source
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static TupleDesc
spilled_columns(const Source *source)
{
	int count = source->columns->natts;
	TupleDesc columns = CreateTemplateTupleDesc(count + SPILL_COLUMNS);

	for (int i = 1; i <= columns->natts; i++)
	{
		if (i <= count)
			TupleDescCopyEntry(columns, (AttrNumber) i, source->columns, (AttrNumber) i);
		else if (i == count + SPILL_CHANGED_AT + 1 && source->changed_position != NO_POSITION)
			TupleDescCopyEntry(columns, (AttrNumber) i, source->columns,
							   (AttrNumber) (source->changed_position + 1));
		else
			TupleDescInitEntry(columns, (AttrNumber) i, NULL, INT8OID, -1, 0);
	}
	return columns;
}

static RowSpill *
spill_begin(const Source *source)
{
	RowSpill *spill = palloc0(sizeof(RowSpill));
	TupleDesc columns = spilled_columns(source);
	int keys = SPILL_COLUMNS + source->sequence_count;
	AttrNumber *numbers = palloc(sizeof(AttrNumber) * keys);
	Oid *operators = palloc(sizeof(Oid) * keys);
	Oid *collations = palloc(sizeof(Oid) * keys);
	bool *nulls_first = memset(palloc(keys), true, keys);

	for (int i = 0; i < keys; i++)
	{
		int in_sequence = i - SPILL_CONTENT;
		int position = in_sequence < 0 ? source->columns->natts + i
					   : in_sequence < source->sequence_count
						   ? source->sequence_positions[in_sequence]
						   : source->columns->natts + i - source->sequence_count;
		Form_pg_attribute column = TupleDescAttr(columns, position);

		numbers[i] = column->attnum;
		operators[i] = lookup_type_cache(column->atttypid, TYPECACHE_LT_OPR)->lt_opr;
		collations[i] = column->attcollation;
	}
	spill->sort = tuplesort_begin_heap(columns, keys, numbers, operators, collations, nulls_first,
									   memory_share(0.2), NULL, TUPLESORT_RANDOMACCESS);
	spill->input = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual);
	spill->codec = tuple_codec_create(columns);
	spill->output = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	for (int i = 0; i < ROWS_IN_USE; i++)
		spill->memory[i] =
			AllocSetContextCreate(CurrentMemoryContext, "zipper row", ALLOCSET_DEFAULT_SIZES);
	return spill;
}

/* Returns the memory context that was current. */
static MemoryContext
switch_to_next_row(RowSpill *spill)
{
	spill->turn = (spill->turn + 1) % ROWS_IN_USE;
	MemoryContextReset(spill->memory[spill->turn]);
	return MemoryContextSwitchTo(spill->memory[spill->turn]);
}

static void
spill_row(RowSpill *spill, Source *source, const SourceRow *row)
{
	TupleTableSlot *input = ExecClearTuple(spill->input);
	int count = source->columns->natts;
	Datum *values = input->tts_values + count;
	bool *nulls = input->tts_isnull + count;
	int64 time = 0;
	bool has_time = source_text_time(source, &row->row, &time);

	memcpy(input->tts_values, row->row.values, sizeof(Datum) * count);
	memcpy(input->tts_isnull, row->row.nulls, count);
	memset(nulls, false, SPILL_COLUMNS);
	values[SPILL_MOMENT] = Int64GetDatum(row->moment);
	values[SPILL_TEXT_TIME] = Int64GetDatum(time);
	nulls[SPILL_TEXT_TIME] = !has_time;
	nulls[SPILL_CHANGED_AT] = has_time || source->changed_position == NO_POSITION ||
							  row->row.nulls[source->changed_position];
	if (!nulls[SPILL_CHANGED_AT])
		values[SPILL_CHANGED_AT] = row->row.values[source->changed_position];
	values[SPILL_CONTENT] = Int64GetDatum(content_hash(source->zipper, &row->row));
	values[SPILL_DAY] = Int64GetDatum(row->day);
	tuplesort_puttupleslot(spill->sort, ExecStoreVirtualTuple(input));
}

static SourceRow *
read_spilled_row(RowSpill *spill, Source *source)
{
	MemoryContext previous;
	SourceRow *row;

	if (!tuplesort_gettupleslot(spill->sort, true, false, spill->output, NULL))
		return NULL;
	previous = switch_to_next_row(spill);
	row = palloc0(sizeof(SourceRow));
	row->row = row_copy_from_slot(spill->output, spill->codec, source->positions);
	row->moment = DatumGetInt64(row->row.values[source->columns->natts + SPILL_MOMENT]);
	row->day = (DateADT) DatumGetInt64(row->row.values[source->columns->natts + SPILL_DAY]);
	row->deletion = source_row_is_deletion(source, &row->row);
	MemoryContextSwitchTo(previous);
	return row;
}

KeyRows
key_rows_begin(Source *source, const PassRequest *request, KeySort *sorted)
{
	/* A row that is taken is copied and deformed again, so here only its key is. */
	sorted->deformed = 0;
	for (int i = 0; i < source->zipper->key_end; i++)
		sorted->deformed = Max(sorted->deformed, source->positions[i] + 1);
	key_sort_finish(sorted);
	return (KeyRows){{sorted->row->tts_values, sorted->row->tts_isnull, source->positions},
					 .first_changed = MOMENT_OPEN,
					 .source = source,
					 .request = request,
					 .sorted = sorted};
}

static void
copy_sorted_row(KeyRows *rows, SourceRow *row)
{
	Source *source = rows->source;
	List *days = rows->request->days;

	row->row = row_copy_from_slot(rows->sorted->row, rows->sorted->codec, source->positions);
	row->day = source_row_day(source, &row->row, ((PassDay *) llast(days))->day);
	row->moment = source_row_moment(source, &row->row, row->day);
	row->deletion = source_row_is_deletion(source, &row->row);
	row->follows_deletion = false;
	if (row->moment < rows->first_changed &&
		((PassDay *) day_tally_find(days, row->day))->role == DAY_CHANGED)
		rows->first_changed = row->moment;
}

/* Returns whether the next sorted row has the same key as the array's. */
static bool
step_within_key(KeyRows *rows)
{
	key_sort_step(rows->sorted);
	return !rows->sorted->done &&
		   key_compare(rows->source->zipper, &rows->next_key, &rows->rows[0].row) == 0;
}

/* Spills the array, and the rest of its key's rows. */
static void
spill_key(KeyRows *rows)
{
	RowSpill *spill = rows->spill = spill_begin(rows->source);
	bool more = true;

	for (int i = 0; more; i++)
	{
		MemoryContext previous = switch_to_next_row(spill);
		SourceRow row;

		if (i >= rows->count)
			copy_sorted_row(rows, &row);
		spill_row(spill, rows->source, i < rows->count ? &rows->rows[i] : &row);
		more = i < rows->count || step_within_key(rows);
		MemoryContextSwitchTo(previous);
	}
	tuplesort_performsort(spill->sort);
}

static void
refuse_null_key(Source *source, const SourceRow *row)
{
	const char *column = key_null_column(source->zipper, &row->row);

	if (column != NULL)
		ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg("key column \"%s\" is NULL in a row of \"%s\" for %s", column, source->name,
					   day_text(row->day)),
				errhint("Correct the row, or leave it out with a view."));
}

Row
key_rows_take(KeyRows *rows)
{
	int capacity = 2;

	Assert(!rows->sorted->done && rows->head == NULL);
	rows->rows = palloc(sizeof(SourceRow) * capacity);
	rows->count = 1;
	copy_sorted_row(rows, rows->rows);
	refuse_null_key(rows->source, rows->rows);
	while (rows->spill == NULL && step_within_key(rows))
	{
		if (MemoryContextMemAllocated(CurrentMemoryContext, false) / 1024 > memory_share(0.05))
		{
			spill_key(rows);
			continue;
		}
		if (rows->count == capacity)
			rows->rows = repalloc_huge(rows->rows, sizeof(SourceRow) * (capacity *= 2));
		copy_sorted_row(rows, &rows->rows[rows->count++]);
	}
	if (rows->spill == NULL && rows->count > 1)
		sort_rows(rows->rows, rows->count, rows->source);
	key_rows_rewind(rows);
	return rows->rows[0].row;
}

/* Afterwards there are no rows, as for a key that was not taken. */
void
key_rows_release(KeyRows *rows)
{
	if (rows->spill != NULL)
		tuplesort_end(rows->spill->sort);
	rows->spill = NULL;
	rows->head = rows->rows = NULL;
	rows->first_changed = MOMENT_OPEN;
}

void
key_rows_rewind(KeyRows *rows)
{
	rows->head = rows->rows;
	if (rows->spill == NULL)
		return;
	tuplesort_rescan(rows->spill->sort);
	rows->head = read_spilled_row(rows->spill, rows->source);
}

SourceRow *
key_rows_next(KeyRows *rows)
{
	SourceRow *row = rows->head;

	Assert(row != NULL);
	CHECK_FOR_INTERRUPTS();
	if (rows->spill != NULL)
		rows->head = read_spilled_row(rows->spill, rows->source);
	else
		rows->head = row + 1 < rows->rows + rows->count ? row + 1 : NULL;
	return row;
}

/* The first column in which two rows say different things, or NULL. */
static const char *
differing_column(const Zipper *zipper, const SourceRow *a, const SourceRow *b)
{
	if (a->deletion != b->deletion)
		return zipper->definition->deleted_column;
	for (int i = zipper->key_end; i < zipper->compared_end && !a->deletion; i++)
	{
		if (!rows_agree(zipper, &a->row, &b->row, i, i + 1))
			return zipper->columns[i].name;
	}
	return NULL;
}

static void
refuse_conflict(Source *source, const SourceRow *row, const char *column)
{
	Zipper *zipper = source->zipper;
	const ZipperDefinition *definition = zipper->definition;
	const char *last_order =
		definition->sequence ? llast(definition->sequence) : definition->changed_at;

	ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("\"%s\" has conflicting rows for key %s on %s", source->name,
				   key_text(zipper, &row->row),
				   definition->snapshots ? day_text(row->day)
										 : periods_describe_moment(&zipper->periods, row->moment)),
			errdetail("They differ in column \"%s\".", column),
			last_order
				? errhint("They tie on \"%s\": remove one, or name a column that orders them in "
						  "zip_define's \"sequence\".",
						  last_order)
				: errhint("Remove one, or give zip_define a changed_at column to order them."));
}

/*
 * Reads the rows of the head's moment, and returns the last.  Its placeholders are
 * filled from the others as far as they can be.  Only a tie for last is a conflict.
 */
SourceRow *
key_rows_winner(KeyRows *rows)
{
	Source *source = rows->source;
	SourceRow *winner = key_rows_next(rows);
	const char *conflict = NULL;

	while (rows->head != NULL && rows->head->moment == winner->moment)
	{
		SourceRow *loser = winner;

		winner = key_rows_next(rows);
		winner->follows_deletion = loser->deletion || loser->follows_deletion;
		if (!loser->deletion)
			row_fill_placeholders(source->zipper, &winner->row, &loser->row);
		if (compare_times(loser, winner, source) != 0)
			conflict = NULL;
		else if (conflict == NULL)
			conflict = differing_column(source->zipper, loser, winner);
	}
	if (conflict != NULL)
		refuse_conflict(source, winner, conflict);
	return winner;
}
