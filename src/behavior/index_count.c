/*
 * The plan node "Behavior Count", which gives a partial state for each of some aggregate calls.
 *
 *   Finalize Aggregate
 *     Gather
 *       Behavior Count
 *         Partial Aggregate
 *           Behavior Index Scans, and any scans of partitions without the index
 *
 * First each process runs its child.  The scans hand their packs over to this node, so the Partial
 * Aggregate gets only the rows that had to be read from heaps.  The process publishes its packs and
 * states, and waits for the others that have begun.  Then all have everything, and take turns at
 * portions of the users.  Each returns one row with its counters, which the plan above adds up.
 *
 * A process that comes late skips the first phase, since nothing is left to scan.  It does not even
 * set up its child, which would open every partition.  Nobody waits after returning a row, so the
 * leader cannot be kept from emptying a worker's queue.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/parallel.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/barrier.h"
#include "storage/spin.h"
#include "utils/dsa.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/wait_event.h"

#include "compat.h"

#include "behavior/index_count.h"
#include "behavior/index_scan.h"
#include "behavior/packed_call.h"

/* Smaller portions stay in a nearer cache, but more of them share a page. */
#define PORTION_ROWS 40000

/* A worker could exit about this often in the time that its share of the buckets takes. */
#define EXITS_PER_SHARE 8

#define PHASE_SCANNING 0

/* What one process has scanned: its UsablePacks, and then each call's state after its size. */
typedef struct Findings
{
	dsa_pointer next;
	int packs_size;
	int size;
	char bytes[FLEXIBLE_ARRAY_MEMBER];
} Findings;

typedef struct SharedCount
{
	Barrier barrier;
	slock_t mutex;
	dsa_pointer findings;
	pg_atomic_uint32 next_bucket;
	int nworkers;
	bool leader_counts; /* it will go on until no bucket is left */
} SharedCount;

typedef struct BehaviorCount
{
	CustomScanState base;
	PlanState *child; /* NULL in a worker that has come too late to scan */
	int executor_flags;
	int ncolumns;
	List *calls;
	TermScope scope;
	StringInfoData handed_over;
	SharedCount *shared; /* NULL if it works alone */
	List *indexes;		 /* those that the run has open */
	bool is_done;
} BehaviorCount;

static Findings *
scan_tables(BehaviorCount *count)
{
	resetStringInfo(&count->handed_over);

	MemoryContext caller = MemoryContextSwitchTo(count->base.ss.ps.state->es_query_cxt);
	TupleTableSlot *states = ExecProcNode(count->child);
	StringInfo bytes = &count->handed_over;
	int packs_size = bytes->len;

	MemoryContextSwitchTo(caller);
	slot_getallattrs(states);
	for (int i = 0; i < list_length(count->calls); i++)
	{
		const bytea *state = states->tts_isnull[i] ? NULL : DatumGetByteaPP(states->tts_values[i]);

		pq_sendint32(bytes, state != NULL ? VARSIZE_ANY_EXHDR(state) : 0);
		if (state != NULL)
			pq_sendbytes(bytes, VARDATA_ANY(state), (int) VARSIZE_ANY_EXHDR(state));
	}

	Findings *findings = palloc(offsetof(Findings, bytes) + bytes->len);

	*findings = (Findings){InvalidDsaPointer, packs_size, bytes->len};
	memcpy(findings->bytes, bytes->data, bytes->len);
	return findings;
}

static void
publish_findings(SharedCount *shared, dsa_area *area, const Findings *own)
{
	size_t size = offsetof(Findings, bytes) + own->size;
	dsa_pointer pointer = dsa_allocate(area, size);
	Findings *findings = memcpy(dsa_get_address(area, pointer), own, size);

	SpinLockAcquire(&shared->mutex);
	findings->next = shared->findings;
	shared->findings = pointer;
	SpinLockRelease(&shared->mutex);
}

