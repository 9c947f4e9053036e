/*
 * The days' rows are sorted by key and day, and each key's newest is kept.  The keys are
 * then visited in order, which keeps the probes of the table and of the origins close
 * together.  A row that would stay the same gets no edit, so its day is not changed.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/arguments.h"
#include "table/casts.h"
#include "table/day_tally.h"
#include "table/key_finder.h"
#include "table/relation.h"
#include "upsert/decide.h"
#include "upsert/origins.h"

typedef struct IncomingQuery
{
	KeySort *rows;
	const UpsertColumns *columns;
	RowCasts *casts;
	MemoryContext row_memory;
} IncomingQuery;

typedef struct Decider
{
	const UpsertJob *job;
	const UpsertColumns *columns;
	MemoryContext memory;
	MemoryContext key_memory;
	NamedRows newest;
	List *newest_partitions; /* DayTallies, if the partition key is part of the key */
	KeyFinder stored;
	OriginEditor *origins; /* may be NULL */
	Decisions decisions;
} Decider;

KeySort *
incoming_begin(const UpsertColumns *columns)
{
	int *order = palloc(sizeof(int) * (columns->keys + 1));

	for (int i = 0; i < columns->keys; i++)
		order[i] = i;
	order[columns->keys] = UPSERT_DAY(columns);
	return key_sort_begin(columns->row, columns->keys + 1, order, NULL, maintenance_work_mem);
}

static void
prepare_casts(void *state, TupleDesc given)
{
	IncomingQuery *query = state;
	Relation table = table_open(query->columns->table, NoLock);
	Form_pg_attribute *to = palloc(sizeof(Form_pg_attribute) * given->natts);

	Assert(given->natts == UPSERT_DAY(query->columns) + 1);
	for (int i = 0; i < given->natts; i++)
		to[i] = TupleDescAttr(query->columns->row, i);
	query->casts = row_casts_make(given, table, to);
	table_close(table, NoLock);
}

static void
sort_row(void *state, TupleTableSlot *given)
{
	IncomingQuery *query = state;
	MemoryContext previous = MemoryContextSwitchTo(query->row_memory);
	TupleTableSlot *row = row_cast(query->casts, given);

	key_sort_put_values(query->rows, row->tts_values, row->tts_isnull,
						UPSERT_DAY(query->columns) + 1);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(query->row_memory);
}

int64
incoming_add(KeySort *incoming, const UpsertColumns *columns, QueryStream query)
{
	int64 before = incoming->count;
	IncomingQuery state = {incoming, columns,
						   .row_memory =
							   AllocSetContextCreate(CurrentMemoryContext, "warehouse upsert row",
													 ALLOCSET_DEFAULT_SIZES)};

	query.begin = prepare_casts;
	query.row = sort_row;
	query.state = &state;
	query_stream(&query);
	MemoryContextDelete(state.row_memory);
	return incoming->count - before;
}

static inline DateADT
day_at(const TupleTableSlot *row, int column)
{
	return DatumGetDateADT(row->tts_values[column]);
}

/* A row that is added must have a day. */
static void
note_day(Decider *decider, List **days, UpsertDayColumn *column, const Datum *values,
		 const bool *nulls, bool is_added)
{
	DateADT day = DATEVAL_NOBEGIN;
	MemoryContext previous;

	if (column->name != NULL && is_added)
		day = day_column_read(&column->days, values[column->position], nulls[column->position]);
	else if (column->name != NULL &&
			 (nulls[column->position] ||
			  !day_column_try_read(&column->days, values[column->position], &day)))
		day = DATEVAL_NOBEGIN;
	previous = MemoryContextSwitchTo(decider->memory);
	day_tally_enter(days, day, sizeof(DayTally));
	MemoryContextSwitchTo(previous);
}

static void
refuse_null_key(const UpsertColumns *columns, const TupleTableSlot *row)
{
	for (int i = 0; i < columns->keys; i++)
	{
		if (row->tts_isnull[i])
			ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg("key column \"%s\" is NULL", (char *) list_nth(columns->names, i)),
					errhint("Leave such rows out of the query."));
	}
}

static void
refuse_repeated_key(const UpsertColumns *columns, const TupleTableSlot *row)
{
	List *values = NIL;

	for (int i = 0; i < columns->keys; i++)
	{
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(TupleDescAttr(columns->row, i)->atttypid, &output, &is_varlena);
		values = lappend(values, OidOutputFunctionCall(output, row->tts_values[i]));
	}
	ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("the query returns key (%s)=(%s) more than once for %s",
				   names_to_sql(upsert_key(columns), ""), join_with_commas(values),
				   day_text(day_at(row, UPSERT_DAY(columns)))),
			errhint("Keep one row per key, with DISTINCT ON for example."));
}

