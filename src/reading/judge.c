/*
 * Decides how a query reads each table, from the demands that demands.c found.
 *
 * Each use of a table is judged alone, so that one without a condition is never
 * hidden by another that has one.  The first of these that applies is taken:
 *
 *   a foreign table or a topic;
 *   a zipper whose period is tested: its history;
 *   a column with an upper bound that follows $1: those days of that column;
 *   the whole table, if the day picks its rows by something that is no day column,
 *     and it has no day column of its own or with a lower bound;
 *   each column that is compared with $1 or picked by it, and the table's own day
 *     column: their days, from any lower bound up to the day being built;
 *   a lookup.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "reading/judge.h"
#include "table/arguments.h"

static const Possible any_row = {.times = NULL, .undated = true};

static Way *
make_way(Way way)
{
	return memcpy(palloc(sizeof(Way)), &way, sizeof(Way));
}

static List *
only_way(ReadingKind kind)
{
	return list_make1(make_way((Way){kind, .rows = any_row}));
}

static Variable *
variable_named(const TableUse *use, const char *name)
{
	AttrNumber attnum = name != NULL ? get_attnum(use->table, name) : InvalidAttrNumber;
	ListCell *cell;

	foreach (cell, use->variables)
	{
		if (attnum != InvalidAttrNumber && ((Variable *) lfirst(cell))->attnum == attnum)
			return lfirst(cell);
	}
	return NULL;
}

/* A test outside the conditions picks no rows, but the later days that it names are read. */
static const TimeSet *
times_read(Variable *column, bool *is_compared)
{
	const TimeSet *times = column->possible.times;
	ListCell *cell;

	foreach (cell, times_have_upper_bound(times) ? NIL : column->comparisons)
	{
		const TimeSet *tested = possible_values(column, lfirst(cell)).times;

		*is_compared |= times_name_day(tested);
		if (times_have_upper_bound(tested))
			times = times_with_horizon_of(times, tested);
	}
	return times;
}

static Way *
way_by_column(const TableUse *use, Variable *column)
{
	Way way = {READS_DAYS, get_attname(use->table, column->attnum, false), column->type,
			   column->possible, column->is_compared || column->is_picked || column->sees_later};

	way.rows.times = times_read(column, &way.is_compared);
	way.has_hidden_bound =
		(column->has_hidden_bound || times_first_visible(way.rows.times) != DATEVAL_NOBEGIN) &&
		!times_have_lower_bound(way.rows.times);
	if (times_have_upper_bound(way.rows.times))
		return make_way(way);
	if (use->reach != NULL)
		way.rows.times = times_with_horizon_of(way.rows.times, use->reach);
	way.rows.undated |= column->is_picked;
	way.is_filtered = column->is_filtered || column->sees_later;
	way.sees_later = column->sees_later;
	return make_way(way);
}

/* How well the column alone confines the rows: 0 if it does not. */
static int
merit(const Way *way, const InputShape *shape)
{
	if (!times_name_day(way->rows.times) || !times_have_upper_bound(way->rows.times))
		return 0;
	return 1 + 2 * (times_have_lower_bound(way->rows.times) + !way->rows.undated) +
		   same_text(way->day_column, shape->day_column);
}

/* With "own_column", the table is read by that column if there is no better one. */
static List *
ways_by_days(const TableUse *use, const InputShape *shape, const char *own_column)
{
	List *ways = NIL;
	Way *best = NULL;
	bool has_own = false, has_bound = false, has_hidden_bound = false;
	ListCell *cell;

	foreach (cell, use->variables)
	{
		Variable *column = lfirst(cell);
		Way *way = column->type != DAY_TYPE_NONE ? way_by_column(use, column) : NULL;

		has_hidden_bound |= column->has_hidden_bound;
		if (way == NULL)
			continue;
		if (merit(way, shape) > (best != NULL ? merit(best, shape) : 0))
			best = way;
		has_own |= same_text(way->day_column, own_column);
		has_bound |= times_name_day(way->rows.times) || column->is_picked;
		if (way->is_compared || times_name_day(way->rows.times) ||
			same_text(way->day_column, own_column))
			ways = lappend(ways, way);
	}
	if (best != NULL)
		return list_make1(best);
	if (use->is_picked_whole && own_column == NULL && !has_bound)
		return list_make1(
			make_way((Way){READS_WHOLE, .rows = any_row, .has_hidden_bound = has_hidden_bound}));
	if (own_column != NULL && !has_own)
		ways =
			lappend(ways, make_way((Way){READS_DAYS, own_column,
										 .rows = {times_with_horizon_of(NULL, use->reach), true}}));
	return ways != NIL ? ways : only_way(READS_LOOKUP);
}

/*
 * A condition such as "start_dt <= $1 + 1" takes the history past the day.  So
 * does "end_dt = $1" where the end is included, since the next day's row writes it.
 */
static Way *
way_by_history(const InputShape *shape, Variable *start, Variable *end)
{
	TimeStep to_closing = {TIME_SHIFT, .microseconds = shape->end_is_included * USECS_PER_DAY};
	Way way = {READS_HISTORY, .rows = any_row};

	if (start != NULL && start->type != DAY_TYPE_NONE)
		way.rows.times = times_with_horizon_of(NULL, times_read(start, &way.is_compared));
	if (end != NULL && end->type != DAY_TYPE_NONE)
		way.rows.times = times_with_horizon_of(
			way.rows.times, times_image(times_read(end, &way.is_compared), to_closing));
	return make_way(way);
}

