/* What a node has left to do: the days that are owed, and those that one run wishes for. */
#ifndef WAREHOUSE_PIPELINE_AGENDA_H
#define WAREHOUSE_PIPELINE_AGENDA_H

#include "pipeline/graph.h"

/* A mark is stored, and stays until a run settles the day. */
typedef enum Mark
{
	MARK_NONE,
	MARK_STALE,
	MARK_WAITING, /* for an input to be built */
	MARK_BLOCKED, /* by a failure */
	MARK_HELD,	  /* by the check of a table that is not a node */
	MARK_FAILED
} Mark;

#define mark_is_failure(mark) ((mark) >= MARK_BLOCKED)

/* A wish follows from the days that a run was asked for. */
typedef enum Wish
{
	WISH_NONE,
	WISH_MISSING,
	WISH_CATCH_UP,
	WISH_UNFINISHED,
	WISH_LOOKBACK,
	WISH_RETRY,
	WISH_REBUILD,
	WISH_REDEFINED
} Wish;

typedef struct AgendaDay
{
	DateADT day;
	Mark mark;
	Mark stored_mark;
	const Table *cause; /* the input that made it stale, if this run saw that */
	Wish wish;
	TimestampTz wished_over; /* when the day had been built; a later build grants the wish */
	bool visited;
	bool left;
	bool pretend_built;
} AgendaDay;

#define NO_CURSOR (-1)

typedef struct Agenda
{
	AgendaDay *days; /* in order; adding one moves the others */
	int count;
	int capacity;

	/* Per input, the number of the last change that the marks account for. */
	int64 *cursors;
	bool cursors_moved;

	TimestampTz began; /* later builds are this run's, or those of a run beside it */
	bool selected;	   /* the request covers it */
	bool permitted;	   /* the caller has its owner's rights */
	bool outdated;	   /* its model was defined anew after the graph was loaded */
	bool rebuild;
	bool force;
	bool in_group;
	DayRange asked;
	DayRange wanted; /* with the days to catch up on */

	/* What a plan supposes that its steps have done. */
	DateADT pretend_newest;
	List *pretend_changes;
	int *pretend_cursors;
} Agenda;

extern Agenda *agenda_create(const Table *table);
extern AgendaDay *agenda_find(const Agenda *agenda, DateADT day);
extern AgendaDay *agenda_day(Agenda *agenda, DateADT day);
extern DayRange agenda_marked(const Agenda *agenda);

extern void agenda_lock(Oid target);
extern void agenda_load(Table *node);
extern bool agenda_is_dirty(const Table *node);
extern void agenda_save(Table *node);
extern List *agenda_stored_inputs(Oid target);

#endif
