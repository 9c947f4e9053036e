/*
 * Carries out the planner's steps for one node.
 *
 * Each step is a transaction, which holds the node's agenda_lock() and stores
 * its marks, ledger and history together with its rows.  Two runs can therefore
 * share a node: each reads what the other has stored before it takes a step.
 *
 * A turn may also be dealt out in shares, each with every nth day.  The first
 * share stores the comparison for all.  A step of a share locks only its day,
 * and so writes nothing of the node as a whole before it has the ledger's lock.
 * Whatever else it needs, such as a partition, a transaction before it provides.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "catalog/ledger.h"
#include "pipeline/baseline.h"
#include "pipeline/build.h"
#include "pipeline/check.h"
#include "pipeline/commits.h"
#include "pipeline/due.h"
#include "pipeline/history.h"
#include "pipeline/keep.h"
#include "pipeline/plan.h"
#include "pipeline/progress.h"
#include "pipeline/rewind.h"
#include "pipeline/turn.h"
#include "table/relation.h"

static void
tell(const Turn *turn, News news)
{
	news.steps_left = turn_steps_left(turn->node);
	turn->tell(turn->listener, &news);
}

static void
commit(Turn *turn)
{
	topics_restore(turn->node);
	commit_own(true);
}

/* Returns false if the node was dropped or forgotten before it was locked. */
static bool
is_still_defined(Table *node)
{
	Definition definition;
	Model *model;

	if (!definition_find(node->relid, &definition) || definition.kind == NULL)
		return false;
	if (node->model != NULL)
		node->agenda->outdated |=
			(model = model_find(node->relid)) == NULL || !model_equals(node->model, model);
	return true;
}

/* Another run may have been at the node since our last step. */
static void
catch_up(Turn *turn)
{
	Agenda *agenda = turn->node->agenda;
	uint64 commits = others_commits();

	if (commits != turn->commits_at_step)
	{
		agenda_load_ledger(agenda, turn->node->methods->has_days
									   ? ALL_DAYS
									   : (DayRange){agenda->newest, DATEVAL_NOEND});
		agenda_load_marks(agenda);
	}
	turn->commits_at_step = commits;
}

/* Locks the node, or one day of it, and finds what is then the next step. */
static bool
lock_next_step(Turn *turn, Step *step)
{
	Table *node = turn->node;

	while (turn_next_step(node, step))
	{
		DateADT day = step->day;
		bool is_prepared = false;

		progress_show_step(turn->caller_pid, node->relid, day);
		if (node->agenda->shares > 1 && !turn->goes_alone && step->action == ACTION_BUILD)
		{
			agenda_lock_day(node->relid, day);
			is_prepared = is_still_defined(node) && !node->agenda->outdated && prepare_step(step);
			commit_own(false);
		}
		if (is_prepared)
			agenda_lock_day(node->relid, day);
		else
			agenda_lock(node->relid);
		if (!is_still_defined(node))
			return false;
		catch_up(turn);
		if (turn_next_step(node, step) && step->day == day)
		{
			step->is_prepared = is_prepared;
			return true;
		}
		commit(turn);
	}
	return false;
}

/* The word for the history, or NULL if nothing happened that an earlier run has not told. */
static const char *
outcome_of(const Build *build, const AgendaDay *entry)
{
	const Step *step = build->step;

	switch (step->action)
	{
		case ACTION_BUILD:
			return build->error != NULL					   ? "failed"
				   : build->days != NIL && !build->is_idle ? "built"
														   : NULL;
		case ACTION_WAIT:
			return entry->stored_mark.standing != step->standing ? "skipped" : NULL;
		case ACTION_LEAVE:
			return day_was_kept(entry) ? NULL : "left";
		default:
			return NULL;
	}
}

