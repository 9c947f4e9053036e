/* Makes and combines what is known of values. */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "reading/known.h"

static List *
append_choice(List *choices, const Formula *when, const Term *term)
{
	Choice *choice = palloc(sizeof(Choice));

	*choice = (Choice){when, term};
	return lappend(choices, choice);
}

List *
only_choice(const Term *term)
{
	return term != NULL ? append_choice(NIL, NULL, term) : NIL;
}

void
known_depend_on(Known *known, const Known *part)
{
	known->variables = list_concat_unique_ptr(known->variables, part->variables);
	known->tests = list_concat_unique_ptr(known->tests, part->tests);
	known->uses_day |= part->uses_day;
}

/* A value that depends on these others, in an unknown way. */
Known *
known_from(Oid type, List *parts)
{
	Known *known = palloc0(sizeof(Known));
	ListCell *cell;

	known->type = type;
	foreach (cell, parts)
		known_depend_on(known, lfirst(cell));
	return known;
}

Known *
known_copy(const Known *known)
{
	return memcpy(palloc(sizeof(Known)), known, sizeof(Known));
}

Known *
known_of_variable(Variable *variable, Oid type)
{
	Known *known = known_from(type, NIL);

	known->variables = list_make1(variable);
	known->choices = only_choice(term_of_variable(variable));
	known->if_null = formula_is_null(variable);
	return known;
}

/* A value that is always NULL, to which known_add_case() adds what else it can be. */
Known *
known_never(Oid type)
{
	Known *known = known_from(type, NIL);

	known->choices = append_choice(NIL, formula_false(), NULL);
	known->if_true = known->if_false = formula_false();
	return known;
}

void
known_add_case(Known *known, const Formula *when, const Known *value)
{
	ListCell *cell;

	known_depend_on(known, value);
	known->is_conditional |= value->is_conditional;
	known->if_true = formula_or(known->if_true, formula_and(when, value->if_true));
	known->if_false = formula_or(known->if_false, formula_and(when, value->if_false));
	if (((Choice *) linitial(known->choices))->when == formula_false())
		known->choices = list_delete_first(known->choices);
	if (value->choices == NIL)
		known->choices = append_choice(known->choices, when, NULL);
	foreach (cell, value->choices)
	{
		const Choice *choice = lfirst(cell);

		known->choices =
			append_choice(known->choices, formula_and(when, choice->when), choice->term);
	}
}

void
known_mark_used(const Known *known)
{
	ListCell *cell;

	foreach (cell, known->variables)
		((Variable *) lfirst(cell))->is_used = true;
}

/* One of the values: an element of an array, a row of VALUES, or what GREATEST picks. */
Known *
known_of_any(Oid type, List *values)
{
	Known *known = known_never(type);
	ListCell *cell;

	foreach (cell, values)
		known_add_case(known, NULL, lfirst(cell));
	known->is_conditional = true;
	return known;
}

/* What is known of each of an array's elements. */
Known *
known_of_element(const Known *array)
{
	Oid type = get_base_element_type(array->type);

	return array->lists_elements ? known_of_any(type, array->arguments)
								 : known_from(type, list_make1(unconstify(Known *, array)));
}
