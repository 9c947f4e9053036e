/*
 * Surveys heaps by reading their pages.
 *
 * A heap is cut into sections, and a section into ranges of blocks.  A section's
 * proof has the slices of each range, their totals, and a stamp for each range.
 * If every stamp holds, the totals are the answer.  Otherwise the ranges that
 * were written are read again, and the totals are added up anew.
 *
 * A stamp says only that the pages are the same.  For the rows to be the same
 * too, every later snapshot must see in them what ours does.  So a range gets no
 * stamp if it has a row that was added or removed by a transaction that our
 * snapshot takes to be running.  Our own transaction counts as ended, since the
 * proof is rolled back with whatever it has written so far.
 *
 * Sections that must be read for the most part are queued, from one heap or several, and
 * shared out among parallel workers.  Checking stamps is too little work for that.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "slice/heap_survey.h"
#include "slice/proof.h"
#include "slice/slicer.h"
#include "table/arguments.h"
#include "table/parallel_job.h"
#include "table/tuple_codec.h"

#define MIN_RANGE_BLOCKS 32

/* Where rows of many days lie together, ranges grow until their slices take little room. */
#define MAX_SLICES_PER_BLOCK 2

/* Reading so little costs no more than looking up a proof. */
#define MAX_UNPROVED_BLOCKS 1

/* A shorter section is not worth queueing, and a queue of fewer blocks not worth a worker. */
#define MIN_QUEUED_BLOCKS 128
#define MIN_SHARED_BLOCKS SECTION_BLOCKS

/* So many have their heaps locked and their proofs in memory together. */
#define MAX_QUEUED_SECTIONS 64

typedef struct Section
{
	ProofKey key; /* its identity is 0 if the heap can have no proofs */
	BlockNumber end;
	BlockNumber heap_blocks;
	uint64 attached_by;
	int place; /* in the queue */

	bool is_better; /* than the stored proof */
	Proof proof;	/* as a message, its ranges, totals and details follow instead */
} Section;

/* The sections that the processes of a parallel job take in turn. */
typedef struct SectionQueue
{
	pg_atomic_uint32 next;
	int count;
	BlockNumber blocks;
	Section sections[MAX_QUEUED_SECTIONS];
} SectionQueue;

struct HeapSurvey
{
	const SurveyOrder *order;
	Snapshot snapshot;
	uint64 next_xid;
	uint64 key;	   /* of its proofs */
	uint64 origin; /* of its slices */
	bool remembers;
	ProofLoader proofs;
	Slicer *slicer;
	SliceSums *of_table, *of_section, *of_range;
	BufferAccessStrategy strategy;
	MemoryContext memory, section_memory, row_memory;

	SectionQueue *queue;

	/* The heap at hand, and what it takes to read its rows. */
	BlockWatch watch;
	TupleCodec *codec;
	Datum *values;
	bool *nulls;
	int needed_columns;
};

/* A section's proof, as it is put together from ranges that hold and ranges that are read. */
typedef struct NewProof
{
	Proof proof;
	StringInfoData details;
	bool has_new_stamps;
} NewProof;

PGDLLEXPORT void heap_survey_worker(dsm_segment *segment, shm_toc *toc);

bool
heap_can_be_surveyed(Relation heap, List *columns)
{
	if (!RELKIND_HAS_TABLE_AM(heap->rd_rel->relkind) ||
		heap->rd_tableam != GetHeapamTableAmRoutine() || !RelationIsPopulated(heap) ||
		RELATION_IS_OTHER_TEMP(heap))
		return false;
	for (int i = 0; i < RelationGetNumberOfAttributes(heap); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(heap), i);

		if (column->attgenerated && column->attgenerated != ATTRIBUTE_GENERATED_STORED &&
			names_contain(columns, NameStr(column->attname)))
			return false;
	}
	return true;
}

