/*
 * Shows a topic as it stood on past days, one after another, in time linear in their number.
 *
 * The rows are moved in place, so that any query sees them, and are returned to the newest
 * day before each commit, so that no other transaction does.
 *
 *	- A move reads the daily sums of the days that it crosses.  Only the first goes far.
 *	- Each move leaves row versions that cannot be freed before the commit, and that slow
 *	  the next move and the reader.  So a transaction takes only a few.
 *	- The return writes back the committed versions, and keeps the past ones as a bookmark.
 *	  The next transaction starts from that.  Neither reads the days in between.
 *
 * A bookmark is only a short cut, and is dropped if the topic has changed since.  A sharded
 * topic has none, since no worker's process outlasts the transaction.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/ledger.h"
#include "citus/shards.h"
#include "topic/bookmark.h"
#include "topic/call.h"
#include "topic/merge.h"
#include "topic/move.h"
#include "topic/target.h"

/* Each step of a reader may lock a new partition, and a transaction's locks are limited. */
#define MOST_MOVES 64

/* A transaction's later moves may write this many rows for each that going back did. */
#define ROWS_PER_ROW_BACK 2

typedef struct Bookmark
{
	Tuplestorestate *rows; /* NULL if there is none */
	DateADT day;
	uint64 version; /* 0 until it is whole */
	TupleDesc columns;
} Bookmark;

struct TopicMover
{
	Oid target;
	DateADT as_of;	 /* at the last move; no merge changes it before the commit */
	DateADT day;	 /* that the rows stand on; DATEVAL_NOEND for the newest */
	int moves;		 /* in this transaction */
	int64 rows_left; /* to be written before a commit pays */

	Bookmark bookmark;
	MemoryContext bookmark_memory;
	MemoryContextCallback closer;
};

static DateADT
first_past_day(const Topic *topic)
{
	/* A move deletes the keys not yet seen, which a foreign key would refuse or pass on. */
	if (!topic->has_base || topic->unfilled != NIL ||
		heap_truncate_find_FKs(list_make1_oid(topic->target)) != NIL)
		return topic->as_of;
	if (DATE_IS_NOBEGIN(topic->base_day))
		return DATEVAL_NOBEGIN;
	return Min(topic->as_of,
			   Max(topic->base_day + topic_longest_window(topic), topic->recovered_through));
}

DateADT
topic_first_past_day(Oid target)
{
	Definition definition;
	Topic topic;

	topic_require(target, &definition, &topic);
	return first_past_day(&topic);
}

TopicMover *
topic_mover_create(Oid target, MemoryContext memory)
{
	TopicMover *mover = MemoryContextAlloc(memory, sizeof(TopicMover));

	*mover = (TopicMover){
		.target = target,
		.day = DATEVAL_NOEND,
		.bookmark_memory =
			AllocSetContextCreate(memory, "warehouse topic bookmark", ALLOCSET_DEFAULT_SIZES),
	};
	return mover;
}

/* Changes with every merge that writes, and with every erasure. */
static uint64
topic_version(const Topic *topic)
{
	uint64 version = (uint64) ledger_last_edit(ledger_root(topic->target));
	ListCell *cell;

	foreach (cell, ledger_built_days(topic->target, FIRST_DAY, topic->as_of))
		version += (uint64) ((LedgerDay *) lfirst(cell))->built_at;
	return version;
}

/* Its file outlasts transactions, so it is closed when its memory goes. */
static void
close_bookmark(void *state)
{
	Bookmark *bookmark = state;

	tuplestore_end(bookmark->rows);
	*bookmark = (Bookmark){0};
}

