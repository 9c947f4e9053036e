/*
 * Fingerprints rows, with parallel workers where there are many.
 *
 * The columns that matter are split into a "prefix" that all the tables store alike,
 * which is hashed as it lies, and the rest.
 *
 * Every process takes blocks from the same parallel scans.  Workers send their prints to
 * the leader, which takes them in between batches of its own.  With no workers the leader
 * does the same alone.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "zipper/row_printer.h"

typedef struct PrintJob
{
	List *heaps; /* OIDs */
	bool of_source;
	Moment moment; /* at which versions hold, or the snapshot's day */
	int scan_size; /* the shared bytes are a parallel scan of each heap */

	RowPrinter *printer;
	ParallelJob parallel;
} PrintJob;

PGDLLEXPORT void zipper_print_worker(dsm_segment *segment, shm_toc *toc);

static bool
stored_alike(const Leaves *leaves, const Source *source, int position)
{
	int column = 0;

	while (column < source->zipper->overwritten_end && source->positions[column] != position)
		column++;
	if (column == source->zipper->overwritten_end)
		return false;
	for (int i = 0; i < leaves->count; i++)
	{
		const Leaf *leaf = &leaves->items[i];

		/* A plain column pads even its short values. */
		if (leaf->positions[column] != position ||
			(TupleDescAttr(RelationGetDescr(leaf->heap), position)->attstorage ==
			 TYPSTORAGE_PLAIN) !=
				(TupleDescAttr(source->columns, position)->attstorage == TYPSTORAGE_PLAIN))
			return false;
	}
	return true;
}

static int *
positions_past(const Source *source, int prefix, const int *positions)
{
	int *others = palloc(sizeof(int) * source->zipper->overwritten_end);
	int count = 0;

	for (int i = 0; i < source->zipper->overwritten_end; i++)
	{
		if (source->positions[i] >= prefix)
			others[count++] = positions[i];
	}
	return others;
}

RowPrinter *
row_printer(Leaves *leaves, Source *source)
{
	RowPrinter *printer = palloc(sizeof(RowPrinter));
	int prefix = 0;

	while (stored_alike(leaves, source, prefix))
		prefix++;
	*printer = (RowPrinter){leaves, source, {source->reader->codec, prefix}};
	printer->other_count = source->zipper->overwritten_end - prefix;
	printer->source_others = positions_past(source, prefix, source->positions);
	printer->leaf_others = palloc(sizeof(int *) * leaves->count);
	for (int i = 0; i < leaves->count; i++)
		printer->leaf_others[i] = positions_past(source, prefix, leaves->items[i].positions);
	return printer;
}

/* The row is deformed. */
Fingerprint
print_source_row(const RowPrinter *printer, TupleTableSlot *row)
{
	HeapTuple tuple = row->tts_ops->get_heap_tuple != NULL
						  ? ExecFetchSlotHeapTuple(row, false, NULL)
						  : tuple_form(printer->prefix.codec, row->tts_values, row->tts_isnull);

	return fingerprint_prefixed_row(row, tuple, &printer->prefix, printer->source_others,
									printer->other_count);
}

static inline void
add_version(const PrintJob *job, Leaf *leaf, PrintBatch *batch)
{
	const RowPrinter *printer = job->printer;
	Version version = leaf_version(printer->leaves->zipper, leaf);

	prefetch_following_tuples(leaf_tuple(leaf));
	if (version.period.start <= job->moment && job->moment < version.period.end)
		batch->prints[batch->count++] = (Print){
			fingerprint_prefixed_row(leaf->slot, leaf_tuple(leaf), &printer->prefix,
									 printer->leaf_others[leaf->number], printer->other_count),
			version.tid, leaf->number};
}

static inline void
add_source_row(const PrintJob *job, TupleTableSlot *slot, int heap, PrintBatch *batch)
{
	Source *source = job->printer->source;
	Row row = {slot->tts_values, slot->tts_isnull, source->positions};
	DateADT day = (DateADT) job->moment;

	if (day_reader_deform(source->reader, slot, &day, &batch->has_malformed_day) &&
		day == job->moment)
	{
		batch->row_hashes[batch->count] = source_row_hash(source, &row, day);
		batch->prints[batch->count++] = (Print){print_source_row(job->printer, slot), slot->tts_tid,
												heap, source_row_is_deletion(source, &row)};
	}
}

static void
pass_on(PrintJob *job, PrintBatch *batch)
{
	parallel_job_deliver(&job->parallel, batch, sizeof(PrintBatch));
	batch->count = 0;
}

static ParallelTableScanDesc
shared_scan(const PrintJob *job, int number)
{
	return (ParallelTableScanDesc) (job->parallel.shared + (Size) number * job->scan_size);
}