/* With its epoch.  A frozen row may be of an earlier one, and then only seems newer than it is. */
static inline uint64
widen_xid(const HeapSurvey *survey, TransactionId xid)
{
	uint32 age = (uint32) survey->next_xid - xid;

	return TransactionIdIsNormal(xid) && age <= survey->next_xid ? survey->next_xid - age : 0;
}

TransactionId
heap_survey_later_xid(const HeapSurvey *survey, TransactionId a, TransactionId b)
{
	return widen_xid(survey, a) >= widen_xid(survey, b) ? a : b;
}

HeapSurvey *
heap_survey_begin(const SurveyOrder *order, Relation table)
{
	HeapSurvey *survey = palloc(sizeof(HeapSurvey));

	*survey = (HeapSurvey){
		.order = order,
		.snapshot = GetActiveSnapshot(),
		.next_xid = U64FromFullTransactionId(ReadNextFullTransactionId()),
		.key = hash_combine64(GetSystemIdentifier(), survey_signature(order)),
		.remembers = order->remember && !XactReadOnly && !IsInParallelMode(),
		.memory = CurrentMemoryContext,
		.queue = palloc0(sizeof(SectionQueue)),
		.proofs.memory = CurrentMemoryContext,
		.slicer = slicer_create(order, RelationGetDescr(table)),
		.of_table = slice_sums_create(),
		.of_section = slice_sums_create(),
		.of_range = slice_sums_create(),
		.section_memory = AllocSetContextCreate(CurrentMemoryContext, "warehouse section",
												ALLOCSET_DEFAULT_SIZES),
		.row_memory =
			AllocSetContextCreate(CurrentMemoryContext, "warehouse row", ALLOCSET_DEFAULT_SIZES),
	};
	if (slicer_version(survey->slicer) != 0)
		survey->origin = hash_combine64(survey->key, slicer_version(survey->slicer));
	return survey;
}

static inline bool
has_ended(const HeapSurvey *survey, TransactionId xid, HeapTupleHeader tuple,
		  CommandId (*command_of)(HeapTupleHeader))
{
	if (TransactionIdPrecedes(xid, survey->snapshot->xmin))
		return true;
	if (TransactionIdIsCurrentTransactionId(xid))
		return command_of(tuple) < survey->snapshot->curcid;
	return !XidInMVCCSnapshot(xid, survey->snapshot);
}

static CommandId
adding_command(HeapTupleHeader tuple)
{
	return HeapTupleHeaderGetCmin(tuple);
}

static CommandId
removing_command(HeapTupleHeader tuple)
{
	return HeapTupleHeaderGetCmax(tuple);
}

/* Whether later snapshots will agree with ours on the row, unless its page is written. */
static inline bool
is_decided(const HeapSurvey *survey, HeapTupleHeader tuple)
{
	if (HeapTupleHeaderXminInvalid(tuple))
		return true;
	if (!has_ended(survey, HeapTupleHeaderGetXmin(tuple), tuple, adding_command))
		return false;
	return (tuple->t_infomask & HEAP_XMAX_INVALID) || HEAP_XMAX_IS_LOCKED_ONLY(tuple->t_infomask) ||
		   has_ended(survey, HeapTupleHeaderGetUpdateXid(tuple), tuple, removing_command);
}

static inline void
point_at(HeapTuple tuple, Page page, OffsetNumber offset)
{
	ItemId item = PageGetItemId(page, offset);

	tuple->t_data = (HeapTupleHeader) PageGetItem(page, item);
	tuple->t_len = ItemIdGetLength(item);
	ItemPointerSetOffsetNumber(&tuple->t_self, offset);
}

