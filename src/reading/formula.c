/*
 * Builds terms and formulas.
 *
 * A formula stands for a condition of the query, but may be weaker: it holds
 * whenever the condition does.  So whatever is not understood is left out, and
 * there is no negation.  A comparison is false if either side is NULL.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "reading/formula.h"

/* Outer joins multiply a formula's size.  Past this, parts of it are left out. */
#define MAX_FORMULA_SIZE 20000

static const Formula never = {.kind = FORMULA_OR};

const Term *
term_of_times(const TimeSet *times, Notation notation)
{
	return notation != NOTATION_NONE ? term_copy(&(Term){.times = times}, notation) : NULL;
}

/* Returns NULL if the variable's type cannot hold days. */
const Term *
term_of_variable(Variable *variable)
{
	if (variable->type == DAY_TYPE_NONE)
		return NULL;
	return term_copy(&(Term){.variable = variable},
					 day_type_is_time(variable->type) ? NOTATION_TIME : NOTATION_DAY);
}

/* The term with its true notation, or NULL if it has none.  This may call users' functions. */
const Term *
term_tried(const Term *term)
{
	if (term == NULL || term->notation != NOTATION_UNTRIED)
		return term;
	return term_of_times(term->times, times_try_notation(term->times));
}

Term *
term_copy(const Term *term, Notation notation)
{
	Term *copy = memcpy(palloc(sizeof(Term)), term, sizeof(Term));

	copy->notation = notation;
	return copy;
}

Term *
term_after_step(const Term *term, TimeStep step, Notation notation)
{
	Term *result = term_copy(term, notation);

	if (term->variable == NULL)
		result->times = times_image(term->times, step);
	else
		result->steps = lappend(list_copy(term->steps),
								memcpy(palloc(sizeof(TimeStep)), &step, sizeof(TimeStep)));
	return result;
}

/* Whether the term is the other one, or a function of it. */
static bool
term_derives_from(const Term *term, const Term *other)
{
	if (term->variable != other->variable || list_length(term->steps) < list_length(other->steps))
		return false;
	for (int i = 0; i < list_length(other->steps); i++)
	{
		const TimeStep *a = list_nth(term->steps, i), *b = list_nth(other->steps, i);

		/* A step with slack stands for many functions. */
		if (a != b && (!time_steps_equal(a, b) || a->slack != 0))
			return false;
	}
	return true;
}

static const Formula *
make_formula(Formula formula)
{
	ListCell *cell;

	formula.size = 1;
	foreach (cell, formula.parts)
		formula.size += ((const Formula *) lfirst(cell))->size;
	return memcpy(palloc(sizeof(Formula)), &formula, sizeof(Formula));
}

const Formula *
formula_false(void)
{
	return &never;
}

/*
 * Variables that are compared with each other form a group, which notes if any
 * of them is compared with the day.  That spares the solver the joins on keys.
 */
Variable *
group_of(Variable *variable)
{
	while (variable->linked != NULL)
		variable = variable->linked;
	return variable;
}

const Formula *
formula_compare(const Term *a, TimeOrder order, const Term *b)
{
	Variable *group;

	Assert(a->notation == b->notation);
	if (a->variable == NULL)
		return b->variable != NULL ? formula_compare(b, time_order_reversed(order), a) : NULL;
	group = group_of(a->variable);
	group->meets_day |= b->variable ? group_of(b->variable)->meets_day : times_name_day(b->times);
	if (b->variable != NULL && group_of(b->variable) != group)
		group_of(b->variable)->linked = group;
	return make_formula((Formula){.kind = FORMULA_COMPARE, .sides = {a, b}, .order = order});
}

const Formula *
formula_is_null(Variable *variable)
{
	return make_formula((Formula){.kind = FORMULA_IS_NULL,
								  .variable = variable,
								  .origins = {variable->origin, variable->origin + 1}});
}

const Formula *
formula_present(int origin)
{
	return make_formula((Formula){.kind = FORMULA_PRESENT, .origins = {origin, origin + 1}});
}

const Formula *
formula_absent(Origins origins)
{
	if (origins.first == origins.end)
		return NULL;
	return make_formula((Formula){.kind = FORMULA_ABSENT, .origins = origins});
}

static List *
append_parts(List *parts, FormulaKind kind, const Formula *formula)
{
	if (formula->kind == kind)
		return list_concat(parts, formula->parts);
	return lappend(parts, unconstify(Formula *, formula));
}

static const Formula *
combine(FormulaKind kind, const Formula *a, const Formula *b)
{
	return make_formula(
		(Formula){.kind = kind, .parts = append_parts(append_parts(NIL, kind, a), kind, b)});
}

const Formula *
formula_and(const Formula *a, const Formula *b)
{
	if (a == NULL || b == NULL || a == b)
		return a == NULL ? b : a;
	if (a == &never || b == &never)
		return &never;
	if (a->size + b->size > MAX_FORMULA_SIZE)
		return a->size < b->size ? a : b;
	return combine(FORMULA_AND, a, b);
}

const Formula *
formula_or(const Formula *a, const Formula *b)
{
	if (a == &never || b == &never || a == b)
		return a == &never ? b : a;
	if (a == NULL || b == NULL || a->size + b->size > MAX_FORMULA_SIZE)
		return NULL;
	return combine(FORMULA_OR, a, b);
}

static bool
is_among(const Variable *variable, Origins origins)
{
	return variable != NULL && origins_include(origins, variable->origin);
}

static bool
mentions(const Formula *atom, Origins origins, List *ignored_terms)
{
	if (atom->kind != FORMULA_COMPARE)
		return atom->origins.first < origins.end && origins.first < atom->origins.end;
	for (int side = 0; side < 2; side++)
	{
		bool counts = is_among(atom->sides[side]->variable, origins);
		ListCell *cell;

		foreach (cell, ignored_terms)
			counts = counts && !term_derives_from(atom->sides[side], lfirst(cell));
		if (counts)
			return true;
	}
	return false;
}

/* Replaces what is said of the origins by true, or by false if their absence refutes it. */
static const Formula *
rewrite(const Formula *formula, Origins origins, List *kept_terms, bool absent)
{
	const Formula *result;
	bool changed = false;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (formula == NULL)
		return NULL;
	if (formula->kind != FORMULA_AND && formula->kind != FORMULA_OR)
	{
		bool needs_values = formula->kind == FORMULA_COMPARE || formula->kind == FORMULA_PRESENT;

		if (!mentions(formula, origins, kept_terms))
			return formula;
		return absent && needs_values ? &never : NULL;
	}
	result = formula->kind == FORMULA_AND ? NULL : &never;
	foreach (cell, formula->parts)
	{
		const Formula *part = rewrite(lfirst(cell), origins, kept_terms, absent);

		changed |= part != lfirst(cell);
		result = (formula->kind == FORMULA_AND ? formula_and : formula_or)(result, part);
	}
	return changed ? result : formula;
}

/* What the formula says of the other origins, in a row that has no values from these. */
const Formula *
formula_if_absent(const Formula *formula, Origins origins)
{
	return rewrite(formula, origins, NIL, true);
}

/* What it says without these origins, but for functions of the kept terms. */
const Formula *
formula_forgetting(const Formula *formula, Origins origins, List *kept_terms)
{
	return rewrite(formula, origins, kept_terms, false);
}