/* The findings of all processes, in the same order for each. */
static List *
scan_together(BehaviorCount *count)
{
	dsa_area *area = count->base.ss.ps.state->es_query_dsa;
	SharedCount *shared = count->shared;
	List *all = NIL;

	if (!IsParallelWorker())
		shared->leader_counts = true;
	if (BarrierAttach(&shared->barrier) == PHASE_SCANNING)
	{
		publish_findings(shared, area, scan_tables(count));
		BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);
	}
	BarrierDetach(&shared->barrier);
	for (dsa_pointer next = shared->findings; DsaPointerIsValid(next);
		 next = ((Findings *) llast(all))->next)
		all = lappend(all, dsa_get_address(area, next));
	return all;
}

static int
compare_first_times(const ListCell *a, const ListCell *b)
{
	int64 first = (int64) ((const PackReader *) lfirst(a))->header->columns[TIME_KEY].least;
	int64 second = (int64) ((const PackReader *) lfirst(b))->header->columns[TIME_KEY].least;

	return (first > second) - (first < second);
}

/* Returns PackReaders, in the order of time. */
static List *
open_packs(BehaviorCount *count, List *all_findings)
{
	List *packs = NIL;
	ListCell *cell;

	foreach (cell, all_findings)
	{
		const Findings *findings = lfirst(cell);

		for (const char *next = findings->bytes; next < findings->bytes + findings->packs_size;)
		{
			const UsablePack *pack = (const UsablePack *) next;

			if (count->indexes == NIL ||
				RelationGetRelid((Relation) llast(count->indexes)) != pack->index)
				count->indexes = lappend(count->indexes, index_open(pack->index, AccessShareLock));
			packs = lappend(packs, pack_reader_create(llast(count->indexes), pack));
			next += usable_pack_size(&pack->entry);
		}
	}
	list_sort(packs, compare_first_times);
	foreach (cell, packs)
		((PackReader *) lfirst(cell))->number = foreach_current_index(cell);
	return packs;
}

static void
add_states(BehaviorCount *count, Findings *findings)
{
	StringInfoData in = {findings->bytes, findings->size, .cursor = findings->packs_size};
	ListCell *cell;

	foreach (cell, count->calls)
	{
		StringInfoData state = {.len = (int) pq_getmsgint(&in, sizeof(int32))};

		state.data = unconstify(char *, pq_getmsgbytes(&in, state.len));
		if (state.len > 0)
			packed_call_add_state(lfirst(cell), &state);
	}
}

/* A power of two, which all processes agree on. */
static uint32
buckets_per_portion(const BehaviorCount *count, List *packs)
{
	uint64 packed_rows = 0, heap_rows = 0;
	ListCell *cell;

	foreach (cell, packs)
		packed_rows += pack_rows_in(lfirst(cell), 0, PACK_BUCKETS);
	foreach (cell, count->calls)
		heap_rows = Max(heap_rows, packed_call_heap_rows(lfirst(cell)));

	/* A bucket of the heap's rows is read once for each portion that it has users of. */
	uint64 most = heap_rows > packed_rows ? MAX_BUCKETS : PACK_BUCKETS;

	return PACK_BUCKETS / pg_nextpower2_64(Min((packed_rows + heap_rows) / PORTION_ROWS + 1, most));
}

/*
 * Returns the end of the buckets that it has claimed, which is "first" if none is left.  Claims
 * start large and shrink, so that processes seldom share a page and yet finish together.
 */
static uint32
claim_buckets(SharedCount *shared, uint32 step, uint32 *first)
{
	uint32 nprocesses = shared->nworkers + 1;
	uint32 limit = PACK_BUCKETS, end;

	/* The query must wait for a worker to exit, and meanwhile the leader can do the last ones. */
	if (IsParallelWorker() && shared->leader_counts)
		limit -= TYPEALIGN_DOWN(step, PACK_BUCKETS / nprocesses / EXITS_PER_SHARE);
	*first = pg_atomic_read_u32(&shared->next_bucket);
	do
	{
		if (*first >= limit)
			return *first;
		end = *first + TYPEALIGN(step, (limit - *first - 1) / (nprocesses + 1) + 1);
	} while (!pg_atomic_compare_exchange_u32(&shared->next_bucket, first, end));
	return end;
}