/* Adds the block's visible rows to the range.  Returns whether all its rows are decided. */
static bool
read_block(HeapSurvey *survey, BlockNumber block)
{
	Relation heap = survey->watch.heap;
	Buffer buffer =
		ReadBufferExtended(heap, MAIN_FORKNUM, block, RBM_NORMAL, survey->watch.strategy);
	Page page = BufferGetPage(buffer);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(heap)};
	OffsetNumber visible[MaxHeapTuplesPerPage];
	OffsetNumber last;
	int count = 0;
	bool all_visible, all_decided = true;
	MemoryContext previous;

	/* If it were left to the next query, it would spoil the stamp. */
	heap_page_prune_opt(heap, buffer);

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	all_visible = PageIsAllVisible(page) && !survey->snapshot->takenDuringRecovery;
	ItemPointerSetBlockNumber(&tuple.t_self, block);
	last = PageGetMaxOffsetNumber(page);
	for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
	{
		if (!ItemIdIsNormal(PageGetItemId(page, offset)))
			continue;
		if (!all_visible)
		{
			bool is_visible;

			point_at(&tuple, page, offset);
			is_visible = HeapTupleSatisfiesVisibility(&tuple, survey->snapshot, buffer);
			all_decided = all_decided && is_decided(survey, tuple.t_data);
			if (!is_visible)
				continue;
		}
		visible[count++] = offset;
	}
	block_stamp_add(&survey->watch, buffer);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	/* The pin keeps the rows in place. */
	previous = MemoryContextSwitchTo(survey->row_memory);
	for (int i = 0; i < count; i++)
	{
		point_at(&tuple, page, visible[i]);
		pgstat_count_heap_getnext(heap);
		prefetch_following_tuples(&tuple);
		tuple_deform(survey->codec, &tuple, survey->needed_columns, survey->values, survey->nulls);
		slicer_add(survey->slicer, survey->of_range, survey->values, survey->nulls,
				   widen_xid(survey, HeapTupleHeaderGetRawXmin(tuple.t_data)));
		if (!survey->row_memory->isReset)
			MemoryContextReset(survey->row_memory);
	}
	MemoryContextSwitchTo(previous);
	ReleaseBuffer(buffer);
	return all_decided;
}

static bool
range_is_full(BlockNumber blocks, int slices)
{
	return blocks >= MIN_RANGE_BLOCKS && slices <= blocks * MAX_SLICES_PER_BLOCK;
}

/* Where each day is small, a range has many days and yet repeats none.  Growing would not help it.
 */
static bool
range_can_end(const HeapSurvey *survey, BlockNumber blocks)
{
	int slices = slice_sums_count(survey->of_range);

	return range_is_full(blocks, slices) ||
		   (blocks == MIN_RANGE_BLOCKS &&
			slice_sums_count_shared(survey->of_range, survey->of_section) < slices / 2);
}

/* Its slices are the last of the details. */
static void
add_range(HeapSurvey *survey, NewProof *new, ProvedRange range)
{
	slice_sums_add_packed(survey->of_section,
						  new->details.data + new->details.len - range.packed_size,
						  (int) range.packed_size);
	new->proof.ranges[new->proof.range_count++] = range;
}

/* Reads the blocks up to "end", cutting them into ranges. */
static void
read_ranges(HeapSurvey *survey, NewProof *new, BlockNumber block, BlockNumber end)
{
	while (block < end)
	{
		BlockNumber first = block;
		bool is_decided = true;
		ProvedRange range = {0};

		block_stamp_begin(&survey->watch);
		do
		{
			CHECK_FOR_INTERRUPTS();
			is_decided &= read_block(survey, block++);
		} while (block < end &&
				 !(end - block >= MIN_RANGE_BLOCKS && range_can_end(survey, block - first)));
		range.blocks = block - first;
		range.packed_size = slice_sums_pack(survey->of_range, &new->details);
		if (is_decided && survey->remembers)
			range.stamp = block_stamp_end(&survey->watch, first, range.blocks);
		new->has_new_stamps |= range.stamp.lsn != InvalidXLogRecPtr;
		add_range(survey, new, range);
	}
}

