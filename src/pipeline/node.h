/* The tables of the warehouse, how each node reads the others, and what each kind of node can do.
 */
#ifndef WAREHOUSE_PIPELINE_NODE_H
#define WAREHOUSE_PIPELINE_NODE_H

#include "file/feed.h"
#include "pipeline/agenda.h"
#include "pipeline/model.h"
#include "reading/reading.h"
#include "slice/slice.h"

typedef struct NodeMethods NodeMethods;
struct Erasure;

/* A node, or a table or view that one reads. */
typedef struct Table
{
	Oid relid;
	char *name; /* quoted and qualified */
	char relkind;
	Definition definition;
	List *checks;	  /* those that block */
	List *all_checks; /* with those that warn */
	InputShape shape;
	Slicing history;			/* of a zipper: its period, for those who read that */
	const char *checked_column; /* of a source with no partitions: what its checks filter by $1 */
	Agenda *agenda;

	/* The rest is for nodes. */
	const NodeMethods *methods; /* NULL if it is not one */
	Model *model;
	FileFeed *feed;
	QueryReads *query; /* of a model, unless that is broken */
	char *source;	   /* of a zipper or topic */
	char *source_day_column;
	List *merged_columns; /* the names of those that its merges fill */

	List *reads;		/* Tables, with the views on the way, and itself if it reads itself */
	List *inputs;		/* Inputs */
	List *check_reads;	/* Tables that its checks read */
	ErrorData *problem; /* why it cannot be built */
	bool is_picture;	/* of the present: it would give the same rows for any day */
	bool reads_itself;

	struct TopicMover *mover; /* rewind.c's */

	/* order.c's */
	List *after;
	int position;
	int visit;
	int lowest_visit;
	bool on_stack;
} Table;

/* One way in which a node depends on one table. */
typedef struct Input
{
	Table *table;
	ReadingKind kind;
	Reading *reading; /* NULL if the kind says it all */
	Slicing slicing;
	const char *changed; /* the cause of the days that it makes stale */
	List *under;		 /* the Tables that hold its rows */
	List *builders;		 /* the nodes that write its rows */
	List *checked;		 /* the sources whose checks its rows must pass */

	/* Two kinds of input that are compared, but not for the rows that the node reads. */
	bool only_checked;	 /* a source as its checks slice it, where the node slices it otherwise */
	bool watches_builds; /* a lookup that is a node: each slice stands for a build of that day */

	/* What the last comparison found.  The lists hold SliceChanges, in order of day. */
	DateADT oldest;		   /* day with rows */
	DateADT first_watched; /* DATEVAL_NOBEGIN unless watch_days left earlier days out */
	bool was_frozen; /* a table that is made again gets its setting back only when receipts are
						saved */
	List *gone;
	List *unchecked; /* they have no receipt until the checks have passed */
} Input;

typedef enum Action
{
	ACTION_BUILD,
	ACTION_WAIT,
	ACTION_LEAVE,
	ACTION_SKIP /* the caller may not build the node */
} Action;

typedef struct Step
{
	Table *node;
	List *days;	 /* an ascending integer list; several only if the node accumulates */
	DateADT day; /* the last of them */
	Action action;
	const char *reason;
	Standing standing; /* that a day is left in, unless it is built */
	bool force;
	bool retry;
	bool is_prepared; /* by prepare_step(), so other days of the node may be built beside it */
} Step;

/* What came of a step. */
typedef struct Build
{
	Step *step;
	uint64 others_commits; /* as of the node's comparison; see commits.h */

	int64 rows;		  /* written */
	List *days;		  /* to be checked; NIL if nothing was built */
	bool changed;	  /* the node has other rows than before */
	bool is_idle;	  /* it only found that held days are still held */
	const char *flaw; /* see Mark */
	List *held_days;  /* that a zipper passed over, and that have rows */
	const char *gap;  /* why it passed over the first of them */

	bool inputs_changed; /* during the build, so they must be compared again */
	bool inputs_lost;	 /* rows, during the build, which was therefore undone */
	struct CheckFailure *failed_check;
	ErrorData *error;
} Build;

/* How much a comparison may write. */
typedef enum Storing
{
	STORE_NOTHING,
	STORE_PROOFS,
	STORE_ALL /* the caller holds agenda_lock(), and saves the agenda afterwards */
} Storing;

/* All but load() run as the node's owner, under its settings. */
struct NodeMethods
{
	const char *name;
	bool has_days;		   /* false: it is replaced whole, and stands for its newest day */
	bool accumulates;	   /* it holds all days up to its newest, and takes several in one step */
	int days_at_once;	   /* how many new ones */
	bool passes_held_days; /* a day that a check holds back becomes a gap */
	bool reads_files;	   /* it has no inputs, and its errors are not for all to see */

	void (*load)(Table *node);					   /* reads its definition */
	void (*compare)(Table *node, Storing storing); /* finds the stale days of a loaded agenda */
	bool (*build)(Build *build);				   /* returns whether to keep what it wrote */
	bool (*prepare)(const Step *step); /* optional: whether other days can be built beside it */
	void (*accept)(Table *node, DateADT through); /* has gone slices count as expired */
	void (*erase)(Table *node, const struct Erasure *erasure); /* NULL: as from a source */
};

/* A failure is laid at a step's first day; its other days then wait for that one. */
static inline void
step_narrow_to_first_day(Step *step)
{
	step->day = linitial_int(step->days);
	step->days = list_make1_int(step->day);
}

/* It holds every day that it has built, each apart from the others. */
static inline bool
node_is_daily(const Table *node)
{
	return node->methods->has_days && !node->methods->accumulates;
}

/* Each of its days starts from what the day before left. */
static inline bool
node_is_sequential(const Table *node)
{
	return node->methods->accumulates || node->reads_itself;
}

/* A day that has expired lives on in the later days that were made from it. */
static inline bool
day_still_counts(const Table *node, const AgendaDay *entry)
{
	return !entry->expired || (node->reads_itself && node_is_daily(node));
}

static inline DateADT
node_yesterday(const Table *node)
{
	return day_today(node->definition.zone) - 1;
}

#endif