static void
count_portions(BehaviorCount *count, uint32 first, uint32 end, uint32 step)
{
	ListCell *cell;

	for (; first < end; first += step)
		foreach (cell, count->calls)
			packed_call_count(lfirst(cell), (int) first, (int) (first + step));
}

static void
count_own_portions(BehaviorCount *count, uint32 step)
{
	uint32 first, end;

	if (count->shared == NULL)
		count_portions(count, 0, PACK_BUCKETS, step);
	else
		while ((end = claim_buckets(count->shared, step, &first)) > first)
			count_portions(count, first, end, step);
}

static TupleTableSlot *
execute_count(CustomScanState *node)
{
	BehaviorCount *count = (BehaviorCount *) node;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	ListCell *cell;

	if (count->is_done)
		return NULL;
	count->is_done = true;
	term_scope_reset(&count->scope);

	MemoryContext caller = MemoryContextSwitchTo(count->scope.lasting);
	List *findings = count->shared != NULL ? scan_together(count) : list_make1(scan_tables(count));
	List *packs = open_packs(count, findings);

	foreach (cell, count->calls)
		packed_call_begin(lfirst(cell), packs);
	foreach (cell, findings)
		add_states(count, lfirst(cell));
	count->scope.context->ecxt_scantuple = ExecStoreAllNullTuple(slot);
	count_own_portions(count, buckets_per_portion(count, packs));

	foreach (cell, count->indexes)
		index_close(lfirst(cell), NoLock);
	count->indexes = NIL;
	ExecStoreAllNullTuple(slot);
	foreach (cell, count->calls)
	{
		int i = count->ncolumns + foreach_current_index(cell);
		bytea *state = packed_call_result(lfirst(cell));

		slot->tts_values[i] = PointerGetDatum(state);
		slot->tts_isnull[i] = state == NULL;
	}
	MemoryContextSwitchTo(caller);
	return ExecProject(node->ss.ps.ps_ProjInfo);
}

static List *
condition_terms(BehaviorCount *count, List *conditions)
{
	List *terms = NIL;
	ListCell *cell;

	foreach (cell, conditions)
		terms = lappend(terms, condition_term(&count->scope, lfirst(cell), &count->base.ss.ps));
	return terms;
}

static void
begin_child(BehaviorCount *count)
{
	EState *estate = count->base.ss.ps.state;
	const CustomScan *plan = (const CustomScan *) count->base.ss.ps.plan;
	const int jit_flags = estate->es_jit_flags;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

	/* Few rows reach any expression here, and compiling those of every partition takes long. */
	estate->es_jit_flags = PGJIT_NONE;
	count->child = ExecInitNode(linitial(plan->custom_plans), estate, count->executor_flags);
	estate->es_jit_flags = jit_flags;
	count->base.custom_ps = list_make1(count->child);
	initStringInfo(&count->handed_over);
	index_scans_hand_over(outerPlanState(count->child), &count->handed_over);
	MemoryContextSwitchTo(caller);
}