/* Takes the stamp from each range that must be read again.  Returns the blocks that are proved. */
static BlockNumber
check_ranges(HeapSurvey *survey, Proof *proof, BlockNumber block, BlockNumber end)
{
	BlockNumber proved = 0;

	for (int i = 0; i < proof->range_count; i++)
	{
		ProvedRange *range = &proof->ranges[i];

		/* New blocks join a last range that is short, or a growing heap would get many such. */
		bool grows = i == proof->range_count - 1 && block + range->blocks < end &&
					 !range_is_full(range->blocks, (int) (range->packed_size / PACKED_SLICE_SIZE));

		if (block + range->blocks <= end && !grows &&
			blocks_are_unchanged(&survey->watch, block, range->blocks, &range->stamp))
			proved += range->blocks;
		else
			range->stamp.lsn = InvalidXLogRecPtr;
		block += range->blocks;
	}
	return proved;
}

/* Makes the proof whole, by reading what it lacks.  Returns whether it has gained a stamp. */
static bool
complete_proof(HeapSurvey *survey, Proof *proof, bool has_stamps, BlockNumber block,
			   BlockNumber end)
{
	NewProof new = {.proof.is_old = proof->is_old};
	const char *details = has_stamps ? proof_details(proof) : NULL;
	BlockNumber unread = block;
	TupleDesc columns = RelationGetDescr(survey->watch.heap);
	StringInfoData totals;

	survey->needed_columns = slicer_column_count(survey->slicer);
	survey->codec = tuple_codec_create(columns);
	survey->values = palloc(sizeof(Datum) * columns->natts);
	survey->nulls = palloc(sizeof(bool) * columns->natts);
	new.proof.ranges =
		palloc(sizeof(ProvedRange) * (proof->range_count + (end - block) / MIN_RANGE_BLOCKS + 1));
	initStringInfo(&new.details);
	for (int i = 0; has_stamps && i < proof->range_count; i++)
	{
		ProvedRange range = proof->ranges[i];

		if (range.stamp.lsn != InvalidXLogRecPtr)
		{
			read_ranges(survey, &new, unread, block);
			appendBinaryStringInfo(&new.details, details, (int) range.packed_size);
			add_range(survey, &new, range);
			unread = block + range.blocks;
		}
		block += range.blocks;
		details += range.packed_size;
	}
	read_ranges(survey, &new, unread, end);

	initStringInfo(&totals);
	new.proof.totals_size = slice_sums_pack(survey->of_section, &totals);
	new.proof.totals = totals.data;
	proof_set_details(&new.proof, new.details.data, new.details.len);
	*proof = new.proof;
	return new.has_new_stamps;
}

/* A partition may have its columns in other places than the one before it. */
static void
enter_heap(HeapSurvey *survey, Relation heap, BlockNumber blocks)
{
	MemoryContext previous = MemoryContextSwitchTo(survey->memory);

	if (!slicer_fits(survey->slicer, RelationGetDescr(heap)))
		survey->slicer = slicer_create(survey->order, RelationGetDescr(heap));

	/* As a sequential scan does, it keeps a large table from pushing all else out of the cache. */
	if (survey->strategy == NULL && blocks > NBuffers / 4)
		survey->strategy = GetAccessStrategy(BAS_BULKREAD);
	block_watch_begin(&survey->watch, heap, blocks > NBuffers / 4 ? survey->strategy : NULL);
	MemoryContextSwitchTo(previous);
}

static inline BlockNumber
first_block(const Section *section)
{
	return (BlockNumber) section->key.section * SECTION_BLOCKS;
}

static void
finish_section(HeapSurvey *survey, const Section *section)
{
	const Proof *proof = &section->proof;

	if (section->is_better && survey->remembers && section->key.identity != 0)
		proof_store(&section->key, proof);
	for (int offset = 0; offset < proof->totals_size; offset += PACKED_SLICE_SIZE)
	{
		Slice slice = slice_unpack(proof->totals + offset);

		slice.newest_xid = Max(slice.newest_xid, section->attached_by);
		slice_sums_add(survey->of_table, &slice);
	}
}

