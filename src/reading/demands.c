/*
 * Finds, for each use of a table, what its rows must satisfy to matter.
 *
 * On the way down the tree each rowset gets its *demand*: a formula such that
 * adding or removing a row that fails it cannot change the query's result.
 *
 * A demand is made of the conditions above a rowset and the facts of the rowsets
 * beside it, never of its own.  Since none of them depends on the data, all the
 * rows that fail their demands can be removed together.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "reading/walk.h"

static void pass_demand(Rowset *rows, const Formula *demand);

/*
 * A row on one side of a join matters if it is in a match that matters, or if
 * its match takes away a row of the other side that stood alone and mattered,
 * or if it stands alone itself and matters.
 */
static void
pass_demand_to_side(const Rowset *join, Rowset *side, bool is_kept, const Rowset *other,
					bool other_is_kept, const Formula *demand)
{
	const Formula *alone, *other_alone, *matched;

	if (side == NULL)
		return;
	alone = is_kept ? formula_if_absent(demand, other->origins) : formula_false();
	other_alone = other_is_kept ? formula_if_absent(demand, side->origins) : formula_false();
	matched = formula_and(formula_or(other_alone, demand),
						  formula_and(join->condition, rowset_facts(other)));
	if (alone == demand && other_alone == formula_false())
		matched = formula_false();
	pass_demand(side, formula_or(alone, matched));
}

static void
pass_demand_through_join(Rowset *join, const Formula *demand)
{
	const Formula *context = formula_and(rowset_facts(join->left), rowset_facts(join->right));
	ListCell *cell;

	pass_demand_to_side(join, join->left, join->keeps_left, join->right, join->keeps_right, demand);
	pass_demand_to_side(join, join->right, join->keeps_right, join->left, join->keeps_left, demand);

	context = formula_and(context, join->condition);
	if (!join->keeps_left && !join->keeps_right)
		context = formula_and(context, demand);
	foreach (cell, join->sublinks)
	{
		Sublink *sublink = lfirst(cell);

		pass_demand(sublink->rows,
					formula_and(formula_forgetting(context, sublink->rows->origins, NIL),
								sublink->only_matches_count ? sublink->match : NULL));
	}
}

/*
 * "dt = $1" above a window that keeps each key's newest row looks like an upper
 * bound, but a later row can take one of that day away.
 */
static void
note_lost_upper_bounds(const Rowset *barrier, const Formula *demand)
{
	ListCell *cell;

	foreach (cell, known_from(InvalidOid, barrier->outputs)->variables)
	{
		Variable *variable = lfirst(cell);
		const TimeSet *times;

		if (variable->type == DAY_TYPE_NONE ||
			!origins_include(barrier->origins, variable->origin) ||
			list_member_ptr(barrier->backward_variables, variable))
			continue;
		times = possible_values(variable, demand).times;
		variable->sees_later |= times_name_day(times) && times_have_upper_bound(times);
	}
}

static void
pass_demand(Rowset *rows, const Formula *demand)
{
	ListCell *cell;

	check_stack_depth();
	switch (rows->kind)
	{
		case ROWS_TABLE:
			rows->use->demand = demand;
			break;
		case ROWS_JOIN:
			pass_demand_through_join(rows, demand);
			break;
		case ROWS_UNION:
			foreach (cell, rows->branches)
			{
				Rowset *branch = lfirst(cell);
				Origins before = {rows->origins.first, branch->origins.first};
				Origins after = {branch->origins.end, rows->origins.end};

				pass_demand(branch, formula_if_absent(formula_if_absent(demand, before), after));
			}
			break;
		case ROWS_BARRIER:
			note_lost_upper_bounds(rows, demand);
			pass_demand(rows->left,
						formula_forgetting(demand, rows->left->origins, rows->separating_terms));
			break;
	}
}

/* Fills in the walk's uses, with their demands. */
void
walk_query(QueryWalk *walk, Query *query)
{
	Rowset *rows = rows_of_query((Scope){walk, query});

	known_mark_used(known_from(InvalidOid, rows->outputs));
	pass_demand(rows, NULL);
}
