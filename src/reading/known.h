/* What is known of an expression: the terms that it may equal, and what holds if it is true. */
#ifndef WAREHOUSE_READING_KNOWN_H
#define WAREHOUSE_READING_KNOWN_H

#include "reading/solver.h"

/* A boolean operator or function, whether or not it is understood. */
typedef struct Test
{
	List *operands;	 /* the Known of each */
	TimeOrder order; /* TIME_EQUAL for all but <, <=, >= and > */
	bool is_call; /* it stands for what a function may do to the first operand, given the others */
} Test;

/* One value that an expression may have. */
typedef struct Choice
{
	const Formula *when;
	const Term *term; /* NULL if it is not known */
} Choice;

/* What is known of an expression.  Zeroed, it says nothing. */
typedef struct Known
{
	Oid type;
	List *choices;		 /* unless NULL, it is one of these; NIL if none has a term */
	bool is_conditional; /* which one depends on more than the branch of a UNION */
	const Formula *if_true;
	const Formula *if_false;
	const Formula *if_null;

	List *variables; /* all that it depends on */
	List *tests;	 /* the same */
	bool uses_day;
	Expr *closed; /* the same from constants and $1 alone, if it can be evaluated so */

	Oid function;	 /* that it calls, or InvalidOid */
	List *arguments; /* the Known of each argument, or of each element if it lists them */
	bool lists_elements;
	List *sublinks; /* each IN (SELECT ...) that it holds under AND and OR alone */
} Known;

extern Known *known_of_variable(Variable *variable, Oid type);
extern Known *known_of_any(Oid type, List *values);
extern Known *known_of_element(const Known *array);
extern Known *known_from(Oid type, List *parts);
extern Known *known_copy(const Known *known);
extern Known *known_never(Oid type);
extern void known_add_case(Known *known, const Formula *when, const Known *value);
extern void known_mark_used(const Known *known);
extern void known_depend_on(Known *known, const Known *part);
extern List *only_choice(const Term *term);

#endif
