/*
 * Builds formulas, and solves them for one variable.
 *
 * A formula stands for a condition of the query, but may be weaker: it holds
 * whenever the condition does.  So whatever is not understood is left out, and
 * there is no negation.  A comparison is false if either side is NULL.
 *
 * To solve for a variable, each comparison that names it is turned round: the
 * other side's times, found the same way if it is a variable too, are widened
 * by the order and taken back through the variable's steps.  The result holds
 * every value for which the formula can be true, and perhaps more.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "reading/formula.h"

/* Outer joins multiply a formula's size, and joins the ways to solve it.  Past these, we give up.
 */
#define MAX_FORMULA_SIZE 20000
#define MAX_SOLVER_STEPS 200000

typedef enum FormulaKind
{
	FORMULA_AND,
	FORMULA_OR, /* false if it has no parts */
	FORMULA_COMPARE,
	FORMULA_IS_NULL,
	FORMULA_PRESENT, /* the row has values from the origin */
	FORMULA_ABSENT	 /* it has none from any of the origins, so their variables are NULL */
} FormulaKind;

struct Formula
{
	FormulaKind kind;
	int size;
	List *parts;
	const Term *sides[2];
	TimeOrder order;
	Variable *variable; /* that is NULL */
	Origins origins;
};

/* The conjunctions that hold at some place in a formula, innermost first. */
typedef struct Premises
{
	const Formula *formula;
	const struct Premises *outer;
	const Formula *branch_of; /* the OR, or NULL */
} Premises;

/* How far the solver may still go. */
typedef struct Effort
{
	int steps_left;
	int joins_left;		/* from one variable to another, on the present path */
	bool was_cut_short; /* for want of joins */
} Effort;

static const Formula never = {.kind = FORMULA_OR};
static const Possible anything = {.times = NULL, .undated = true};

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
static Variable *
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

static Possible solve(Variable *variable, const Premises *premises, Effort *effort);
static Possible solve_part(Variable *variable, const Formula *formula, const Premises *premises,
						   Effort *effort);

static bool
take_join(Effort *effort)
{
	if (effort->joins_left == 0 || effort->steps_left <= 0)
	{
		effort->was_cut_short = true;
		return false;
	}
	effort->joins_left--;
	return true;
}

static const TimeSet *
after_steps(const TimeSet *times, List *steps)
{
	ListCell *cell;

	foreach (cell, steps)
		times = times_image(times, *(TimeStep *) lfirst(cell));
	return times;
}

static const TimeSet *
solve_term(const Term *term, const Premises *premises, Effort *effort)
{
	const TimeSet *times;

	if (term->variable == NULL)
		return term->times;
	if (term->variable->is_being_solved || !group_of(term->variable)->meets_day)
		return NULL;
	if (!take_join(effort))
		return NULL;
	times = solve(term->variable, premises, effort).times;
	effort->joins_left++;
	return after_steps(times, term->steps);
}

/* Whether a branch that was taken says that the variable is NULL, as COALESCE's later ones do. */
static bool
is_known_null(const Variable *variable, const Premises *premises)
{
	for (; variable != NULL && premises->outer != NULL; premises = premises->outer)
	{
		ListCell *cell;

		foreach (cell, premises->formula->parts)
		{
			if (((const Formula *) lfirst(cell))->variable == variable)
				return true;
		}
	}
	return false;
}

static Possible
solve_comparison(Variable *variable, const Formula *comparison, const Premises *premises,
				 Effort *effort)
{
	bool reversed = comparison->sides[0]->variable != variable;
	const Term *own = comparison->sides[reversed];
	TimeOrder order = reversed ? time_order_reversed(comparison->order) : comparison->order;
	const TimeSet *times;

	if (is_known_null(comparison->sides[0]->variable, premises) ||
		is_known_null(comparison->sides[1]->variable, premises))
		return (Possible){times_none(), false};
	if (own->variable != variable)
		return anything;
	times = solve_term(comparison->sides[!reversed], premises, effort);
	if (order < TIME_EQUAL)
		times = times_through(times, order == TIME_BEFORE);
	else if (order > TIME_EQUAL)
		times = times_from(times, order == TIME_AFTER);
	for (int i = list_length(own->steps) - 1; i >= 0; i--)
		times = times_preimage(times, *(TimeStep *) list_nth(own->steps, i));
	return (Possible){times, own->is_lenient};
}

