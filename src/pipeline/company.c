/* Lineage says which nodes depend on each other.  This file knows where it is not enough. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "utils/syscache.h"

#include "citus/shards.h"
#include "pipeline/company.h"
#include "pipeline/input.h"
#include "table/arguments.h"

static bool
has_triggers(Oid relid)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	bool found = HeapTupleIsValid(row) && ((Form_pg_class) GETSTRUCT(row))->relhastriggers;

	if (HeapTupleIsValid(row))
		ReleaseSysCache(row);
	return found;
}

/*
 * Whether the caller takes its turn, after all earlier nodes and before all later
 * ones.  A trigger or a foreign key may touch any table.  Shards work at once as
 * it is.  And why a node is broken or not ours to build is known only here.
 */
bool
node_goes_alone(const Table *node)
{
	ListCell *cell;

	foreach (cell, node->reads)
	{
		if (is_sharded(((Table *) lfirst(cell))->relid))
			return true;
	}
	return node->problem != NULL || !node->agenda->permitted || has_triggers(node->relid) ||
		   is_sharded(node->relid);
}

static bool
is_only(DayRange span, DateADT day)
{
	return span.first == day && span.last == day;
}

/* A span such as "the month so far" is one day at times, but not on two days running. */
static bool
input_is_own_day(const Table *node, const Input *input)
{
	DateADT day = node_yesterday(node);

	return is_only(input_span(node, input, day), day) &&
		   is_only(input_span(node, input, day - 1), day - 1);
}

static bool
check_reads_other_days(Graph *graph, Table *node, const Check *check)
{
	List *readings;
	ListCell *cell;

	if (!graph_read_check(graph, node, check, &readings))
		return true;
	foreach (cell, readings)
	{
		Reading *reading = lfirst(cell);
		Input input = {.kind = reading->kind, .reading = reading};

		if (reading->table == node->relid &&
			(!same_text(reading->day_column, node->shape.day_column) ||
			 !input_is_own_day(node, &input)))
			return true;
	}
	return false;
}

/* Whether its days may be built in any order, and each has a partition to itself. */
bool
node_can_be_shared(Graph *graph, Table *node)
{
	ListCell *cell;

	if (node->methods->prepare == NULL || node->reads_itself || node_reads(node, READS_TOPIC) ||
		node->model->lookback_days > 0 || node->relkind != RELKIND_PARTITIONED_TABLE ||
		!same_text(node->model->period, "day"))
		return false;

	/* A day that a check holds back would hold back others. */
	foreach (cell, node->inputs)
	{
		const Input *input = lfirst(cell);

		if (input->checked != NIL && input->kind != READS_LOOKUP && !input_is_own_day(node, input))
			return false;
	}
	foreach (cell, node->checks)
	{
		if (check_reads_other_days(graph, node, lfirst(cell)))
			return false;
	}
	return true;
}