/* Each day that a zipper passes over is told once, like a step of its own. */
static void
tell_of_gaps(const Turn *turn, const Build *build, TimestampTz started)
{
	Table *node = turn->node;
	ListCell *cell;

	foreach (cell, build->error == NULL ? build->held_days : NIL)
	{
		Step step = {node, list_make1_int(lfirst_int(cell)), lfirst_int(cell), ACTION_BUILD,
					 build->gap};

		if (agenda_find(node->agenda, step.day)->stored_mark.cause != NULL)
			continue;
		history_record(&(Build){.step = &step}, "passed", turn->run_started, started - 1);
		tell(turn, news_of_step(&(Build){.step = &step}, started));
	}
}

/* A comparison writes for the whole node, so a step that has locked only its day ends first. */
static void
compare_again(Turn *turn, const Step *step)
{
	Table *node = turn->node;

	if (step->is_prepared)
	{
		commit(turn);
		agenda_lock(node->relid);
		if (!is_still_defined(node))
			return;
		catch_up(turn);
	}
	topics_restore(node);
	turn->commits_at_comparison = others_commits();
	turn_compare(node, STORE_ALL);
	agenda_save(node->agenda);
}

/* While a day goes on, what a check or a guard objects to may only be that it is not whole yet. */
static bool
is_too_early(const Build *build)
{
	const Step *step = build->step;

	if (!step->node->agenda->during_day || step->day <= node_yesterday(step->node))
		return false;
	if (build->error == NULL)
		return step->action == ACTION_WAIT;
	return build->failed_check != NULL ? build->failed_check->rows > 0
									   : error_is_from_guard(build->error);
}

/* Returns true if the step is to be taken again, or not at all, and so leaves no record. */
static bool
set_aside(Turn *turn, const Build *build)
{
	const Step *step = build->step;

	if (build->error != NULL && step->is_prepared &&
		build->error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED)
	{
		turn->goes_alone = true;
		commit(turn);
	}
	else if (build->error != NULL && turn_split_step(step))
		return true;
	else if (build->inputs_lost)
	{
		compare_again(turn, step);
		commit(turn);
	}
	else if (is_too_early(build))
		turn->node->agenda->visited = step->day;
	else
		return false;
	return true;
}

static void
record_step(Turn *turn, const Build *build, const char *outcome, TimestampTz started)
{
	const Step *step = build->step;
	Agenda *agenda = turn->node->agenda;

	/* The comparison that says which days are stale comes a transaction later. */
	if (build->inputs_changed && step->is_prepared)
		mark_stale(agenda_find(agenda, step->day), "an input changed", false);
	tell_of_gaps(turn, build, started);
	agenda_save(agenda);
	if (outcome != NULL)
		history_record(build, outcome, turn->run_started, started);
	if (build->inputs_changed)
		compare_again(turn, step);
}

static void
take_step(Turn *turn, Step *step)
{
	Table *node = turn->node;
	TimestampTz started = GetCurrentTimestamp();
	Build build = {.step = step, .others_commits = turn->commits_at_comparison};
	const AgendaDay *entry;
	const char *outcome;
	bool exists, is_repeat;

	if (step->action == ACTION_BUILD)
		build_step(&build);
	exists = OidIsValid(owner_of(node->relid));
	if (exists && set_aside(turn, &build))
		return;

	if (build.error != NULL)
		step_narrow_to_first_day(step);
	entry = agenda_find(node->agenda, step->day);
	outcome = outcome_of(&build, entry);
	is_repeat = entry->stored_mark.standing >= DAY_HELD;
	if (build.error == NULL && build.days != NIL)
		agenda_load_ledger(node->agenda, (DayRange){linitial_int(step->days), step->day});
	turn_settle(&build);
	if (exists)
		record_step(turn, &build, outcome, started);

	/* What is reported as built must be there to see, unless a topic keeps the transaction open. */
	if (!topics_put_off_commit(node))
		commit(turn);
	if (outcome != NULL || step->action == ACTION_WAIT)
	{
		News news = news_of_step(&build, started);

		news.is_repeat = is_repeat;
		tell(turn, news);
	}
}

