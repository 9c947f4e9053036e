/* The history of one key, and how observations change it. */
#ifndef WAREHOUSE_ZIPPER_HISTORY_H
#define WAREHOUSE_ZIPPER_HISTORY_H

/* A day or a microsecond, by the zipper's grain. */
typedef int64 Moment;

#define MOMENT_FIRST PG_INT64_MIN
#define MOMENT_OPEN PG_INT64_MAX

typedef struct Row Row;

/* A version: its values hold from start up to, not including, end. */
typedef struct Period
{
	Moment start;
	Moment end;
	Row *row;
} Period;

typedef enum Outcome
{
	OUTCOME_STILL_ABSENT,
	OUTCOME_UNCHANGED,
	OUTCOME_INSERTED,
	OUTCOME_CHANGED,
	OUTCOME_DELETED
} Outcome;

typedef struct Observation
{
	Moment moment;
	Row *row; /* NULL: the key was not there */
	Outcome outcome;
} Observation;

typedef struct History
{
	Period *periods; /* in order, and not overlapping */
	int count;
} History;

typedef bool (*SameValues)(const Row *a, const Row *b, void *context);

/* What a splice asks of its caller. */
typedef struct SpliceRules
{
	SameValues same;
	bool (*is_retracted)(Moment moment, void *context); /* may be NULL */
	void *context;
} SpliceRules;

extern History history_splice(History stored, Observation *observations, int count,
							  const SpliceRules *rules);
extern Row *history_at(History history, Moment moment);

#endif
