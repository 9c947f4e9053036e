/* Finds the oldest day of a table that a reader has yet to read. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/acl.h"

#include "pipeline/input.h"
#include "pipeline/request.h"
#include "pipeline/retention.h"
#include "pipeline/review.h"
#include "table/relation.h"

/* Otherwise anybody could stop a table's retention by naming it in a definition. */
static bool
may_read(const Table *reader, const Input *input)
{
	Oid owner = owner_of(reader->relid);

	return pg_class_aclcheck(input->slicing.table, owner, ACL_SELECT) == ACLCHECK_OK ||
		   pg_attribute_aclcheck_all(input->slicing.table, owner, ACL_SELECT, ACLMASK_ANY) ==
			   ACLCHECK_OK;
}

/* The oldest day that the reader is still to build; DATEVAL_NOBEGIN if it has built none. */
static DateADT
first_day_owed(Table *reader)
{
	const Agenda *agenda = reader->agenda;
	DateADT day;
	ListCell *cell;

	review_node(reader, STORE_NOTHING);
	if (agenda->newest == DATEVAL_NOBEGIN)
		return DATEVAL_NOBEGIN;
	day = agenda->newest + !agenda_find(agenda, agenda->newest)->unfinished;
	if (reader->model != NULL)
		day -= reader->model->lookback_days;
	foreach (cell, agenda->troubles)
	{
		const Trouble *trouble = lfirst(cell);

		if (trouble->standing > DAY_KEPT)
			return Min(day, trouble->day);
	}
	return day;
}

/* A model that asks for every day up to its own needs them all.  One that asks for none does not.
 */
static DateADT
first_day_read(const Table *reader, const Input *input, DateADT day)
{
	DateADT first = reader->model != NULL ? input_span(reader, input, day).first : day;

	if (first != DATEVAL_NOBEGIN ||
		(input_names_days(input) && !input->only_checked && !reader->methods->accumulates))
		return Min(first, day);
	return day - (input->table == reader);
}

static DateADT
first_day_needed_by(Table *reader, const Table *table)
{
	DateADT first = DATEVAL_NOEND;
	DateADT owed = DATEVAL_NOEND;
	ListCell *cell;

	/* A broken reader may read any day once it is mended.  Its receipts show that it could before.
	 */
	if (reader->inputs == NIL)
		return DATEVAL_NOBEGIN;
	foreach (cell, reader->inputs)
	{
		const Input *input = lfirst(cell);

		if (!list_member_ptr(input->under, table) || !may_read(reader, input))
			continue;
		if (owed == DATEVAL_NOEND)
			owed = first_day_owed(reader);
		first = Min(first, owed == DATEVAL_NOBEGIN ? owed : first_day_read(reader, input, owed));
	}
	return first;
}

DateADT
first_needed_day(Oid relid, Oid *reader)
{
	Graph *graph = graph_load();
	Table *table = graph_find(graph, relid);
	DateADT first = DATEVAL_NOEND;
	ListCell *cell;

	request_a_look(graph);
	foreach (cell, graph->nodes)
	{
		Table *node = lfirst(cell);
		DateADT needed;

		if (node->methods->has_days && list_member_ptr(node->reads, table) &&
			(needed = first_day_needed_by(node, table)) < first)
		{
			first = needed;
			*reader = node->relid;
		}
	}
	return first;
}

PG_FUNCTION_INFO_V1(warehouse_first_needed_day);
Datum
warehouse_first_needed_day(PG_FUNCTION_ARGS)
{
	DateADT first = first_needed_day(PG_GETARG_OID(0), &(Oid){0});

	if (first == DATEVAL_NOEND)
		PG_RETURN_NULL();
	PG_RETURN_DATEADT(first);
}
