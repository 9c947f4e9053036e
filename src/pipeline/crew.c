/*
 * A node is ready when the nodes that it or its checks read have finished.  If
 * only one is ready, and it is not to be shared, the caller takes its turn.
 * Otherwise workers do, and the caller only hands out turns and listens, so that
 * no worker waits for it.  A serial run is the case in which there are no workers.
 *
 * Whatever the order of the work, news is reported in the order of the nodes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "pipeline/commits.h"
#include "pipeline/company.h"
#include "pipeline/crew.h"
#include "pipeline/plan.h"
#include "pipeline/progress.h"
#include "pipeline/relay.h"
#include "pipeline/turn.h"
#include "pipeline/worker.h"

/* Workers start with cold caches.  Unless asked for, they come only to a run that is this long. */
#define LONG_RUN_MS 100
#define LONG_TURN_STEPS 32

/* Each share compares the node's inputs again. */
#define STEPS_PER_SHARE 2

/* One node's turn. */
typedef struct Task
{
	Table *node;
	int later_steps; /* of the nodes after it, as planned */
	int steps_left;
	Relay *relay; /* NULL until it starts */
	int shares;
	int started; /* shares */
	int ended;
	bool has_begun;		 /* its first share has stored the marks, so the others can start */
	DateADT led_through; /* the last day that the first took before then */
	bool is_done;
} Task;

/* A process that takes a share of a turn: a worker, or the caller. */
typedef struct Hand
{
	struct Crew *crew;
	Worker *worker;
	bool has_arrived;
	Task *task; /* NULL if it is idle */
	int share;
} Hand;

typedef struct Crew
{
	Graph *graph;
	Failures *failures;
	Task *tasks; /* by the position of their nodes */
	int task_count;
	int first_open; /* all before it are done and reported */
	List *hands;	/* those that are workers */
	int most_hands;
	bool is_asked_for;
	int steps_done;
	int steps_left;
} Crew;

static void
report_in_order(Crew *crew)
{
	for (; crew->first_open < crew->task_count; crew->first_open++)
	{
		Task *task = &crew->tasks[crew->first_open];

		if (task->relay != NULL)
			relay_flush(task->relay, crew->failures);
		if (!task->is_done)
			break;
	}
}

static void
count_steps(Crew *crew, Task *task, int done, int left)
{
	crew->steps_done += done;
	crew->steps_left += left - task->steps_left;
	task->steps_left = left;
	progress_show_counts(crew->steps_done, crew->steps_left);
}

static void
hear_news(void *listener, const News *news)
{
	const Hand *hand = listener;
	Task *task = hand->task;
	bool is_step = news->kind != NEWS_BEGUN && news->kind != NEWS_KEPT;

	if (news->kind == NEWS_BEGUN && hand->share == 0)
	{
		task->has_begun = true;
		task->led_through = news->day;
	}
	count_steps(hand->crew, task, is_step,
				task->shares == 1 ? news->steps_left : Max(task->steps_left - is_step, 0));
	relay_add_news(task->relay, hand->share, news);
	report_in_order(hand->crew);
}

static void
start_share(Hand *hand, Task *task)
{
	hand->task = task;
	hand->share = task->node->agenda->share = task->started++;
	task->node->agenda->shares = task->shares;
	task->node->agenda->visited = task->led_through;
}

static void
end_share(Hand *hand)
{
	Task *task = hand->task;

	hand->task = NULL;
	task->has_begun = true;
	relay_end_share(task->relay, hand->share);
	if (++task->ended < task->shares)
		return;
	if (hand->worker != NULL || task->shares > 1)
		turn_recall(task->node);
	task->node->agenda->has_news = task->is_done = true;
	count_steps(hand->crew, task, 0, 0);
}

static bool
is_any_unfinished(const Crew *crew, const Table *node, List *tables)
{
	ListCell *cell;

	foreach (cell, tables)
	{
		const Table *table = lfirst(cell);

		if (table->methods != NULL && table->position < node->position &&
			!crew->tasks[table->position].is_done)
			return true;
	}
	return false;
}

static bool
has_work(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->reads)
	{
		if (((Table *) lfirst(cell))->agenda->has_news)
			return true;
	}
	return node->agenda->has_news;
}

/* At most so many tasks of which a share can start, in order.  Idle nodes finish in passing. */
static List *
ready_tasks(Crew *crew, int most)
{
	List *ready = NIL;
	bool is_first = true;

	for (int i = crew->first_open; i < crew->task_count && list_length(ready) < most; i++)
	{
		Task *task = &crew->tasks[i];
		const Table *node = task->node;
		bool waits;

		if (task->is_done)
			continue;
		waits = task->relay != NULL
					? task->started == task->shares || (task->started > 0 && !task->has_begun)
					: is_any_unfinished(crew, node, node->reads) ||
						  is_any_unfinished(crew, node, node->check_reads);
		if (task->relay == NULL && (!node->agenda->selected || (!waits && !has_work(node))))
		{
			task->is_done = true;
			continue;
		}
		if (most > 1 && task->relay == NULL && node_goes_alone(node))
			return is_first ? list_make1(task) : ready;
		if (!waits)
			ready = lappend(ready, task);
		is_first = false;
	}
	return ready;
}

/* Returns how many workers there are then. */
static int
hire(Crew *crew, int wanted)
{
	MemoryContext previous = MemoryContextSwitchTo(crew->graph->memory);
	Worker *worker;

	while (list_length(crew->hands) < Min(wanted, crew->most_hands) &&
		   (worker = worker_start(crew->graph->loaded_at)) != NULL)
	{
		crew->hands = lappend(crew->hands, palloc(sizeof(Hand)));
		*(Hand *) llast(crew->hands) = (Hand){crew, worker};
	}
	MemoryContextSwitchTo(previous);
	return list_length(crew->hands);
}