/* Keeps the newest row of the key at the head, with its oldest day, and steps past the key. */
static void
keep_newest_row(Decider *decider, KeySort *incoming, SortSupport orders, TupleTableSlot *row)
{
	UpsertColumns *columns = decider->job->columns;
	TupleTableSlot *head = incoming->row;
	int day = UPSERT_DAY(columns);
	Datum oldest = head->tts_values[day];

	for (;;)
	{
		slot_getallattrs(ExecCopySlot(row, head));
		key_sort_step(incoming);
		if (incoming->done)
			break;
		refuse_null_key(columns, head);
		if (keys_compare(orders, columns->keys, row->tts_values, head->tts_values) != 0)
			break;
		if (day_at(row, day) == day_at(head, day))
			refuse_repeated_key(columns, row);
	}
	row->tts_values[UPSERT_OLDEST_DAY(columns)] = oldest;
	row->tts_isnull[UPSERT_OLDEST_DAY(columns)] = false;
	tuplestore_putvalues(decider->newest.rows, columns->row, row->tts_values, row->tts_isnull);
	if (columns->partition.name != NULL && columns->partition.position < columns->keys)
		note_day(decider, &decider->newest_partitions, &columns->partition, row->tts_values,
				 row->tts_isnull, false);
}

static void
keep_newest_rows(Decider *decider, KeySort *incoming)
{
	const UpsertColumns *columns = decider->columns;
	SortSupport orders = column_orders(columns->row, columns->keys);
	TupleTableSlot *row = MakeSingleTupleTableSlot(columns->row, &TTSOpsMinimalTuple);

	key_sort_finish(incoming);
	if (!incoming->done)
		refuse_null_key(columns, incoming->row);
	MemoryContextSwitchTo(decider->key_memory);
	while (!incoming->done)
	{
		keep_newest_row(decider, incoming, orders, row);
		MemoryContextReset(decider->key_memory);
	}
	MemoryContextSwitchTo(decider->memory);
	ExecDropSingleTupleTableSlot(row);
}

/* Comparing images works for every type, json included. */
static bool
differs_from_stored(const Decider *decider, const TupleTableSlot *row)
{
	const KeyFinder *stored = &decider->stored;

	for (int i = stored->count - 1; i >= 0; i--)
	{
		Form_pg_attribute column = TupleDescAttr(decider->columns->row, i);

		if (row->tts_isnull[i] != stored->nulls[i] ||
			(!stored->nulls[i] && !datum_image_eq(row->tts_values[i], stored->values[i],
												  column->attbyval, column->attlen)))
			return true;
	}
	return false;
}

/* What would make the table show the row, or CMD_NOTHING. */
static CmdType
edit_for(const Decider *decider, const TupleTableSlot *row, bool is_stored)
{
	if (DatumGetBool(row->tts_values[UPSERT_DELETED(decider->columns)]))
		return is_stored ? CMD_DELETE : CMD_NOTHING;
	if (!is_stored)
		return CMD_INSERT;
	return differs_from_stored(decider, row) ? CMD_UPDATE : CMD_NOTHING;
}

/* "loss" is the set that the day of the stored row goes to. */
static void
decide_edit(Decider *decider, TupleTableSlot *row, CmdType edit, DaySet loss)
{
	UpsertColumns *columns = decider->job->columns;
	const KeyFinder *stored = &decider->stored;
	List **days = decider->decisions.days;
	Edits *edits = &decider->decisions.edits[edit];

	if (edit != CMD_INSERT)
	{
		note_day(decider, &days[loss], &columns->day, stored->values, stored->nulls, false);
		note_day(decider, &days[PARTITIONS_REMOVED], &columns->partition, stored->values,
				 stored->nulls, false);
	}
	if (edit != CMD_DELETE)
	{
		note_day(decider, &days[DAYS_ADDED], &columns->day, row->tts_values, row->tts_isnull, true);
		note_day(decider, &days[PARTITIONS_ADDED], &columns->partition, row->tts_values,
				 row->tts_isnull, true);
	}
	row->tts_values[UPSERT_EDIT(columns)] = Int32GetDatum(edit);
	row->tts_values[UPSERT_HEAP(columns)] = ObjectIdGetDatum(stored->place.leaf);
	row->tts_values[UPSERT_PLACE(columns)] = PointerGetDatum(&stored->place.tid);
	memset(&row->tts_isnull[UPSERT_EDIT(columns)], false,
		   UPSERT_COLUMNS(columns) - UPSERT_EDIT(columns));
	if (edits->count++ == 0)
	{
		MemoryContextSwitchTo(decider->memory);
		edits->rows =
			(NamedRows){"decisions", columns->row, tuplestore_begin_heap(false, false, work_mem)};
		MemoryContextSwitchTo(decider->key_memory);
	}
	tuplestore_putvalues(edits->rows.rows, columns->row, row->tts_values, row->tts_isnull);
}

