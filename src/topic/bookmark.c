/*
 * A bookmark has, in order of key, the totals of each key that stood otherwise on its day
 * than on the newest, and then whether the key had a row at all.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "topic/bookmark.h"
#include "topic/target.h"

/* Replaces the totals of one key after another. */
typedef struct Replacer
{
	const TopicLayout *layout;
	TopicTarget *target;
	TupleDesc columns; /* of a bookmark */
	Totals replaced;
	Tuplestorestate *bookmark; /* NULL, or where those are kept */
	MemoryContext key_memory;
} Replacer;

static Replacer
replacer_begin(const TopicLayout *layout, Relation table, int64 keys, Tuplestorestate *bookmark)
{
	int count = layout->totals->natts;
	TupleDesc columns = CreateTemplateTupleDesc(count + 1);

	for (int i = 1; i <= count; i++)
		TupleDescCopyEntry(columns, i, layout->totals, i);
	TupleDescInitEntry(columns, count + 1, "exists", BOOLOID, -1, 0);
	return (Replacer){
		layout,
		target_begin(layout, table, keys, true),
		columns,
		{row_make(count + 1)},
		bookmark,
		AllocSetContextCreate(CurrentMemoryContext, "warehouse topic key", ALLOCSET_DEFAULT_SIZES),
	};
}

/* A value that is stored out of line may be vacuumed away before the bookmark is read. */
static void
keep_replaced(Replacer *replacer)
{
	const TopicLayout *layout = replacer->layout;
	TopicRow row = replacer->replaced.row;

	for (int i = 0; i < layout->totals->natts; i++)
	{
		if (!row.nulls[i] && TupleDescAttr(layout->totals, i)->attlen == -1)
			row.values[i] = PointerGetDatum(PG_DETOAST_DATUM_PACKED(row.values[i]));
	}
	row.values[layout->totals->natts] = BoolGetDatum(replacer->replaced.exists);
	tuplestore_putvalues(replacer->bookmark, replacer->columns, row.values, row.nulls);
}

static void
replace(Replacer *replacer, Totals totals)
{
	MemoryContext previous = MemoryContextSwitchTo(replacer->key_memory);

	row_copy(replacer->replaced.row, totals.row, 0, replacer->layout->keys);
	target_load(replacer->target, &replacer->replaced);
	if (replacer->bookmark != NULL)
		keep_replaced(replacer);
	target_save(replacer->target, &totals);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(replacer->key_memory);
}

/* Whatever this transaction has updated or deleted has an xmax.  So may other rows, harmlessly. */
int64
rows_return(const TopicLayout *layout, Relation table, Tuplestorestate *bookmark)
{
	KeySort *committed = key_sort_begin(layout->totals, layout->keys, NULL, NULL,
										maintenance_work_mem / TOPIC_SORTS);
	Replacer replacer;

	snapshot_push_committed();
	key_sort_put_query(committed, psprintf("%s AND xmax OPERATOR(pg_catalog.<>) '0'",
										   layout_query(layout, layout->totals,
														layout->totals->natts, "", table)));
	PopActiveSnapshot();
	replacer = replacer_begin(layout, table, committed->count, bookmark);
	for (key_sort_finish(committed); !committed->done; key_sort_step(committed))
		replace(&replacer, (Totals){head_of(committed), true});
	key_sort_end(committed);
	return target_end(replacer.target);
}

int64
rows_resume(const TopicLayout *layout, Relation table, Tuplestorestate *bookmark)
{
	Replacer replacer = replacer_begin(layout, table, tuplestore_tuple_count(bookmark), NULL);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(replacer.columns, &TTSOpsMinimalTuple);

	tuplestore_rescan(bookmark);
	while (tuplestore_gettupleslot(bookmark, true, false, slot))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slot);
		replace(&replacer, (Totals){{slot->tts_values, slot->tts_isnull},
									DatumGetBool(slot->tts_values[layout->totals->natts])});
	}
	ExecDropSingleTupleTableSlot(slot);
	return target_end(replacer.target);
}