static List *
ways_of_table(const TableUse *use, const InputShape *shape)
{
	if (get_rel_relkind(use->table) == RELKIND_FOREIGN_TABLE)
		return only_way(READS_FOREIGN);
	if (shape->kind == INPUT_TOPIC)
		return only_way(READS_TOPIC);
	if (shape->kind == INPUT_ZIPPER)
	{
		Variable *start = variable_named(use, shape->start_column);
		Variable *end = variable_named(use, shape->end_column);

		if (use->is_opaque)
			return lappend(only_way(READS_LOOKUP), way_by_history(shape, NULL, NULL));
		if ((start != NULL && start->is_tested) || (end != NULL && end->is_tested))
			return list_make1(way_by_history(shape, start, end));
	}
	return ways_by_days(use, shape, shape->kind == INPUT_PLAIN ? shape->day_column : NULL);
}

/* Whether only the use's own reading will do, as for a topic, which has no slices to compare. */
static bool
cannot_be_sliced(const JudgedUse *judged)
{
	const Way *way = judged->ways != NIL ? linitial(judged->ways) : NULL;

	return way != NULL && (way->kind == READS_TOPIC || way->kind == READS_FOREIGN);
}

static bool
is_confined(const JudgedUse *judged)
{
	const Way *way = judged->ways != NIL ? linitial(judged->ways) : NULL;

	return way == NULL || way->kind == READS_HISTORY ||
		   (merit(way, &judged->shape) > 0 && !way->rows.undated);
}

/* Whether a column of the view is computed from a table that has no confining day of its own. */
static bool
computes_day(const TableUse *view, const char *column, List *under)
{
	const Known *day = list_nth(view->outputs, get_attnum(view->table, column) - 1);
	ListCell *variable, *cell;

	foreach (variable, day->variables)
	{
		foreach (cell, under)
		{
			const JudgedUse *judged = lfirst(cell);

			if (judged->use->origin == ((Variable *) lfirst(variable))->origin &&
				!is_confined(judged))
				return true;
		}
	}
	return false;
}

/* The first of the view's columns that shows the own day column of a table under it, or NULL. */
static const char *
own_column_of_view(const TableUse *view, List *under)
{
	ListCell *output, *cell;

	foreach (output, view->outputs)
	{
		const Known *known = lfirst(output);
		const Term *term =
			known->choices != NIL ? ((Choice *) linitial(known->choices))->term : NULL;

		foreach (cell, under)
		{
			const JudgedUse *judged = lfirst(cell);

			if (term != NULL && term->variable != NULL && term->steps == NIL &&
				judged->shape.kind == INPUT_PLAIN &&
				term->variable == variable_named(judged->use, judged->shape.day_column))
				return get_attname(view->table, (AttrNumber) (foreach_current_index(output) + 1),
								   false);
		}
	}
	return NULL;
}

/* A view is read as a table only if the tables under it will not do.  It then stands for them. */
static void
judge_view(JudgedUse *view, List *judged_uses)
{
	const TableUse *use = view->use;
	List *under = NIL;
	bool can_be_sliced = true;
	ListCell *cell;

	foreach (cell, judged_uses)
	{
		if (origins_include(use->inner, ((JudgedUse *) lfirst(cell))->use->origin))
		{
			under = lappend(under, lfirst(cell));
			can_be_sliced &= !cannot_be_sliced(lfirst(cell));
		}
	}
	if (can_be_sliced)
	{
		List *ways = ways_by_days(use, &view->shape,
								  use->hides_tables ? own_column_of_view(use, under) : NULL);
		const Way *way = linitial(ways);

		if (use->hides_tables ||
			(merit(way, &view->shape) > 0 && computes_day(use, way->day_column, under)))
			view->ways = ways;
	}
	foreach (cell, under)
	{
		if ((view->ways != NIL || use->hides_tables) && !cannot_be_sliced(lfirst(cell)))
			((JudgedUse *) lfirst(cell))->ways = NIL;
	}
}

/* Goes backwards, so that what is under a view is judged before it. */
List *
judge_uses(List *uses, ShapeOf shape_of, void *state)
{
	List *judged_uses = NIL;

	for (int i = list_length(uses) - 1; i >= 0; i--)
	{
		JudgedUse *judged = palloc0(sizeof(JudgedUse));

		CHECK_FOR_INTERRUPTS();
		judged->use = list_nth(uses, i);
		if (judged->use->is_view)
			judge_view(judged, judged_uses);
		else
		{
			judged->shape = shape_of(judged->use->table, state);
			judged->ways = ways_of_table(judged->use, &judged->shape);
		}
		judged_uses = lcons(judged, judged_uses);
	}
	return judged_uses;
}

/* A function with its definer's rights may read a table that the reader cannot compare. */
bool
is_out_of_sight(const JudgedUse *judged)
{
	Oid table = judged->use->table;

	return judged->use->is_in_function && judged->ways != NIL && !cannot_be_sliced(judged) &&
		   pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
		   (judged->use->is_opaque ||
			pg_attribute_aclcheck_all(table, GetUserId(), ACL_SELECT, ACLMASK_ANY) != ACLCHECK_OK);
}