/* A day without receipts counts as having read what is there, so they come before any build. */
void
take_baseline(Table *node)
{
	if (node->model == NULL || !node->agenda->permitted || baseline_find(node->relid).exists)
		return;
	agenda_lock(node->relid);
	if (!is_still_defined(node) || node->agenda->outdated)
		return;
	turn_begin(node, STORE_ALL);
	agenda_save(node->agenda);
}

/* Its days count as owed, so that its readers wait for them. */
static void
pass_turn(const Turn *turn)
{
	List *steps = turn_suppose(turn->node, STORE_NOTHING);
	ListCell *cell;

	foreach (cell, steps)
	{
		if (((Step *) lfirst(cell))->action == ACTION_SKIP)
		{
			tell(turn, news_of_step(&(Build){.step = lfirst(cell)}, 0));
			break;
		}
	}
}

/* Returns false if the node is gone. */
static bool
open_turn(Turn *turn)
{
	Table *node = turn->node;
	Agenda *agenda = node->agenda;
	bool is_first = agenda->share == 0;
	DateADT visited = agenda->visited;

	if (is_first)
		agenda_lock(node->relid);
	if (!is_still_defined(node))
		return false;

	/* A later share did not see the comparison that was stored, so it trusts no count. */
	turn->commits_at_comparison = turn->commits_at_step = is_first ? others_commits() : 0;
	turn_begin(node, !is_first ? STORE_NOTHING : agenda->outdated ? STORE_PROOFS : STORE_ALL);
	add_due_days(node);
	if (is_first)
		agenda_save(agenda);
	else
	{
		agenda_load_marks(agenda);
		agenda->visited = visited;
	}

	/* This frees the comparison's locks.  Should a crash undo it, the next run does it again. */
	commit_own(false);
	return true;
}

static void
tell_of_kept_days(const Turn *turn)
{
	const Table *node = turn->node;
	const Agenda *agenda = node->agenda;
	News news = {NEWS_KEPT, .is_repeat = true};

	for (int i = 0; node->problem == NULL && i < agenda->count; i++)
	{
		const AgendaDay *entry = &agenda->days[i];

		if (agenda_has_day_in_share(agenda, entry->day) && !entry->expired &&
			(entry->mark.standing == DAY_KEPT ||
			 (entry->mark.standing == DAY_FRESH && reason_not_fresh(node, entry) != NULL)) &&
			news.days++ == 0)
			news.day = entry->day;
	}
	if (news.days > 0)
		tell(turn, news);
}

/* Stops before the first day that is not older than the oldest built, if "only_oldest". */
static void
take_steps(Turn *turn, bool only_oldest)
{
	Table *node = turn->node;
	Step step;

	while ((!only_oldest || (turn_next_step(node, &step) && step.day < node->agenda->oldest)) &&
		   lock_next_step(turn, &step))
	{
		take_step(turn, &step);
		MemoryContextReset(CurrentMemoryContext);
	}
	progress_hide_step();
}

/* A node's days count from its oldest built one, so no later day may be built before that. */
static void
lead_the_shares(Turn *turn)
{
	Agenda *agenda = turn->node->agenda;
	int shares = agenda->shares;

	agenda->shares = 1;
	take_steps(turn, true);
	agenda->shares = shares;
}

void
take_turn(Turn *turn)
{
	const Agenda *agenda = turn->node->agenda;

	if (!agenda->permitted)
		pass_turn(turn);
	else if (open_turn(turn))
	{
		if (agenda->shares > 1 && agenda->share == 0)
			lead_the_shares(turn);
		tell(turn, (News){NEWS_BEGUN, agenda->visited});
		take_steps(turn, false);
		turn_end(turn->node);
		tell_of_kept_days(turn);
	}
	commit(turn);
}