static void
print_heap(PrintJob *job, int number, PrintBatch *batch, MemoryContext row_memory)
{
	Relation heap = relation_open(list_nth_oid(job->heaps, number), AccessShareLock);
	TableScanDesc scan = table_beginscan_parallel(heap, shared_scan(job, number));
	Leaf *leaf = job->of_source ? NULL : &job->printer->leaves->items[number];
	TupleTableSlot *slot = leaf != NULL ? leaf->slot : table_slot_create(heap, NULL);

	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		MemoryContext previous = MemoryContextSwitchTo(row_memory);

		if (leaf != NULL)
			add_version(job, leaf, batch);
		else
			add_source_row(job, slot, number, batch);
		MemoryContextSwitchTo(previous);
		if (!row_memory->isReset)
			MemoryContextReset(row_memory);
		if (batch->count == PRINTS_PER_BATCH)
			pass_on(job, batch);
	}
	if (leaf == NULL)
		ExecDropSingleTupleTableSlot(slot);
	table_endscan(scan);
	relation_close(heap, NoLock);
}

static void
print_heaps(PrintJob *job)
{
	MemoryContext row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "zipper print", ALLOCSET_DEFAULT_SIZES);
	PrintBatch batch = {0};

	for (int i = 0; i < list_length(job->heaps); i++)
		print_heap(job, i, &batch, row_memory);
	pass_on(job, &batch);
	MemoryContextDelete(row_memory);
	parallel_job_end(&job->parallel);
}

static void
wire_print_job(Wire *wire, PrintJob *job, ZipperDefinition *definition, Oid *source)
{
	int count = list_length(job->heaps);

	wire_int(wire, (int *) &definition->common.target);
	wire_zipper_definition(wire, definition);
	wire_int(wire, (int *) source);
	wire_bool(wire, &job->of_source);
	wire_int64(wire, &job->moment);
	wire_int(wire, &job->scan_size);
	wire_int(wire, &count);
	for (int i = 0; i < count; i++)
	{
		if (wire->reading)
			job->heaps = lappend_oid(job->heaps, InvalidOid);
		wire_int(wire, (int *) &lfirst_oid(list_nth_cell(job->heaps, i)));
	}
}

void
zipper_print_worker(dsm_segment *segment, shm_toc *toc)
{
	PrintJob job = {.parallel = parallel_job_join(segment, toc)};
	ZipperDefinition definition = {0};
	Oid source_id = InvalidOid;
	Relation source;
	Zipper *zipper;

	wire_print_job(wire_for_reading(job.parallel.request), &job, &definition, &source_id);
	zipper = zipper_open(relation_open(definition.common.target, AccessShareLock), &definition);
	zipper_add_columns(zipper);
	source = relation_open(source_id, AccessShareLock);
	job.printer = row_printer(leaves_open(zipper, AccessShareLock), source_prepare(zipper, source));
	print_heaps(&job);
	leaves_close(job.printer->leaves);
	relation_close(source, NoLock);
	relation_close(zipper->table, NoLock);
}

/* "heaps" are open Relations. */
static void
run_job(PrintJob *job, List *heaps, ResultCallback callback, void *state)
{
	Zipper *zipper = job->printer->leaves->zipper;
	Wire *request = wire_for_writing();
	double blocks = 0;
	ListCell *cell;

	/* A worker would run the checks of the end's domain, which may not be parallel safe. */
	bool is_safe = zipper->periods.end.attribute->atttypid < FirstNormalObjectId;

	foreach (cell, heaps)
	{
		job->heaps = lappend_oid(job->heaps, RelationGetRelid((Relation) lfirst(cell)));
		job->scan_size =
			(int) MAXALIGN(table_parallelscan_estimate(lfirst(cell), GetActiveSnapshot()));
		blocks += RelationGetNumberOfBlocks(lfirst(cell));
	}
	wire_print_job(request, job, zipper->definition, &job->printer->source->reader->source);
	job->parallel =
		parallel_job_begin("zipper_print_worker", is_safe ? workers_for_scan(blocks) : 0,
						   wire_message(request), (Size) list_length(heaps) * job->scan_size);
	foreach (cell, heaps)
		table_parallelscan_initialize(lfirst(cell), shared_scan(job, foreach_current_index(cell)),
									  GetActiveSnapshot());
	parallel_job_launch(&job->parallel, callback, state);
	print_heaps(job);
}

void
print_versions(RowPrinter *printer, Moment held_at, ResultCallback callback, void *state)
{
	List *heaps = NIL;

	for (int i = 0; i < printer->leaves->count; i++)
		heaps = lappend(heaps, printer->leaves->items[i].heap);
	run_job(&(PrintJob){.moment = held_at, .printer = printer}, heaps, callback, state);
}

void
print_snapshot(RowPrinter *printer, List *heaps, DateADT day, ResultCallback callback, void *state)
{
	run_job(&(PrintJob){.of_source = true, day, .printer = printer}, heaps, callback, state);
}
