/*
 * A worker reads the node's definition for itself.  What it cannot find in the
 * catalog is in agendas: what the request asks of the node and of its sources,
 * and how the turns of the nodes that it reads have ended.
 */
#include "postgres.h"

#include "libpq/pqformat.h"

#include "pipeline/assignment.h"

#define append_struct(bytes, value)                                                                \
	appendBinaryStringInfo(bytes, (char *) (value), sizeof(*(value)))
#define copy_struct(bytes, value) pq_copymsgbytes(bytes, (char *) (value), sizeof(*(value)))

static void
write_agenda(StringInfo bytes, const Agenda *agenda)
{
	ListCell *cell;

	append_struct(bytes, agenda);
	for (int i = 0; i < agenda->count; i++)
		append_struct(bytes, &agenda->days[i]);
	pq_sendint32(bytes, list_length(agenda->troubles));
	foreach (cell, agenda->troubles)
		append_struct(bytes, (Trouble *) lfirst(cell));
}

static const char *
query_of(const Table *node)
{
	return node->model != NULL ? node->model->query : "";
}

void
assignment_write(StringInfo bytes, const Table *node)
{
	ListCell *cell;

	pq_sendint32(bytes, node->relid);
	appendBinaryStringInfo(bytes, query_of(node), (int) strlen(query_of(node)) + 1);
	write_agenda(bytes, node->agenda);
	foreach (cell, node->reads)
	{
		if (lfirst(cell) != node)
			write_agenda(bytes, ((Table *) lfirst(cell))->agenda);
	}
}

/* Its texts and lists are another process's, and no reader needs them. */
static Agenda *
read_agenda(StringInfo bytes)
{
	Agenda *agenda = palloc(sizeof(Agenda));

	copy_struct(bytes, agenda);
	agenda->memory = CurrentMemoryContext;
	agenda->held_days = agenda->troubles = agenda->supposed_days = NIL;
	agenda->capacity = agenda->count + 1;
	agenda->days = palloc(sizeof(AgendaDay) * agenda->capacity);
	for (AgendaDay *entry = agenda->days; entry < agenda->days + agenda->count; entry++)
	{
		copy_struct(bytes, entry);
		entry->mark.cause = entry->mark.flaw = entry->due = entry->kept = NULL;
		entry->stored_mark = entry->mark;
	}
	for (int left = (int) pq_getmsgint(bytes, 4); left > 0; left--)
	{
		agenda->troubles = lappend(agenda->troubles, palloc(sizeof(Trouble)));
		copy_struct(bytes, (Trouble *) llast(agenda->troubles));
	}
	return agenda;
}

/* Returns the node, in a graph in the current memory context, or NULL if it is one no more. */
Table *
assignment_read(StringInfo bytes, DefinedTables defined)
{
	Oid relid = pq_getmsgint(bytes, 4);
	const char *query = pq_getmsgrawstring(bytes);
	Graph *graph = graph_load_around(relid, defined);
	Table *node = graph_find(graph, relid);
	List *unknown;

	if (node == NULL || node->methods == NULL)
		return NULL;
	unknown = list_copy(node->reads);
	while (bytes->cursor < bytes->len)
	{
		Agenda *agenda = read_agenda(bytes);
		Table *table = graph_find(graph, agenda->target);

		if (table == NULL)
			continue;
		agenda->zone = table->agenda->zone;
		table->agenda = agenda;
		unknown = list_delete_ptr(unknown, table);
	}

	/* The run has put the nodes in order by what they read when it began. */
	node->agenda->outdated |=
		strcmp(query, query_of(node)) != 0 || (unknown != NIL && node->problem == NULL);
	return node;
}