static bool
workers_pay(const Crew *crew, int steps)
{
	return crew->most_hands > 1 &&
		   (crew->is_asked_for || crew->hands != NIL || steps >= LONG_TURN_STEPS ||
			TimestampDifferenceExceeds(crew->graph->loaded_at, GetCurrentTimestamp(), LONG_RUN_MS));
}

static void
open_task(Crew *crew, Task *task)
{
	int shares = Min(task->steps_left / STEPS_PER_SHARE, crew->most_hands);
	MemoryContext previous;

	if (task->relay != NULL)
		return;
	task->shares = 1;
	if (shares > 1 && workers_pay(crew, task->steps_left) && !node_goes_alone(task->node) &&
		node_can_be_shared(crew->graph, task->node))
		task->shares = Max(1, Min(shares, hire(crew, shares)));
	previous = MemoryContextSwitchTo(crew->graph->memory);
	task->relay = relay_create(task->node, task->shares, task->later_steps);
	MemoryContextSwitchTo(previous);
}

static int
busy_hands(const Crew *crew)
{
	int busy = 0;
	ListCell *cell;

	foreach (cell, crew->hands)
		busy += ((Hand *) lfirst(cell))->task != NULL;
	return busy;
}

static void
take_turn_here(Crew *crew, Task *task)
{
	Hand caller = {crew};

	start_share(&caller, task);
	graph_follow_columns(crew->graph, task->node);
	take_turn(&(Turn){task->node, crew->graph->loaded_at, MyProcPid, hear_news, &caller});
	end_share(&caller);
}

/* Returns whether it gave any work. */
static bool
hand_out_work(Crew *crew)
{
	int busy = busy_hands(crew);
	List *ready = ready_tasks(crew, workers_pay(crew, 0) ? crew->most_hands : 1);
	Task *task = ready != NIL ? linitial(ready) : NULL;
	ListCell *cell;

	report_in_order(crew);
	if (task == NULL)
		return false;
	open_task(crew, task);
	if ((busy == 0 && list_length(ready) == 1 && task->shares == 1) ||
		hire(crew, busy + list_length(ready)) == 0)
	{
		take_turn_here(crew, task);
		return true;
	}
	foreach (cell, crew->hands)
	{
		Hand *hand = lfirst(cell);

		if (hand->has_arrived && hand->task == NULL)
		{
			start_share(hand, task);
			worker_assign(hand->worker, task->node);
			return true;
		}
	}
	return false;
}

/* Returns whether any worker had something to say. */
static bool
listen_to_workers(Crew *crew)
{
	bool heard = false;
	ListCell *cell;

	foreach (cell, crew->hands)
	{
		Hand *hand = lfirst(cell);
		StringInfoData bytes;
		WorkerSignal signal = worker_listen(hand->worker, &bytes);

		heard |= signal != WORKER_SILENT;
		hand->has_arrived |= signal == WORKER_IDLE;
		if (signal == WORKER_ABSENT)
		{
			worker_stop(hand->worker, false);
			crew->hands = foreach_delete_current(crew->hands, cell);
			crew->most_hands = list_length(crew->hands); /* the next would fare no better */
		}
		else if (signal == WORKER_IDLE && hand->task != NULL)
			end_share(hand);
		else if (signal == WORKER_NOTICE && hand->task != NULL)
			relay_add_notice(hand->task->relay, hand->share, &bytes);
		else if (signal == WORKER_NEWS)
		{
			News news = news_read(&bytes);

			hear_news(hand, &news);
		}
	}
	return heard;
}

static void
dismiss_workers(int code, Datum argument)
{
	Crew *crew = (Crew *) DatumGetPointer(argument);
	ListCell *cell;

	foreach (cell, crew->hands)
		worker_stop(((Hand *) lfirst(cell))->worker, ((Hand *) lfirst(cell))->task != NULL);
	crew->hands = NIL;
}

static void
work(Crew *crew)
{
	while (crew->first_open < crew->task_count)
	{
		bool moved = hand_out_work(crew);

		/* A lock or a snapshot that is kept here could hold up the workers. */
		if (crew->hands != NIL)
			commit_own(false);

		/* This comes last, because any wait, as for a lock or the client, resets the latch. */
		moved |= listen_to_workers(crew);
		if (!moved && crew->first_open < crew->task_count)
		{
			Assert(crew->hands != NIL);
			(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH, 0, PG_WAIT_EXTENSION);
			ResetLatch(MyLatch);
		}
		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(CurrentMemoryContext);
	}
}

void
crew_take_turns(Graph *graph, const Request *request, const int *planned, Failures *failures)
{
	int count = list_length(graph->nodes);
	Crew crew = {
		.graph = graph,
		.failures = failures,
		.tasks = MemoryContextAlloc(graph->memory, sizeof(Task) * count),
		.task_count = count,
		.most_hands =
			Max(request->workers > 0 ? request->workers : max_parallel_maintenance_workers, 1),
		.is_asked_for = request->workers > 0,
	};

	for (int i = count - 1; i >= 0; i--)
	{
		crew.tasks[i] = (Task){list_nth(graph->nodes, i), crew.steps_left, planned[i]};
		crew.steps_left += planned[i];
	}
	progress_show_counts(0, crew.steps_left);
	PG_ENSURE_ERROR_CLEANUP(dismiss_workers, PointerGetDatum(&crew));
	{
		work(&crew);
	}
	PG_END_ENSURE_ERROR_CLEANUP(dismiss_workers, PointerGetDatum(&crew));
	dismiss_workers(0, PointerGetDatum(&crew));
	progress_hide_counts();
}