static void
begin_bookmark(TopicMover *mover, const TopicCall *call)
{
	MemoryContextSwitchTo(mover->bookmark_memory);
	mover->bookmark =
		(Bookmark){tuplestore_begin_heap(false, true, maintenance_work_mem / TOPIC_SORTS),
				   mover->day, 0, CreateTupleDescCopy(call->layout->totals)};
	mover->closer = (MemoryContextCallback){close_bookmark, &mover->bookmark};

	/* The newest child goes first, while any context of the tuplestore's own is still there. */
	MemoryContextRegisterResetCallback(AllocSetContextCreate(mover->bookmark_memory,
															 "warehouse bookmark closer",
															 ALLOCSET_SMALL_SIZES),
									   &mover->closer);
	MemoryContextSwitchTo(call->memory);
}

static void
return_to_newest_day(TopicMover *mover, TopicCall *call)
{
	MemoryContextReset(mover->bookmark_memory);
	if (!is_sharded(mover->target))
		begin_bookmark(mover, call);
	topic_call_apply(call, (TopicJob){TASK_RETURN, .bookmark = mover->bookmark.rows});
	if (mover->bookmark.rows != NULL)
		mover->bookmark.version = topic_version(&call->topic);
	mover->day = DATEVAL_NOEND;
}

static bool
bookmark_shortens_way(const Bookmark *bookmark, const TopicCall *call, DateADT day)
{
	return bookmark->version != 0 && abs(day - bookmark->day) < call->topic.as_of - day &&
		   equalTupleDescs(bookmark->columns, call->layout->totals) &&
		   bookmark->version == topic_version(&call->topic);
}

static int64
move_rows(TopicCall *call, DateADT from, DateADT to)
{
	return from == to ? 0 : topic_call_apply(call, (TopicJob){TASK_MOVE, from, to}).written;
}

static void
leave_newest_day(TopicMover *mover, TopicCall *call, DateADT day)
{
	DateADT from = call->topic.as_of;
	int64 written = 0;

	if (bookmark_shortens_way(&mover->bookmark, call, day))
	{
		target_vacuum(call->tables.target);
		written = rows_resume(call->layout, call->tables.target, mover->bookmark.rows);
		UpdateActiveSnapshotCommandId();
		from = mover->bookmark.day;
	}
	written += move_rows(call, from, day);
	mover->rows_left = is_sharded(mover->target) ? PG_INT64_MAX : written * ROWS_PER_ROW_BACK;
	mover->moves = 0;
}

static void
move_to_past_day(TopicMover *mover, TopicCall *call, DateADT day)
{
	DateADT first = Max(first_past_day(&call->topic), FIRST_DAY);

	if (day < first)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("topic \"%s\" cannot be shown as it stood on %s", call->name, day_text(day)),
				errdetail("The oldest day that it can show is %s.", day_text(first)));
	if (topic_is_moved(mover))
		mover->rows_left -= move_rows(call, mover->day, day);
	else
		leave_newest_day(mover, call, day);
	mover->moves++;
	mover->day = day;
}

void
topic_move(TopicMover *mover, DateADT day)
{
	TopicCall call;

	/* No merge may move the topic under us.  One takes the table's lock before the ledger's. */
	if (day < topic_source(mover->target).as_of)
		LockRelationOid(mover->target, ShareRowExclusiveLock);
	ledger_hold(mover->target);
	mover->as_of = topic_source(mover->target).as_of;
	if (day >= mover->as_of)
		day = DATEVAL_NOEND;
	if (day == mover->day)
		return;

	topic_call_begin(&call, mover->target, TOPIC_MOVE);
	if (DATE_IS_NOEND(day))
		return_to_newest_day(mover, &call);
	else
		move_to_past_day(mover, &call, day);
	topic_call_end(&call);
}

void
topic_note_day(TopicMover *mover, DateADT day)
{
	mover->day = day < mover->as_of ? day : DATEVAL_NOEND;
}

bool
topic_is_moved(const TopicMover *mover)
{
	return !DATE_IS_NOEND(mover->day);
}

bool
topic_needs_commit(const TopicMover *mover)
{
	return topic_is_moved(mover) && (mover->moves >= MOST_MOVES || mover->rows_left < 0);
}