static void
read_queued_section(HeapSurvey *survey, Section *section)
{
	Relation heap = table_open(section->key.heap, AccessShareLock);

	enter_heap(survey, heap, section->heap_blocks);
	section->is_better |=
		complete_proof(survey, &section->proof, false, first_block(section), section->end);
	block_watch_end(&survey->watch);
	table_close(heap, AccessShareLock);
}

static void
read_shared_sections(HeapSurvey *survey, ParallelJob *job)
{
	SectionQueue *queue = (SectionQueue *) job->shared;
	StringInfoData message;

	initStringInfo(&message);
	for (uint32 next; (next = pg_atomic_fetch_add_u32(&queue->next, 1)) < queue->count;)
	{
		Section section = queue->sections[next];
		Proof *proof = &section.proof;

		read_queued_section(survey, &section);
		resetStringInfo(&message);
		appendBinaryStringInfo(&message, (char *) &section, sizeof(section));
		appendBinaryStringInfo(&message, (char *) proof->ranges,
							   (int) sizeof(ProvedRange) * proof->range_count);
		appendBinaryStringInfo(&message, proof->totals, proof->totals_size);
		appendBinaryStringInfo(&message, DatumGetPointer(proof->details),
							   (int) VARSIZE(DatumGetPointer(proof->details)));
		parallel_job_deliver(job, message.data, message.len);
	}
	parallel_job_end(job);
}

static void
take_read_section(void *queue, const void *message, Size size)
{
	Section *section = memcpy(palloc(size), message, size);
	Proof *proof = &section->proof;

	proof->ranges = (ProvedRange *) (section + 1);
	proof->totals = (char *) (proof->ranges + proof->range_count);
	proof->details = PointerGetDatum(proof->totals + proof->totals_size);
	((SectionQueue *) queue)->sections[section->place] = *section;
}

/* Only our own parallel workers may be sent expressions, since reading one checks nothing. */
static void
wire_local_survey(Wire *wire, SurveyOrder *order)
{
	char *branch = order->branch ? view_branch_text(order->branch) : NULL;

	wire_int(wire, (int *) &order->slicing.table);
	wire_survey(wire, order);
	wire_optional_text(wire, &branch);
	if (wire->reading && branch != NULL)
		order->branch = view_branch_from_text(order->slicing.table, branch);
}

static void
read_in_parallel(HeapSurvey *survey, int workers)
{
	SurveyOrder order = *survey->order;
	Wire *request = wire_for_writing();
	ParallelJob job;

	order.remember = survey->remembers;
	wire_local_survey(request, &order);
	job = parallel_job_begin("heap_survey_worker", workers, wire_message(request),
							 sizeof(SectionQueue));
	memcpy(job.shared, survey->queue, sizeof(SectionQueue));
	pg_atomic_init_u32(&((SectionQueue *) job.shared)->next, 0);
	parallel_job_launch(&job, take_read_section, survey->queue);
	read_shared_sections(survey, &job);
}

void
heap_survey_worker(dsm_segment *segment, shm_toc *toc)
{
	ParallelJob job = parallel_job_join(segment, toc);
	Wire *request = wire_for_reading(job.request);
	SurveyOrder order = {0};
	HeapSurvey *survey;
	Relation table;

	wire_local_survey(request, &order);
	table = table_open(order.slicing.table, AccessShareLock);
	survey = heap_survey_begin(&order, table);
	survey->remembers = order.remember;
	read_shared_sections(survey, &job);
	table_close(table, NoLock);
}

