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
 * Sections that must be read for the most part are shared out among parallel workers.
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

/* So many are held in memory together, and are one job for the workers. */
#define SECTIONS_PER_ROUND 64

struct HeapSurvey
{
	const SurveyOrder *order;
	Snapshot snapshot;
	uint64 next_xid;
	uint64 key;	   /* of its proofs */
	uint64 origin; /* of its slices */
	bool remembers;
	List *columns;
	ProofLoader proofs;
	Slicer *slicer;
	SliceSums *of_table, *of_section, *of_range;
	BufferAccessStrategy strategy;
	MemoryContext section_memory, row_memory;

	/* The heap at hand. */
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

typedef struct Section
{
	BlockNumber first;
	BlockNumber end;
	BlockNumber proved; /* how many of its blocks need no reading */
	bool is_better;		/* than the stored proof */
	Proof proof;		/* as a message, its ranges, totals and details follow instead */
} Section;

/* The sections that the processes of a parallel job take in turn. */
typedef struct SectionQueue
{
	pg_atomic_uint32 next;
	int count;
	Section sections[SECTIONS_PER_ROUND];
} SectionQueue;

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
		.columns = survey_columns(order),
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
	StringInfoData totals;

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

static void
read_queued_sections(HeapSurvey *survey, ParallelJob *job)
{
	SectionQueue *queue = (SectionQueue *) job->shared;
	StringInfoData message;

	initStringInfo(&message);
	for (uint32 next; (next = pg_atomic_fetch_add_u32(&queue->next, 1)) < queue->count;)
	{
		Section section = queue->sections[next];
		Proof *proof = &section.proof;

		section.is_better = complete_proof(survey, proof, false, section.first, section.end);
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
take_read_section(void *round, const void *message, Size size)
{
	Section *read = memcpy(palloc(size), message, size);
	Section *section = (Section *) round + read->first / SECTION_BLOCKS % SECTIONS_PER_ROUND;
	Proof *proof = &read->proof;

	proof->ranges = (ProvedRange *) (read + 1);
	proof->totals = (char *) (proof->ranges + proof->range_count);
	proof->details = PointerGetDatum(proof->totals + proof->totals_size);
	proof->is_old = section->proof.is_old;
	section->proof = *proof;
	section->is_better |= read->is_better;
	section->proved = section->end - section->first;
}

static void
read_in_parallel(HeapSurvey *survey, Section *round, int count)
{
	Relation heap = survey->watch.heap;
	SurveyOrder order = *survey->order;
	SectionQueue *queue = palloc0(sizeof(SectionQueue));
	Wire *request = wire_for_writing();
	ParallelJob job;
	int workers;

	for (Section *section = round; section < round + count; section++)
	{
		if (section->proved < (section->end - section->first) / 3)
			queue->sections[queue->count++] = (Section){section->first, section->end};
	}
	workers = Min(workers_for_scan((double) queue->count * SECTION_BLOCKS), queue->count - 1);
	if (workers <= 0 || IsInParallelMode() || RelationUsesLocalBuffers(heap))
		return;
	order.remember = survey->remembers;
	wire_int(request, (int *) &heap->rd_id);
	wire_survey(request, &order);
	job = parallel_job_begin("heap_survey_worker", workers, wire_message(request),
							 sizeof(SectionQueue));
	queue = memcpy(job.shared, queue, sizeof(SectionQueue));
	pg_atomic_init_u32(&queue->next, 0);
	parallel_job_launch(&job, take_read_section, round);
	read_queued_sections(survey, &job);
}

/* The key's identity is 0 if the heap can have no proofs. */
static Section
check_section(HeapSurvey *survey, ProofKey key, BlockNumber first, BlockNumber blocks)
{
	Section section = {first, first + Min(blocks - first, SECTION_BLOCKS)};
	Proof *proof = &section.proof;

	key.section = (int) (first / SECTION_BLOCKS);
	if (key.identity != 0)
		*proof = proof_load(&survey->proofs, &key);
	survey->watch.has_better_stamps = false;
	section.proved = check_ranges(survey, proof, first, section.end);
	section.is_better = survey->watch.has_better_stamps || proof->is_old;

	/* The totals also count any ranges that VACUUM has cut off. */
	if (section.proved == section.end - first &&
		proof->ranges[proof->range_count - 1].stamp.lsn == InvalidXLogRecPtr)
	{
		complete_proof(survey, proof, true, first, section.end);
		section.is_better = true;
	}
	return section;
}

static void
finish_section(HeapSurvey *survey, ProofKey key, Section section, uint64 attached_by)
{
	Proof proof = section.proof;

	key.section = (int) (section.first / SECTION_BLOCKS);
	if (section.proved < section.end - section.first)
		section.is_better |=
			complete_proof(survey, &proof, section.proved > 0, section.first, section.end);
	if (section.is_better && survey->remembers && key.identity != 0)
		proof_store(&key, &proof);

	for (int offset = 0; offset < proof.totals_size; offset += PACKED_SLICE_SIZE)
	{
		Slice slice = slice_unpack(proof.totals + offset);

		slice.newest_xid = Max(slice.newest_xid, attached_by);
		slice_sums_add(survey->of_table, &slice);
	}
}

/* A partition may have its columns in other places than the one before it. */
static void
enter_heap(HeapSurvey *survey, Relation heap, BlockNumber blocks)
{
	TupleDesc columns = RelationGetDescr(heap);

	if (!slicer_fits(survey->slicer, columns))
		survey->slicer = slicer_create(survey->order, columns);
	survey->needed_columns = slicer_column_count(survey->slicer);
	survey->codec = tuple_codec_create(columns);
	survey->values = palloc(sizeof(Datum) * columns->natts);
	survey->nulls = palloc(sizeof(bool) * columns->natts);

	/* As a sequential scan does, it keeps a large table from pushing all else out of the cache. */
	if (survey->strategy == NULL && blocks > NBuffers / 4)
		survey->strategy = GetAccessStrategy(BAS_BULKREAD);
	block_watch_begin(&survey->watch, heap, blocks > NBuffers / 4 ? survey->strategy : NULL);
}

static void
leave_heap(HeapSurvey *survey)
{
	block_watch_end(&survey->watch);
	pfree(survey->codec);
	pfree(survey->values);
	pfree(survey->nulls);
}

void
heap_survey_worker(dsm_segment *segment, shm_toc *toc)
{
	ParallelJob job = parallel_job_join(segment, toc);
	Wire *request = wire_for_reading(job.request);
	SurveyOrder order = {0};
	HeapSurvey *survey;
	Relation heap;

	wire_int(request, (int *) &order.slicing.table);
	wire_survey(request, &order);
	heap = table_open(order.slicing.table, AccessShareLock);
	survey = heap_survey_begin(&order, heap);
	survey->remembers = order.remember;
	enter_heap(survey, heap, RelationGetNumberOfBlocks(heap));
	read_queued_sections(survey, &job);
	leave_heap(survey);
	table_close(heap, NoLock);
}

void
heap_survey_add(HeapSurvey *survey, Relation heap, TransactionId attached_by)
{
	BlockNumber blocks = RelationGetNumberOfBlocks(heap);
	ProofKey key = {.slicing = survey->key, .heap = RelationGetRelid(heap)};
	uint64 file;

	if (blocks == 0)
		return;
	enter_heap(survey, heap, blocks);
	file = blocks > MAX_UNPROVED_BLOCKS ? heap_file_identity(heap) : 0;
	if (file != 0 && slicer_version(survey->slicer) != 0)
		key.identity = hash_combine64(file, slicer_version(survey->slicer)) | 1;
	for (BlockNumber first = 0; first < blocks;)
	{
		MemoryContext previous = MemoryContextSwitchTo(survey->section_memory);
		Section round[SECTIONS_PER_ROUND];
		int count = 0;

		CHECK_FOR_INTERRUPTS();
		for (; first < blocks && count < SECTIONS_PER_ROUND; first = round[count++].end)
			round[count] = check_section(survey, key, first, blocks);
		if (count > 1)
			read_in_parallel(survey, round, count);
		for (int i = 0; i < count; i++)
			finish_section(survey, key, round[i], widen_xid(survey, attached_by));
		MemoryContextSwitchTo(previous);
		MemoryContextReset(survey->section_memory);
	}
	leave_heap(survey);
}

List *
heap_survey_end(HeapSurvey *survey)
{
	List *slices = slice_sums_take(survey->of_table, survey->order->days);
	uint64 oldest_running = widen_xid(survey, survey->snapshot->xmin);
	ListCell *cell;

	proof_loader_end(&survey->proofs);

	/* The lesser of the two stays the same from survey to survey, so receipts are not rewritten. */
	foreach (cell, slices)
	{
		Slice *slice = lfirst(cell);

		slice->origin = survey->origin;
		slice->horizon = Min(slice->newest_xid + 1, oldest_running);
	}
	return slices;
}
