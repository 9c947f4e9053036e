/* Statements about the times in a query's columns, and which times they leave possible. */
#ifndef WAREHOUSE_READING_FORMULA_H
#define WAREHOUSE_READING_FORMULA_H

#include "reading/times.h"

/*
 * Each use of a table, and each branch of a UNION, is an "origin" of values.
 * They are numbered as they are met, so those in any part of a query are a range.
 */
typedef struct Origins
{
	int first;
	int end; /* one past the last */
} Origins;

static inline bool
origins_include(Origins origins, int origin)
{
	return origin >= origins.first && origin < origins.end;
}

typedef struct Possible
{
	const TimeSet *times;
	bool undated; /* NULL, or not a readable day */
} Possible;

/* A column of one origin. */
typedef struct Variable
{
	int origin;
	AttrNumber attnum; /* 0 for the whole row */
	DayType type;

	bool is_used;	   /* the result depends on it */
	bool is_tested;	   /* by a condition, other than against a day in the far future */
	bool is_compared;  /* with $1, as a day */
	bool is_filtered;  /* the same, by a condition */
	bool sees_later;   /* later rows decide whether a condition with $1 keeps a row */
	bool is_minimized; /* by min(), which no later row changes */
	List *comparisons; /* the formula of each test that involves both it and $1 */

	/* Once the walk is over */
	Possible possible;	   /* under its table's demand */
	bool is_picked;		   /* by the day, in a way that only picks.c sees */
	bool has_hidden_bound; /* a lower one, by the day, but nobody knows where */

	/* Private to the solver. */
	struct Variable *linked;
	bool meets_day;
	bool is_being_solved;
} Variable;

/* A time that is one of "times", or else what some steps make of a variable. */
typedef struct Term
{
	Notation notation;
	const TimeSet *times;
	Variable *variable;
	List *steps;
	bool is_lenient; /* it also has a value for text that is not a readable day */
} Term;

typedef enum TimeOrder
{
	TIME_BEFORE,
	TIME_AT_MOST,
	TIME_EQUAL,
	TIME_AT_LEAST,
	TIME_AFTER
} TimeOrder;

static inline TimeOrder
time_order_reversed(TimeOrder order)
{
	return TIME_AFTER - order;
}

extern const Term *term_of_times(const TimeSet *times, Notation notation);
extern const Term *term_of_variable(Variable *variable);
extern const Term *term_tried(const Term *term);
extern Term *term_copy(const Term *term, Notation notation);
extern Term *term_after_step(const Term *term, TimeStep step, Notation notation);

typedef enum FormulaKind
{
	FORMULA_AND,
	FORMULA_OR, /* false if it has no parts */
	FORMULA_COMPARE,
	FORMULA_IS_NULL,
	FORMULA_PRESENT, /* the row has values from the origin */
	FORMULA_ABSENT	 /* it has none from any of the origins, so their variables are NULL */
} FormulaKind;

/* Never changed once made.  NULL says nothing, and so is always true. */
typedef struct Formula
{
	FormulaKind kind;
	int size;
	List *parts;
	const Term *sides[2];
	TimeOrder order;
	Variable *variable; /* that is NULL */
	Origins origins;
} Formula;

extern const Formula *formula_false(void);
extern const Formula *formula_compare(const Term *a, TimeOrder order, const Term *b);
extern const Formula *formula_is_null(Variable *variable);
extern const Formula *formula_present(int origin);
extern const Formula *formula_absent(Origins origins);
extern const Formula *formula_and(const Formula *a, const Formula *b);
extern const Formula *formula_or(const Formula *a, const Formula *b);

extern const Formula *formula_if_absent(const Formula *formula, Origins origins);
extern const Formula *formula_forgetting(const Formula *formula, Origins origins, List *kept_terms);

extern Variable *group_of(Variable *variable);

#endif