void
heap_survey_flush(HeapSurvey *survey)
{
	SectionQueue *queue = survey->queue;
	MemoryContext previous = MemoryContextSwitchTo(survey->section_memory);
	int workers = queue->blocks < MIN_SHARED_BLOCKS || IsInParallelMode()
					  ? 0
					  : Min(workers_for_scan(queue->blocks), queue->count - 1);

	if (workers > 0)
		read_in_parallel(survey, workers);
	for (Section *section = queue->sections; section < queue->sections + queue->count; section++)
	{
		if (workers <= 0)
			read_queued_section(survey, section);
		finish_section(survey, section);
		UnlockRelationOid(section->key.heap, AccessShareLock);
	}
	queue->count = 0;
	queue->blocks = 0;
	MemoryContextSwitchTo(previous);
	MemoryContextReset(survey->section_memory);
}

static void
queue_section(SectionQueue *queue, Section section)
{
	LockRelationOid(section.key.heap, AccessShareLock);
	section.proof = (Proof){.is_old = section.proof.is_old};
	section.place = queue->count++;
	queue->sections[section.place] = section;
	queue->blocks += section.end - first_block(&section);
}

static void
add_section(HeapSurvey *survey, Section section)
{
	Proof *proof = &section.proof;
	BlockNumber first = first_block(&section), blocks = section.end - first, proved;

	if (section.key.identity != 0)
		*proof = proof_load(&survey->proofs, &section.key);
	survey->watch.has_better_stamps = false;
	proved = check_ranges(survey, proof, first, section.end);
	section.is_better = survey->watch.has_better_stamps || proof->is_old;
	if (blocks >= MIN_QUEUED_BLOCKS && proved < blocks / 3 &&
		!RelationUsesLocalBuffers(survey->watch.heap))
	{
		queue_section(survey->queue, section);
		return;
	}
	if (proved < blocks)
		section.is_better |= complete_proof(survey, proof, proved > 0, first, section.end);
	else if (proof->ranges[proof->range_count - 1].stamp.lsn == InvalidXLogRecPtr)
	{
		/* The totals also count ranges that VACUUM has cut off. */
		complete_proof(survey, proof, true, first, section.end);
		section.is_better = true;
	}
	finish_section(survey, &section);
}

void
heap_survey_add(HeapSurvey *survey, Relation heap, TransactionId attached_by)
{
	BlockNumber blocks = RelationGetNumberOfBlocks(heap);
	Section section = {.key = {.slicing = survey->key, .heap = RelationGetRelid(heap)},
					   .heap_blocks = blocks,
					   .attached_by = widen_xid(survey, attached_by)};
	uint64 file = blocks > MAX_UNPROVED_BLOCKS ? heap_file_identity(heap) : 0;

	while (section.end < blocks)
	{
		enter_heap(survey, heap, blocks);
		if (file != 0 && slicer_version(survey->slicer) != 0)
			section.key.identity = hash_combine64(file, slicer_version(survey->slicer)) | 1;
		for (; section.end < blocks && survey->queue->count < MAX_QUEUED_SECTIONS;
			 section.key.section++)
		{
			MemoryContext previous = MemoryContextSwitchTo(survey->section_memory);

			CHECK_FOR_INTERRUPTS();
			section.end += Min(blocks - section.end, SECTION_BLOCKS);
			add_section(survey, section);
			MemoryContextSwitchTo(previous);
			MemoryContextReset(survey->section_memory);
		}
		block_watch_end(&survey->watch);
		if (survey->queue->count == MAX_QUEUED_SECTIONS)
			heap_survey_flush(survey);
	}
}

List *
heap_survey_end(HeapSurvey *survey)
{
	List *slices;
	uint64 oldest_running = widen_xid(survey, survey->snapshot->xmin);
	ListCell *cell;

	heap_survey_flush(survey);
	proof_loader_end(&survey->proofs);
	slices = slice_sums_take(survey->of_table, survey->order->days);

	/* The lesser of the two stays the same from survey to survey, so receipts are not rewritten. */
	foreach (cell, slices)
	{
		Slice *slice = lfirst(cell);

		slice->origin = survey->origin;
		slice->horizon = Min(slice->newest_xid + 1, oldest_running);
	}
	return slices;
}