static Possible
possible_in_both(Possible a, Possible b)
{
	return (Possible){times_intersection(a.times, b.times), a.undated && b.undated};
}

/* Whether the formula always compares some variable of the group. */
static bool
constrains_group(const Formula *formula, Variable *group)
{
	ListCell *cell;

	if (formula->kind == FORMULA_COMPARE)
		return group_of(formula->sides[0]->variable) == group;
	foreach (cell, formula->parts)
	{
		if (constrains_group(lfirst(cell), group) == (formula->kind == FORMULA_AND))
			return formula->kind == FORMULA_AND;
	}
	return formula->kind == FORMULA_OR;
}

/*
 * A branch may bound the variable only together with the premises, as "b = D" does
 * in "(a = D OR b = D) AND a = b".  A FULL JOIN with USING gives such formulas.
 */
static Possible
solve_branches(Variable *variable, const Formula *formula, const Premises *premises, Effort *effort)
{
	Possible result = {times_none(), false};
	ListCell *cell;

	for (const Premises *each = premises; each != NULL; each = each->outer)
	{
		if (each->branch_of == formula)
			return anything;
	}
	foreach (cell, formula->parts)
	{
		Premises in_branch = {lfirst(cell), premises, formula};
		Possible branch = solve_part(variable, lfirst(cell), &in_branch, effort);

		if (branch.times == NULL && group_of(variable)->meets_day &&
			constrains_group(formula, group_of(variable)) && take_join(effort))
		{
			branch = solve(variable, &in_branch, effort);
			effort->joins_left++;
		}
		result =
			(Possible){times_union(result.times, branch.times), result.undated || branch.undated};
		if (result.times == NULL && result.undated)
			break;
	}
	return result;
}

static Possible
solve_part(Variable *variable, const Formula *formula, const Premises *premises, Effort *effort)
{
	Possible result = anything;
	ListCell *cell;

	check_stack_depth();
	effort->steps_left--;
	switch (formula->kind)
	{
		case FORMULA_AND:
			foreach (cell, formula->parts)
				result =
					possible_in_both(result, solve_part(variable, lfirst(cell), premises, effort));
			return result;
		case FORMULA_OR:
			return solve_branches(variable, formula, premises, effort);
		case FORMULA_COMPARE:
			return solve_comparison(variable, formula, premises, effort);
		case FORMULA_IS_NULL:
			return formula->variable == variable ? (Possible){times_none(), true} : anything;
		case FORMULA_ABSENT:
			return is_among(variable, formula->origins) ? (Possible){times_none(), true} : anything;
		case FORMULA_PRESENT:
			break;
	}
	return anything;
}

static Possible
solve(Variable *variable, const Premises *premises, Effort *effort)
{
	bool was_being_solved = variable->is_being_solved;
	Possible result = anything;

	CHECK_FOR_INTERRUPTS();
	variable->is_being_solved = true;
	for (const Premises *each = premises; each != NULL && each->formula != NULL; each = each->outer)
		result = possible_in_both(result, solve_part(variable, each->formula, premises, effort));
	variable->is_being_solved = was_being_solved;

	/* A column without times of day holds only midnights, so "after D" starts at D + 1. */
	if (variable->type == DAY_TYPE_DATE || variable->type == DAY_TYPE_INT4 ||
		variable->type == DAY_TYPE_INT8)
		result.times = times_midnights(result.times);
	return result;
}

/*
 * The values that the variable can have where the formula holds.  There are many
 * ways through a few joins, so longer ones are tried only while a bound is missing.
 */
Possible
possible_values(Variable *variable, const Formula *formula)
{
	Effort effort = {MAX_SOLVER_STEPS, .was_cut_short = true};
	Possible result = anything;

	for (int joins = 0; effort.was_cut_short && effort.steps_left > 0; joins++)
	{
		Possible found;

		effort = (Effort){effort.steps_left, joins};
		found = solve(variable, &(Premises){formula}, &effort);
		result = effort.steps_left > 0 ? found : possible_in_both(result, found);
		if (times_have_upper_bound(result.times) && times_have_lower_bound(result.times) &&
			joins > 0)
			break;
	}
	return result;
}

/* The same for a term, if it is not NULL. */
const TimeSet *
possible_times(const Term *term, const Formula *formula)
{
	if (term->variable == NULL)
		return term->times;
	return after_steps(possible_values(term->variable, formula).times, term->steps);
}
