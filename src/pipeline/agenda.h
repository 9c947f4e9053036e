/* A node's agenda: how each of its days stands, and what a run has to do about it. */
#ifndef WAREHOUSE_PIPELINE_AGENDA_H
#define WAREHOUSE_PIPELINE_AGENDA_H

#include "nodes/pg_list.h"

#include "day/day.h"

/* From best to worst.  Every run takes up a day that is worse than fresh. */
typedef enum Standing
{
	DAY_FRESH,
	DAY_KEPT, /* stale, but building it would destroy history */
	DAY_STALE,
	DAY_WAITING, /* for an input to be built */
	DAY_BLOCKED, /* by an input's failure */
	DAY_HELD,	 /* by the check of a source */
	DAY_FAILED
} Standing;

/* Why a day must stay as it is, should it be stale. */
typedef enum Pin
{
	PIN_NONE,
	PIN_ACCEPTED,	/* no reason, but it counts as built and finished */
	PIN_COPY,		/* it may be a nightly copy of a live table; past => 'follow' lifts this */
	PIN_DEFINITION, /* an earlier definition built it; "rebuild" lifts this */
	PIN_LIVE		/* its inputs no longer show what it was built from; only "force" lifts this */
} Pin;

/* What is stored of a day, beside its ledger row. */
typedef struct Mark
{
	Standing standing;
	const char *cause;
	bool corrected; /* it is stale through a correction, so rows may be retracted */
	bool partial;	/* it was built after slices that it reads had gone */
	Pin pin;
	const char *flaw; /* why it counts as kept though nothing is owed; or NULL */
} Mark;

typedef struct AgendaDay
{
	DateADT day;

	/* From the ledger. */
	bool built;
	bool unfinished; /* built before it ended */
	bool expired;
	int64 rows;
	TimestampTz built_at;

	Mark mark;
	Mark stored_mark;

	/* For this run only. */
	const char *due;		   /* why to build it, whatever its mark; or NULL */
	bool retry;				   /* it came out empty, and only rows would be news */
	bool has_rows;			   /* in the source, that a merge has yet to take in */
	const char *kept;		   /* why a merge leaves it as it is */
	const char *remedy;		   /* for the status, if it is not the usual one */
	const char *irreplaceable; /* why it could not be built again without loss; or NULL */
} AgendaDay;

/* A day that readers cannot count on. */
typedef struct Trouble
{
	DateADT day;
	Standing standing;
	bool missing; /* nobody has tried to build it */
} Trouble;

typedef struct Agenda
{
	Oid target;
	pg_tz *zone;
	MemoryContext memory;

	AgendaDay *days; /* in order; adding one moves the others */
	int count;
	int capacity;
	DateADT oldest; /* built or expired; DATEVAL_NOEND if none is */
	DateADT newest; /* built; DATEVAL_NOBEGIN if none is */

	/* What the request asks of the node. */
	bool selected;
	bool permitted; /* the caller has its owner's rights */
	bool rebuild;
	bool force;
	bool fills_holes; /* no day was given */
	bool during_day;  /* it is for today, which may not be whole yet */
	DayRange asked;
	DateADT needed_from; /* by its readers */

	/* The node's turn. */
	bool has_news;			 /* the comparison found something to store */
	TimestampTz compared_at; /* days built before this were never compared with their inputs */
	bool sheds_rows;   /* a table model is about to follow inputs that have lost or expired some */
	bool was_compared; /* before, under the same definition */
	DateADT first;	   /* earlier days are empty, and nobody waits for them */
	DateADT first_delivered; /* the oldest day that has a file; DATEVAL_NOEND if none has */
	DateADT first_awaited;	 /* from here on no file has come; DATEVAL_NOEND if none is awaited */
	DateADT visited;		 /* the last day that has had its step */
	int days_at_once;
	int share;		  /* this process takes the days that leave this remainder */
	int shares;		  /* when divided by this; 0 or 1 if it takes all */
	DateADT stuck;	  /* the first day that later ones cannot pass; DATEVAL_NOEND if none */
	List *held_days;  /* of its sources, by their checks; an integer list */
	int columns_seen; /* how many the tables that it reads had, when its inputs were found */
	bool outdated;	  /* it was defined anew after the graph was loaded */

	/* What its turn leaves for its readers. */
	List *troubles;		 /* in order of day */
	List *supposed_days; /* that a plan takes for built; an ascending integer list */
} Agenda;

extern Agenda *agenda_create(Oid target, pg_tz *zone);
extern int agenda_locate(const Agenda *agenda, DateADT day);
extern AgendaDay *agenda_find(const Agenda *agenda, DateADT day);
extern AgendaDay *agenda_day(Agenda *agenda, DateADT day);
extern const char *agenda_text(const Agenda *agenda, const char *text);
extern void mark_stale(AgendaDay *entry, const char *cause, bool corrected);

extern void agenda_lock(Oid target);
extern void agenda_lock_day(Oid target, DateADT day);
extern void agenda_load_ledger(Agenda *agenda, DayRange days);
extern void agenda_load_marks(Agenda *agenda);
extern DateADT agenda_oldest_owed(Oid target);
extern bool agenda_is_dirty(const Agenda *agenda);
extern void agenda_save(Agenda *agenda);

static inline bool
agenda_has_day_in_share(const Agenda *agenda, DateADT day)
{
	return agenda->shares <= 1 || (day - FIRST_DAY) % agenda->shares == agenda->share;
}

static inline bool
day_is_open(const AgendaDay *entry)
{
	return entry->due != NULL || entry->retry || entry->mark.standing != DAY_FRESH;
}

/* An earlier run has left it and said why, and nothing has happened to it since. */
static inline bool
day_was_kept(const AgendaDay *entry)
{
	return entry->mark.standing == DAY_KEPT && (entry->due == NULL || entry->unfinished);
}

/* Such a day is history: it is never given up for something worse. */
static inline bool
day_is_finished(const AgendaDay *entry)
{
	return entry->built && !entry->unfinished && !entry->expired;
}

#endif
