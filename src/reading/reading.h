/* What a query reads: which tables, in what way, and which of their days for each day. */
#ifndef WAREHOUSE_READING_H
#define WAREHOUSE_READING_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

#include "catalog/definition.h"
#include "day/day.h"
#include "table/fingerprint.h"

typedef enum ReadingKind
{
	READS_DAYS,	   /* some days of one column */
	READS_HISTORY, /* a zipper's history through the day */
	READS_TOPIC,   /* a topic as it stood on the day */
	READS_LOOKUP,  /* whatever the table holds when the day is built */
	READS_FOREIGN,
	READS_WHOLE /* every day follows all of it */
} ReadingKind;

/* One way in which a query uses one table. */
typedef struct Reading
{
	/*
	 * As the query names it, so it may be a partition.  It is a view only if the
	 * view computes the day, or the reader may not read the tables under it.
	 */
	Oid table;
	ReadingKind kind;
	char *day_column; /* for READS_DAYS */
	List *columns;	  /* the names, as C strings, of those that the result depends on */
	bool has_lower_bound;
	bool covers_undated; /* rows without a readable day count, even if there is a lower bound */
	bool names_days;	 /* a condition with $1 picks its rows; a FILTER is not enough */
	bool filters_days;	 /* a condition compares the column with $1, even if it bounds nothing */
	bool is_summed;		 /* its rows go into an aggregate */
	bool is_whole_until_day;  /* whole, though the day bounds its rows from above, and only so */
	struct ReadingDays *days; /* private; NULL stands for every day up to the one being built */
} Reading;

typedef struct QueryReads
{
	List *readings;			/* one for each table, kind and day column */
	List *relations;		/* the OIDs of all that it reads, with views, also in functions */
	bool uses_day;			/* $1 appears in it */
	bool day_is_label;		/* $1 is absent, or only fills output columns and picks no rows */
	bool sums_up;			/* it has an aggregate, so a row may stand for many */
	Fingerprint definition; /* of its words and time zone, and the views and functions it uses */
	List *unseen;	   /* a sentence for each thing that it may read, and that is not followed */
	TupleDesc columns; /* what it returns */
} QueryReads;

typedef enum InputKind
{
	INPUT_PLAIN,
	INPUT_ZIPPER,
	INPUT_TOPIC,
	INPUT_UPSERT
} InputKind;

/* What the planner knows of a table that a query reads. */
typedef struct InputShape
{
	InputKind kind;
	char *day_column;	/* of a daily model or an upsert, or the day partition key; or NULL */
	char *start_column; /* of a zipper */
	char *end_column;
	bool end_is_included;
} InputShape;

typedef InputShape (*ShapeOf)(Oid table, void *state);

/*
 * Call these three as the owner and under the settings of the definition, that
 * is, within run_as_owner().  They raise what parsing raises.  The results are
 * in the current memory context, and outlive the transaction.
 */
extern QueryReads *query_reads(const char *sql, const Definition *definition, ShapeOf shape_of,
							   void *state);
extern List *query_relations(const char *sql); /* only QueryReads.relations */
extern bool relation_sums_up(Oid view);		   /* which may be materialized */
extern List *relation_and_inputs(Oid relid);   /* with what it reads, if it is a view */

/*
 * What the query's rows of one day are made of: what a query would read that
 * took only those whose column is on $1.
 */
extern QueryReads *query_ingredients(const char *sql, const char *column,
									 const Definition *definition, ShapeOf shape_of, void *state);

/* Whether the day bounds the rows that are read at both ends. */
static inline bool
reading_is_confined(const Reading *reading)
{
	return reading->kind == READS_DAYS && reading->names_days && !reading->covers_undated;
}

/*
 * The input days that a day reads.  These err only towards reading more, raise
 * nothing but a cancellation, and work for any role under any settings.  They
 * need a transaction: a bound such as add_workdays($1, -3) is evaluated through
 * run_as_owner(), for many days at once.
 *
 * A span's first day is DATEVAL_NOBEGIN if there is no lower bound.  Its last is
 * the day itself, unless an upper bound names another.  It is empty if first >
 * last.  As an input day, DATEVAL_NOBEGIN stands for the rows that have no day.
 */
extern DayRange reading_span(Reading *reading, DateADT day);
extern bool reading_covers(Reading *reading, DateADT day, DateADT input_day);

/* Earlier days have left the query's sight, as under "dt >= current_date - 10".  Or
 * DATEVAL_NOBEGIN. */
extern DateADT reading_first_visible(const Reading *reading);

/* The column that shows best when a table that is read whole loses its oldest rows, or NULL. */
extern char *column_of_age(Oid table);

/* For users: "dt from D - 6 to D", "lookup" and so on. */
extern char *reading_describe(Reading *reading);

#endif