static void
decide_key(Decider *decider, TupleTableSlot *row)
{
	const UpsertJob *job = decider->job;
	const Datum *key = row->tts_values;
	DateADT day = day_at(row, UPSERT_DAY(decider->columns));
	DateADT oldest = day_at(row, UPSERT_OLDEST_DAY(decider->columns));
	Origin origin = {day, oldest};
	bool has_origin = decider->origins != NULL && origin_load(decider->origins, key, &origin);
	bool is_stored, is_overtaken, wins, differs = false;
	DaySet loss;

	if (!origin.is_withdrawn && pass_settles_withdrawn(job->kind))
		return;
	is_stored = key_finder_find(&decider->stored, key);

	/* A later day that is gone may have given or deleted the key, so it gets no origin. */
	is_overtaken = !has_origin && day < job->presumed_day && (is_stored || job->days_delete);
	wins = job->kind == PASS_RESTORE ||
		   (job->kind != PASS_LEARN && day >= origin.day && !is_overtaken);
	if (origin.is_withdrawn && day <= origin.day && job->kind != PASS_REFRESH)
		loss = DAYS_CORRECTED;
	else
		loss = has_origin && day == origin.day ? DAYS_REPLACED : DAYS_MOVED_ON;
	do
	{
		CmdType edit = edit_for(decider, row, is_stored);

		differs |= edit != CMD_NOTHING;
		if (wins && edit != CMD_NOTHING)
			decide_edit(decider, row, edit, loss);
	} while (is_stored && key_finder_find_another(&decider->stored, key));

	decider->decisions.doubtful += differs && !wins && !has_origin;
	if (decider->origins == NULL || is_overtaken)
		return;
	origin.first_day = !has_origin && is_stored ? DATEVAL_NOBEGIN : Min(origin.first_day, oldest);
	if (wins)
		origin = (Origin){day, origin.first_day};
	else if (differs && job->kind == PASS_TAKE && job->contests)
		origin.is_withdrawn = true;
	origin_save(decider->origins, key, origin);
}

static void
decide_keys(Decider *decider)
{
	TupleTableSlot *row = MakeSingleTupleTableSlot(decider->columns->row, &TTSOpsMinimalTuple);

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		if (!tuplestore_gettupleslot(decider->newest.rows, true, false, row))
			break;
		slot_getallattrs(row);
		MemoryContextSwitchTo(decider->key_memory);
		decide_key(decider, row);
		MemoryContextSwitchTo(decider->memory);
		MemoryContextReset(decider->key_memory);
	}
	ExecDropSingleTupleTableSlot(row);
}

Decisions
upsert_decide(const UpsertJob *job, KeySort *incoming)
{
	const UpsertColumns *columns = job->columns;
	Decider decider = {
		job,
		columns,
		CurrentMemoryContext,
		AllocSetContextCreate(CurrentMemoryContext, "warehouse upsert key", ALLOCSET_DEFAULT_SIZES),
		.newest = {"newest", columns->row, tuplestore_begin_heap(false, false, work_mem)},
	};

	keep_newest_rows(&decider, incoming);
	decider.stored = (KeyFinder){table_open(columns->table, NoLock),
								 GetActiveSnapshot(),
								 columns->positions,
								 columns->keys,
								 list_length(columns->names),
								 &decider.newest,
								 only_partitions_of(columns, decider.newest_partitions)};
	key_finder_begin(&decider.stored, tuplestore_tuple_count(decider.newest.rows));
	if (OidIsValid(job->origins))
		decider.origins = origin_editor_begin(job->origins, upsert_key(columns), &decider.newest);
	tuplestore_select_read_pointer(decider.newest.rows, 0);
	decide_keys(&decider);
	if (decider.origins != NULL)
		origin_editor_end(decider.origins);
	key_finder_end(&decider.stored);
	table_close(decider.stored.table, NoLock);
	tuplestore_end(decider.newest.rows);
	return decider.decisions;
}

void
decisions_end(Decisions *decisions)
{
	for (int i = 0; i < EDIT_KINDS; i++)
	{
		if (decisions->edits[i].rows.rows != NULL)
			tuplestore_end(decisions->edits[i].rows.rows);
	}
}
