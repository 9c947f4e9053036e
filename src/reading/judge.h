/* The ways in which each use of a table is read. */
#ifndef WAREHOUSE_READING_JUDGE_H
#define WAREHOUSE_READING_JUDGE_H

#include "reading/reading.h"
#include "reading/walk.h"

/* A way to read one use of a table. */
typedef struct Way
{
	ReadingKind kind;
	const char *day_column;
	DayType day_type;
	Possible rows;
	bool is_compared;	   /* with $1, though perhaps not in a condition */
	bool has_hidden_bound; /* there is a lower bound, but nobody knows where */
	bool is_filtered;
	bool sees_later;
} Way;

typedef struct JudgedUse
{
	TableUse *use;
	InputShape shape;
	List *ways; /* NIL if a view's reading stands for it */
} JudgedUse;

extern List *judge_uses(List *uses, ShapeOf shape_of, void *state);
extern bool is_out_of_sight(const JudgedUse *judged);

#endif
