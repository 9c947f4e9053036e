/*
 * Solves a formula for one variable.
 *
 * Each comparison that names it is turned round: the other side's times, found
 * the same way if it is a variable too, are widened by the order and taken back
 * through the variable's steps.  The result holds every value for which the
 * formula can be true, and perhaps more.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "reading/solver.h"

/* Joins multiply the ways to solve a formula.  Past this, the rest are not tried. */
#define MAX_SOLVER_STEPS 200000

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

static const Possible anything = {.times = NULL, .undated = true};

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
			return origins_include(formula->origins, variable->origin)
					   ? (Possible){times_none(), true}
					   : anything;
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