static void
begin_count(CustomScanState *node, EState *estate, int flags)
{
	BehaviorCount *count = (BehaviorCount *) node;
	const CustomScan *plan = (const CustomScan *) node->ss.ps.plan;
	const bool will_join =
		plan->scan.plan.parallel_aware && node->ss.ps.plan == estate->es_plannedstmt->planTree;
	const int jit_flags = estate->es_jit_flags;
	ListCell *cell;

	count->executor_flags = flags;
	if (!will_join)
		begin_child(count);
	estate->es_jit_flags = PGJIT_NONE;
	count->scope = (TermScope){
		node->ss.ps.ps_ExprContext,
		AllocSetContextCreate(estate->es_query_cxt, "behavior count", ALLOCSET_DEFAULT_SIZES),
		AllocSetContextCreate(estate->es_query_cxt, "portion", ALLOCSET_DEFAULT_SIZES)};
	foreach (cell, plan->custom_scan_tlist)
	{
		const Aggref *call = (const Aggref *) lfirst_node(TargetEntry, cell)->expr;
		int lists_before = 1 + 2 * list_length(count->calls);

		if (!IsA(call, Aggref))
		{
			count->ncolumns++;
			continue;
		}

		List *conditions = list_concat_copy(linitial(plan->custom_exprs),
											list_nth(plan->custom_exprs, lists_before));

		count->calls =
			lappend(count->calls, packed_call_create(call->aggfnoid, call->inputcollid,
													 list_nth(plan->custom_exprs, lists_before + 1),
													 condition_terms(count, conditions),
													 &count->scope, &node->ss.ps));
	}
	estate->es_jit_flags = jit_flags;
}

static void
end_count(CustomScanState *node)
{
	BehaviorCount *count = (BehaviorCount *) node;
	ListCell *cell;

	MemoryContextReset(count->scope.lasting);
	foreach (cell, count->calls)
		packed_call_end(lfirst(cell));
	ExecEndNode(count->child);
}

static void
restart_count(CustomScanState *node)
{
	BehaviorCount *count = (BehaviorCount *) node;

	count->is_done = false;
	if (node->ss.ps.chgParam != NULL)
		UpdateChangedParamSet(count->child, node->ss.ps.chgParam);
	if (count->child->chgParam == NULL)
		ExecReScan(count->child);
}

static Size
shared_count_size(CustomScanState *node, ParallelContext *parallel)
{
	return sizeof(SharedCount);
}

static void
share_count(CustomScanState *node, ParallelContext *parallel, void *memory)
{
	SharedCount *shared = memory;

	BarrierInit(&shared->barrier, 0);
	SpinLockInit(&shared->mutex);
	shared->findings = InvalidDsaPointer;
	pg_atomic_init_u32(&shared->next_bucket, 0);
	shared->nworkers = parallel->nworkers;
	shared->leader_counts = false;

	/* If the server is out of shared segments, there are no workers and no area for findings. */
	((BehaviorCount *) node)->shared = parallel->seg != NULL ? shared : NULL;
}

static void
share_count_again(CustomScanState *node, ParallelContext *parallel, void *memory)
{
	dsa_area *area = node->ss.ps.state->es_query_dsa;

	for (dsa_pointer next = ((SharedCount *) memory)->findings; DsaPointerIsValid(next);)
	{
		dsa_pointer findings = next;

		next = ((Findings *) dsa_get_address(area, findings))->next;
		dsa_free(area, findings);
	}
	share_count(node, parallel, memory);
}

/* The executor goes on to join the children that it finds after this. */
static void
join_count(CustomScanState *node, shm_toc *toc, void *shared)
{
	BehaviorCount *count = (BehaviorCount *) node;

	count->shared = shared;
	if (count->child == NULL && BarrierPhase(&count->shared->barrier) == PHASE_SCANNING)
		begin_child(count);
}

static void
leave_count(CustomScanState *node)
{
	((BehaviorCount *) node)->shared = NULL;
}

static const CustomExecMethods execution_methods = {
	.CustomName = "Behavior Count",
	.BeginCustomScan = begin_count,
	.ExecCustomScan = execute_count,
	.EndCustomScan = end_count,
	.ReScanCustomScan = restart_count,
	.EstimateDSMCustomScan = shared_count_size,
	.InitializeDSMCustomScan = share_count,
	.ReInitializeDSMCustomScan = share_count_again,
	.InitializeWorkerCustomScan = join_count,
	.ShutdownCustomScan = leave_count,
};

static Node *
create_count(CustomScan *plan)
{
	BehaviorCount *count = (BehaviorCount *) newNode(sizeof(BehaviorCount), T_CustomScanState);

	count->base.methods = &execution_methods;
	return (Node *) count;
}

const CustomScanMethods index_count_methods = {"Behavior Count", create_count};
